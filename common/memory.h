/* Allocation that cannot fail. Any thread. Give the memory back with free, and never to realloc or getline.
 *
 * A command that runs out of memory aborts with a message. The library has a heap of its own with a reserve, which is
 * safe in a signal handler too. Whatever takes its size from input must check that size against a limit first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

/* Zeroed memory for `count` items. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((returns_nonnull));
char *copy_bytes(const char *bytes, size_t length) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));

/* Returns `items`, which holds `count` items, with room for one more, zeroed. The array must have been grown from
 * NULL by this function alone: its capacity follows from its count. */
void *grow_by_one(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed item to such an array and gives its address. */
#define APPEND(items, count) ((items) = grow_by_one((items), (count), sizeof *(items)), &(items)[(count)++])

/* Local variables that give their memory back when their scope ends. Initialise them, and never jump past one.
 *
 *     OWNED char *path = copy_string(name);     free(path)
 *     SCOPED(text) line = {0};                  a struct text, and text_destroy(&line)
 */
#define OWNED __attribute__((cleanup(free_owned)))
#define SCOPED(type) __attribute__((cleanup(type##_destroy))) struct type

static inline void free_owned(const void *variable)
{
    free(*(void *const *)variable);
}

/* For the library, before it starts to record. False for good if there is no room for the reserve. */
bool memory_take_reserve(void);

/* True for good once the library has no reserve, or has spent half of it. Whatever would then keep more memory for each
 * kernel, queue, range or call site must be given up, and each later dispatch counts as lost. Never true in a command.
 */
bool memory_is_short(void);

/* Whether malloc has room just now. Ask before calling code that would end the process for want of it, as C++ does, and
 * glibc for a library's thread-local variables. Preserves errno. */
bool malloc_has_room(void);

/* What the functions above stand on, with counts and sizes above 0. libpmctap replaces these and the two on its
 * reserve. */
void *heap_allocate(size_t count, size_t size);
void *heap_reallocate(void *items, size_t count, size_t size);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
