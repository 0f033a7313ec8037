#include "cli/doctor/self_test/trial.h"

#include "cli/files/scratch.h"
#include "cli/launch/supervisor.h"
#include "cli/options/command.h"
#include "cli/results/results.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

void trial_catch_stop_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (signal(numbers[i], note_stop) == SIG_IGN)
            signal(numbers[i], SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the exit status would be lost */
}

int trial_stop_signal(void)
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

static void await_end(pid_t pid, unsigned patience_seconds, struct test_trial *trial)
{
    int status = 0;
    if (wait_for(pid, patience_seconds, true, &status)) {
        trial->is_clean = status == 0;
        trial->how = ending_describe(WIFSIGNALED(status) ? (struct ending){.signal = WTERMSIG(status)}
                                                         : (struct ending){.status = WEXITSTATUS(status)});
        return;
    }
    /* One that is stuck in the driver does not die even of this. */
    kill(pid, SIGKILL);
    wait_for(pid, DYING_SECONDS, false, &status);
    trial->how =
        stop_signal ? copy_string("was interrupted") : format_string("did not end within %u s", patience_seconds);
}

static void read_last_lines(int output, struct string_list *lines)
{
    OWNED char *bytes = allocate(KEPT_OUTPUT_BYTES + 1, 1);
    off_t length = lseek(output, 0, SEEK_END);
    if (pread(output, bytes, KEPT_OUTPUT_BYTES, length > KEPT_OUTPUT_BYTES ? length - KEPT_OUTPUT_BYTES : 0) > 0)
        string_list_split(lines, bytes, "\n");
}

struct test_trial trial_run(char *const *words, char *const *environment, unsigned patience_seconds)
{
    struct test_trial trial = {0};
    fflush(NULL);
    int output = scratch_file_open();
    pid_t pid = output < 0 ? -1 : fork();
    if (pid == 0)
        become_child(words, environment, output);
    if (pid < 0) {
        trial.how = format_string("could not be started: %s", strerror(errno));
    } else {
        await_end(pid, patience_seconds, &trial);
        read_last_lines(output, &trial.lines);
    }
    if (output >= 0)
        close(output);
    return trial;
}

void trial_take_launches(struct test_trial *trial, const char *folder)
{
    trial->launches = exchange_read(folder, LAUNCHES_FILE, &trial->launch_count, sizeof *trial->launches);
    trial->rows = allocate(trial->launch_count + 1, sizeof *trial->rows);
    OWNED char *path = path_join(folder, LAUNCHES_FILE);
    remove(path);
}

/* Launches of one kernel and size are all on one stream, so their rows come in their order. */
static struct trial_row *place_of(struct test_trial *trial, const struct record *dispatch, size_t *first_free)
{
    while (*first_free < trial->launch_count && trial->rows[*first_free].is_there)
        ++*first_free;
    for (size_t i = *first_free; i < trial->launch_count; i++)
        if (!trial->rows[i].is_there && strcmp(dispatch->kernel, trial->launches[i].kernel) == 0 &&
            dispatch->numbers[FIELD_GRID_SIZE].count == trial->launches[i].work_items)
            return &trial->rows[i];
    return NULL;
}

/* The reader leaves out a column that is empty in every row, which is a failure and no excuse. */
static bool had_column(const struct results_description *description, const char *counter)
{
    for (size_t i = 0; i < description->process_count; i++)
        if (string_list_find(&description->processes[i].counted, counter) >= 0)
            return true;
    return false;
}

void trial_read_rows(struct test_trial *trial, const char *output, const char *const counters[JUDGED_COUNTER_LIMIT])
{
    SCOPED(problems) problems = {0};
    struct results *results = results_open(output, NULL, &problems);
    size_t places[JUDGED_COUNTER_LIMIT], first_free = 0;
    for (size_t i = 0; i < JUDGED_COUNTER_LIMIT; i++) {
        places[i] = results && counters[i] ? results_find_counter(results, counters[i]) : RESULTS_NONE;
        trial->has_column[i] =
            places[i] != RESULTS_NONE || (results && counters[i] && had_column(results_describe(results), counters[i]));
    }
    for (const struct record *dispatch; results && results_next(results, &dispatch) == RESULTS_RECORD;) {
        trial->row_count += strncmp(dispatch->kernel, KERNEL_PREFIX, strlen(KERNEL_PREFIX)) == 0;
        struct trial_row *row = place_of(trial, dispatch, &first_free);
        if (!row)
            continue;
        *row = (struct trial_row){.is_there = true, .flags = copy_string(dispatch->flags)};
        memcpy(row->numbers, dispatch->numbers, sizeof row->numbers);
        for (size_t i = 0; i < JUDGED_COUNTER_LIMIT; i++)
            if (places[i] != RESULTS_NONE)
                row->counters[i] = dispatch->counters[places[i]];
    }
    results_close(results);
    for (size_t i = 0; i < problems.count; i++)
        if (problems.items[i].severity == PROBLEM_MISTAKE && trial->launch_count > 0)
            string_list_add(&trial->lines, problems.items[i].text);
}

uint64_t trial_wrong_words(const struct test_trial *trial)
{
    uint64_t wrong = 0;
    for (size_t i = 0; i < trial->launch_count; i++)
        wrong += trial->launches[i].wrong_words;
    return wrong;
}

void test_trial_destroy(struct test_trial *trial)
{
    for (size_t i = 0; i < trial->launch_count; i++)
        free(trial->rows[i].flags);
    free(trial->rows);
    free(trial->launches);
    free(trial->how);
    string_list_destroy(&trial->lines);
}
