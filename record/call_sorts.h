/* What sort of thing a call of HIP or MPI does, by its name. Any thread. */
#pragma once

#include <stdbool.h>

enum call_sort {
    SORT_OTHER,
    SORT_LAUNCH,
    SORT_SYNCHRONISE, /* the host waits for the GPU */
    SORT_COPY,        /* fills too */
    SORT_ALLOCATE,    /* and free, pin and unpin */
    SORT_GRAPH,       /* launches one, or gets it ready */
    SORT_POINT_TO_POINT,
    SORT_COLLECTIVE, /* RCCL's too */
    SORT_WAIT,       /* for MPI's requests or messages */
    SORT_COUNT,
};

/* Tries a list of patterns: ask once for each name. */
enum call_sort call_sort_of(const char *name);
/* For programs and people: "launch", "point-to-point". */
const char *call_sort_name(enum call_sort sort);

/* One of the kernels by which HIP copies. */
bool kernel_is_copy(const char *kernel);
