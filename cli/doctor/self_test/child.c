#include "cli/doctor/self_test/child.h"

#include "cli/files/scratch.h"
#include "cli/options/command.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_OUTPUT_BYTES = 32 << 10, DYING_SECONDS = 5 };

static volatile sig_atomic_t stop_signal;

static void note_stop(int number)
{
    stop_signal = number;
}

void child_catch_stop_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], note_stop) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit status would be lost */
}

int child_stop_signal(void)
{
    return stop_signal;
}

static _Noreturn void become_child(char *const *words, int output)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execv(words[0], words);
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

static void await_end(pid_t pid, unsigned patience_seconds, struct child_end *end)
{
    int status = 0;
    if (wait_for(pid, patience_seconds, true, &status)) {
        end->is_clean = status == 0;
        end->how = ending_describe(WIFSIGNALED(status) ? (struct ending){.signal = WTERMSIG(status)}
                                                       : (struct ending){.status = WEXITSTATUS(status)});
        return;
    }
    /* One that is stuck in the driver does not die even of this. */
    kill(pid, SIGKILL);
    wait_for(pid, DYING_SECONDS, false, &status);
    end->how =
        stop_signal ? copy_string("was interrupted") : format_string("did not end within %u s", patience_seconds);
}

static void read_last_lines(int output, struct string_list *lines)
{
    char *bytes = allocate(KEPT_OUTPUT_BYTES + 1, 1);
    off_t length = lseek(output, 0, SEEK_END);
    if (pread(output, bytes, KEPT_OUTPUT_BYTES, length > KEPT_OUTPUT_BYTES ? length - KEPT_OUTPUT_BYTES : 0) > 0)
        string_list_split(lines, bytes, "\n");
    free(bytes);
}

struct child_end child_run(char *const *words, unsigned patience_seconds)
{
    struct child_end end = {0};
    fflush(NULL);
    int output = scratch_file_open();
    pid_t pid = output < 0 ? -1 : fork();
    if (pid == 0)
        become_child(words, output);
    if (pid < 0) {
        end.how = format_string("could not be started: %s", strerror(errno));
    } else {
        await_end(pid, patience_seconds, &end);
        read_last_lines(output, &end.lines);
    }
    if (output >= 0)
        close(output);
    return end;
}

void child_end_destroy(struct child_end *end)
{
    free(end->how);
    string_list_destroy(&end->lines);
    *end = (struct child_end){0};
}
