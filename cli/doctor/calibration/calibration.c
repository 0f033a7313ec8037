#include "cli/doctor/calibration/calibration.h"

#include "cli/analysis/report/roofline.h"
#include "cli/doctor/calibration/benchmark_results.h"
#include "cli/doctor/child_run.h"
#include "cli/files/scratch.h"
#include "cli/launch/handover.h"
#include "cli/launch/rocm_libraries.h"
#include "cli/launch/supervisor.h"
#include "cli/options/command.h"
#include "cli/render/render.h"
#include "common/memory.h"
#include "common/paths.h"
#include "counters/metrics/chip.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <time.h>
#include <unistd.h>

/* An earlier calibration may be replaced; rocprof-compute's file of the same name may not. */
static bool is_calibration(const char *path)
{
    SCOPED(roof_file) file = {0};
    return roof_file_read(&file, path, NULL) && *file.rows->model.arch;
}

/* The file that --output means, which the caller frees; or NULL after a message. */
static char *named_output(const char *output)
{
    bool is_folder = is_directory(output) || !*path_name(output);
    char *path = is_folder ? path_join(output, ROOF_FILE_NAME) : copy_string(output);
    OWNED char *folder = path_directory(path);
    if (is_standard_output(path))
        message("the calibration needs a file; name one with --output");
    else if (access(folder, W_OK) != 0)
        message("cannot write %s: %s; name another file with --output", path, strerror(errno));
    else if (access(path, F_OK) == 0 && !(is_regular_file(path) && is_calibration(path)))
        message("%s is there already, and is no calibration of pmctap's; name another file with --output", path);
    else
        return path;
    free(path);
    return NULL;
}

static bool prepare_folder(void)
{
    OWNED char *folder = calibration_folder();
    if (folder && make_directories(folder) && access(folder, W_OK) == 0)
        return true;
    if (folder)
        message("cannot write to %s: %s; name a file with --output", folder, directory_failure(errno));
    else
        message("neither HOME nor XDG_CONFIG_HOME names a folder for the calibration; name a file with --output");
    return false;
}

/* In a child, since a GPU program may crash or hang. Gives what it got done, which the caller frees; or NULL. */
static struct benchmarks *run_benchmarks(const struct calibration_request *request, struct problems *problems)
{
    OWNED char *hip = rocm_find_hip(NULL);
    OWNED char *folder = hip ? scratch_folder_create(scratch_place(), "pmctap-calibrate-") : NULL;
    if (!hip)
        problems_add(problems, PROBLEM_WARNING, NULL,
                     "there is no libamdhip64 on the library path or in ROCM_PATH; load or install ROCm");
    else if (!folder)
        problems_add(problems, PROBLEM_WARNING, NULL, "cannot write to %s: %s; set TMPDIR to another folder",
                     scratch_place(), strerror(errno));
    if (!folder)
        return NULL;
    OWNED char *command = installed_command(), *gpu = format_string("%" PRIu64, request->gpu);
    char *words[] = {command, "calibrate", BENCHMARK_MARKER, hip, folder, gpu, NULL};
    child_catch_stop_signals();
    SCOPED(child_run) run = child_run(words, environ, request->patience_seconds);
    size_t count;
    struct benchmarks *results = exchange_read(folder, BENCHMARKS_FILE, &count, sizeof *results);
    scratch_folder_remove(folder);
    if (!run.is_clean) {
        OWNED char *how = child_run_describe(&run);
        problems_add(problems, PROBLEM_WARNING, NULL, "the benchmarks' program %s; pmctap doctor checks this machine",
                     how);
    }
    return results;
}

static double rate_of_benchmark(const struct benchmark *benchmark)
{
    return benchmark->state == BENCHMARK_TIMED
               ? (double)benchmark->work * benchmark->launches / (double)benchmark->best_ns
               : NAN;
}

/* Why it gives no roof, or NULL. */
static const char *fault_of(const struct benchmark *benchmark, const struct roof *sheet)
{
    if (benchmark->state == BENCHMARK_NOT_RUN)
        return "not run";
    if (benchmark->state == BENCHMARK_WRONG)
        return "wrong results";
    return benchmark->state == BENCHMARK_LACKING || roof_allows(sheet, rate_of_benchmark(benchmark))
               ? NULL
               : "beyond the peak";
}

static void show_benchmark(struct renderer *out, enum roof_id id, const struct benchmark *benchmark,
                           const struct roof *sheet)
{
    const struct roof_kind *kind = &roof_kinds[id];
    const char *fault = fault_of(benchmark, sheet);
    double rate = fault ? NAN : rate_of_benchmark(benchmark);
    bool is_timed = benchmark->state == BENCHMARK_TIMED;
    RENDER_ROW(out, {"name", AS_TEXT(kind->name)}, {.heading = "Roof", AS_TEXT(kind->label)},
               {"value", "Measured", AS_NUMBER(rate), .unit = kind->unit}, {"unit", AS_TEXT(kind->unit)},
               {"peak", "Data sheet", AS_KNOWN(sheet->peak), .unit = kind->unit},
               {"outcome", "Outcome",
                AS_TEXT(fault                ? fault
                        : benchmark->is_full ? "ok"
                                             : "GPU not filled")},
               {"workgroups", AS_NUMBER(benchmark->groups)}, {"rounds", AS_NUMBER(benchmark->rounds)},
               {"launches", AS_NUMBER(benchmark->launches)},
               {"work_per_launch", AS_NUMBER(is_timed ? (long double)benchmark->work : NAN)},
               {"time", AS_NUMBER(is_timed ? (long double)benchmark->best_ns : NAN)});
}

/* `path` is where they were stored, or NULL. */
static void show_benchmarks(const struct calibration_request *request, const struct benchmarks *results,
                            const struct roof *sheet, const char *path, struct problems *problems)
{
    const struct device *model = &results->gpu.model;
    struct renderer *out = render_open(request->form, NULL, problems);
    if (!out)
        return;
    if (render_shape(out) == SHAPE_TREE) {
        render_object(out, NULL);
        RENDER(out, {"product", AS_TEXT(model->product)}, {"arch", AS_TEXT(model->arch)},
               {"compute_units", AS_NUMBER(model->compute_units)}, {"file", AS_TEXT(path)});
    }
    render_note(out, NOTE_FIELD("GPU:"), "%s%s%s, %u CUs", model->product, *model->product ? ", " : "", model->arch,
                model->compute_units);
    if (path)
        render_note(out, NOTE_LINE(0), "%-*s%s", LABEL_INDENT, "Stored:", path);
    render_table(out, "roofs");
    for (enum roof_id id = 0; id < ROOF_COUNT; id++)
        if (results->of[id].state != BENCHMARK_LACKING)
            show_benchmark(out, id, &results->of[id], &sheet[id]);
    render_end(out);
    render_close(out, problems);
}

static bool store(const struct measured_roofs *roofs, const char *path, struct problems *problems)
{
    SCOPED(text) content = {0};
    roof_file_append(&content, roofs);
    bool is_stored = replace_file(path, content.bytes, content.length);
    if (!is_stored)
        problems_add(problems, PROBLEM_MISTAKE, NULL, "cannot write %s: %s; name another file with --output", path,
                     strerror(errno));
    return is_stored;
}

/* Fills in the roofs that can be used, and gives the status that the others call for. */
static int judge(const struct benchmarks *results, const struct roof *sheet, struct measured_roofs *roofs,
                 struct problems *problems)
{
    int status = EXIT_SUCCESS;
    for (enum roof_id id = 0; id < ROOF_COUNT; id++) {
        const struct benchmark *benchmark = &results->of[id];
        if (benchmark->state == BENCHMARK_NOT_RUN)
            return EXIT_CANNOT_JUDGE;
        if (fault_of(benchmark, &sheet[id])) {
            status = EXIT_REGRESSION;
            problems_add(problems, PROBLEM_WARNING, NULL,
                         "a benchmark that gave wrong or impossible results has no roof; please tell pmctap's authors");
        } else if (benchmark->state == BENCHMARK_TIMED) {
            roofs->values[id] = rate_of_benchmark(benchmark);
            if (!benchmark->is_full)
                problems_add(problems, PROBLEM_WARNING, NULL,
                             "the GPU was too slow or too short of memory for a benchmark to fill it, so that roof is "
                             "not the GPU's best; if other programs were using it, calibrate again");
        }
    }
    if (results->has_other_models)
        problems_add(problems, PROBLEM_NOTE, NULL, "this machine has other models of GPU too; --gpu chooses one");
    return status;
}

/* A calibration that was cut short, or found nothing, does not take the place of an earlier one. */
static int conclude(const struct calibration_request *request, const struct benchmarks *results, const char *output,
                    struct problems *problems)
{
    struct measured_roofs roofs = {.gpu = request->gpu, .model = results->gpu.model};
    time_t now = time(NULL);
    strftime(roofs.date, sizeof roofs.date, "%F", gmtime(&now));
    struct roof sheet[ROOF_COUNT];
    struct chip chip;
    chip_describe(roofs.model.arch, &chip);
    roofs.model.l2_channels = chip.l2_channels_per_xcc * roofs.model.xccs; /* which the runtime does not tell */
    data_sheet_roofs(&roofs.model, sheet);
    int status = judge(results, sheet, &roofs, problems);
    bool has_roof = false;
    for (enum roof_id id = 0; id < ROOF_COUNT; id++)
        has_roof |= roofs.values[id] > 0;
    OWNED char *path = output ? copy_string(output) : calibration_path(&roofs.model);
    bool is_stored = has_roof && status != EXIT_CANNOT_JUDGE && store(&roofs, path, problems);
    if (!is_stored)
        problems_add(problems, PROBLEM_WARNING, NULL, "no calibration was stored");
    show_benchmarks(request, results, sheet, is_stored ? path : NULL, problems);
    return problems_any(problems, PROBLEM_MISTAKE) ? EXIT_BAD_INPUT : status;
}

int calibrate(const struct calibration_request *request)
{
    OWNED char *output = request->output ? named_output(request->output) : NULL;
    if (request->output ? !output : !prepare_folder())
        return EXIT_BAD_INPUT;
    SCOPED(problems) problems = {0};
    OWNED struct benchmarks *results = run_benchmarks(request, &problems);
    int status = results ? conclude(request, results, output, &problems) : EXIT_CANNOT_JUDGE;
    problems_print(&problems, PROBLEM_NOTE);
    return ending_imitate((struct ending){.status = status, .signal = child_stop_signal()});
}
