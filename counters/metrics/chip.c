#include "counters/metrics/chip.h"

#include <stdio.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"
#include "counters/metrics/definitions.h"

/* Slots and instances as aqlprofile 7.2 has them, or that of 2026 for gfx117x, gfx1250 and gfx115x's SQG and TD. Of the
 * rows that name a chip and a block, the first holds. */
static const struct block_row {
    const char *name;
    const char *chips;
    struct chip_block block;
} block_rows[] = {
    {"CHA", "gfx12*", {4, 1}},
    {"CHC", "gfx1201", {4, 4}},
    {"CHC", "gfx12*", {4, 2}},
    {"CPC", "*", {2, 1}},
    {"CPF", "*", {2, 1}},
    {"CPG", "gfx12*", {2, 1}},
    {"GCEA", "gfx908 gfx90a gfx94* gfx950", {2, 32}},
    {"GCEA", "gfx1200", {2, 18}},
    {"GCEA", "gfx1201", {2, 36}},
    {"GCEA", "gfx9* gfx10* gfx11*", {2, 16}},
    {"GCEA_SE", "gfx1200", {2, 8}},
    {"GCEA_SE", "gfx1201", {2, 4}},
    {"GCEA_SE", "gfx1250", {2, 104}},
    {"GCR", "gfx1*", {2, 1}},
    {"GDS", "gfx9* gfx10* gfx11*", {4, 1}},
    {"GL1A", "gfx10*", {4, 8}},
    {"GL1A", "gfx117*", {4, 1}},
    {"GL1A", "gfx11*", {4, 4}},
    {"GL1A", "gfx12*", {4, 1}},
    {"GL1C", "gfx10*", {4, 8}},
    {"GL1C", "gfx1250", {4, 12}},
    {"GL1C", "gfx1*", {4, 4}},
    {"GL2A", "gfx1250", {4, 26}},
    {"GL2A", "gfx115* gfx117* gfx12*", {4, 4}},
    {"GL2A", "gfx1*", {4, 32}},
    {"GL2C", "gfx1151", {4, 8}}, /* 7.2 reads 4 of them, and later ones all */
    {"GL2C", "gfx115* gfx117*", {4, 4}},
    {"GL2C", "gfx1250", {4, 104}},
    {"GL2C", "gfx1200", {4, 16}},
    {"GL2C", "gfx1*", {4, 32}},
    {"GLARBA", "gfx1250", {4, 2}},
    {"GLARBC", "gfx1250", {4, 24}},
    {"GRBM", "*", {2, 1}},
    {"GRBMA", "gfx1250", {2, 1}},
    {"GRBMH", "gfx12*", {2, 1}},
    {"GUS", "gfx10* gfx11*", {2, 1}},
    {"SPI", "*", {6, 1}},
    {"SQ", "*", {8, 1}},
    {"SQG", "gfx115* gfx117* gfx12*", {8, 1}},
    {"SX", "gfx9* gfx10* gfx11*", {4, 1}},
    {"TA", "gfx117*", {2, 8}},
    {"TA", "gfx120*", {2, 2}},
    {"TA", "gfx9* gfx10* gfx11*", {2, 16}},
    {"TCA", "gfx900 gfx906", {4, 2}},
    {"TCA", "gfx9*", {4, 32}},
    {"TCC", "gfx908 gfx90a", {4, 32}},
    {"TCC", "gfx9*", {4, 16}},
    {"TCP", "gfx117*", {4, 4}},
    {"TCP", "gfx120*", {4, 2}},
    {"TCP", "gfx1250", {8, 2}},
    {"TCP", "gfx9* gfx11*", {4, 16}},
    {"TD", "gfx115* gfx117* gfx120*", {2, 2}},
    {"TD", "gfx9*", {2, 16}},
};

/* Where fewer slots work than aqlprofile claims. */
static const struct block_row slot_limits[] = {
    {"SQ", "gfx12*", {.slots = 8}},   /* it lists 8 registers, and aborts when it reads past them */
    {"TCP", "gfx1151", {.slots = 1}}, /* as AMD found when it defined that chip's TCP events */
};

/* aqlprofile knows these too, on chips or with slots that the rows above do not tell. */
static const char *const other_block_names[] = {
    "ATC",    "ATCL2", "GRBMSE", "MCARB", "MCHUB", "MCMCBVM", "MCSEQ", "MCVML2",
    "MCXBAR", "MMEA",  "RPB",    "SDMA",  "SQCS",  "SRBM",    "UMC",
};

struct model {
    const char *arch;
    uint32_t compute_units, simd_per_cu, shader_engines, arrays_per_engine, xccs, wave_size, max_waves_per_cu;
    struct chip_peaks peaks;
};

/* Units and clocks are those of AMD's data sheets; an MI250X is two devices, each as given here. The RDNA
 * products are whole dies. 0 stands for what is not known. */
static const struct model models[] = {
    {"gfx900", 64, 4, 4, 1, 1, 64, 40, {1500, 16, 64, 128, 8, 0, 0, 0}},                 /* MI25 */
    {"gfx906", 60, 4, 4, 1, 1, 64, 40, {1725, 16, 64, 128, 64, 0, 0, 0}},                /* MI50 */
    {"gfx908", 120, 4, 8, 1, 1, 64, 40, {1502, 32, 64, 128, 64, 1024, 0, 0}},            /* MI100 */
    {"gfx90a", 110, 4, 8, 1, 1, 64, 32, {1700, 32, 128, 128, 128, 1024, 0, 0}},          /* MI250X */
    {"gfx940", 228, 4, 24, 1, 6, 64, 32, {2100, 96, 128, 256, 128, 2048, 4096, 0}},      /* MI300A */
    {"gfx941", 304, 4, 32, 1, 8, 64, 32, {2100, 128, 128, 256, 128, 2048, 4096, 0}},     /* MI300X */
    {"gfx942", 304, 4, 32, 1, 8, 64, 32, {2100, 128, 128, 256, 128, 2048, 4096, 0}},     /* MI300X */
    {"gfx950", 256, 4, 32, 1, 8, 64, 32, {2400, 128, 128, 256, 128, 4096, 8192, 16384}}, /* MI355X */
    {"gfx1010", 40, 2, 2, 2, 1, 32, 40, {1905, 16, 128, 128, 8, 0, 0, 0}},               /* RX 5700 XT */
    {"gfx1030", 80, 2, 4, 2, 1, 32, 32, {2250, 16, 128, 128, 8, 0, 0, 0}},               /* RX 6900 XT */
    {"gfx1031", 40, 2, 2, 2, 1, 32, 32, {2581, 12, 128, 128, 8, 0, 0, 0}},               /* RX 6700 XT */
    {"gfx1032", 32, 2, 2, 2, 1, 32, 32, {2589, 8, 128, 128, 8, 0, 0, 0}},                /* RX 6600 XT */
    {"gfx1100", 96, 2, 6, 2, 1, 32, 32, {2500, 24, 128, 256, 0, 512, 0, 0}},             /* RX 7900 XTX */
    {"gfx1101", 60, 2, 3, 2, 1, 32, 32, {2430, 16, 128, 256, 0, 512, 0, 0}},             /* RX 7800 XT */
    {"gfx1102", 32, 2, 2, 2, 1, 32, 32, {2655, 8, 128, 256, 0, 512, 0, 0}},              /* RX 7600 */
    {"gfx1103", 12, 2, 1, 2, 1, 32, 32, {2800, 0, 128, 256, 0, 512, 0, 0}},              /* Radeon 780M */
    {"gfx1150", 16, 2, 1, 2, 1, 32, 32, {2900, 0, 128, 256, 0, 512, 0, 0}},              /* Radeon 890M */
    {"gfx1151", 40, 2, 2, 2, 1, 32, 32, {2900, 8, 128, 256, 0, 512, 0, 0}},              /* Radeon 8060S */
    {"gfx1152", 8, 2, 1, 0, 1, 32, 32, {3000, 0, 128, 256, 0, 512, 0, 0}},               /* Radeon 860M */
    {"gfx1153", 0, 2, 1, 0, 1, 32, 32, {0, 0, 128, 256, 0, 512, 0, 0}},
    {"gfx1170", 0, 2, 0, 0, 1, 32, 0, {0}},
    {"gfx1171", 0, 2, 0, 0, 1, 32, 0, {0}},
    {"gfx1200", 32, 2, 2, 2, 1, 32, 32, {3130, 16, 0, 256, 0, 1024, 2048, 0}}, /* RX 9060 XT */
    {"gfx1201", 64, 2, 4, 2, 1, 32, 32, {2970, 32, 0, 256, 0, 1024, 2048, 0}}, /* RX 9070 XT */
    {"gfx1250", 256, 0, 0, 0, 8, 32, 0, {0}},                                  /* MI450 series */
};

static const struct model *find_model(const char *arch)
{
    size_t length = strcspn(arch, ":");
    for (size_t i = 0; i < COUNT_OF(models); i++)
        if (strlen(models[i].arch) == length && ascii_compare_part(models[i].arch, arch, length) == 0)
            return &models[i];
    return NULL;
}

bool chip_describe(const char *arch, struct chip *chip)
{
    const struct model *model = find_model(arch);
    if (!model) {
        *chip = (struct chip){.xccs = 1};
        snprintf(chip->arch, sizeof chip->arch, "%.*s", (int)strcspn(arch, ":"), arch);
        return false;
    }
    *chip = (struct chip){
        .compute_units = model->compute_units,
        .simd_per_cu = model->simd_per_cu,
        .shader_engines = model->shader_engines,
        .arrays_per_engine = model->arrays_per_engine,
        .xccs = model->xccs,
        .wave_size = model->wave_size,
        .max_waves_per_cu = model->max_waves_per_cu,
    };
    snprintf(chip->arch, sizeof chip->arch, "%s", model->arch);
    return true;
}

bool chip_is_known(const char *arch)
{
    return find_model(arch) != NULL;
}

bool chip_counts_at_any_power_level(const char *arch)
{
    return strlen(arch) != strlen("gfx1100") || strcmp(arch, "gfx1100") < 0;
}

bool power_level_is_for_profiling(const char *level)
{
    return strncmp(level, "profile_", strlen("profile_")) == 0;
}

const char *chip_known_arch(unsigned index)
{
    return index < COUNT_OF(models) ? models[index].arch : NULL;
}

char *chip_known_arch_list(void)
{
    struct text list = {0};
    for (size_t i = 0; i < COUNT_OF(models); i++)
        text_format(&list, "%s%s", i > 0 ? ", " : "", models[i].arch);
    return text_release(&list);
}

static const struct chip_block *find_row(const struct block_row *rows, size_t count, const char *arch, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows[i].name, name) == 0 && chips_include(rows[i].chips, arch))
            return &rows[i].block;
    return NULL;
}

bool chip_find_block(const struct chip *chip, const char *name, struct chip_block *block)
{
    if (chip->ask_block) {
        if (!chip->ask_block(chip->ask_context, name, block))
            return false;
    } else {
        const struct chip_block *listed = find_row(block_rows, COUNT_OF(block_rows), chip->arch, name);
        if (!listed || !chip_is_known(chip->arch))
            return false;
        *block = *listed;
    }
    const struct chip_block *limit = find_row(slot_limits, COUNT_OF(slot_limits), chip->arch, name);
    if (limit && block->slots > limit->slots)
        block->slots = limit->slots;
    return block->slots > 0 && block->instances > 0;
}

uint32_t chip_block_channels(const struct chip *chip, const char *block)
{
    const struct model *model = find_model(chip->arch);
    bool is_l2 = strcmp(block, "TCC") == 0 || strcmp(block, "GL2C") == 0;
    return model && is_l2 ? model->peaks.l2_channels / model->xccs : 0;
}

unsigned chip_counter_bits(const struct chip *chip, const char *block)
{
    return strcmp(block, "SQ") == 0 && chips_include("gfx11* gfx12*", chip->arch) ? 32 : 64;
}

bool chip_has_disabled_wgps(const struct chip *chip)
{
    const struct model *model = find_model(chip->arch);
    return model && chips_include("gfx10* gfx11* gfx120*", chip->arch) &&
           (chip->compute_units < model->compute_units || chips_include("gfx1151", chip->arch));
}

bool chip_reads_each_wgp(const struct chip *chip, const char *block)
{
    if (strcmp(block, "SQ") == 0)
        return chips_include("gfx11* gfx12*", chip->arch);
    bool is_in_wgp = strcmp(block, "TA") == 0 || strcmp(block, "TCP") == 0 || strcmp(block, "TD") == 0;
    return is_in_wgp && chips_include("gfx12*", chip->arch);
}

uint32_t chip_event_limit(const struct chip *chip, const char *block)
{
    static const struct {
        const char *block;
        uint32_t limit;
    } narrow_in_gfx9[] = {{"GRBM", 63}, {"SQ", 511}, {"TA", 255}, {"TD", 255}};
    for (size_t i = 0; i < COUNT_OF(narrow_in_gfx9); i++)
        if (chips_include("gfx9*", chip->arch) && strcmp(narrow_in_gfx9[i].block, block) == 0)
            return narrow_in_gfx9[i].limit;
    return EVENT_LIMIT;
}

bool chip_is_block_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(block_rows); i++)
        if (ascii_compare(block_rows[i].name, name) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(other_block_names); i++)
        if (ascii_compare(other_block_names[i], name) == 0)
            return true;
    return false;
}

bool chip_constant(const struct chip *chip, const char *name, double *value)
{
    uint32_t simds = chip->compute_units * chip->simd_per_cu;
    uint32_t arrays_per_engine = chip->arrays_per_engine ? chip->arrays_per_engine : 1;
    uint32_t arrays = chip->shader_engines * arrays_per_engine;
    const struct {
        const char *name;
        uint32_t value;
    } constants[] = {
        {"CU_NUM", chip->compute_units},
        {"SIMD_NUM", simds},
        {"SE_NUM", chip->shader_engines},
        {"XCC_NUM", chip->xccs},
        {"MAX_WAVE_SIZE", chip->wave_size},
        {"array_count", arrays},
        {"cu_count", chip->compute_units},
        {"max_waves_per_cu", chip->max_waves_per_cu},
        {"max_waves_per_simd", chip->simd_per_cu ? chip->max_waves_per_cu / chip->simd_per_cu : 0},
        {"num_shader_banks", chip->shader_engines},
        {"num_xcc", chip->xccs},
        {"simd_arrays_per_engine", arrays_per_engine},
        {"simd_count", simds},
        {"simd_per_cu", chip->simd_per_cu},
        {"wave_front_size", chip->wave_size},
    };
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (strcmp(constants[i].name, name) == 0) {
            *value = constants[i].value;
            return true;
        }
    }
    return false;
}

const struct chip_peaks *chip_peaks(const char *arch)
{
    const struct model *model = find_model(arch);
    return model ? &model->peaks : NULL;
}

bool device_is_partition(const struct device *device)
{
    /* A whole MI300A has 6 XCCs, and an MI308X has 4 of 20 compute units. Some of rocprof-compute's files say 1 for
     * all. */
    enum { MI300A_XCCS = 6, MI308X_XCCS = 4, MI308X_UNITS = 80, MOST_UNITS_PER_XCC = 38 };
    return chips_include("gfx94* gfx95*", device->arch) && device->xccs < MI300A_XCCS && device->compute_units > 0 &&
           device->compute_units <= device->xccs * MOST_UNITS_PER_XCC &&
           !(device->xccs == MI308X_XCCS && device->compute_units <= MI308X_UNITS);
}

static void take_figure(uint32_t *figure, uint32_t own)
{
    *figure = own > 0 ? own : *figure;
}

void device_describe_chip(const struct device *device, struct chip *chip)
{
    chip_describe(device->arch, chip);
    take_figure(&chip->compute_units, device->compute_units);
    take_figure(&chip->simd_per_cu, device->simd_per_cu);
    take_figure(&chip->shader_engines, device->shader_engines);
    take_figure(&chip->xccs, device->xccs);
    take_figure(&chip->wave_size, device->wave_size);
    take_figure(&chip->max_waves_per_cu, device->max_waves_per_cu);
}
