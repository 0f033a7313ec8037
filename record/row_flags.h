/* Why a row may not be what it seems, as bits and as the words of the Flags column. */
#pragma once

#include "common/text.h"

enum dispatch_flag {
    FLAG_OVERLAPPED = 1,       /* Another kernel of this process may have run at the same time. */
    FLAG_SHARED_GPU = 2,       /* Another process was using the GPU. */
    FLAG_OTHER_TOOL = 4,       /* Another profiler in this process took the kernel's times or its counters. */
    FLAG_POWER_LEVEL = 8,      /* The GPU's power state may have stopped counters. */
    FLAG_OVERFLOW = 16,        /* A counter may have run past its width. */
    FLAG_DISABLED_UNITS = 32,  /* Counters were read from units that may not be the working ones. */
    FLAG_WAVES_DIFFER = 64,    /* The waves counted are not the grid's. */
    FLAG_CLOCK_SKEW = 128,     /* The times were moved far, to lie between the submission and the collection. */
    FLAG_HOST_TIMED = 256,     /* A copy's times are those of the host's call: the GPU gave none. */
    FLAG_BY_KERNEL = 512,      /* A copy that HIP did with kernels, whose own rows hold the same time. */
    FLAG_PASSES_DIFFER = 1024, /* The runs of a replayed kernel did not all do the same. */
    FLAG_DRAWN = 2048,         /* No doubt: --sample drew it, so its counts stand for launches that have none. */
    FLAGS_WITH_UNMEASURED = FLAG_POWER_LEVEL | FLAG_OVERFLOW | FLAG_DISABLED_UNITS,
    FLAGS_OF_POLLUTION = FLAG_OVERLAPPED | FLAG_SHARED_GPU | FLAG_WAVES_DIFFER, /* The counts may hold other work. */
};

#define DRAWN_WORD "drawn"

/* Sets `text` to their words, joined by '|', and returns it. */
const char *flags_spell(struct text *text, unsigned flags);
/* Words of other tools and later releases give no bit. */
unsigned flags_parse(const char *words);
