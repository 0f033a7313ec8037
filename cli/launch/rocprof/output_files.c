#include "cli/launch/rocprof/output_files.h"

#include "cli/files/output_file.h"
#include "cli/files/process_folders.h"
#include "cli/formats/rocprof.h"
#include "cli/launch/rocprof/stand_in.h"
#include "cli/results/results.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* out.csv becomes out<infix>.csv. */
static char *with_infix(const char *path, const char *infix)
{
    return format_string("%.*s%s.csv", (int)(strlen(path) - strlen(".csv")), path, infix);
}

static bool is_there(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0;
}

/* The results CSV of that name, and the statistics if they are asked for. */
static struct string_list files_of(const struct rocprof_output *output, const char *path)
{
    struct string_list files = {0};
    string_list_add(&files, path);
    if (output->flags->stats)
        string_list_take(&files, with_infix(path, ".stats"));
    return files;
}

/* Of the ranks that try at once, one gets it. */
static bool hide_earlier(struct rocprof_output *output, const char *path, struct problems *problems)
{
    SCOPED(string_list) files = files_of(output, path);
    for (char **file = files.items; *file; file++) {
        OWNED char *hidden = stand_in_hidden_name(*file, "replaced");
        if (!stand_in_make_room(*file, problems))
            return false;
        if (rename(*file, hidden) == 0)
            string_list_add(&output->hidden, *file);
        else if (errno != ENOENT)
            return stand_in_refuse_file(*file, problems);
    }
    return true;
}

static bool is_free_for_results(const char *path, struct problems *problems)
{
    if (is_directory(path)) {
        errno = EISDIR;
        return stand_in_refuse_file(path, problems);
    }
    if (!is_place_of_results(path))
        return true;
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "%s would replace a part of a run's results; choose another file with -o", path);
    return false;
}

static bool spares(const struct string_list *files, const char *input, struct problems *problems)
{
    for (char **file = files->items; input && *file; file++) {
        if (is_same_file(input, *file)) {
            problems_add(problems, PROBLEM_MISTAKE, NULL, "the results would replace the input %s; name them with -o",
                         input);
            return false;
        }
    }
    return true;
}

bool rocprof_output_prepare(struct rocprof_output *output, const struct job *job, struct problems *problems)
{
    const struct rocprof_flags *flags = output->flags;
    output->path = rocprof_flags_output(flags);
    SCOPED(string_list) files = files_of(output, output->path);
    bool ok = spares(&files, flags->input, problems) && spares(&files, flags->metrics, problems);
    for (char *const *word = flags->command; ok && *word; word++)
        ok = spares(&files, *word, problems);
    for (char **file = files.items; ok && *file; file++)
        ok = is_free_for_results(*file, problems);
    if (job) {
        OWNED char *infix = format_string(".rank%d", job->rank);
        output->rank_path = with_infix(output->path, infix);
        output->signature = stand_in_signature(job);
    }
    OWNED char *folder = path_directory(output->path);
    return ok &&
           ((make_directories(folder) && access(folder, W_OK) == 0) || stand_in_refuse_file(output->path, problems));
}

bool rocprof_output_free_names(struct rocprof_output *output, struct problems *problems)
{
    if (!output->rank_path)
        return true;
    /* In this order, since a rank signs before it takes the name. */
    bool is_earlier = is_there(output->path) && !stand_in_is_signed_by_other_rank(output->path, output->signature);
    return (!is_earlier || hide_earlier(output, output->path, problems)) &&
           hide_earlier(output, output->rank_path, problems);
}

static bool take_name(const char *path)
{
    int file = create_file(path);
    if (file >= 0)
        close(file);
    return file >= 0;
}

/* The first rank to finish takes the name that all were given. */
static void choose_name(struct rocprof_output *output)
{
    OWNED char *signature_path = stand_in_hidden_name(output->path, "rank");
    if (!is_there(output->path) && replace_file(signature_path, output->signature, strlen(output->signature)) &&
        take_name(output->path))
        return;
    free(output->path);
    output->path = output->rank_path;
    output->rank_path = NULL;
}

/* Writes results.csv, and the statistics if `count` is 2. Without results, they have only their headers. */
static bool write_tables(struct output_file *files, size_t count, const struct rocprof_style *style,
                         struct results *results, struct problems *problems)
{
    static const struct results_description nothing;
    const struct format *formats[] = {&rocprof_format, &rocprof_stats_format};
    struct record_sink sinks[COUNT_OF(formats)];
    void *writers[COUNT_OF(formats)];
    for (size_t i = 0; i < count; i++) {
        sinks[i] = (struct record_sink){results ? results_describe(results) : &nothing, style, &files[i].text,
                                        .problems = problems};
        writers[i] = formats[i]->begin(&sinks[i]);
    }
    const struct record *record;
    enum results_status status = RESULTS_END;
    while (results && (status = results_next(results, &record)) == RESULTS_RECORD && output_file_flush(files))
        for (size_t i = 0; i < count; i++)
            formats[i]->put(writers[i], record);
    for (size_t i = 0; i < count; i++)
        formats[i]->end(writers[i], status == RESULTS_END);
    return status == RESULTS_END;
}

static bool write_files(const struct string_list *paths, const struct rocprof_flags *flags, struct results *results,
                        struct problems *problems)
{
    struct rocprof_style style = {
        .timestamps = flags->timestamps, .stats = flags->stats, .basenames = flags->basenames};
    struct output_file files[2];
    size_t count = 0;
    while (count < COUNT_OF(files) && count < paths->count &&
           output_file_open(&files[count], paths->items[count], false, problems))
        count++;
    bool is_written = count == paths->count && write_tables(files, count, &style, results, problems);
    for (size_t i = 0; i < count; i++)
        is_written = output_file_close(&files[i], is_written, problems);
    return is_written;
}

bool rocprof_output_write(struct rocprof_output *output, const char *folder, struct problems *problems,
                          struct problems *said)
{
    struct results *results = folder ? results_open(folder, NULL, problems) : NULL;
    if (folder && !results)
        return false;
    if (output->rank_path)
        choose_name(output);
    SCOPED(string_list) paths = files_of(output, output->path);
    bool is_written = true;
    for (char **path = paths.items; is_written && *path; path++)
        is_written = stand_in_make_room(*path, said);
    is_written = is_written && write_files(&paths, output->flags, results, problems);
    results_close(results);
    return is_written;
}

void rocprof_output_destroy(struct rocprof_output *output, bool has_begun)
{
    for (size_t i = 0; i < output->hidden.count; i++) {
        /* If the name is taken, another rank has run. */
        OWNED char *hidden = stand_in_hidden_name(output->hidden.items[i], "replaced");
        if (has_begun || (!take_name(output->hidden.items[i]) && errno == EEXIST))
            unlink(hidden);
        else
            rename(hidden, output->hidden.items[i]);
    }
    string_list_destroy(&output->hidden);
    free(output->path);
    free(output->rank_path);
    free(output->signature);
}
