#include "cli/analysis/missing_terms.h"

#include "common/memory.h"
#include "common/text.h"
#include "counters/metrics/chip.h"

#include <string.h>

struct part {
    const char *chips;
    const char *term;    /* or NULL for a part of the whole that the sum leaves out */
    const char *share;   /* the counter of its share of the whole */
    const char *zero_on; /* chips that have the counter, but nothing for it to count; or NULL */
};

#define MATRIX(chips, format, zero_on)                                                                                 \
    {                                                                                                                  \
        chips, "SQ_INSTS_VALU_MFMA_MOPS_" format, "SQ_INSTS_VALU_MFMA_" format, zero_on                                \
    }
#define READS(chips, counter)                                                                                          \
    {                                                                                                                  \
        chips, counter, counter, NULL                                                                                  \
    }

static const struct sum {
    const char *what, *preset;
    const char *whole; /* the sum of the parts' shares */
    struct part parts[PROOF_INPUT_LIMIT - 1];
} sums[] = {
    {"matrix operations",
     "flops",
     "SQ_INSTS_MFMA",
     {MATRIX("gfx9*", "F64", NULL),
      MATRIX("gfx9*", "F32", NULL),
      MATRIX("gfx9*", "F16", NULL),
      MATRIX("gfx9*", "BF16", NULL),
      MATRIX("gfx94* gfx950", "F8", NULL),
      MATRIX("gfx94* gfx950", "XF32", "gfx950"),
      MATRIX("gfx950", "F6F4", NULL),
      {"gfx9*", NULL, "SQ_INSTS_VALU_MFMA_I8", NULL}}},
    {"reads from memory",
     "memory",
     "TCC_EA0_RDREQ",
     {READS("gfx950", "TCC_EA0_RDREQ_32B"), READS("gfx950", "TCC_EA0_RDREQ_64B"),
      READS("gfx950", "TCC_EA0_RDREQ_128B")}},
    {"reads from memory",
     "memory",
     "GL2C_EA_RDREQ",
     {READS("gfx12*", "GL2C_EA_RDREQ_32B"), READS("gfx12*", "GL2C_EA_RDREQ_64B"), READS("gfx12*", "GL2C_EA_RDREQ_128B"),
      READS("gfx12*", "GL2C_EA_RDREQ_256B")}},
};

struct counted_terms {
    const struct results *results;
    const char *arch;
};

static bool has(const struct counted_terms *recording, const char *counter)
{
    return results_find_counter(recording->results, counter) != RESULTS_NONE;
}

static bool is_on_chip(const struct counted_terms *recording, const struct part *part)
{
    return part->chips && chip_is_among(part->chips, recording->arch);
}

static bool is_always_zero(const struct counted_terms *recording, const struct part *part)
{
    return part->zero_on && chip_is_among(part->zero_on, recording->arch);
}

static char *write_note(const struct counted_terms *recording, const struct sum *sum)
{
    struct text lacking = {0};
    for (const struct part *part = sum->parts; part < sum->parts + COUNT_OF(sum->parts); part++)
        if (is_on_chip(recording, part) && part->term && !has(recording, part->term) &&
            !is_always_zero(recording, part))
            text_format(&lacking, "%s%s", lacking.length ? " and " : "", part->term);
    char *note = format_string("The recording lacks %s, so figures that need all %s are left out where some may be "
                               "missing; -c %s counts them",
                               text_string(&lacking), sum->what, sum->preset);
    text_destroy(&lacking);
    return note;
}

static void add_to_proof(const struct counted_terms *recording, const char *counter, struct missing_term *term)
{
    if (has(recording, counter))
        term->proof[term->proof_count++] = results_find_counter(recording->results, counter);
}

static struct missing_term describe(const struct counted_terms *recording, const struct sum *sum,
                                    const struct part *own)
{
    struct missing_term term = {.is_always_zero = is_always_zero(recording, own), .note = write_note(recording, sum)};
    add_to_proof(recording, own->share, &term);
    if (term.proof_count > 0 || !has(recording, sum->whole))
        return term;
    add_to_proof(recording, sum->whole, &term);
    for (const struct part *part = sum->parts; part < sum->parts + COUNT_OF(sum->parts); part++)
        if (is_on_chip(recording, part))
            add_to_proof(recording, part->share, &term);
    return term;
}

bool missing_term_find(const struct results *results, const char *arch, const char *counter, struct missing_term *term)
{
    const struct counted_terms recording = {results, arch};
    for (const struct sum *sum = sums; sum < sums + COUNT_OF(sums) && !has(&recording, counter); sum++) {
        const struct part *own = NULL;
        bool has_any = false;
        for (const struct part *part = sum->parts; part < sum->parts + COUNT_OF(sum->parts); part++) {
            if (!is_on_chip(&recording, part) || !part->term)
                continue;
            own = strcmp(part->term, counter) == 0 ? part : own;
            has_any |= has(&recording, part->term);
        }
        if (own && has_any && term)
            *term = describe(&recording, sum, own);
        if (own)
            return has_any;
    }
    return false;
}
