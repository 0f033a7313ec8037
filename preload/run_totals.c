#include "preload/run_totals.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/ascii.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/sysfs.h"
#include "counters/cpu/energy.h"
#include "counters/cpu/run_counters.h"
#include "intercept/thread.h"

static const uint64_t sample_interval = 100 * MILLISECOND;

struct run_totals {
    struct run_counters *counters;
    struct process_totals read;
    uint64_t openmp_threads;
    double start_time, start_frequency;
    bool has_stopped;

    bool reads_energy;
    pthread_t sampler;
    pid_t sampler_pid;
    pthread_mutex_t energy_mutex; /* guards `has_stopped` and the two below against the sampler */
    bool sampler_must_leave;
    struct energy energy;
};

static double seconds_now(void)
{
    return (double)clock_now() / SECOND;
}

/* With a table of descriptors of its own, this thread never takes a number that the program expects to get. */
static void leave_the_programs_files(void)
{
#ifdef SYS_close_range
    enum { UNSHARE_FIRST = 2 };
    syscall(SYS_close_range, 0U, ~0U, UNSHARE_FIRST);
#endif
}

static void *sample_energy(void *context)
{
    struct run_totals *totals = context;
    leave_the_programs_files();
    for (bool is_done = false; !is_done;) {
        clock_nap(sample_interval);
        pthread_mutex_lock(&totals->energy_mutex);
        is_done = totals->has_stopped || totals->sampler_must_leave;
        if (!is_done)
            energy_sample(&totals->energy, seconds_now());
        pthread_mutex_unlock(&totals->energy_mutex);
    }
    return NULL;
}

/* A process whose main thread calls pthread_exit ends with its last thread, which must not be the sampler. */
static void end_sampler(void *context)
{
    struct run_totals *totals = context;
    if (getpid() != totals->sampler_pid)
        return;
    pthread_mutex_lock(&totals->energy_mutex);
    totals->sampler_must_leave = true;
    pthread_mutex_unlock(&totals->energy_mutex);
    pthread_join(totals->sampler, NULL);
}

static void start_energy(struct run_totals *totals, struct problems *problems)
{
    totals->reads_energy = true;
    totals->energy = energy_create(sysfs_root());
    if (!energy_sample(&totals->energy, seconds_now()))
        return;
    pthread_key_t main_thread;
    int error = pthread_key_create(&main_thread, end_sampler);
    error = error ? error : start_quiet_thread(&totals->sampler, "pmctap-energy", sample_energy, totals);
    if (error) {
        problems_add(problems, PROBLEM_WARNING, NULL, "no energy: its thread did not start (%s); raise ulimit -u",
                     strerror(error));
        totals->reads_energy = false;
        return;
    }
    totals->sampler_pid = getpid();
    pthread_setspecific(main_thread, totals);
}

/* What OpenMP's runtimes would choose. They cannot be asked, as they may not have started yet. */
static uint64_t count_openmp_threads(void)
{
    const char *setting = secure_getenv("OMP_NUM_THREADS");
    uint64_t threads;
    if (setting && ascii_read_number(&setting, INT32_MAX, &threads) && threads > 0)
        return threads;
    cpu_set_t cores;
    bool has_runtime = dlsym(RTLD_DEFAULT, "omp_get_max_threads") != NULL;
    dlerror();
    return has_runtime && sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 1;
}

static void warn_of_passes_from(const struct run_counters *counters, size_t first, const char *remedy,
                                struct problems *problems)
{
    SCOPED(string_list) left_out = {0};
    for (size_t i = 0; i < counters->event_count; i++)
        if (counters->events[i].pass >= first)
            string_list_add(&left_out, counters->events[i].name);
    OWNED char *names = string_list_join(&left_out, ", ");
    for (size_t i = 0; i < left_out.count; i++)
        problems_add(problems, PROBLEM_WARNING, left_out.items[i],
                     "not counting %s: --run-counters needs %zu passes on this CPU; %s", names, counters->pass_count,
                     remedy);
}

/* A whole run cannot be rotated: shares of it, scaled up, would be guesses. */
static size_t choose_pass(const struct run_counters *counters, const struct settings *settings, const struct job *job,
                          const struct number_set *ranks, struct problems *problems)
{
    if (settings->given[SETTING_PASS])
        return settings_number(settings, SETTING_PASS);
    if (!settings_is(settings, SETTING_PASSES, "ranks") || job->rank == JOB_UNKNOWN) {
        warn_of_passes_from(counters, 1, "use --passes replay, or --passes ranks with that many ranks", problems);
        return 0;
    }
    if (job->size != JOB_UNKNOWN)
        warn_of_passes_from(counters, number_set_count_below(ranks, job->size),
                            "use that many ranks, or --passes replay", problems);
    return number_set_count_below(ranks, job->rank) % counters->pass_count;
}

struct run_totals *run_totals_create(const struct setup *setup, struct problems *problems)
{
    const struct settings *settings = &setup->settings;
    const struct job *job = &setup->job;
    const char *list = settings_text(settings, SETTING_RUN_COUNTERS);
    if (!list || ascii_compare(list, "none") == 0 || job_is_launcher(program_invocation_name) ||
        !number_set_contains(&setup->selection.ranks, job->rank == JOB_UNKNOWN ? 0 : (uint64_t)job->rank))
        return NULL;
    struct run_totals *totals = allocate(1, sizeof *totals);
    pthread_mutex_init(&totals->energy_mutex, NULL);
    totals->counters = run_counters_create(list, settings_text(settings, SETTING_PAPI_LIB), problems);
    totals->read.is_planned = true;
    totals->read.pass = (int64_t)choose_pass(totals->counters, settings, job, &setup->selection.ranks, problems);
    totals->read.pass_count = (int64_t)totals->counters->pass_count;
    totals->openmp_threads = count_openmp_threads();
    totals->start_frequency = cpu_frequency_now();
    /* Where a node's first rank is unknown or may be left out, each reads, and the readers take one for each host. */
    if (job->local_rank <= 0 || (settings->given[SETTING_RANKS] && job->rank != JOB_UNKNOWN))
        start_energy(totals, problems);
    return totals;
}

void run_totals_begin(struct run_totals *totals, struct problems *problems)
{
    if (!totals)
        return;
    run_counters_start(totals->counters, (size_t)totals->read.pass, problems);
    totals->start_time = seconds_now();
}

static struct cell real_cell(double value)
{
    return (struct cell){.kind = CELL_REAL, .real = value};
}

static void list_energy(const struct energy *energy, struct process_totals *read)
{
    read->has_energy = true;
    read->domain_count = read->meter_count = 0;
    for (enum energy_domain domain = 0; domain < ENERGY_DOMAIN_COUNT; domain++) {
        double joules, watts;
        if (energy_total(energy, domain, &joules, &watts))
            *APPEND(read->domains, read->domain_count) = (struct energy_use){
                energy_domain_names[domain], true, .joules = real_cell(joules), .watts = real_cell(watts)};
    }
    for (size_t i = 0; i < energy->count; i++) {
        const struct energy_meter *meter = &energy->meters[i];
        struct energy_use *use = APPEND(read->meters, read->meter_count);
        *use = (struct energy_use){meter->name, .domain = energy_domain_names[meter->domain],
                                   .fault = energy_meter_fault(energy, meter)};
        if (!use->fault) {
            use->joules = real_cell(meter->joules);
            use->watts = real_cell(energy_meter_watts(meter));
        }
    }
}

void run_totals_stop(struct run_totals *totals, struct problems *problems)
{
    if (!totals)
        return;
    struct process_totals *read = &totals->read;
    read->seconds = real_cell(seconds_now() - totals->start_time);
    run_counters_stop(totals->counters, problems);
    pthread_mutex_lock(&totals->energy_mutex);
    totals->has_stopped = true;
    if (totals->reads_energy) {
        energy_sample(&totals->energy, seconds_now());
        energy_report(&totals->energy, problems);
        list_energy(&totals->energy, read);
    }
    pthread_mutex_unlock(&totals->energy_mutex);
    double end_frequency = cpu_frequency_now();
    if (totals->start_frequency > 0 && end_frequency > 0)
        read->frequency_ghz = real_cell((totals->start_frequency + end_frequency) / 2);
    read->openmp_threads = count_cell(totals->openmp_threads);
    read->has_events = true;
    read->event_count = 0;
    for (size_t i = 0; i < totals->counters->event_count; i++)
        *APPEND(read->events, read->event_count) =
            (struct named_count){totals->counters->events[i].name, totals->counters->events[i].count};
}

struct process_totals run_totals_so_far(const struct run_totals *totals)
{
    return totals ? totals->read : (struct process_totals){0};
}
