/* For the files that define functions of the C library. */
#pragma once

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

/* The C library's definition of `name`. It is looked up on first use, which may come before any constructor. */
#define NEXT(name)                                                                                                     \
    ({                                                                                                                 \
        static void *_Atomic next;                                                                                     \
        if (!next)                                                                                                     \
            next = dlsym(RTLD_NEXT, #name);                                                                            \
        (__typeof__(&(name)))next;                                                                                     \
    })
