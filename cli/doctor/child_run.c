#include "cli/doctor/child_run.h"

#include "cli/files/scratch.h"
#include "cli/launch/supervisor.h"
#include "common/clock.h"
#include "common/memory.h"

#include <errno.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_OUTPUT_BYTES = 32 << 10, DYING_SECONDS = 5, LONGEST_PATIENCE_SECONDS = 86400 };

static volatile sig_atomic_t stop_signal;

static void note_stop(int number)
{
    stop_signal = number;
}

static void handle_stop_signals(void (*handler)(int))
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], handler) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
}

void child_catch_stop_signals(void)
{
    handle_stop_signals(note_stop);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit status would be lost */
}

void child_release_stop_signals(void)
{
    handle_stop_signals(SIG_DFL);
    if (stop_signal)
        raise(stop_signal);
}

int child_stop_signal(void)
{
    return stop_signal;
}

static _Noreturn void become_child(char *const *words, char *const *environment, int output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execve(words[0], words, environment);
    message("cannot run %s: %s", words[0], strerror(errno));
    _exit(EXIT_CANNOT_EXECUTE);
}

static bool wait_for(pid_t pid, unsigned seconds, bool heeds_stop, int *status)
{
    for (uint64_t end = clock_now() + seconds * SECOND; clock_now() < end && !(heeds_stop && stop_signal);) {
        if (waitpid(pid, status, WNOHANG) == pid)
            return true;
        clock_nap(5 * MILLISECOND);
    }
    return false;
}

static void await_end(pid_t pid, unsigned patience_seconds, struct child_run *run)
{
    int status = 0;
    if (wait_for(pid, patience_seconds, true, &status)) {
        run->is_clean = status == 0;
        run->how = ending_describe(WIFSIGNALED(status) ? (struct ending){.signal = WTERMSIG(status)}
                                                       : (struct ending){.status = WEXITSTATUS(status)});
        return;
    }
    /* One that is stuck in the driver does not die even of this. */
    kill(pid, SIGKILL);
    wait_for(pid, DYING_SECONDS, false, &status);
    run->how =
        stop_signal ? copy_string("was interrupted") : format_string("did not end within %u s", patience_seconds);
}

static void read_last_lines(int output, struct string_list *lines)
{
    OWNED char *bytes = allocate(KEPT_OUTPUT_BYTES + 1, 1);
    off_t length = lseek(output, 0, SEEK_END);
    if (pread(output, bytes, KEPT_OUTPUT_BYTES, length > KEPT_OUTPUT_BYTES ? length - KEPT_OUTPUT_BYTES : 0) > 0)
        string_list_split(lines, bytes, "\n");
}

struct child_run child_run(char *const *words, char *const *environment, unsigned patience_seconds)
{
    struct child_run run = {0};
    fflush(NULL);
    int output = scratch_file_open();
    pid_t pid = output < 0 ? -1 : fork();
    if (pid == 0)
        become_child(words, environment, output);
    if (pid < 0) {
        run.how = format_string("could not be started: %s", strerror(errno));
    } else {
        await_end(pid, patience_seconds, &run);
        read_last_lines(output, &run.lines);
    }
    if (output >= 0)
        close(output);
    return run;
}

char *child_run_describe(const struct child_run *run)
{
    const char *last = run->lines.count > 0 ? run->lines.items[run->lines.count - 1] : "";
    const char *cause = strstr(last, "pmctap: ") == last ? last + strlen("pmctap: ") : last;
    return format_string(*cause ? "%s (its last words: %s)" : "%s", run->how, cause);
}

void child_run_destroy(struct child_run *run)
{
    free(run->how);
    string_list_destroy(&run->lines);
}

bool child_read_patience(const struct invocation *invocation, unsigned *seconds)
{
    const char *timeout = invocation_value(invocation, "timeout");
    uint64_t given = *seconds;
    if (timeout && (!parse_decimal(timeout, &given) || given == 0 || given > LONGEST_PATIENCE_SECONDS)) {
        usage_error(invocation->command, "--timeout cannot be '%s': write whole seconds from 1 to %d", timeout,
                    LONGEST_PATIENCE_SECONDS);
        return false;
    }
    *seconds = (unsigned)given;
    return true;
}
