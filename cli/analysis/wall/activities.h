/* Copies by direction, calls by name, and ranges by path, each added up over all processes. */
#pragma once

#include "common/string_list.h"
#include "common/string_map.h"
#include "record/call_sorts.h"
#include "record/record.h"

enum { SMALL_COPY_BYTES = 64 << 10, RANGE_PATH_LIMIT = 50000 };

struct activity {
    enum record_kind kind;
    enum call_sort sort;
    const char *name;     /* of a range, its path */
    size_t name_index;    /* the kernel_index of its first record */
    size_t parent_length; /* of a range: how much of that is the path around it */
    uint64_t calls;
    double total_ns; /* NaN if no call has a time. Ranges of one path and thread that overlap count once. */
    struct cell bytes, bytes_received;
    uint64_t small_calls; /* that moved less than SMALL_COPY_BYTES */
    double small_ns;
    double rated_bytes, rated_ns; /* of the copies that have both, from the GPU */
    double idle_ns;               /* for which the host was in it while the GPU idled */
};

/* Start from {0}. */
struct activities {
    struct activity *items; /* in order of appearance */
    size_t count;
    struct string_map by_index, by_path; /* to their places */
    uint64_t untimed_copies, unsized_copies, host_timed_copies;
    uint64_t ranges_left_out; /* with paths past the limit */
};

/* Takes any kind but a kernel. Returns its place among the items, or SIZE_MAX if it is left out. The time of a placed
 * range is not added: that needs them in order. */
size_t activities_add(struct activities *activities, const struct record *record);
/* The same for the sums of many records that are like `example`. */
void activities_add_sums(struct activities *activities, const struct record *example, const struct activity *more);
void activities_destroy(struct activities *activities);

/* Adds what a reader of their totals must know. */
void activities_add_notes(const struct activities *activities, struct string_list *notes);

bool copy_is_host_timed(const struct record *copy);
/* Of copies, in GB/s; or NaN. */
double activity_rate(const struct activity *activity);

/* NULL if there is none. */
const struct activity *activities_find_range(const struct activities *activities, const char *path, size_t length);

struct activity_list {
    const struct activity **items;
    size_t count;
};

/* Those of one kind, the longest first. */
struct activity_list activities_of_kind(const struct activities *activities, enum record_kind kind);
/* Those that the host was in while the GPU idled, the longest so first. */
struct activity_list activities_while_idle(const struct activities *activities);
void activity_list_destroy(struct activity_list *list);
