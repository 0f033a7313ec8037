/* The executable and libraries that are loaded, by address. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct module {
    uintptr_t start, end;
    uintptr_t load_bias;
    char *label;      /* path@build-id, as in a Call_Site cell */
    bool is_plumbing; /* pmctap or a runtime: never where a launch comes from */
};

/* A snapshot. */
struct modules {
    struct module *items; /* by address */
    size_t count;
};

/* Grows whenever a library is loaded or unloaded. Makes no system call. */
uint64_t modules_generation(void);

struct modules modules_create(void);
void modules_destroy(struct modules *modules);

/* NULL for code that was generated at run time. */
const struct module *modules_find(const struct modules *modules, uintptr_t address);

/* Whether `modules` has the same file at the same place. */
bool modules_have(const struct modules *modules, const struct module *module);
