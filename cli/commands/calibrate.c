#include "cli/doctor/calibration/benchmark_results.h"
#include "cli/doctor/calibration/calibration.h"
#include "cli/doctor/child_run.h"
#include "common/memory.h"

enum { DEFAULT_PATIENCE_SECONDS = 120 };

static int run_calibrate(struct invocation *invocation)
{
    const struct string_list *words = &invocation->operands;
    if (PMCTAP_GPU && words->count == 1 + BENCHMARK_WORD_COUNT && strcmp(words->items[0], BENCHMARK_MARKER) == 0)
        return benchmark_program(words->items + 1);
    if (words->count > 0)
        return usage_error(invocation->command, "calibrate takes no argument such as '%s'; -o names its file",
                           words->items[0]);
    const char *gpu = invocation_value(invocation, "gpu");
    uint64_t number = 0;
    if (gpu && !parse_decimal(gpu, &number))
        return usage_error(invocation->command, "--gpu cannot be '%s': write one GPU's number, from 0", gpu);
    unsigned patience = DEFAULT_PATIENCE_SECONDS;
    if (!child_read_patience(invocation, &patience))
        return EXIT_BAD_INPUT;
    if (!PMCTAP_GPU) {
        message("this pmctap cannot calibrate, as it was built with -DPMCTAP_GPU=OFF; build it again without that");
        return EXIT_CANNOT_JUDGE;
    }
    return calibrate(&(struct calibration_request){number, invocation_value(invocation, "output"),
                                                   invocation_value(invocation, "format"), patience});
}

static const struct command_option options[] = {
    {.name = "gpu", .argument = "N", .help = "The GPU to measure, as HIP numbers them (default: 0)"},
    {.name = "output",
     .letter = 'o',
     .argument = "PATH",
     .help = "Store the roofs in this file, or as roofline.csv in this result's folder"},
    {.name = "format", .argument = "text|json", .help = "What to print (default: text)"},
    {.name = "timeout", .argument = "SECONDS", .help = "Give up after this long (default: 120)"},
};

const struct command calibrate_command = {
    .name = "calibrate",
    .usage = "[--gpu N] [-o PATH]",
    .summary = "Measure a GPU's roofs for the roofline, and store them for later reports",
    .details =
        "It times kernels of its own for memory, the caches, the LDS and each vector and matrix precision, and "
        "wants the GPU to itself for some seconds. The roofs go to ~/.config/pmctap/roofs, and serve every "
        "result from that model of GPU. To report on another machine, give the result's folder as -o.\n\n"
        "It exits with 1 if a kernel's results are wrong or impossible, and with 3 if it could not run them all.",
    .options = options,
    .option_count = COUNT_OF(options),
    .run = run_calibrate,
};
