/* The page table that a process's GPUs share. Each allocation says which of them may reach it. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum access { ACCESS_READ = 1, ACCESS_WRITE = 2, ACCESS_EXECUTE = 4 };

struct allocation {
    uint64_t address;
    uint64_t size;
    char *host;
    uint32_t mapped_gpus; /* a bit for each */
    uint32_t rights;      /* enum access */
    uint32_t kind;        /* the driver's own */
    uint32_t owner;       /* likewise */
};

struct address_space {
    struct allocation *allocations; /* sorted by address */
    size_t count;
    size_t capacity;
    bool has_xnack;       /* the GPUs reach all of the process's memory */
    uint64_t revocations; /* grows whenever a translation may have become wrong */
};

/* Returns 0, EADDRINUSE or ENOMEM. Adding and removing invalidate pointers to allocations. */
int address_space_add(struct address_space *space, const struct allocation *allocation);
void address_space_remove(struct address_space *space, struct allocation *allocation);

/* The allocation that holds `address`, or NULL. */
struct allocation *address_space_find(const struct address_space *space, uint64_t address);
