#include "cli/launch/output_claim.h"

#include "cli/files/numbered.h"
#include "cli/results/merge/cleanup.h"
#include "common/files.h"
#include "common/job.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* On a default folder that a run has used, which may have left only files of the program's there. */
#define USED_ATTRIBUTE "user.pmctap.used"

/* Whether `pattern` holds a % followed by one of `letters`. */
static bool has_any(const char *pattern, const char *letters)
{
    for (; (pattern = strchr(pattern, '%')) && pattern[1]; pattern += 2)
        if (strchr(letters, pattern[1]))
            return true;
    return false;
}

static char *wildcard_of(const char *pattern, const char *any_number)
{
    struct text wildcard = {0};
    for (const char *at = pattern; *at; at++) {
        bool is_pattern = at[0] == '%' && at[1] && *++at != '%';
        if (!is_pattern) {
            text_format(&wildcard, "%s%c", strchr("\\*?[]()+@!", *at) ? "\\" : "", *at);
            continue;
        }
        text_append(&wildcard, *at == 'r' || *at == 'p' ? any_number : "*");
        if (*at == 'q' && strchr(at, '}'))
            at = strchr(at, '}');
    }
    return text_release(&wildcard);
}

/* Adds the folders that exist and fit `pattern`: %r and %p stand for any number, the other patterns for any name. */
static void output_pattern_match(const char *pattern, struct string_list *folders)
{
    /* glob() cannot say "digits only", and out-%r must not take in out-1st-try. */
    OWNED char *rough = wildcard_of(pattern, "*"), *exact = wildcard_of(pattern, "+([0-9])");
    glob_t found;
    if (glob(rough, GLOB_ONLYDIR, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (fnmatch(exact, found.gl_pathv[i], FNM_EXTMATCH) == 0)
                string_list_add(folders, found.gl_pathv[i]);
        globfree(&found);
    }
}

char *output_pattern_absolute(const char *pattern)
{
    OWNED char *here = pattern[0] == '/' ? NULL : getcwd(NULL, 0);
    OWNED char *escaped = here ? output_path_escape(here) : NULL;
    return here ? format_string("%s/%s", escaped, pattern) : copy_string(pattern);
}

static bool refuse_folder(const char *folder, struct problems *problems)
{
    problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot write results to %s: %s; choose another folder with -o",
                 folder, directory_failure(errno));
    return false;
}

enum lock_state { LOCK_HELD, LOCK_UNAVAILABLE, LOCK_BUSY, LOCK_OUTDATED, LOCK_FAILED };

static enum lock_state lock_folder(struct output_claim *claim)
{
    if (claim->lock >= 0)
        close(claim->lock);
    claim->lock = open(claim->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat held, named;
    if (claim->lock < 0)
        return lstat(claim->folder, &named) != 0 && errno == ENOENT ? LOCK_OUTDATED : LOCK_FAILED;
    enum lock_state state = flock(claim->lock, LOCK_EX | LOCK_NB) == 0 ? LOCK_HELD
                            : errno == EWOULDBLOCK                     ? LOCK_BUSY
                                                                       : LOCK_UNAVAILABLE;
    /* Another launcher may have moved or removed it since it was opened. */
    bool is_current = fstat(claim->lock, &held) == 0 && stat(claim->folder, &named) == 0 && held.st_ino == named.st_ino;
    return is_current ? state : LOCK_OUTDATED;
}

/* For a launcher that was killed before it could settle. */
static void settle_left_over(const char *folder, struct problems *problems)
{
    if (folder_holds_processes(folder))
        folder_remove_hidden(folder, problems);
    else
        folder_restore_hidden(folder, problems);
}

static bool holds_earlier_run(const struct output_claim *claim)
{
    SCOPED(string_list) names = {0};
    directory_list(claim->folder, &names);
    return names.count > 0 &&
           (fgetxattr(claim->lock, USED_ATTRIBUTE, NULL, 0) >= 0 || folder_holds_results(claim->folder));
}

static bool is_busy(const struct output_claim *claim, enum lock_state state)
{
    return state == LOCK_BUSY || folder_find_use(claim->folder) != FOLDER_UNUSED ||
           (state == LOCK_UNAVAILABLE && !claim->created && folder_seems_unfinished(claim->folder));
}

static bool claim_numbered(struct output_claim *claim, const char *reason, struct problems *problems)
{
    char *numbered = numbered_folder_create(claim->folder);
    claim->created = numbered != NULL;
    if (!numbered)
        return refuse_folder(claim->folder, problems);
    problems_add(problems, PROBLEM_WARNING, NULL, "%s %s, so this run's results are in %s", claim->folder, reason,
                 numbered);
    free(claim->folder);
    claim->folder = numbered;
    lock_folder(claim);
    return true;
}

static bool move_aside(struct output_claim *claim, struct problems *problems)
{
    free(claim->moved_to);
    claim->moved_to = numbered_move_aside(claim->folder);
    if (claim->moved_to || errno == ENOENT)
        return true;
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "cannot move the earlier run in %s aside: %s; choose another folder with -o, or replace it with "
                 "--overwrite",
                 claim->folder, strerror(errno));
    return false;
}

/* Only the holder of the folder's lock moves it, so of launchers that start at once one does, and one gets the name. */
static bool claim_default(struct output_claim *claim, struct problems *problems)
{
    for (;;) {
        claim->created = mkdir(claim->folder, ACCESSPERMS) == 0;
        if (!claim->created && errno != EEXIST)
            return refuse_folder(claim->folder, problems);
        enum lock_state state = is_planted_link(claim->folder) ? LOCK_FAILED : lock_folder(claim);
        if (state == LOCK_OUTDATED)
            continue;
        if (state == LOCK_FAILED)
            return claim_numbered(claim, "is no folder of yours", problems);
        if (is_busy(claim, state))
            return claim_numbered(claim, "is in use by a run that is still going", problems);
        settle_left_over(claim->folder, problems);
        if (!holds_earlier_run(claim)) {
            fsetxattr(claim->lock, USED_ATTRIBUTE, "", 0, 0);
            return access(claim->folder, W_OK | X_OK) == 0 || refuse_folder(claim->folder, problems);
        }
        if (!move_aside(claim, problems))
            return false;
    }
}

static bool refuse_busy(const char *folder, struct problems *problems)
{
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "another pmctap is writing to %s; wait for it, or choose another folder with -o", folder);
    return false;
}

static bool clear_or_refuse(struct output_claim *claim, const char *folder, bool overwrite, struct problems *problems)
{
    if (is_planted_link(folder)) {
        errno = ELOOP;
        return refuse_folder(folder, problems);
    }
    settle_left_over(folder, problems);
    if (!folder_holds_results(folder))
        return folder_may_be_joined(folder, &(struct output_folder){0}, problems);
    if (!overwrite) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "%s already holds results; choose another folder with -o, or replace them with --overwrite",
                     folder);
        return false;
    }
    if (folder_find_use(folder) == FOLDER_USED)
        return refuse_busy(folder, problems);
    string_list_add(&claim->overwritten, folder);
    return folder_hide_results(folder, problems);
}

/* Where the file system has no locks, two runs that name one folder at once are told apart by their run_id only. */
static bool claim_named(struct output_claim *claim, bool overwrite, struct problems *problems)
{
    claim->folder = output_path_expand(claim->pattern, &(struct output_values){.final = true}, NULL);
    enum lock_state state;
    do {
        struct stat status;
        claim->created = lstat(claim->folder, &status) != 0;
        if (!make_directories(claim->folder) || access(claim->folder, R_OK | W_OK | X_OK) != 0)
            return refuse_folder(claim->folder, problems);
    } while ((state = lock_folder(claim)) == LOCK_OUTDATED);
    if (state == LOCK_BUSY) {
        claim->created = false;
        return refuse_busy(claim->folder, problems);
    }
    return clear_or_refuse(claim, claim->folder, overwrite, problems);
}

/* Checks the folders that the processes will use, as far as that can be foreseen from here. */
static bool claim_scattered(struct output_claim *claim, const char *job, bool overwrite, struct problems *problems)
{
    OWNED char *foreseen =
        output_path_expand(claim->pattern, &(struct output_values){.job = job, .variables = true}, NULL);
    SCOPED(string_list) folders = {0};
    if (!has_any(foreseen, "jhp"))
        output_pattern_match(foreseen, &folders);
    for (size_t i = 0; i < folders.count; i++)
        if (!clear_or_refuse(claim, folders.items[i], overwrite, problems))
            return false;
    return true;
}

/* Expands what is the same for all processes. So that the passes of a replay meet in one folder, that includes the
 * job and the process id there, which are then the launcher's. */
static char *settle_pattern(const struct settings *settings, const char *job, bool is_job, struct problems *problems)
{
    bool replays = settings_is(settings, SETTING_PASSES, "replay");
    OWNED char *host = output_host_name();
    OWNED char *pid = format_string("%d", (int)getpid());
    struct output_values values = {.job = is_job ? NULL : job, .host = is_job ? NULL : host, .variables = !is_job};
    if (replays) {
        values.job = job ? job : pid;
        values.pid = pid;
    }
    return output_path_expand(settings_text(settings, SETTING_OUTPUT), &values, problems);
}

bool output_claim(struct output_claim *claim, const struct settings *settings, bool is_job, struct problems *problems)
{
    *claim = (struct output_claim){.lock = -1};
    bool overwrite = settings_flag(settings, SETTING_OVERWRITE);
    if (!settings->given[SETTING_OUTPUT] && !overwrite) {
        claim->folder = copy_string(settings_text(settings, SETTING_OUTPUT));
        bool is_claimed = claim_default(claim, problems);
        claim->pattern = output_path_escape(claim->folder);
        return is_claimed;
    }

    struct job job;
    job_describe(&job);
    const char *job_id = job.id[0] ? job.id : NULL;
    claim->pattern = settle_pattern(settings, job_id, is_job, problems);
    if (problems_any(problems, PROBLEM_MISTAKE))
        return false;
    if (has_any(claim->pattern, "jhrpq"))
        return claim_scattered(claim, job_id, overwrite, problems);
    return claim_named(claim, overwrite, problems);
}

/* Onto the new folder, which fails unless that is still empty. */
static bool move_back(struct output_claim *claim)
{
    if (!claim->created || strcmp(claim->folder, setting_specs[SETTING_OUTPUT].fallback) != 0 ||
        rename(claim->moved_to, claim->folder) != 0)
        return false;
    claim->created = false;
    return true;
}

void output_claim_settle(struct output_claim *claim, bool has_begun, struct problems *problems)
{
    if (claim->moved_to && (has_begun || !move_back(claim)))
        problems_add(problems, PROBLEM_NOTE, NULL, "the earlier run is now in %s", claim->moved_to);
    for (size_t i = 0; i < claim->overwritten.count; i++)
        (has_begun ? folder_remove_hidden : folder_restore_hidden)(claim->overwritten.items[i], problems);
    free(claim->moved_to);
    claim->moved_to = NULL;
    string_list_destroy(&claim->overwritten);
}

void output_claim_find(const struct output_claim *claim, const char *run_id, struct string_list *folders)
{
    if (claim->folder) {
        string_list_add(folders, claim->folder);
        return;
    }
    /* A variable's value may hold slashes, which no wildcard matches. */
    OWNED char *foreseen = output_path_expand(claim->pattern, &(struct output_values){.variables = true}, NULL);
    SCOPED(string_list) candidates = {0};
    output_pattern_match(claim->pattern, &candidates);
    if (strcmp(foreseen, claim->pattern) != 0)
        output_pattern_match(foreseen, &candidates);
    for (size_t i = 0; i < candidates.count; i++)
        if (folder_holds_run(candidates.items[i], run_id))
            string_list_add_once(folders, candidates.items[i]);
}

void output_claim_destroy(struct output_claim *claim)
{
    if (claim->created)
        rmdir(claim->folder);
    if (claim->lock >= 0)
        close(claim->lock);
    free(claim->pattern);
    free(claim->folder);
}
