/* What lies at a path: the files or process folders that have the rows, and what describes them. */
#include "cli/formats/format_table.h"
#include "cli/results/merge/cleanup.h"
#include "cli/results/reruns.h"
#include "cli/results/results_state.h"
#include "cli/results/runs/earlier_join.h"
#include "cli/results/runs/join.h"
#include "cli/results/runs/traced_files.h"
#include "common/memory.h"
#include "common/paths.h"

/* What the merge that wrote the table has said of it. */
static void believe_sysinfo(struct results *results)
{
    results->are_own_files = results->sysinfo.pmctap_version != NULL;
    results->rows_promised = results->sysinfo.rows;
    results_add_gaps(results, &results->sysinfo.missing);
}

static bool is_joined_table(const char *path)
{
    const struct tool_file *file = tool_file_of(path);
    return file && file->family == FAMILY_JOINED;
}

static void describe_source(struct results *results, const struct record_source *source)
{
    struct results_description *description = &results->description;
    description->is_own =
        results->folder.process_count > 0 || results->sysinfo.pmctap_version || (source && source->is_own);
    if (description->is_own)
        description->format = "pmctap";
    else if (source || !description->format)
        description->format = (source ? source->format : &trace_format)->title;
    description->kinds |= description->is_own || (source && (source->kinds & KERNELS_ALONE)) ? KERNELS_ALONE : 0;
    if (!source)
        return;
    description->is_summary |= source->format->is_summary;
    for (enum field field = 0; field < FIELD_COUNT; field++)
        description->has_field[field] |= source->has_field[field];
}

static void describe_sides(struct results *results, const struct record_source *source, const struct side_tables *sides,
                           bool gives_traces)
{
    struct results_description *description = &results->description;
    unsigned kinds = sides->kinds | (source ? source->kinds : 0);
    description->kinds |= gives_traces ? kinds : 0;
    description->has_field[FIELD_REGION] |= (kinds & KIND_BIT(RECORD_RANGE)) != 0;
    description->has_field[FIELD_CORRELATION_ID] |= (kinds & KIND_BIT(RECORD_HOST_CALL)) != 0;
    for (const enum field *field = FIELD_LIST(FIELD_RANK, FIELD_HOST, FIELD_RUN); *field != FIELD_COUNT; field++)
        description->has_field[*field] |= sides->has_field[*field];
}

/* What a database or a document says of itself. */
static void describe_own_processes(struct results *results, const struct record_source *source, size_t file)
{
    gpu_directory_add_source(&results->gpus, source->processes, source->process_count, file);
    results_add_gaps(results, &source->missing);
    if (source->process_count > 0 && !results->described.command)
        results->described = source->processes[0];
    if (source->is_own && results->files.count == 1) {
        results->description.processes = source->processes;
        results->description.process_count = source->process_count;
    }
}

static bool join_on_the_fly(struct results *results)
{
    if (!survey_folder(&results->survey, &results->folder, results->problems))
        return false;
    survey_note_blank_columns(&results->survey, results->problems);
    earlier_join_judge(&results->folder, results->path, results->runs, &results->survey.missing);
    results_add_gaps(results, &results->survey.missing);
    results->source = join_open_source(&results->folder, &results->survey.columns, &results->buffer, results->problems);
    describe_source(results, results->source);
    side_tables_of_processes(APPEND(results->sides, results->side_count), &results->folder, &results->survey.columns);
    side_tables_name_columns(results->sides, &results->buffer);
    describe_sides(results, results->source, results->sides, true);
    /* A job may have run totals and no rows. */
    results->description.has_field[FIELD_RANK] |=
        processes_have_ranks(results->folder.processes, results->folder.process_count);
    return true;
}

/* A workload lies some levels down, as in workloads/NAME/MI300X. Several that agree on the GPU share that much. */
static void read_sysinfo_below(struct results *results)
{
    SCOPED(string_map) directories = {0};
    for (size_t i = 0; i < results->files.count; i++) {
        OWNED char *directory = path_directory(results->files.items[i].path);
        string_map_insert(&directories, directory, strlen(directory), NULL);
    }
    if (directories.count == 1) {
        sysinfo_destroy(&results->sysinfo);
        free(results->directory);
        results->directory = copy_string(directories.entries[0].key);
        sysinfo_read(results->directory, &results->sysinfo, results->problems);
        return;
    }
    struct device_list models = {0};
    for (size_t i = 0; i < directories.count; i++) {
        SCOPED(sysinfo) sysinfo = {0};
        sysinfo_read(directories.entries[i].key, &sysinfo, results->problems);
        device_list_add(&models, &sysinfo.device);
    }
    if (models.count == 1)
        results->sysinfo.device = models.items[0];
    else
        problems_add(results->problems, PROBLEM_WARNING, NULL,
                     "the results in %s do not all describe the same GPU, so none is taken; name one of their folders",
                     results->path);
    free(models.items);
}

static bool find_tables(struct results *results, const char *path)
{
    struct result_files *files = &results->files;
    bool is_own = results->sysinfo.pmctap_version != NULL;
    result_files_locate(files, path, is_own);
    SCOPED(string_list) traces = files->count == 0 && is_own ? folder_joined_traces(path) : (struct string_list){0};
    if (traces.count > 0) {
        OWNED char *absent = path_join(path, JOINED_FILE_NAME);
        result_files_add(files, absent);
        files->items[0].lacks_kernels = true;
        files->family = FAMILY_JOINED;
    }
    if (files->count > 0 && !directory_has_file(path, SYSINFO_FILE_NAME))
        read_sysinfo_below(results);
    reruns_arrange(files, results->problems);
    results->description.seems_several_runs = files->seem_several_runs;
    if (!is_own)
        result_files_note_unused(files, results->problems);
    if (files->count == 0) {
        OWNED char *names = tool_file_names();
        problems_add(results->problems, PROBLEM_MISTAKE, NULL,
                     "%s holds no results: no process folder of pmctap, and none of %s; name the file if it is called "
                     "otherwise",
                     path, names);
    } else if (files->family == FAMILY_JOINED) {
        believe_sysinfo(results);
    }
    return files->count > 0;
}

/* Only process folders can be shared out with their traces and LEVEL counters. That is worth reading them twice. */
static bool is_better_read_apart(const struct output_folder *folder, const char *path)
{
    if (folder->process_count < 2 || !is_worth_a_job(folder_weight(folder)))
        return false;
    SCOPED(string_list) levels = folder_level_counters(folder), names = {0};
    list_joined_names(folder, folder_traced_kinds(folder), &names);
    for (size_t i = 0; i < names.count; i++)
        if (folder_table_was_edited(path, names.items[i]))
            return false;
    return folder_traced_kinds(folder) != 0 || levels.count > 1;
}

static bool find_in_folder(struct results *results, const char *path)
{
    if (!output_folder_choose(&results->folder, &path, 1, results->runs, results->problems))
        return false;
    sysinfo_read(path, &results->sysinfo, results->problems);
    warn_of_several_runs(&results->folder, path, results->problems);
    if (results->folder.process_count > 0 && !results->sysinfo.pmctap_version)
        note_results_beside_own(path, results->problems);
    bool has_current_table =
        results->sysinfo.digest == results->folder.digest && directory_has_file(path, JOINED_FILE_NAME);
    if (results->folder.process_count > 0 && (!has_current_table || is_better_read_apart(&results->folder, path)))
        return join_on_the_fly(results);

    return find_tables(results, path);
}

/* A table that is named is read as it is, with the runs that its merge chose. */
static bool judge_joined_table(struct results *results, const char *path, const char *directory)
{
    struct output_folder *folder = &results->folder;
    if (!output_folder_read(folder, &directory, 1, results->problems))
        return false;
    for (enum runs runs = RUNS_NEWEST; runs <= RUNS_ALL && results->sysinfo.digest != folder->digest; runs++) {
        output_folder_destroy(folder);
        output_folder_choose(folder, &directory, 1, runs, NULL);
    }
    if (results->sysinfo.digest == folder->digest) {
        warn_of_several_runs(folder, path, results->problems);
    } else if (folder->process_count > 0) {
        struct earlier_join earlier = earlier_join_judge(folder, directory, RUNS_ALL, NULL);
        if (!earlier.knows_more || earlier.lacks_rows)
            results_add_gap(results, (struct gap){GAP_TABLE_OUTDATED, .path = path});
    }
    return true;
}

/* A file's neighbours describe it only if it has one of the names that they go with. */
static bool find_around_file(struct results *results, const char *path)
{
    const char *directory = results->directory, *name = path_name(path);
    const struct tool_file *file = tool_file_of(path);
    result_files_add(&results->files, path);
    if (file && file->has_sysinfo)
        sysinfo_read(directory, &results->sysinfo, results->problems);
    if (is_joined_table(path)) {
        believe_sysinfo(results);
        return !results->sysinfo.pmctap_version || judge_joined_table(results, path, directory);
    }
    results->are_own_files = is_process_table_name(name) && directory_has_file(directory, PROCESS_FILE_NAME);
    if (!results->are_own_files)
        return true;
    if (!output_folder_read(&results->folder, &directory, 1, results->problems))
        return false;
    const struct process *process = &results->folder.processes[0];
    if (!process->finished || process->rows_lost > 0 || process->has_unseen_kernels)
        results_add_gap(results, (struct gap){GAP_WRITER_SHORT, .path = path});
    return true;
}

bool results_file_is_own(const struct results *results, size_t index)
{
    return results->are_own_files || results->sides[index].is_own;
}

bool results_open_source(struct results *results, size_t index, struct record_source **source)
{
    const struct result_file *file = &results->files.items[index];
    bool is_own = results_file_is_own(results, index);
    results->buffer.accumulator = file->accumulator;
    if (index < KEPT_SOURCE_LIMIT && results->kept[index]) {
        *source = results->kept[index];
        results->kept[index] = NULL;
        return true;
    }
    *source = file->lacks_kernels ? NULL : source_open(file->path, is_own, &results->buffer, results->problems);
    return *source || file->lacks_kernels;
}

/* The side tables are found first, as those of a merge show the kernels to be pmctap's. */
static bool open_file(struct results *results, size_t index, struct record_source **source)
{
    const struct result_file *file = &results->files.items[index];
    const struct tool_file *kind = tool_file_of(file->path);
    struct side_tables *sides = APPEND(results->sides, results->side_count);
    OWNED char *directory = path_directory(file->path);
    if (is_joined_table(file->path))
        side_tables_of_merge(sides, directory);
    else if (file->lacks_kernels || (kind && kind->family == FAMILY_ROCPROFV3 && kind->content == HOLDS_KERNELS))
        side_tables_of_tool(sides, file->path, results->problems);
    if (!results_open_source(results, index, source))
        return false;
    side_tables_name_columns(sides, &results->buffer);
    describe_source(results, *source);
    describe_sides(results, *source, sides, file->gives_traces);
    if (*source)
        describe_own_processes(results, *source, index);
    results->description.has_field[FIELD_PASS] |= file->pass > 0;
    if (file->agent_info && !(*source && (*source)->process_count > 0))
        gpu_directory_add_agents(&results->gpus, file->agent_info, index, results->problems);
    return true;
}

/* Every file names its columns before the first row is given. The first stays open, since it may be a pipe, and so do
 * some of those that opening has loaded whole. */
static bool open_files(struct results *results)
{
    for (size_t i = 0; i < results->files.count; i++) {
        struct record_source *source;
        if (!open_file(results, i, &source))
            return false;
        if (i == 0)
            results->source = source;
        else if (source && source->format->open_twin && i < KEPT_SOURCE_LIMIT)
            results->kept[i] = source;
        else
            source_close(source);
    }
    const char *first = results->files.items[0].path;
    results->buffer.accumulator = results->files.items[0].accumulator;
    if (results->files.count == 1 && is_joined_table(first) && results->source &&
        !results->source->has_field[FIELD_COUNTER_NAME])
        level_files_open(&results->levels, first, &results->buffer, results->problems);
    return true;
}

static const char *first_given(const char *one, const char *other)
{
    return one && *one ? one : other ? other : "";
}

static void describe_surroundings(struct results *results)
{
    struct results_description *description = &results->description;
    const struct output_folder *folder = &results->folder;
    gpu_directory_add_processes(&results->gpus, folder);
    if (results->gpus.devices.count == 0 && *results->sysinfo.device.arch)
        device_list_add(&results->gpus.devices, &results->sysinfo.device);
    description->folder = results->directory;
    if (folder->process_count > 0) {
        description->processes = folder->processes;
        description->process_count = folder->process_count;
    }
    description->devices = results->gpus.devices.items;
    description->device_count = results->gpus.devices.count;
    description->rocm_version =
        first_given(first_given(folder->rocm_version, results->described.rocm_version), results->sysinfo.rocm_version);
    description->command =
        first_given(folder->process_count > 0 ? folder->processes[0].command : results->described.command,
                    results->sysinfo.command);
    if (description->has_field[FIELD_RUN] && folder->run_count < 2)
        problems_add(results->problems, PROBLEM_WARNING, NULL, "%s holds several runs, whose rows are taken together",
                     results->path);
}

bool results_find(struct results *results)
{
    const char *path = results->path;
    results->directory = is_directory(path) ? copy_string(path) : path_directory(path);
    bool is_found = is_directory(path) ? find_in_folder(results, path) : find_around_file(results, path);
    if (!is_found || (results->files.count > 0 && !open_files(results)))
        return false;
    describe_surroundings(results);
    return true;
}
