#include "common/job.h"

#include <envz.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"

enum { IDENTITY_LIMIT = 5, ANCESTOR_LIMIT = 32, NUMBER_SIZE = 24, DECIMAL = 10 };

struct launcher {
    const char *name;
    const char *rank_variable;
    const char *size_variable;
    const char *local_rank_variable;
    const char *local_size_variable;
    /* Must hold a number too, where other programs set the rank variable as well. */
    const char *proof_variable;
    /* Alike in all ranks of a job, and together unlike any other job's. */
    const char *identity_variables[IDENTITY_LIMIT];
    bool has_hydra_proxy;
    /* A job of one task may be a shell in which the user starts one run after another. */
    bool starts_shells;
};

/* Schedulers come after the mpiruns, since an mpirun inside an allocation hands its variables on. */
static const struct launcher launchers[] = {
    {.name = "Open MPI",
     .rank_variable = "OMPI_COMM_WORLD_RANK",
     .size_variable = "OMPI_COMM_WORLD_SIZE",
     .local_rank_variable = "OMPI_COMM_WORLD_LOCAL_RANK",
     .local_size_variable = "OMPI_COMM_WORLD_LOCAL_SIZE",
     .identity_variables = {"OMPI_MCA_orte_precondition_transports", "OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE"}},
    {.name = "Hydra",
     .rank_variable = "PMI_RANK",
     .size_variable = "PMI_SIZE",
     .local_rank_variable = "MPI_LOCALRANKID",
     .local_size_variable = "MPI_LOCALNRANKS",
     .proof_variable = "MPI_LOCALRANKID",
     .identity_variables = {"I_MPI_HYDRA_UUID"},
     .has_hydra_proxy = true},
    {.name = "Hydra", /* with -pmi-port */
     .rank_variable = "PMI_ID",
     .local_rank_variable = "MPI_LOCALRANKID",
     .local_size_variable = "MPI_LOCALNRANKS",
     .proof_variable = "MPI_LOCALRANKID",
     .has_hydra_proxy = true},
    {.name = "Flux",
     .rank_variable = "FLUX_TASK_RANK",
     .size_variable = "FLUX_JOB_SIZE",
     .local_rank_variable = "FLUX_TASK_LOCAL_ID",
     .identity_variables = {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"},
     .starts_shells = true},
    {.name = "PALS",
     .rank_variable = "PALS_RANKID",
     .size_variable = "PMI_SIZE",
     .local_rank_variable = "PALS_LOCAL_RANKID",
     .local_size_variable = "PALS_LOCAL_SIZE",
     .identity_variables = {"PALS_APID"}},
    /* Batch scripts have no step, and salloc's shell has one whose number is out of range. */
    {.name = "Slurm",
     .rank_variable = "SLURM_PROCID",
     .size_variable = "SLURM_STEP_NUM_TASKS",
     .local_rank_variable = "SLURM_LOCALID",
     .proof_variable = "SLURM_STEP_ID",
     .identity_variables = {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_CLUSTER_NAME", "SLURM_RESTART_COUNT",
                            "SLURM_SRUN_COMM_PORT"},
     .starts_shells = true},
    {.name = "PMIx", .rank_variable = "PMIX_RANK", .identity_variables = {"PMIX_NAMESPACE"}},
    {.name = "PMI", .rank_variable = "PMI_RANK", .size_variable = "PMI_SIZE", .identity_variables = {"PMI_JOBID"}},
};

/* These start the workers of machine learning, often from within a rank of the launchers above. The first is torchrun,
 * on which accelerate and others build. The last is any script or operator that follows PyTorch's convention. */
static const struct launcher worker_launchers[] = {
    {.name = "torchrun",
     .rank_variable = "RANK",
     .size_variable = "WORLD_SIZE",
     .local_rank_variable = "LOCAL_RANK",
     .local_size_variable = "LOCAL_WORLD_SIZE",
     .identity_variables = {"MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID"}},
    {.name = "DeepSpeed",
     .rank_variable = "RANK",
     .size_variable = "WORLD_SIZE",
     .local_rank_variable = "LOCAL_RANK",
     .local_size_variable = "LOCAL_SIZE",
     .identity_variables = {"MASTER_ADDR", "MASTER_PORT"}},
    {.name = "Horovod",
     .rank_variable = "HOROVOD_RANK",
     .size_variable = "HOROVOD_SIZE",
     .local_rank_variable = "HOROVOD_LOCAL_RANK",
     .local_size_variable = "HOROVOD_LOCAL_SIZE",
     .identity_variables = {"HOROVOD_GLOO_RENDEZVOUS_ADDR", "HOROVOD_GLOO_RENDEZVOUS_PORT"}},
    {.name = "PyTorch",
     .rank_variable = "RANK",
     .size_variable = "WORLD_SIZE",
     .local_rank_variable = "LOCAL_RANK",
     .identity_variables = {"MASTER_ADDR", "MASTER_PORT"}},
};

static const char *const scheduler_job_variables[] = {"FLUX_JOB_ID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};

static const char *const launcher_programs[] = {
    "mpirun", "mpiexec", "orterun", "orted",           "prterun",
    "prted",  "srun",    "flux",    "hydra_pmi_proxy", "hydra_bstrap_proxy"};

/* `environment` is NULL for this process's own. */
static const char *value_in(const struct job_environment *environment, const char *variable)
{
    return environment ? environment->find(environment->variables, variable) : secure_getenv(variable);
}

static int number_in(const struct job_environment *environment, const char *variable)
{
    uint64_t number = 0;
    return variable && parse_decimal(value_in(environment, variable), &number) && number <= INT_MAX ? (int)number
                                                                                                    : JOB_UNKNOWN;
}

static const struct launcher *find_launcher(const struct job_environment *environment)
{
    for (const struct launcher *launcher = launchers; launcher < launchers + COUNT_OF(launchers); launcher++)
        if (number_in(environment, launcher->rank_variable) != JOB_UNKNOWN &&
            (!launcher->proof_variable || number_in(environment, launcher->proof_variable) != JOB_UNKNOWN))
            return launcher;
    return NULL;
}

static bool is_slurm(const struct launcher *launcher)
{
    return launcher && strcmp(launcher->name, "Slurm") == 0;
}

static int size_under(const struct job_environment *environment, const struct launcher *launcher)
{
    int size = launcher ? number_in(environment, launcher->size_variable) : JOB_UNKNOWN;
    return size == JOB_UNKNOWN && is_slurm(launcher) ? number_in(environment, "SLURM_NTASKS") : size;
}

/* Batch scripts export RANK and WORLD_SIZE by hand, alike for all tasks. So those count only where they tell of more
 * processes than the `outer` launcher has started. */
static const struct launcher *find_worker_launcher(const struct job_environment *environment,
                                                   const struct launcher *outer)
{
    int outer_size = size_under(environment, outer);
    for (size_t i = 0; i < COUNT_OF(worker_launchers); i++) {
        const struct launcher *launcher = &worker_launchers[i];
        int rank = number_in(environment, launcher->rank_variable),
            size = number_in(environment, launcher->size_variable);
        bool has_local_size = number_in(environment, launcher->local_size_variable) != JOB_UNKNOWN;
        bool is_innermost = !outer || (outer_size == JOB_UNKNOWN ? has_local_size : size > outer_size) ||
                            (size == outer_size && value_in(environment, "TORCHELASTIC_RUN_ID"));
        if (rank != JOB_UNKNOWN && rank < size && (has_local_size || !launcher->local_size_variable) && is_innermost)
            return launcher;
    }
    return NULL;
}

static void write_job_id(const struct launcher *launcher, char id[JOB_ID_SIZE])
{
    const char *job = NULL;
    for (size_t i = 0; i < COUNT_OF(scheduler_job_variables) && !job; i++)
        job = secure_getenv(scheduler_job_variables[i]);
    /* Under an mpirun the step is its daemons', which ranks on mpirun's own node do not have. */
    if (job && is_slurm(launcher))
        snprintf(id, JOB_ID_SIZE, "%s.%d", job, number_in(NULL, launcher->proof_variable));
    else
        snprintf(id, JOB_ID_SIZE, "%s", job ? job : "");
    for (char *letter = id; *letter; letter++)
        if (*letter == '/' || (unsigned char)*letter <= ' ' || (letter == id && *letter == '.'))
            *letter = '_';
}

void job_describe(struct job *job)
{
    static const struct launcher none = {0};
    const struct launcher *found = find_launcher(NULL);
    const struct launcher *workers = find_worker_launcher(NULL, found);
    const struct launcher *launcher = workers ? workers : found ? found : &none;
    *job = (struct job){.launcher = launcher->name,
                        .rank = number_in(NULL, launcher->rank_variable),
                        .size = launcher == &none ? JOB_UNKNOWN : size_under(NULL, launcher),
                        .local_rank = number_in(NULL, launcher->local_rank_variable),
                        .local_size = number_in(NULL, launcher->local_size_variable)};
    if (job->size <= job->rank)
        job->size = JOB_UNKNOWN;
    write_job_id(found, job->id);
}

/* FNV-1a. Being short and lossy, it also keeps Open MPI's job key out of the output. */
static const uint64_t hash_start = 0xcbf29ce484222325U;

static void hash_string(uint64_t *hash, const char *string)
{
    static const uint64_t prime = 0x100000001b3U;
    do
        *hash = (*hash ^ (unsigned char)*string) * prime;
    while (*string++);
}

static void hash_number(uint64_t *hash, long number)
{
    char digits[NUMBER_SIZE];
    snprintf(digits, sizeof digits, "%ld", number);
    hash_string(hash, digits);
}

/* Its whole text, which may hold zero bytes, or as much as could be read. */
static struct text read_process_file(long pid, const char *name)
{
    OWNED char *path = format_string("/proc/%ld/%s", pid, name);
    struct text text = {0};
    read_file(path, SIZE_MAX, &text);
    text_string(&text);
    return text;
}

/* Fields are numbered as in proc(5). */
enum { STAT_NAME = 2, STAT_PARENT = 4, STAT_START_TIME = 22 };

static long process_stat(long pid, int wanted)
{
    SCOPED(text) stat = read_process_file(pid, "stat");
    const char *place = strrchr(stat.bytes, ')');
    for (int field = STAT_NAME; place && field < wanted; field++)
        place = strchr(place + 1, ' ');
    return place ? strtol(place, NULL, DECIMAL) : 0;
}

static bool hash_control_port(uint64_t *hash, long pid)
{
    static const char option[] = "\0--control-port";
    SCOPED(text) words = read_process_file(pid, "cmdline");
    const char *found = job_is_launcher(words.bytes) ? memmem(words.bytes, words.length, option, sizeof option) : NULL;
    if (found)
        hash_string(hash, found + sizeof option);
    return found;
}

/* Hydra names its job in no variable, but tells the proxy on each node which host and port mpiexec listens on.
 * A port can come up again, so a job with a single proxy adds that process's identity. */
static bool hash_hydra_proxy(uint64_t *hash, const struct job *job)
{
    long pid = getppid();
    for (int depth = 0; depth < ANCESTOR_LIMIT && pid > 0; depth++, pid = process_stat(pid, STAT_PARENT)) {
        if (!hash_control_port(hash, pid))
            continue;
        if (job->size != JOB_UNKNOWN && job->local_size == job->size) {
            hash_number(hash, pid);
            hash_number(hash, process_stat(pid, STAT_START_TIME));
        }
        return true;
    }
    return false;
}

static bool hash_identity(uint64_t *hash, const struct launcher *launcher)
{
    bool identified = false;
    for (size_t i = 0; i < IDENTITY_LIMIT && launcher->identity_variables[i]; i++) {
        const char *value = secure_getenv(launcher->identity_variables[i]);
        hash_string(hash, value ? value : "");
        identified |= value != NULL;
    }
    return identified;
}

static bool was_started_with(long pid, const char *variable)
{
    SCOPED(text) entries = read_process_file(pid, "environ");
    return envz_get(entries.bytes, entries.length, variable);
}

/* The workers' meeting place is often the same from job to job, so on one node the process that started them is added.
 * If that has the library too, they are of its run. */
static bool hash_workers(uint64_t *hash, const struct launcher *launcher, const struct job *job)
{
    bool identified = hash_identity(hash, launcher);
    if (job->local_size != JOB_UNKNOWN && job->local_size < job->size)
        return identified;
    long worker = getpid(), starter = getppid();
    for (int depth = 0; depth < ANCESTOR_LIMIT && was_started_with(starter, launcher->rank_variable); depth++) {
        worker = starter;
        starter = process_stat(starter, STAT_PARENT);
    }
    if (was_started_with(worker, PARENT_RUN_VARIABLE))
        return false;
    if (job->local_size == JOB_UNKNOWN && identified)
        return true;
    hash_number(hash, starter);
    hash_number(hash, process_stat(starter, STAT_START_TIME));
    return true;
}

static bool hash_job(uint64_t *hash)
{
    const struct launcher *launcher = find_launcher(NULL), *workers = find_worker_launcher(NULL, launcher);
    struct job job;
    job_describe(&job);
    if (!launcher || (launcher->starts_shells && size_under(NULL, launcher) == 1))
        return workers && job.size > 1 && hash_workers(hash, workers, &job);
    return hash_identity(hash, launcher) || (launcher->has_hydra_proxy && hash_hydra_proxy(hash, &job));
}

bool job_run_id(char id[RUN_ID_SIZE])
{
    uint64_t hash = hash_start;
    bool is_shared = hash_job(&hash);
    if (is_shared)
        snprintf(id, RUN_ID_SIZE, "%016" PRIx64, hash);
    else
        fresh_run_id(id);
    return is_shared;
}

void fresh_run_id(char id[RUN_ID_SIZE])
{
    uint64_t hash;
    if (getrandom(&hash, sizeof hash, GRND_NONBLOCK) != sizeof hash) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        hash = hash_start;
        hash_number(&hash, getpid());
        hash_number(&hash, now.tv_sec);
        hash_number(&hash, now.tv_nsec);
    }
    snprintf(id, RUN_ID_SIZE, "%016" PRIx64, hash);
}

bool job_is_launcher(const char *path)
{
    const char *name = path_name(path);
    size_t length = strcspn(name, "."); /* as in mpirun.openmpi */
    for (size_t i = 0; i < COUNT_OF(launcher_programs); i++)
        if (strlen(launcher_programs[i]) == length && strncmp(name, launcher_programs[i], length) == 0)
            return true;
    return false;
}

int job_rank_in(const struct job_environment *environment)
{
    const struct launcher *outer = find_launcher(environment), *worker = find_worker_launcher(environment, outer);
    return outer || worker ? number_in(environment, (worker ? worker : outer)->rank_variable) : JOB_UNKNOWN;
}
