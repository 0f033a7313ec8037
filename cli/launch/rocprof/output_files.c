#include "cli/launch/rocprof/output_files.h"

#include "cli/files/authorship.h"
#include "cli/files/numbered.h"
#include "cli/files/output_file.h"
#include "cli/files/process_folders.h"
#include "cli/formats/rocprof.h"
#include "cli/results/results.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/paths.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* out.csv becomes out<infix>.csv. */
static char *with_infix(const char *path, const char *infix)
{
    return format_string("%.*s%s.csv", (int)(strlen(path) - strlen(".csv")), path, infix);
}

static bool refuse_file(const char *path, struct problems *problems)
{
    problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot write %s: %s; choose another file with -o", path,
                 directory_failure(errno));
    return false;
}

/* Scripts expect to get the name, so a file that is not pmctap's moves aside. */
static bool make_room(const char *path, struct problems *problems)
{
    if (authorship_allows_replacing(path, FILE_OF_RESULTS))
        return true;
    char *aside = numbered_move_aside(path);
    bool has_room = aside || errno == ENOENT || refuse_file(path, problems);
    if (aside)
        problems_add(problems, PROBLEM_WARNING, NULL, "%s was not as pmctap wrote it, and is now %s", path, aside);
    free(aside);
    return has_room;
}

/* The caller frees it. */
static char *hidden_name(const char *path)
{
    return format_string("%.*s.%s.pmctap-replaced", (int)(path_name(path) - path), path, path_name(path));
}

/* Of the ranks that try at once, one gets it. */
static bool hide_earlier(struct rocprof_output *output, const char *stem, const char *infix, struct problems *problems)
{
    char *path = with_infix(stem, infix), *hidden = hidden_name(path);
    bool is_free = make_room(path, problems);
    if (is_free && rename(path, hidden) == 0)
        string_list_add(&output->hidden, path);
    else
        is_free = is_free && (errno == ENOENT || refuse_file(path, problems));
    free(hidden);
    free(path);
    return is_free;
}

static bool for_each_file(const char *path, const struct rocprof_flags *flags,
                          bool (*act)(const char *, struct problems *), struct problems *problems)
{
    char *stats = with_infix(path, ".stats");
    bool ok = act(path, problems) && (!flags->stats || act(stats, problems));
    free(stats);
    return ok;
}

static bool is_free_for_results(const char *path, struct problems *problems)
{
    if (is_directory(path)) {
        errno = EISDIR;
        return refuse_file(path, problems);
    }
    if (!is_place_of_results(path))
        return true;
    problems_add(problems, PROBLEM_MISTAKE, NULL,
                 "%s would replace a part of a run's results; choose another file with -o", path);
    return false;
}

static bool spares(const char *input, const char *path, const struct rocprof_flags *flags, struct problems *problems)
{
    char *stats = with_infix(path, ".stats");
    bool is_input = input && (is_same_file(input, path) || (flags->stats && is_same_file(input, stats)));
    if (is_input)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "the results would replace the input %s; name them with -o",
                     input);
    free(stats);
    return !is_input;
}

static bool spares_inputs(const char *path, const struct rocprof_flags *flags, struct problems *problems)
{
    bool ok = spares(flags->input, path, flags, problems) && spares(flags->metrics, path, flags, problems);
    for (char *const *word = flags->command; ok && *word; word++)
        ok = spares(*word, path, flags, problems);
    return ok;
}

bool rocprof_output_prepare(struct rocprof_output *output, const struct rocprof_flags *flags, int rank,
                            struct problems *problems)
{
    *output = (struct rocprof_output){.path = rocprof_flags_output(flags)};
    if (!spares_inputs(output->path, flags, problems) ||
        !for_each_file(output->path, flags, is_free_for_results, problems))
        return false;
    if (rank >= 0) {
        char *infix = format_string(".rank%d", rank);
        output->rank_path = with_infix(output->path, infix);
        free(infix);
    }

    char *folder = path_directory(output->path);
    bool is_writable = (make_directories(folder) && access(folder, W_OK) == 0) || refuse_file(output->path, problems);
    free(folder);
    return is_writable;
}

bool rocprof_output_free_names(struct rocprof_output *output, const struct rocprof_flags *flags,
                               struct problems *problems)
{
    const char *stems[] = {output->path, output->rank_path};
    for (size_t i = 0; output->rank_path && i < COUNT_OF(stems); i++)
        if (!hide_earlier(output, stems[i], "", problems) ||
            (flags->stats && !hide_earlier(output, stems[i], ".stats", problems)))
            return false;
    return true;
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
    if (take_name(output->path))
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
    while (results && (status = results_next(results, &record)) == RESULTS_DISPATCH && output_file_flush(files))
        for (size_t i = 0; i < count; i++)
            formats[i]->put(writers[i], record);
    for (size_t i = 0; i < count; i++)
        formats[i]->end(writers[i], status == RESULTS_END);
    return status == RESULTS_END;
}

static bool write_files(const char *path, const struct rocprof_flags *flags, struct results *results,
                        struct problems *problems)
{
    struct rocprof_style style = {
        .timestamps = flags->timestamps, .stats = flags->stats, .basenames = flags->basenames};
    char *stats_path = with_infix(path, ".stats");
    struct output_file files[2];
    size_t count = 0, wanted = flags->stats ? 2 : 1;
    while (count < wanted && output_file_open(&files[count], count == 0 ? path : stats_path, false, problems))
        count++;
    bool is_written = count == wanted && write_tables(files, count, &style, results, problems);
    for (size_t i = 0; i < count; i++)
        is_written = output_file_close(&files[i], is_written, problems);
    free(stats_path);
    return is_written;
}

bool rocprof_output_write(struct rocprof_output *output, const struct rocprof_flags *flags, const char *folder,
                          struct problems *problems, struct problems *said)
{
    struct results *results = folder ? results_open(folder, NULL, problems) : NULL;
    if (folder && !results)
        return false;
    if (output->rank_path)
        choose_name(output);
    bool is_written =
        for_each_file(output->path, flags, make_room, said) && write_files(output->path, flags, results, problems);
    results_close(results);
    return is_written;
}

void rocprof_output_destroy(struct rocprof_output *output, bool has_begun)
{
    for (size_t i = 0; i < output->hidden.count; i++) {
        /* If the name is taken, another rank has run. */
        char *hidden = hidden_name(output->hidden.items[i]);
        if (has_begun || (!take_name(output->hidden.items[i]) && errno == EEXIST))
            unlink(hidden);
        else
            rename(hidden, output->hidden.items[i]);
        free(hidden);
    }
    string_list_destroy(&output->hidden);
    free(output->path);
    free(output->rank_path);
    *output = (struct rocprof_output){0};
}
