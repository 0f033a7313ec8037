#include "preload/recording.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "counters/cpu/papi.h"
#include "intercept/host/call_site.h"
#include "preload/gpu_life.h"
#include "preload/traced_rows.h"
#include "preload/writer.h"

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static struct recording *_Atomic current;
static atomic_bool was_tried;
static atomic_bool gpu_is_set_up;
static _Atomic uint64_t birth_ns;

__attribute__((constructor)) static void note_birth(void)
{
    birth_ns = clock_now();
}

static void read_command(struct string_list *command)
{
    enum { COMMAND_LIMIT = 1 << 22 };
    SCOPED(text) words = {0};
    read_file("/proc/self/cmdline", COMMAND_LIMIT, &words);
    text_string(&words);
    for (size_t start = 0; start < words.length; start += strlen(words.bytes + start) + 1)
        string_list_add(command, words.bytes + start);
}

/* What all processes of this run have in common. It is chosen once, so that a forked child has its parent's. */
static char *run_id(const struct setup *setup)
{
    static char *chosen;
    char of_job[RUN_ID_SIZE];
    const char *given = setup->settings.given[SETTING_RUN_ID];
    if (!chosen)
        chosen = copy_string(given ? given : job_run_id(of_job) ? of_job : setup->parents_run_id);
    return chosen;
}

static void describe_process(struct process *process, const struct setup *setup, struct problems *problems)
{
    const struct settings *settings = &setup->settings;
    time_t now = time(NULL);
    struct tm parts;
    char start_time[sizeof "2026-01-01T00:00:00Z"] = "";
    strftime(start_time, sizeof start_time, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    process->format_version = PROCESS_FORMAT_VERSION;
    process->pmctap_version = PMCTAP_VERSION;
    process->start_time = copy_string(start_time);
    process->start_ns = count_cell(birth_ns ? birth_ns : clock_now());
    process->run_id = run_id(setup);
    process->host = output_host_name();
    process->pid = getpid();
    process->selected_ranks = settings->given[SETTING_RANKS];
    process->replay_pass = settings->given[SETTING_PASS] ? (int64_t)settings_number(settings, SETTING_PASS) : NOT_GIVEN;
    process->passes = process->replay_pass >= 0 ? "replay" : settings_text(settings, SETTING_PASSES);
    read_command(&process->arguments);
    for (enum record_kind kind = 0; kind < RECORD_RANGE; kind++)
        process->traced[kind].is_traced = setup->options.traced_kinds & KIND_BIT(kind);

    for (size_t i = 0; i < setup->problems.count; i++)
        problems_put(problems, &setup->problems.items[i]);
    if (process->replay_pass < 0 && strcmp(process->passes, "replay") == 0) {
        process->passes = "rotate";
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "the library cannot run the program again, so its passes rotate; for --passes replay start it "
                     "with pmctap run or pmctap-mpirun, outside the MPI launcher");
    }
    if (settings->given[SETTING_DEFINITIONS] && !settings->given[SETTING_REQUEST])
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "the library does not read PMCTAP_DEFINITIONS; let pmctap run or pmctap env --definitions do so");
}

static struct recording *create(int rank, int size, struct run_totals *totals)
{
    const struct setup *setup = setup_get();
    if (rank != JOB_UNKNOWN && !number_set_contains(&setup->selection.ranks, (uint64_t)rank))
        return NULL;
    struct recording *recording = allocate(1, sizeof *recording);
    recording->setup = setup;
    recording->options = setup->options;
    recording->totals = totals;
    recording->journal = journal_create();
    pthread_mutex_init(&recording->lock, NULL);
    recording->process.rank = rank;
    recording->process.ranks = size;
    describe_process(&recording->process, setup, &recording->problems);
    writer_create(recording);
    /* Without a folder it stays as it is, since a writer that is stuck may yet look at it. */
    return writer_start(recording->writer) ? recording : NULL;
}

/* MPI knows better than the launcher's variables. */
static void correct_rank(struct recording *recording, int rank, int size)
{
    pthread_mutex_lock(&recording->lock);
    bool differs = recording->process.rank != rank || recording->process.ranks != size;
    recording->process.rank = rank;
    recording->process.ranks = size;
    pthread_mutex_unlock(&recording->lock);
    if (differs)
        writer_do(recording->writer, TASK_RENAME);
}

struct recording *recording_start(int rank, int size, struct run_totals *totals)
{
    const struct job *job = &setup_get()->job;
    pthread_mutex_lock(&start_lock);
    if (!was_tried)
        current = rank == JOB_UNKNOWN ? create(job->rank, job->size, totals) : create(rank, size, totals);
    else if (current && rank != JOB_UNKNOWN)
        correct_rank(current, rank, size);
    /* Another library's constructor may have started us before ours has run. */
    if (current && totals) {
        current->totals = totals;
        journal_set_doubt(current->journal, DOUBT_RUN_TOTALS, true);
    }
    was_tried = true;
    pthread_mutex_unlock(&start_lock);
    traced_rows_adopt(current);
    return current;
}

static void set_up_launches(struct recording *recording)
{
    const struct settings *settings = &recording->setup->settings;
    struct problems problems = {0};
    journal_set_doubt(recording->journal, DOUBT_NO_RUNTIME, !gpu_has_called());
    struct request *request = recording->request = request_create(settings, &problems);
    recording->options.cpu_counters =
        cpu_counters_create(request->cpu_events, request->cpu_event_count, settings->given[SETTING_PAPI_LIB],
                            request->is_default, &problems);
    recording->options.call_sites = settings_flag(settings, SETTING_CALL_SITES) && call_sites_start(&problems);

    pthread_mutex_lock(&recording->lock);
    for (size_t i = 0; i < request->name_count; i++)
        string_list_add_once(&recording->process.requested, request->names[i].name);
    pthread_mutex_unlock(&recording->lock);
    recording_report(recording, &problems);
}

struct recording *recording_start_for_gpu(void)
{
    if (atomic_load_explicit(&gpu_is_set_up, memory_order_acquire))
        return recording_current();
    struct recording *recording = recording_start(JOB_UNKNOWN, JOB_UNKNOWN, NULL);
    pthread_mutex_lock(&start_lock);
    if (recording && !gpu_is_set_up)
        set_up_launches(recording);
    gpu_is_set_up = true;
    pthread_mutex_unlock(&start_lock);
    return recording;
}

struct recording *recording_current(void)
{
    return atomic_load_explicit(&current, memory_order_acquire);
}

bool recording_is_refused(void)
{
    return was_tried && !current;
}

struct recording *recording_of_this_process(void)
{
    struct recording *recording = recording_current();
    return recording && recording->process.pid == getpid() ? recording : NULL;
}

void recording_report(struct recording *recording, struct problems *problems)
{
    if (recording) {
        pthread_mutex_lock(&recording->lock);
        size_t known = recording->problems.count;
        for (size_t i = 0; i < problems->count; i++)
            problems_put(&recording->problems, &problems->items[i]);
        bool is_news = recording->problems.count > known;
        pthread_mutex_unlock(&recording->lock);
        if (is_news)
            writer_ask(recording->writer, TASK_SAVE);
    }
    problems_destroy(problems);
}

void recording_warn(struct recording *recording, const char *text)
{
    struct problems problems = {0};
    problems_add(&problems, PROBLEM_WARNING, NULL, "%s", text);
    recording_report(recording, &problems);
}

void recording_miss_kernels(void)
{
    struct recording *recording = recording_current();
    if (recording)
        journal_set_doubt(recording->journal, DOUBT_UNSEEN_KERNELS, true);
}

void recording_after_fork(void)
{
    pthread_mutex_init(&start_lock, NULL);
    current = NULL;
    was_tried = false;
    gpu_is_set_up = false;
    note_birth();
}
