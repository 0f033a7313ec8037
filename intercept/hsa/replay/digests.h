/* 64 bits by which to tell whether memory has changed. */
#pragma once

#include "intercept/hsa/replay/stash_copies.h"

enum { PAGE_WORDS = PAGE_BYTES / sizeof(uint64_t) };

uint64_t digest_stir(uint64_t state, uint64_t word);
uint64_t digest_page(const uint64_t *words);

/* Stirs that part of an extent into `*digest`, by way of stash_stage. False if it cannot be read. */
bool digest_add(uint64_t *digest, const struct memory_extent *extent, size_t offset, size_t bytes);
