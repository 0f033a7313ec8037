/* The counters and metrics of one architecture. Read-only once made, and then safe in any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "counters/metrics/chip.h"
#include "counters/metrics/definitions.h"

struct catalog;

/* `arch` NULL takes the names of all architectures, for questions about names alone. `more` may be NULL, and must
 * outlive the catalog. */
struct catalog *catalog_create(const char *arch, const struct definitions *more);
/* Without the report's metrics and sections, and so much quicker to make. */
struct catalog *catalog_create_basic(const char *arch);
void catalog_destroy(struct catalog *catalog);

const char *catalog_arch(const struct catalog *catalog);
const struct chip *catalog_chip(const struct catalog *catalog); /* as chip_describe gives it */

/* Every counter, metric and preset, in no particular order. */
size_t catalog_size(const struct catalog *catalog);
const struct definition *catalog_entry(const struct catalog *catalog, size_t index);

/* The one of exactly that name, else the only one that differs in letter case alone, else NULL. */
const struct definition *catalog_find(const struct catalog *catalog, const char *name);

/* The same for a name in a formula, where `occupancy` is the report's metric rather than the preset. */
const struct definition *catalog_find_value(const struct catalog *catalog, const char *name);

bool catalog_is_builtin(const struct catalog *catalog, const struct definition *definition);

/* Whether it is a term that a built-in section defines for its metrics, on any chip, and does not show. */
bool catalog_is_term(const struct catalog *catalog, const struct definition *definition);

/* Whether it has exactly that name. */
bool catalog_has(const struct catalog *catalog, const char *name);

/* Appends the names that a preset lists for this architecture, whether or not it has them. */
void catalog_preset_members(const struct catalog *catalog, const struct definition *preset,
                            struct string_list *members);

/* Why catalog_find finds nothing, and what may have been meant: this chip's name for another chip's counter, or the
 * nearest names. The caller frees the result. */
char *catalog_explain_missing(const struct catalog *catalog, const char *name);

/* Whether a name is so close to one in the catalog that it is probably a slip. */
bool catalog_has_similar(const struct catalog *catalog, const char *name);

/* Adds to `notes`, once, a sentence for each correction by an installed ROCm that the name is or rests on. Corrected
 * event numbers mean nothing to counts that are already recorded, hence `with_events`. */
void catalog_note_corrections(const struct catalog *catalog, const char *name, bool with_events,
                              struct string_list *notes);

/* The lines of DEFINITION_SHOW in their order, from index 0 until NULL. */
const struct definition *catalog_shown(const struct catalog *catalog, size_t index);
const struct definition *catalog_find_shown(const struct catalog *catalog, const char *name);
bool catalog_has_style(const struct catalog *catalog, const char *name, const char *style);

/* How a value repeats between identical dispatches, from the best to the worst. */
enum repeatability {
    REPEATS_EXACTLY,    /* follows from the code and its data */
    REPEATS_WITH_CACHE, /* also depends on what the caches held, and on the order of accesses */
    REPEATS_WITH_TIMING /* cycles, stalls and latencies, and whatever is not known to be better */
};

/* For any column name: TCC_WRITE, TCC_WRITE[3], TCC_WRITE_sum, FETCH_SIZE. A metric is as bad as its worst input,
 * and one channel is never exact, since its share depends on where the memory lies. */
enum repeatability catalog_repeatability(const struct catalog *catalog, const char *column);

/* "bytes", "%", "KiB", ...; NULL for a plain count or an unknown name. */
const char *catalog_unit(const struct catalog *catalog, const char *column);

/* A sentence, a paragraph for a preset, or NULL. */
const char *catalog_description(const struct catalog *catalog, const char *column);

/* The text of a kind from DEFINITION_DESCRIPTION to DEFINITION_HELP about exactly that name, or NULL. */
const char *catalog_remark(const struct catalog *catalog, enum definition_kind kind, const char *name);
