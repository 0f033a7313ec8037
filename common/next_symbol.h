/* Finds the real definition behind one of our wrappers. Any thread; errno is preserved. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether another file of this library was loaded before this one. That one then does all the work, and this one must
 * only pass calls on. The functions below pass over such copies. */
bool is_second_copy(void);

/* The definition of `name` that the program would have reached without us, or NULL. That is the next one in the
 * global order, else the first in a library opened with RTLD_LOCAL, as Python opens its extensions. Such a library
 * then stays loaded, so the address stays good. Takes the dynamic linker's lock, and is slow. */
void *next_symbol(const char *name);

/* The same for what we do not wrap, with the program's own definition first. */
void *any_symbol(const char *name);

/* What the code between two addresses reaches. */
struct binding {
    uintptr_t start, end;
    void *symbol;
    const struct binding *next;
};

void *next_symbol_bind(const struct binding *_Atomic *bindings, const char *name, uintptr_t caller);

/* The definition that the code at `caller` would have reached, where plug-ins bring several: a call that goes to
 * another HIP than the caller's own fails. Remembered in `*bindings`, at first NULL. */
static inline void *next_symbol_of(const struct binding *_Atomic *bindings, const char *name, const void *caller)
{
    for (const struct binding *known = atomic_load_explicit(bindings, memory_order_acquire); known; known = known->next)
        if (known->start <= (uintptr_t)caller && (uintptr_t)caller < known->end)
            return known->symbol;
    return next_symbol_bind(bindings, name, (uintptr_t)caller);
}

/* For use in the wrapper itself. */
#define CALLERS_SYMBOL(bindings, name) next_symbol_of(bindings, name, __builtin_return_address(0))
