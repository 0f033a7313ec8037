/* A path as one stream of records: pmctap's output folders, joined or not, and the files and folders of every format.
 * Its memory does not grow with their number. */
#pragma once

#include "common/problems.h"
#include "record/result.h"

struct results;
struct settings;

/* NULL on failure. Of `settings`, which may be NULL, --runs and the options of selection count. `problems` must outlive
 * the results; it gets errors with file and line, and a warning for each gap. */
struct results *results_open(const char *path, const struct settings *settings, struct problems *problems);
void results_close(struct results *results);

/* Lives as long as the results. */
const struct results_description *results_describe(const struct results *results);

/* An index into the description's counters, in any letter case, or RESULTS_NONE. TCC_WRITE_sum finds TCC_WRITE. */
size_t results_find_counter(const struct results *results, const char *name);
bool name_means_counter(const char *name, const char *counter);

/* Adds a last column and counter, before any record is read. The caller fills the n-th such in each record. */
void results_add_column(struct results *results, const char *name);
void results_fill_added(struct results *results, size_t n, struct cell value);

/* Before any record is read: the kinds to give, as KIND_BITs. Without this they are KERNELS_ALONE. */
void results_want(struct results *results, unsigned kinds);

/* Gives the next selected record.
 *
 * Records come process by process, with all kinds of one process together, and `process_index` says where the next
 * begins. Within a process neither kinds nor times have an order, so a sweep in time keeps what it needs of one process
 * and sorts that. pmctap's own kernels are in Dispatch_ID order. A table of another tool that mixes the kernels of
 * several processes counts as one here.
 *
 * Of a program that ran once for each pass, only one pass gives kinds other than kernels. A copy's GPU_ID and device
 * are its destination's, or else its source's. --ranks and --regions select among all kinds, --gpus among kernels and
 * copies, and the other options among kernels alone. */
enum results_status results_next(struct results *results, const struct record **record);
