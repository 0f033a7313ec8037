#include "cli/launch/supervisor.h"

#include "cli/options/command.h"
#include "common/memory.h"
#include "common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_OF_SIGNALS = 128, SENDER_GRACE_MICROSECONDS = 10000 };

static const int stop_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static const int other_forwarded_signals[] = {SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

/* What pmctap needs for itself. The program gets back what was there before. */
static struct {
    const int number;
    const sighandler_t ours;
    sighandler_t inherited;
} dispositions[] = {
    {.number = SIGCHLD, .ours = SIG_DFL}, /* if it were ignored, the exit status would be lost */
    {.number = SIGPIPE, .ours = SIG_IGN},
    {.number = SIGXFSZ, .ours = SIG_IGN},
};

static bool is_executable_file(const char *path)
{
    return is_regular_file(path) && access(path, X_OK) == 0;
}

char *program_find_in(const char *folders, const char *name)
{
    if (strchr(name, '/'))
        return is_executable_file(name) ? copy_string(name) : NULL;
    for (;; folders++) {
        int length = (int)strcspn(folders, ":");
        OWNED char *path = length ? format_string("%.*s/%s", length, folders, name) : format_string("./%s", name);
        if (is_executable_file(path))
            return copy_string(path);
        folders += length;
        if (!*folders)
            return NULL;
    }
}

char *program_find(const char *name, enum program_search search)
{
    const char *path = getenv("PATH");
    OWNED char *folders = format_string("%s%s%s", search == SEARCH_HERE_THEN_PATH ? ":" : "",
                                        path ? path : "/bin:/usr/bin", search == SEARCH_PATH_THEN_HERE ? ":" : "");
    return program_find_in(folders, name);
}

bool program_exists(const char *name, enum program_search search)
{
    OWNED char *path = program_find(name, search);
    return path != NULL;
}

static void take_dispositions(void)
{
    static bool taken;
    for (size_t i = 0; i < COUNT_OF(dispositions) && !taken; i++)
        dispositions[i].inherited = signal(dispositions[i].number, dispositions[i].ours);
    taken = true;
}

sigset_t stop_signal_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        sigaddset(&set, stop_signals[i]);
    return set;
}

static sigset_t watched_signals(void)
{
    sigset_t set = stop_signal_set();
    sigaddset(&set, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(other_forwarded_signals); i++)
        sigaddset(&set, other_forwarded_signals[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(&set, number);
    return set;
}

/* Under nohup, a hang-up asks for nothing. */
static bool asks_to_stop(int number)
{
    sigset_t stops = stop_signal_set();
    struct sigaction action;
    return sigismember(&stops, number) && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

/* The next signal other than SIGCHLD, or 0. */
static int take_signal(int signals, struct ending *ending)
{
    struct signalfd_siginfo signal;
    while (read(signals, &signal, sizeof signal) == sizeof signal) {
        int number = (int)signal.ssi_signo;
        if (asks_to_stop(number))
            ending->stop_signal = number;
        if (number != SIGCHLD)
            return number;
    }
    return 0;
}

/* Tells a signal that was sent to pmctap alone from one that the program got as well: from the terminal, from kill %1,
 * or from a scheduler that signals every process. Forwarding such a one would deliver it twice, and mpirun, like many
 * programs, takes a second signal as an order to skip its clean-up.
 *
 * The kernel does not say whom a signal was meant for, so an idle process stands by, and dies if it was meant too. */
struct signal_witness {
    pid_t pid; /* negative if it could not start, and then it never sees a signal */
    int lifeline;
};

static _Noreturn void stand_by(const int lifeline[2])
{
    close(lifeline[1]);
    dup2(lifeline[0], STDIN_FILENO);
    fcntl(STDIN_FILENO, F_SETFD, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    /* Under another name, or whoever signals every pmctap would seem to have reached the program. */
    execve("/bin/cat", (char *[]){"cat", NULL}, (char *[]){NULL});
    _exit(EXIT_FAILURE);
}

static struct signal_witness signal_witness_start(void)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        return (struct signal_witness){.pid = -1, .lifeline = -1};
    pid_t pid = fork();
    if (pid == 0)
        stand_by(lifeline);
    close(lifeline[0]);
    return (struct signal_witness){.pid = pid, .lifeline = lifeline[1]};
}

/* Returns the signal that had reached it, or 0. */
static int signal_witness_end(struct signal_witness witness)
{
    if (witness.lifeline >= 0)
        close(witness.lifeline);
    if (witness.pid < 0)
        return 0;
    kill(witness.pid, SIGCONT);
    int status = 0;
    return waitpid(witness.pid, &status, 0) > 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void forward_signal(int number, pid_t child, struct signal_witness *witness)
{
    /* A sender that goes from process to process may not have reached the witness yet. */
    usleep(SENDER_GRACE_MICROSECONDS);
    bool child_has_it = signal_witness_end(*witness) == number && getpgid(child) == getpgrp();
    *witness = signal_witness_start();
    if (!child_has_it)
        kill(child, number);
}

/* "-c l1 l2 -- ./app" makes l2 the program, with the -- among its arguments. */
static bool has_separator(char *const *words)
{
    while (*words && strcmp(*words, "--") != 0)
        words++;
    return *words != NULL;
}

static int explain_start_failure(struct program_call call, int error, struct problems *problems)
{
    const char *file = call.file;
    bool is_path = strchr(file, '/') != NULL;
    bool is_here = access(file, F_OK) == 0;
    if (error == ENOENT && is_here && is_path)
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "cannot run %s: the interpreter that it names is missing (a script with CRLF line ends?)", file);
    else if (error == ENOENT && is_here)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot run %s: it is not on PATH; write ./%s", file, file);
    else if (error == ENOENT && !is_path)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot run %s: it is not on PATH%s", file,
                     has_separator(call.arguments) ? "; if it is part of an option's list, use commas without blanks"
                                                   : "");
    else if (error == EACCES && is_directory(file))
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot run %s: it is a folder; name the program", file);
    else
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot run %s: %s", file, strerror(error));
    return error == ENOENT || error == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

int become_program(struct program_call call, struct problems *problems)
{
    fflush(NULL);
    execvpe(call.file, call.arguments, call.environment);
    return explain_start_failure(call, errno, problems);
}

static _Noreturn void run_child(struct program_call call, struct replayed_input *input, const sigset_t *mask,
                                pid_t parent, int channel)
{
    /* SIGKILL cannot be forwarded, and whoever sends it means the program too. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char nothing;
    if (getppid() != parent || read(channel, &nothing, 1) != 0)
        _exit(EXIT_LAUNCHER_FAILED);
    for (size_t i = 0; i < COUNT_OF(dispositions); i++)
        signal(dispositions[i].number, dispositions[i].inherited);
    sigprocmask(SIG_SETMASK, mask, NULL);
    replayed_input_attach(input);

    execvpe(call.file, call.arguments, call.environment);
    int error = errno;
    _exit(write(channel, &error, sizeof error) == sizeof error ? EXIT_CANNOT_EXECUTE : EXIT_LAUNCHER_FAILED);
}

/* Returns the child, or -1 with errno. `exec_error` is 0 if the program took its place. */
static pid_t start_child(struct program_call call, struct replayed_input *input, const sigset_t *mask,
                         struct signal_witness *witness, int *exec_error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    fflush(NULL);
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0)
        run_child(call, input, mask, parent, ends[1]);
    int error = errno;
    close(ends[1]);
    if (pid > 0) {
        /* After the child, so that it sees no signal that the child missed; but before the program runs. */
        *witness = signal_witness_start();
        shutdown(ends[0], SHUT_WR);
        if (read(ends[0], exec_error, sizeof *exec_error) != sizeof *exec_error)
            *exec_error = 0;
    }
    close(ends[0]);
    errno = error;
    return pid;
}

static void wait_for_child(pid_t pid, struct signal_witness witness, int signals, struct replayed_input *input,
                           struct ending *ending)
{
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        struct pollfd waits[] = {{.fd = signals, .events = POLLIN}, replayed_input_wait(input)};
        if (poll(waits, COUNT_OF(waits), -1) < 0)
            continue;
        if (waits[1].revents)
            replayed_input_advance(input);
        for (int number; (number = take_signal(signals, ending));)
            forward_signal(number, pid, &witness);
    }
    signal_witness_end(witness);
    /* Those that came with the program's end must not kill pmctap before it has joined the results. */
    while (take_signal(signals, ending))
        continue;
    ending->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    ending->status = ending->signal ? STATUS_OF_SIGNALS + ending->signal : WEXITSTATUS(status);
}

struct ending supervise(struct program_call call, struct replayed_input *input, struct problems *problems)
{
    struct ending ending = {.status = EXIT_LAUNCHER_FAILED};
    if (!replayed_input_begin_run(input, problems))
        return ending;

    take_dispositions();
    sigset_t watched = watched_signals();
    sigset_t mask;
    sigprocmask(SIG_BLOCK, &watched, &mask);
    int signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    int exec_error = 0;
    struct signal_witness witness = {0};
    pid_t pid = signals < 0 ? -1 : start_child(call, input, &mask, &witness, &exec_error);
    if (pid < 0) {
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot start a process: %s", strerror(errno));
    } else {
        wait_for_child(pid, witness, signals, input, &ending);
        ending.started = exec_error == 0;
        if (!ending.started)
            ending.status = explain_start_failure(call, exec_error, problems);
    }

    if (signals >= 0)
        close(signals);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    replayed_input_end_run(input);
    return ending;
}

bool ending_is_false_start(struct ending ending, bool is_job)
{
    return !ending.started || ending.status == EXIT_CANNOT_EXECUTE || ending.status == EXIT_NOT_FOUND ||
           (is_job && ending.status != 0);
}

char *ending_describe(struct ending ending)
{
    if (ending.signal)
        return format_string("was killed by signal %d (%s)", ending.signal, strsignal(ending.signal));
    return format_string("exited with status %d", ending.status);
}

int ending_imitate(struct ending ending)
{
    if (!ending.signal)
        return ending.status;
    fflush(NULL);
    /* A core of pmctap's would replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    signal(ending.signal, SIG_DFL);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, ending.signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(ending.signal);
    return ending.status;
}
