/* What the sanitizer of a program asks for before it starts. */
#include "intercept/callbacks.h"

/* It would end the program for not being the first library, which matters only behind one that replaces malloc. */
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* It sees our calls of memcpy, but not the atomic operations that order them. */
EXPORTED const char *__tsan_default_suppressions(void)
{
    return "race:libpmctap.so\n";
}
