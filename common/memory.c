#include "common/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("pmctap: out of memory\n", stderr);
        abort();
    }
    return memory;
}

__attribute__((weak)) void *heap_allocate(size_t count, size_t size)
{
    return checked(calloc(count, size));
}

__attribute__((weak)) void *heap_reallocate(void *items, size_t count, size_t size)
{
    return checked(reallocarray(items, count, size));
}

__attribute__((weak)) bool memory_take_reserve(void)
{
    return true;
}

__attribute__((weak)) bool memory_is_short(void)
{
    return false;
}

bool malloc_has_room(void)
{
    /* Too large for malloc's caches by size, so that what it frees serves any request. */
    enum { ROOM = 32 << 10 };
    int saved_errno = errno;
    void *volatile room = malloc(ROOM);
    bool has_room = room != NULL;
    free(room);
    errno = saved_errno;
    return has_room;
}

void *allocate(size_t count, size_t size)
{
    return heap_allocate(count ? count : 1, size ? size : 1);
}

void *reallocate(void *items, size_t count, size_t size)
{
    return heap_reallocate(items, count ? count : 1, size ? size : 1);
}

char *copy_string(const char *string)
{
    return copy_bytes(string, strlen(string));
}

char *copy_bytes(const char *bytes, size_t length)
{
    char *copy = allocate(length + 1, 1);
    if (length > 0)
        memcpy(copy, bytes, length);
    return copy;
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = length > 0 ? (size_t)length + 1 : 1;
    char *string = allocate(size, 1);
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

void *grow_by_one(void *items, size_t count, size_t size)
{
    if (!items || (count & (count - 1)) == 0)
        items = reallocate(items, count ? 2 * count : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}
