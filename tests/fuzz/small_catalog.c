/* Linked into the fuzzers in place of counters/metrics/builtin.c. Reading the whole catalog for each input would take
 * nearly all of their time, so this has just one or two of each kind of definition. */
#include "counters/metrics/definitions.h"

static const char catalog[] = "counter GRBM_GUI_ACTIVE GRBM 2\n"
                              "counter SQ_WAVES SQ 4 sum\n"
                              "counter SQ_LEVEL_WAVES SQ 5\n"
                              "counter SQ_ACCUM_PREV_HIRES SQ 184\n"
                              "counter TCC_HIT TCC 21 sum\n"
                              "counter TCC_MISS TCC 23 sum\n"
                              "sdk L2CacheHit 100*reduce(TCC_HIT,sum)/reduce(TCC_HIT+TCC_MISS,sum)\n"
                              "metric FETCH_SIZE TCC_MISS / 16\n"
                              "exact SQ_WAVES\n"
                              "chips gfx908\n"
                              "counter TCC_EA_RDREQ TCC 38\n"
                              "chips *\n"
                              "preset l2\n"
                              "count TCC_HIT TCC_EA_RDREQ L2CacheHit\n";

void definitions_add_builtin(struct definitions *definitions, const char *arch, struct problems *problems)
{
    definitions_parse(definitions, catalog, &(struct definitions_source){.file = "catalog", .arch = arch}, problems);
}

void definitions_add_basic(struct definitions *definitions, const char *arch, struct problems *problems)
{
    definitions_add_builtin(definitions, arch, problems);
}

void definitions_add_rocprofs(struct definitions *definitions, struct problems *problems)
{
    definitions_parse(definitions, "v1 TCC_HIT_sum sum(TCC_HIT,32)", &(struct definitions_source){.file = "rocprof"},
                      problems);
}

void definitions_add_superseded(struct definitions *definitions)
{
    definitions_parse(definitions, "metric FETCH_SIZE TCC_MISS / 32", &(struct definitions_source){.file = "old"},
                      NULL);
}
