#include "counters/metrics/chip.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/text_file.h"
#include "counters/metrics/definitions.h"

/* Where a fact goes. Its size tells a flag from a number and a text. */
struct chip_member {
    const char *name;
    size_t offset, size;
    bool is_of_block;
};

// clang-format off
#define MEMBER(type, name, member) #name, offsetof(struct type, member), sizeof(((struct type *)0)->member)
#define DEVICE(name) {MEMBER(chip, name, device.name), false}
#define CHIP(name) {MEMBER(chip, name, name), false}
#define BLOCK(name) {MEMBER(chip_block, name, name), true}

static const struct chip_member members[] = {
    BLOCK(slots), BLOCK(instances), BLOCK(most_slots), BLOCK(last_event),
    BLOCK(is_l2), BLOCK(has_32_bits), BLOCK(is_read_by_wgp), BLOCK(counts_only_event_0),
    DEVICE(compute_units), DEVICE(simd_per_cu), DEVICE(shader_engines), DEVICE(arrays_per_engine), DEVICE(xccs),
    DEVICE(wave_size), DEVICE(max_waves_per_cu), DEVICE(clock_mhz),
    CHIP(model), CHIP(fp64), CHIP(fp32), CHIP(matrix_fp16), CHIP(matrix_fp8), CHIP(matrix_fp4),
    CHIP(fp16), CHIP(int32), CHIP(matrix_fp64), CHIP(matrix_fp32), CHIP(matrix_xf32), CHIP(matrix_bf16),
    CHIP(matrix_int8), CHIP(l1_line_bytes), CHIP(l1_bytes_per_cycle), CHIP(lds_banks), CHIP(memory_bus_bits),
    CHIP(sheet_mb_per_s), CHIP(vgprs_per_simd), CHIP(vgpr_granule), CHIP(sgprs_per_simd), CHIP(sgpr_granule),
    CHIP(lds_bytes_per_cu), CHIP(lds_granule), CHIP(max_workgroups_per_cu),
    CHIP(fewest_units_per_xcc), CHIP(engines_per_xcc),
    CHIP(l2_channels_per_xcc), CHIP(l2_line_bytes), CHIP(memory_transfers),
    CHIP(fewest_whole_xccs), CHIP(whole_up_to_units), CHIP(most_units_per_xcc),
    CHIP(may_lack_wgps), CHIP(always_lacks_wgps),
    CHIP(needs_power_level), CHIP(needs_fine_accumulator), CHIP(lock_lifts_limiter), CHIP(has_gfx9_instructions),
    CHIP(has_wave32_registers), CHIP(has_accum_registers), CHIP(has_unified_registers),
};
// clang-format on

struct chip_fact {
    const char *chips;
    const char *block;   /* or NULL */
    uint64_t xccs;       /* 0 for any */
    const char *product; /* a part of its name, or NULL for any */
    const struct chip_member *member;
    const char *text;
    uint64_t number;
};

/* The data file, read once. */
static struct {
    char *words;
    struct text definitions;
    struct chip_fact *facts;
    size_t fact_count;
    struct listed_chip {
        const char *arch;
        ptrdiff_t like; /* how many places before it that chip stands, or 0 */
    } * chips;
    size_t chip_count;
} known;

static char *next_word(char **line)
{
    *line += *line ? strspn(*line, " ") : 0;
    return *line && **line ? strsep(line, " ") : NULL;
}

static const struct listed_chip *find_listed(const char *arch)
{
    size_t length = strcspn(arch, ":");
    for (const struct listed_chip *chip = known.chips; chip < known.chips + known.chip_count; chip++)
        if (ascii_compare_part(chip->arch, arch, length) == 0 && chip->arch[length] == '\0')
            return chip;
    return NULL;
}

/* The file is compiled in, so whoever mistyped is the first to see this. */
static void require(bool makes_sense, const char *word)
{
    if (!makes_sense) {
        message("chips.txt: %s is no fact with a fitting value, and no chip listed further up", word);
        abort();
    }
}

static void make_last_like(const char *arch)
{
    struct listed_chip *last = &known.chips[known.chip_count - 1];
    require(find_listed(arch), arch);
    last->like = last - find_listed(arch);
}

static void add_fact(struct chip_fact fact, char *word, const struct string_list *blocks)
{
    const char *name = strsep(&word, "=");
    fact.text = word ? word : "1";
    for (size_t i = 0; i < COUNT_OF(members) && !fact.member; i++)
        if (members[i].is_of_block == (blocks->count > 0) && strcmp(members[i].name, name) == 0)
            fact.member = &members[i];
    require(fact.member && (parse_decimal(fact.text, &fact.number) || fact.member->size == sizeof fact.text), name);
    for (size_t i = 0; i == 0 || i < blocks->count; i++) {
        fact.block = blocks->count > 0 ? blocks->items[i] : NULL;
        *APPEND(known.facts, known.fact_count) = fact;
    }
}

static char *with_blanks(char *word)
{
    for (char *mark = word; (mark = strchr(mark, '_'));)
        *mark = ' ';
    return word;
}

/* Returns the chips of the section that the next line is in. */
static const char *read_line(char *line, const char *chips)
{
    struct chip_fact fact = {.chips = chips};
    struct string_list blocks = {0}; /* which borrows its words */
    for (char *word; (word = next_word(&line));) {
        if (strcmp(word, "chips") == 0)
            return line;
        if (strcmp(word, "chip") == 0)
            fact.chips = APPEND(known.chips, known.chip_count)->arch = next_word(&line);
        else if (strcmp(word, "like") == 0)
            make_last_like(next_word(&line));
        else if (strcmp(word, "with_xccs") == 0)
            parse_decimal(next_word(&line), &fact.xccs);
        else if (strcmp(word, "with_product") == 0)
            fact.product = with_blanks(next_word(&line));
        else if (*word == ascii_upper(*word))
            string_list_take(&blocks, word);
        else if (strcmp(word, "block") != 0)
            add_fact(fact, word, &blocks);
    }
    free(blocks.items);
    return fact.chips;
}

static void read_file_of_chips(void)
{
    static const struct embedded_file files[] = {
#include "counters/builtin_chips.inc"
    };
    const char *chips = "*";
    for (char *rest = known.words = copy_string(files->text); rest;) {
        char *line = strsep(&rest, "\n");
        if (definitions_have_keyword(line) && !ascii_starts_with(line, "chips"))
            text_format(&known.definitions, "chips %s\n%s\n", chips, line);
        else
            chips = read_line(strsep(&line, "#"), chips);
    }
    text_string(&known.definitions);
}

static void load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_file_of_chips);
}

const char *chip_own_definitions(void)
{
    load();
    return known.definitions.bytes;
}

bool chip_is_known(const char *arch)
{
    load();
    return find_listed(arch) != NULL;
}

static bool is_like_one_of(const char *chips, const struct listed_chip *chip)
{
    return chip && chip->like &&
           (chips_include(chips, chip[-chip->like].arch) || is_like_one_of(chips, chip - chip->like));
}

bool chip_is_among(const char *chips, const char *arch)
{
    load();
    return chips_include(chips, arch) || is_like_one_of(chips, find_listed(arch));
}

const char *chip_known_arch(unsigned index)
{
    load();
    return index < known.chip_count ? known.chips[index].arch : NULL;
}

char *chip_known_arch_list(void)
{
    struct text list = {0};
    for (unsigned i = 0; chip_known_arch(i); i++)
        text_format(&list, "%s%s", i > 0 ? ", " : "", chip_known_arch(i));
    return text_release(&list);
}

static bool is_about(const struct chip_fact *fact, const struct device *device)
{
    return (!fact->xccs || (device && fact->xccs == device->xccs)) &&
           (!fact->product || (device && strstr(device->product, fact->product)));
}

/* Sets the members of a chip, or with `block` those of that block. `device` may be NULL. */
static void apply_facts(void *target, const char *arch, const struct device *device, const char *block)
{
    load();
    const struct listed_chip *listed = find_listed(arch);
    const char *section = NULL;
    bool holds = false;
    for (const struct chip_fact *fact = known.facts; fact < known.facts + known.fact_count; fact++) {
        if (!same_string(fact->block, block) || !is_about(fact, device))
            continue;
        if (fact->chips != section)
            holds = chips_include(fact->chips, arch) || is_like_one_of(fact->chips, listed);
        section = fact->chips;
        void *member = (char *)target + fact->member->offset;
        if (holds && fact->member->size == sizeof(bool))
            *(bool *)member = fact->number;
        else if (holds && fact->member->size == sizeof(uint32_t))
            *(uint32_t *)member = (uint32_t)fact->number;
        else if (holds)
            *(const char **)member = fact->text;
    }
}

static struct peak_rates multiply_out(const struct chip *chip, const struct device *device)
{
    double gigacycles = (double)device->compute_units * device->clock_mhz / 1e3;
    return (struct peak_rates){.gb_per_s = chip->device.memory_mb_per_s / 1e3,
                               .unit_gigacycles = gigacycles,
                               .fp64_gflops = gigacycles * chip->fp64,
                               .fp32_gflops = gigacycles * chip->fp32,
                               .matrix_fp16_gflops = gigacycles * chip->matrix_fp16,
                               .matrix_fp8_gflops = gigacycles * chip->matrix_fp8,
                               .matrix_fp4_gflops = gigacycles * chip->matrix_fp4};
}

static void describe_product(const char *arch, const struct device *device, struct chip *chip)
{
    load();
    const struct listed_chip *listed = find_listed(arch);
    *chip = (struct chip){.device.xccs = 1, .is_known = listed != NULL};
    device_set_names(&chip->device, listed ? listed->arch : arch, "");
    apply_facts(chip, chip->device.arch, device, NULL);
}

bool chip_describe(const char *arch, struct chip *chip)
{
    describe_product(arch, NULL, chip);
    chip->device.l2_channels = chip->l2_channels_per_xcc * chip->device.xccs;
    chip->peaks = multiply_out(chip, &chip->device);
    return chip->is_known;
}

void chip_describe_guess(const char *arch, struct chip *chip)
{
    describe_product(arch, NULL, chip);
    struct device *device = &chip->device;
    device->compute_units = device->shader_engines = device->max_waves_per_cu = device->clock_mhz = 0;
    chip->l2_line_bytes = 0;
}

void device_describe_chip(const struct device *device, struct chip *chip)
{
    describe_product(device->arch, device, chip);
    device_overlay(&chip->device, device);
    chip->device.clock_mhz = device->clock_mhz;
    if (device->memory_mb_per_s == 0)
        chip->device.memory_mb_per_s =
            device->memory_clock_mhz * chip->memory_transfers * (device->memory_bits / CHAR_BIT);
    chip->peaks = multiply_out(chip, device);
}

struct peak_rates peak_rates_of(const struct device *device)
{
    struct chip chip;
    device_describe_chip(device, &chip);
    return chip.peaks;
}

bool device_is_partition(const struct device *device)
{
    struct chip chip;
    device_describe_chip(device, &chip);
    return device->xccs < chip.fewest_whole_xccs && device->compute_units > chip.whole_up_to_units &&
           device->compute_units <= device->xccs * chip.most_units_per_xcc;
}

bool chip_has_disabled_wgps(const struct chip *chip)
{
    struct chip whole;
    chip_describe(chip->device.arch, &whole);
    return chip->always_lacks_wgps || (chip->may_lack_wgps && chip->device.compute_units < whole.device.compute_units);
}

void chip_assume_all(struct chip *chip)
{
    struct device sizes = {
        .compute_units = 2, .simd_per_cu = 2, .shader_engines = 2, .wave_size = 2, .max_waves_per_cu = 2};
    device_overlay(&sizes, &chip->device);
    device_overlay(&chip->device, &sizes);
    chip->peaks.gb_per_s = chip->peaks.gb_per_s > 0 ? chip->peaks.gb_per_s : chip->memory_transfers;
    chip->assumes_blocks = true;
}

bool chip_is_block_name(const char *name)
{
    load();
    for (size_t i = 0; i < known.fact_count; i++)
        if (known.facts[i].block && ascii_compare(known.facts[i].block, name) == 0)
            return true;
    return false;
}

/* An unknown chip gets the slots of the oldest that has the block. A known chip lacks what only others list. */
static bool assume_block(const struct chip *chip, const char *name, struct chip_block *block)
{
    enum { FEW_SLOTS = 2, ANY_INSTANCES = 128 };
    for (unsigned i = 0; chip_known_arch(i); i++) {
        struct chip_block older = {0};
        apply_facts(&older, chip_known_arch(i), NULL, name);
        if (older.slots > 0) {
            *block = (struct chip_block){.slots = older.slots, .instances = older.instances > 1 ? ANY_INSTANCES : 1};
            return !chip->is_known;
        }
    }
    *block = (struct chip_block){.slots = FEW_SLOTS, .instances = ANY_INSTANCES};
    return chip_is_block_name(name);
}

bool chip_find_block(const struct chip *chip, const char *name, struct chip_block *block)
{
    *block = (struct chip_block){.most_slots = UINT32_MAX, .last_event = EVENT_LIMIT};
    strncat(block->name, name, sizeof block->name - 1);
    apply_facts(block, chip->device.arch, NULL, name);

    struct chip_block found = *block;
    bool exists = chip->is_known && block->slots > 0;
    if (chip->ask_block)
        exists = chip->ask_block(chip->ask_context, name, &found);
    else if (!exists && chip->assumes_blocks)
        exists = assume_block(chip, name, &found);
    block->slots = !exists ? 0 : found.slots < block->most_slots ? found.slots : block->most_slots;
    block->instances = exists ? found.instances : 0;
    return block->slots > 0 && block->instances > 0;
}

bool power_level_is_for_profiling(const char *level)
{
    return strncmp(level, "profile_", strlen("profile_")) == 0;
}
