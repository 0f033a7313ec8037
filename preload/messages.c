#include "preload/messages.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/text.h"
#include "intercept/host/launch.h"
#include "preload/gpu_life.h"

static char *_Atomic held;

static bool is_supervised(const struct recording *recording)
{
    return settings_flag(&recording->setup->settings, SETTING_SUPERVISED);
}

static bool is_quiet(const struct recording *recording)
{
    return settings_flag(&recording->setup->settings, SETTING_QUIET);
}

/* A program that has closed its standard error may have got that number for a file of its own. */
static bool may_print(void)
{
    return held_file_is_intact(&setup_get()->standard_error) || isatty(STDERR_FILENO);
}

static bool has_asked_rows(const struct recording *recording)
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_RANGE; kind++)
        if (journal_owed(recording->journal, kind) > 0)
            return true;
    return false;
}

/* A helper that only asks whether there is a GPU may have its output parsed. */
static bool has_cause_to_speak(const struct recording *recording)
{
    /* Then nothing tells whether it launches. */
    if (recording->request && !gpu_has_called())
        return true;
    return recording->dispatches > 0 || launch_any_seen() || has_asked_rows(recording) ||
           journal_has_doubt(recording->journal, DOUBT_UNSEEN_KERNELS) ||
           recording->setup->settings.given[SETTING_RUN_COUNTERS];
}

static bool leads(const struct recording *recording)
{
    const struct number_set *ranks = &recording->setup->selection.ranks;
    uint64_t first = ranks->count > 0 ? UINT64_MAX : 0;
    for (size_t i = 0; i < ranks->count; i++)
        first = ranks->ranges[i].first < first ? ranks->ranges[i].first : first;
    return recording->process.rank == JOB_UNKNOWN || (uint64_t)recording->process.rank == first;
}

static void add_if_due(struct messages *messages, const struct recording *recording, const struct problem *problem)
{
    if (leads(recording) && !is_supervised(recording) && (problem->severity > PROBLEM_NOTE || !is_quiet(recording)))
        string_list_add_once(&messages->printed, problem->text);
}

void messages_print_news(struct messages *messages, struct recording *recording)
{
    const struct problems *problems = &recording->problems;
    size_t first_new = messages->printed.count;
    if (!has_cause_to_speak(recording))
        return;
    pthread_mutex_lock(&recording->lock);
    for (; messages->problems_seen < problems->count; messages->problems_seen++)
        add_if_due(messages, recording, &problems->items[messages->problems_seen]);
    for (size_t i = 0; i < recording->last_words.count; i++)
        add_if_due(messages, recording, &recording->last_words.items[i]);
    pthread_mutex_unlock(&recording->lock);
    for (size_t i = first_new; i < messages->printed.count && may_print(); i++)
        message("%s", messages->printed.items[i]);
}

void messages_print_summary(struct recording *recording, const struct folder *folder, int save_error)
{
    const struct process *process = &recording->process;
    SCOPED(text) line = {0};
    pthread_mutex_lock(&recording->lock);
    bool in_job = process->rank != JOB_UNKNOWN && process->ranks != 1;
    bool is_due = is_supervised(recording)
                      ? save_error != 0
                      : save_error || process_rows_lost(process) || (leads(recording) && !is_quiet(recording));
    bool has_only_totals = recording->totals && process->dispatches == 0;
    if (has_only_totals)
        text_append(&line, "run totals");
    else
        text_format(&line, "%" PRIu64 " row%s", process->rows_written, plural(process->rows_written));
    size_t without_traced = line.length;
    process_append_traced(&line, process->traced);
    if (process->sampling.is_on)
        text_format(&line, ", %" PRIu64 " PC sample%s", process->sampling.written, plural(process->sampling.written));
    has_only_totals &= line.length == without_traced;
    if (in_job)
        text_format(&line, " of rank %" PRId64, process->rank);
    text_format(&line, " in %s%s", folder->path, has_only_totals ? "/" PROCESS_FILE_NAME : "");
    if (process_rows_lost(process) > 0)
        text_format(&line, ", and %" PRIu64 " lost", process_rows_lost(process));
    if (save_error != 0)
        text_format(&line, "; its process.json is out of date: %s", strerror(save_error));
    if (in_job && leads(recording))
        text_format(&line, "; for the whole job and its warnings: pmctap merge %s", folder->root);
    pthread_mutex_unlock(&recording->lock);

    if (is_due && has_cause_to_speak(recording) && may_print())
        message("%s", text_string(&line));
}

/* No other rank can learn of this one, so each that may have a folder of its own says so: one a node, as a rule. */
void messages_print_no_folder(struct recording *recording, const char *root, int error)
{
    const struct setup *setup = recording->setup;
    bool is_own = strstr(setup->output_pattern, "%r") || strstr(setup->output_pattern, "%p");
    if (leads(recording) || is_own || setup->job.local_rank <= 0)
        messages_hold(format_string(
            "not profiling: cannot write to %s: %s; give --output (PMCTAP_OUTPUT) a folder that you can write to", root,
            directory_failure(error)));
    if (has_cause_to_speak(recording))
        messages_print_held();
}

void messages_hold(char *text)
{
    free(atomic_exchange(&held, text));
}

void messages_print_held(void)
{
    OWNED char *text = atomic_exchange(&held, NULL);
    if (text && may_print())
        message("%s", text);
}
