#include "cli/extras/mummi/mummi.h"

#include <errno.h>
#include <stdlib.h>

#include "common/files.h"
#include "common/paths.h"

const char *const mummi_figure_names[MUMMI_FIGURE_COUNT] = {"frequency", "nruntime", "power_sys", "power_cpu",
                                                            "power_mem", "num_mpi",  "num_omppn", "eamomid",
                                                            "papiaid",   "fk_apfid"};

static struct cell real(long double value)
{
    return (struct cell){.kind = CELL_REAL, .real = (double)value};
}

void mummi_derive(struct mummi_run *run)
{
    if (run->counts[MUMMI_CYCLES].kind == CELL_EMPTY || cell_value(&run->counts[MUMMI_CYCLES]) <= 0)
        return;
    long double cycles = cell_value(&run->counts[MUMMI_CYCLES]);
    for (size_t i = 0; i < MUMMI_VALUE_COUNT; i++)
        if (run->counts[i].kind != CELL_EMPTY)
            run->rates[i] = real(cell_value(&run->counts[i]) / cycles);
    struct cell *nruntime = &run->figures[MUMMI_NRUNTIME];
    if (nruntime->kind != CELL_EMPTY)
        run->seconds = real(cell_value(nruntime) * cycles);
    else if (run->seconds.kind != CELL_EMPTY)
        *nruntime = real(cell_value(&run->seconds) / cycles);
}

bool mummi_read(struct mummi_runs *runs, const char *path, const char *missing, enum runs which,
                struct problems *problems)
{
    if (is_directory(path)) {
        if (missing)
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is a folder, and --missing is for saved MuMMI pages",
                         path);
        return !missing && mummi_read_folder(runs, path, which, problems);
    }
    struct text page = {0};
    bool is_read = read_file(path, MUMMI_PAGE_BYTE_LIMIT, &page);
    if (!is_read && errno == EFBIG)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "%s is no MuMMI page: it has more than %d MiB", path,
                     MUMMI_PAGE_BYTE_LIMIT >> 20);
    else if (!is_read)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot read %s: %s", path, strerror(errno));
    is_read = is_read && mummi_read_page(runs, path, text_string(&page), page.length, missing, problems);
    text_destroy(&page);
    return is_read;
}

void mummi_runs_destroy(struct mummi_runs *runs)
{
    free(runs->items);
    *runs = (struct mummi_runs){0};
}
