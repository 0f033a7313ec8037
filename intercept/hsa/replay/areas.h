/* Pieces of the program's memory during one replay: what they held, what the first run changed, and putting either
 * back. Changes are found by a 64-bit digest of each page. All memory comes from the stash. */
#pragma once

#include "intercept/hsa/replay/refusal.h"
#include "intercept/hsa/replay/spans.h"

enum area_role {
    AREA_RESTORED, /* A GPU's memory, which only work that we hold back should write. */
    AREA_SHADOWED, /* The host's, which a CPU may use at any time. The later runs get a copy in its place. */
    AREA_WATCHED,  /* What a CPU may use too, and no copy can stand in for. The kernel must not write it. */
    AREA_CONSTANT,
};

struct page_run {
    size_t first, end;
};

struct page_runs {
    struct page_run *items;
    size_t count;
};

struct area {
    const struct memory_extent *extent;
    enum area_role role;
    uint64_t *before, *after; /* The digests around the first run. */
    struct placed saved;      /* What it held before. */
    struct page_runs changed; /* By the first run. */
    struct placed result;     /* What those pages held after it, one run of them after another. */
    struct spans spans;       /* The same as `changed`, to the word. */
    struct page_runs strayed; /* Changed by later runs alone. */
    char *shadow;
};

/* A pointer to the host's memory that lies in a GPU's, and leads to the shadow during the later runs. */
struct redirected_pointer {
    const struct memory_extent *holder;
    size_t offset;
    uint64_t *values; /* The program's and ours, where a GPU can copy them from. */
};

struct areas {
    struct area *items;
    size_t count;
    struct redirected_pointer *redirections;
    size_t redirection_count;
    uint64_t shadow_digest; /* Of what the last run wrote there. */
    bool has_shadow_digest, shadows_differ;
    bool needs_shadows; /* The first run may have written the host's memory. Else the later ones read it in place. */
    bool may_vary;      /* The kernel has the means to write other places in another run. */
    bool differ;        /* Two runs have written different things to a GPU's memory, so whole pages are restored. */
    bool is_result;     /* Memory is as the program is to get it. */
};

void areas_destroy(struct areas *areas);

/* Saves the area as its role needs, and shows each piece of it to `look`, which may be NULL. */
typedef void word_reader(void *context, size_t offset, const uint64_t *words, size_t count);
enum refusal area_save(struct area *area, word_reader *look, void *context);

/* Has the later runs use a copy of a watched area. */
enum refusal area_shadow(struct hsa_gpu *gpu, struct area *area);

/* After the first run: finds and keeps what it changed. Writes nothing of the program's. */
enum refusal areas_keep_result(struct areas *areas);

/* Before each later run: makes memory as it was before the first. */
bool areas_rewind(struct areas *areas);

/* After each later run, ended or not: sets `differ` if it wrote other things where the first run wrote. From then on
 * every change is taken for the kernel's. Until then a change elsewhere ends the replay and is left alone: it is
 * somebody else's, or else memory holds what one whole run has made of it. */
enum refusal areas_compare(struct areas *areas);

/* After a later run without shadows: refuses if memory that is never restored has changed. */
enum refusal areas_check_watched(const struct areas *areas);

/* Makes memory as the first run left it, unless `is_result` is set. */
bool areas_put_result_back(struct areas *areas);
