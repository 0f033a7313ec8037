/* sysinfo.csv, rocprof-compute's description of the machine. pmctap adds columns that say what its join was made of. */
#pragma once

#include "common/problems.h"
#include "record/gap.h"
#include "record/process.h"

/* Zeroed, it is empty. After sysinfo_read() it owns its strings, which are NULL where the file has none. */
struct sysinfo {
    struct device device; /* arch is "" if the file names none */
    char *workload, *command, *start_time, *host, *rocm_version;
    char *pmctap_version;     /* NULL if another tool wrote it */
    char *sources;            /* the digest of the process folders that were joined */
    char *rows;               /* of the joined table */
    char *run_id, *processes; /* of a table of one run: its id, and how many described process folders it had */
    struct gaps missing;
};

/* Reads the sysinfo.csv of `folder`. False if there is none; one that cannot be read gets a warning too. */
bool sysinfo_read(const char *folder, struct sysinfo *sysinfo, struct problems *problems);
void sysinfo_destroy(struct sysinfo *sysinfo);

/* The file's whole text, which the caller frees. */
char *sysinfo_format(const struct sysinfo *sysinfo);
