/* sysinfo.csv, rocprof-compute's description of the machine. pmctap adds columns that say what its join was made of. */
#pragma once

#include "common/problems.h"
#include "record/gap.h"
#include "record/process.h"

/* Zeroed, it is empty. Texts are NULL, and numbers 0, where the file has none. */
struct sysinfo {
    struct device device; /* arch is "" if the file names none */
    const char *workload, *command, *start_time, *host, *rocm_version;
    const char *pmctap_version;                    /* NULL if another tool wrote it */
    uint64_t digest;                               /* of the process folders that were joined */
    uint64_t rows;                                 /* of the joined table */
    struct traced_count traced[RECORD_KIND_COUNT]; /* the joined tables of the other kinds, and their rows */
    const char *run_id;                            /* of a table of one run */
    uint64_t processes;                            /* how many described process folders that run had */
    struct gaps missing;
    struct string_list store; /* the texts that sysinfo_read() gives */
};

/* Reads the sysinfo.csv of `folder`. False if there is none; one that cannot be read gets a warning too. */
bool sysinfo_read(const char *folder, struct sysinfo *sysinfo, struct problems *problems);
void sysinfo_destroy(struct sysinfo *sysinfo);

/* Appends the file's whole text. */
void sysinfo_append(struct text *out, const struct sysinfo *sysinfo);
