#include "cli/launch/rocprof/stand_in.h"

#include "cli/files/authorship.h"
#include "cli/files/numbered.h"
#include "cli/files/scratch.h"
#include "cli/launch/no_results.h"
#include "cli/options/options.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"

#include <errno.h>

enum { SIGNATURE_LIMIT = 256 };

void stand_in_aim(struct tool_stand_in *stand_in, char *const *words, enum program_search search)
{
    stand_in->target = (struct target){.words = words, .is_job = job_command_is_known(words), .search = search};
    stand_in->is_one_of_several = target_is_one_of_several(&stand_in->target, &stand_in->job);
}

bool stand_in_begin(struct tool_stand_in *stand_in, const char *place, const char *advice)
{
    /* The other nodes of a job have a /tmp of their own. */
    if (!place)
        place = stand_in->target.is_job ? "." : scratch_place();
    stand_in->folder = make_directories(place) ? scratch_folder_create(place, "rpl_data_") : NULL;
    if (!stand_in->folder) {
        problems_add(&stand_in->problems, PROBLEM_MISTAKE, NULL, "cannot make a folder in %s: %s; %s", place,
                     directory_failure(errno), advice);
        return false;
    }
    if (stand_in->keeps_folder)
        scratch_folder_publish(stand_in->folder);
    OWNED char *pattern = output_path_escape(stand_in->folder);
    settings_begin_run(stand_in->settings, pattern);
    /* Each rank's results are whole without the others'. */
    if (stand_in->is_one_of_several)
        settings_set_number(stand_in->settings, SETTING_RANKS, (size_t)stand_in->job.rank);
    return true;
}

void stand_in_conclude(struct tool_stand_in *stand_in, struct ending *ending, stand_in_converter *convert,
                       const char *export_format)
{
    /* The rows are in a temporary folder, which must be converted and removed first. */
    sigset_t stops = stop_signal_set();
    stand_in->holds_signals = sigprocmask(SIG_BLOCK, &stops, &stand_in->mask) == 0;
    if (!ending->started)
        return;
    problems_report(&stand_in->problems, stand_in->settings);
    SCOPED(merge_summary) summary = {0};
    bool is_sound = merge_folder(stand_in->folder, MERGE_SURVEY, &summary);
    problems_report(&summary.problems, stand_in->settings);
    if (is_sound && summary.processes == 0)
        explain_no_results(&stand_in->target, NULL, stand_in->settings, *ending, &stand_in->problems);
    stand_in->has_begun = summary.processes > 0 || !ending_is_false_start(*ending, stand_in->target.is_job);
    is_sound = is_sound && (!stand_in->has_begun || convert(stand_in, &summary));
    if (!is_sound) {
        problems_add(&stand_in->problems, PROBLEM_WARNING, NULL,
                     "the results stay in %s; pmctap export --format %s converts them", stand_in->folder,
                     export_format);
        stand_in->keeps_folder = true;
    }
    if (ending->status == 0 && (!is_sound || summary.contents.lacks_counters))
        ending->status = EXIT_FAILURE;
}

void stand_in_end(struct tool_stand_in *stand_in)
{
    problems_report(&stand_in->problems, stand_in->settings);
    if (stand_in->folder && !stand_in->keeps_folder)
        scratch_folder_remove(stand_in->folder);
    free(stand_in->folder);
    stand_in->folder = NULL;
    if (stand_in->holds_signals)
        sigprocmask(SIG_SETMASK, &stand_in->mask, NULL);
    stand_in->holds_signals = false;
}

bool stand_in_refuse_file(const char *path, struct problems *problems)
{
    problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot write %s: %s; choose another file with -o", path,
                 directory_failure(errno));
    return false;
}

bool stand_in_make_room(const char *path, struct problems *problems)
{
    if (authorship_allows_replacing(path, FILE_OF_RESULTS))
        return true;
    OWNED char *aside = numbered_move_aside(path);
    bool has_room = aside || errno == ENOENT || stand_in_refuse_file(path, problems);
    if (aside)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s was not as pmctap wrote it, and is now %s", path, aside);
    return has_room;
}

char *stand_in_hidden_name(const char *path, const char *purpose)
{
    return format_string("%.*s.%s.pmctap-%s", (int)(path_name(path) - path), path, path_name(path), purpose);
}

char *stand_in_signature(const struct job *job)
{
    char id[RUN_ID_SIZE];
    return format_string("job %s of %d, rank %d", job_run_id(id) ? id : "unknown", job->size, job->rank);
}

bool stand_in_is_signed_by_other_rank(const char *path, const char *own)
{
    OWNED char *signature_path = stand_in_hidden_name(path, "rank");
    SCOPED(text) content = {0};
    read_file(signature_path, SIGNATURE_LIMIT, &content);
    const char *taker = text_string(&content);
    return strncmp(taker, own, (size_t)(strrchr(own, ' ') - own)) == 0 && strcmp(taker, own) != 0;
}
