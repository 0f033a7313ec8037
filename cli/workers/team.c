#include "cli/workers/team.h"

#include "cli/workers/crew.h"
#include "cli/workers/loaded_mpi.h"
#include "common/clock.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/settings.h"
#include "common/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { TAG_WORK, TAG_PULSE };
enum { START_SECONDS = 30, RANKS_STARTED_A_SECOND = 20, SILENT_SECONDS = 60, NAMES_COMPARED = 16, FAILURE_STATUS = 2 };

static struct {
    struct crew crew;
    int rank;
    bool tells_of_no_mpi;
    pthread_t watcher;
    sem_t is_over;
} team;

static int rank_of(size_t peer)
{
    return team.rank == 0 ? (int)peer + 1 : 0;
}

static bool send_bytes(struct crew *crew, size_t peer, const void *bytes, size_t size)
{
    (void)crew;
    world_send(rank_of(peer), TAG_WORK, bytes, size);
    return true;
}

static bool receive_bytes(struct crew *crew, size_t peer, void *bytes, size_t size)
{
    (void)crew;
    world_receive(rank_of(peer), TAG_WORK, bytes, size);
    return true;
}

bool team_is_led(void)
{
    return team.crew.count > 0;
}

struct crew *crew_of_ranks(struct problems *problems)
{
    if (team.tells_of_no_mpi)
        problems_add(problems, PROBLEM_NOTE, NULL,
                     "no MPI would start, so each rank reads all of its result; to share one, load an MPI that suits "
                     "the launcher (with srun, give --mpi=pmix or pmi2), or name it in %s",
                     setting_specs[SETTING_MPI_LIB].variable);
    return team.crew.count > 0 ? &team.crew : NULL;
}

/* Not every launcher ends a job that has lost a rank, so each rank takes the pulse of the one before it. Counting
 * turns, and not time, lets a job be suspended. */
static void *watch(void *unused)
{
    int next = (team.rank + 1) % world_size(), previous = (team.rank + world_size() - 1) % world_size();
    bool goes_on = true, other_goes_on = true;
    for (uint64_t silence = 0; goes_on || other_goes_on;) {
        uint64_t step = goes_on ? SECOND : MILLISECOND;
        if (goes_on) {
            struct timespec end;
            clock_gettime(CLOCK_REALTIME, &end);
            end.tv_sec++;
            goes_on = sem_timedwait(&team.is_over, &end) != 0;
            world_send(next, TAG_PULSE, &goes_on, sizeof goes_on);
        } else {
            clock_nap(step);
        }
        for (silence += step; other_goes_on && world_has_message(previous, TAG_PULSE); silence = 0)
            world_receive(previous, TAG_PULSE, &other_goes_on, sizeof other_goes_on);
        if (other_goes_on && silence > SILENT_SECONDS * SECOND) {
            message("rank %d has failed, or has not answered for %d s; there is no result", previous, SILENT_SECONDS);
            world_abort(FAILURE_STATUS);
        }
    }
    return unused;
}

/* For a step that waits for all ranks, before or after the time in which their pulses are taken. */
static void limit_wait(void)
{
    alarm(SILENT_SECONDS + world_size() / RANKS_STARTED_A_SECOND);
}

static void finish_in_time(void)
{
    limit_wait();
    world_finish();
    alarm(0);
}

static void finish(void)
{
    sem_post(&team.is_over);
    pthread_join(team.watcher, NULL);
    finish_in_time();
}

void team_leave(void)
{
    if (team.crew.count == 0)
        return;
    crew_dismiss(&team.crew);
    team.crew.count = 0;
    finish();
}

/* The same words can name another folder on each node. */
static uint64_t describe_errand(const char *command, char *const *words, const char *path)
{
    SCOPED(text) errand = {0};
    OWNED char *place = getcwd(NULL, 0);
    struct stat status = {0}, program = {0};
    stat(path, &status);
    stat("/proc/self/exe", &program);
    text_format(&errand, PMCTAP_VERSION " %s %jd %s %ju %jd", command, (intmax_t)program.st_size, place ? place : "",
                (uintmax_t)status.st_ino, S_ISREG(status.st_mode) ? (intmax_t)status.st_size : 0);
    for (; *words; words++)
        text_append_bytes(&errand, *words, strlen(*words) + 1);
    DIR *folder = opendir(path);
    const struct dirent *entry;
    for (size_t i = 0; folder && i < NAMES_COMPARED && (entry = readdir(folder)); i++)
        text_append(&errand, entry->d_name);
    if (folder)
        closedir(folder);
    return hash_bytes(errand.bytes, errand.length);
}

/* MPI can start only once in a rank, and waits for all the others. A script may run several commands, or this one in
 * some ranks only; and a program that calls pmctap has its own MPI. */
static bool is_started_by_launcher(void)
{
    OWNED char *folder = format_string("/proc/%d", (int)getppid()), *name = sysfs_line(folder, "comm");
    return job_is_launcher(name) ||
           fnmatch("@(slurmstepd|flux-shell|palsd|hydra_*|pmi_proxy)*", name, FNM_EXTMATCH) == 0;
}

/* MPI that cannot start may complain at length, end the process, or wait for ever. */
static bool start_quietly(const struct job *job)
{
    int errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDERR_FILENO);
    close(nowhere);
    alarm(START_SECONDS + job->size / RANKS_STARTED_A_SECOND);
    bool has_started = world_start(job->rank);
    alarm(0);
    dup2(errors, STDERR_FILENO);
    close(errors);
    return has_started;
}

static void imitate(int status, int rank)
{
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGALRM)
        message("rank %d has waited in vain for the others, of which one seems to have failed", rank);
    else if (WTERMSIG(status) != SIGPIPE)
        message("rank %d was killed by signal %d; there is no result", rank, WTERMSIG(status));
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    _exit(FAILURE_STATUS);
}

/* Returns true in a child that has MPI, and else false in the original process. */
static bool start_in_child(const struct job *job)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    /* If this is ignored, no status tells of a failure. */
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    bool has_started = false;
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        has_started = start_quietly(job);
        if (!has_started || write(ends[1], &has_started, sizeof has_started) < 0)
            _exit(0);
    }
    close(ends[1]);
    bool has_worked = child > 0 && read(ends[0], &has_started, sizeof has_started) > 0;
    close(ends[0]);
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (has_worked)
        imitate(status, job->rank);
    return has_started;
}

bool team_join(const char *command, char *const *words, const char *path, const struct task *const *tasks)
{
    struct job job;
    job_describe(&job);
    if (!job.launcher || job.size == 1 || job.rank == JOB_UNKNOWN)
        return true;
    if (crew_limit() == 1 || !is_started_by_launcher())
        return true;
    if (!start_in_child(&job)) {
        team.tells_of_no_mpi = job.rank == 0;
        return true;
    }
    limit_wait();
    bool agrees = world_agrees(describe_errand(command, words, path));
    alarm(0);
    if (!agrees) {
        finish_in_time();
        return true;
    }
    team.rank = job.rank;
    team.crew = (struct crew){.send = send_bytes, .receive = receive_bytes};
    sem_init(&team.is_over, 0, 0);
    if (pthread_create(&team.watcher, NULL, watch, NULL) != 0) {
        message("rank %d cannot start a thread; there is no result", team.rank);
        world_abort(FAILURE_STATUS);
    }
    if (team.rank == 0) {
        team.crew.count = world_size() - 1;
        return true;
    }
    if (!crew_serve(&team.crew, tasks)) {
        message("rank %d cannot read back a temporary file; set TMPDIR to another folder", team.rank);
        world_abort(FAILURE_STATUS);
    }
    finish();
    return false;
}
