/* Workers that are forked, one for each core that the command may use. */
#include "cli/workers/crew.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/settings.h"
#include "common/sysfs.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* One process takes all replies, and keeps up with no more than this. A login node is also shared. */
enum { USUAL_WORKER_LIMIT = 32, WORKER_LIMIT = 256, CPU_LIMIT = 1 << 16, GROUPS_BYTE_LIMIT = 1 << 16, DECIMAL = 10 };

struct forked_crew {
    struct crew crew;
    int sockets[WORKER_LIMIT];
    pid_t pids[WORKER_LIMIT];
};

static size_t least(size_t one, size_t other)
{
    return other > 0 && other < one ? other : one;
}

static size_t number_in(const char *text)
{
    uint64_t number = 0;
    parse_decimal(text, &number);
    return number;
}

size_t crew_limit(void)
{
    return least(SIZE_MAX, number_in(settings_variable(SETTING_WORKERS)));
}

/* In cores, rounded up; 0 for no limit. The second version of control groups has both numbers in one file. */
static size_t quota_of(const char *group)
{
    OWNED char *both = sysfs_line(group, "cpu.max"), *quota = sysfs_line(group, "cpu.cfs_quota_us");
    OWNED char *period = sysfs_line(group, "cpu.cfs_period_us");
    char *rest;
    long long allowed = strtoll(*both ? both : quota, &rest, DECIMAL);
    long long of = strtoll(*both ? rest : period, NULL, DECIMAL);
    return allowed > 0 && of > 0 ? (allowed - 1) / of + 1 : 0;
}

/* The limits of all groups above this process count. */
static size_t limit_by_groups(size_t cores)
{
    SCOPED(text) content = {0};
    SCOPED(string_list) lines = {0};
    read_file("/proc/self/cgroup", GROUPS_BYTE_LIMIT, &content);
    string_list_split(&lines, text_string(&content), "\n");
    for (size_t i = 0; i < lines.count; i++) {
        char *controllers = strchr(lines.items[i], ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
        for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
            *end = '\0';
            OWNED char *group =
                format_string("%s/fs/cgroup/%.*s%s", sysfs_root(), (int)(path - controllers), controllers, path + 1);
            cores = least(cores, quota_of(group));
        }
    }
    return cores;
}

static size_t count_cores(void)
{
    OWNED cpu_set_t *set = allocate(1, CPU_ALLOC_SIZE(CPU_LIMIT));
    if (sched_getaffinity(0, CPU_ALLOC_SIZE(CPU_LIMIT), set) != 0)
        return 1;
    size_t cores = limit_by_groups(CPU_COUNT_S(CPU_ALLOC_SIZE(CPU_LIMIT), set));
    /* A site need not bind a job to what it was given. */
    cores = least(cores, number_in(getenv("SLURM_CPUS_ON_NODE")));
    if (getenv("SLURM_STEP_NUM_TASKS") && number_in(getenv("SLURM_STEP_NUM_TASKS")) > 1)
        cores = least(cores, getenv("SLURM_CPUS_PER_TASK") ? number_in(getenv("SLURM_CPUS_PER_TASK")) : 1);
    return least(cores, USUAL_WORKER_LIMIT);
}

static bool send_bytes(struct crew *crew, size_t peer, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent =
            send(((struct forked_crew *)crew)->sockets[peer], (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? sent : 0;
    }
    return true;
}

static bool receive_bytes(struct crew *crew, size_t peer, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(((struct forked_crew *)crew)->sockets[peer], (char *)bytes + done, size - done, MSG_WAITALL);
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += got > 0 ? got : 0;
    }
    return true;
}

static void disband(struct crew *crew)
{
    OWNED struct forked_crew *forked = (struct forked_crew *)crew;
    for (size_t i = 0; i < crew->count; i++)
        kill(forked->pids[i], SIGKILL);
    for (size_t i = 0; i < crew->count; i++) {
        close(forked->sockets[i]);
        while (waitpid(forked->pids[i], NULL, 0) < 0 && errno == EINTR)
            continue;
    }
}

static bool add_worker(struct forked_crew *forked, const struct task *task)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (size_t i = 0; i < forked->crew.count; i++)
            close(forked->sockets[i]);
        forked->sockets[0] = ends[1];
        _exit(!crew_serve(&forked->crew, &task));
    }
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    forked->sockets[forked->crew.count] = ends[0];
    forked->pids[forked->crew.count++] = pid;
    return true;
}

struct crew *crew_of_cores(const struct task *task)
{
    size_t count = least(crew_limit() < SIZE_MAX ? crew_limit() : count_cores(), WORKER_LIMIT);
    struct forked_crew *forked = allocate(1, sizeof *forked);
    forked->crew = (struct crew){.send = send_bytes, .receive = receive_bytes, .disband = disband};
    while (count > 1 && forked->crew.count < count && add_worker(forked, task))
        continue;
    if (forked->crew.count > 0)
        return &forked->crew;
    free(forked);
    return NULL;
}
