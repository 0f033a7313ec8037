#include "cli/doctor/self_test/checks.h"

#include "cli/launch/request/prepared_request.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "record/row_flags.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The GPU's clock is converted to the host's, which AMD's own profiler does not trust to the microsecond either. */
#define CLOCK_SLACK MILLISECOND

enum { SHORT_NAP = 1 /* its place among the launches */ };

#define KIB 1024.0
#define MIB (KIB * KIB)

enum { L2_WRITE_BYTES = 64 };

/* Code, arguments and page tables come through the L2 too. */
static double most_traffic(double bytes)
{
    return (1.02 * bytes + 64 * KIB) / KIB;
}

/* One lost channel of 128 is 0.8%. */
struct bounds expected_fetch_size(uint64_t bytes)
{
    return (struct bounds){floor(0.995 * (double)bytes / KIB), ceil(most_traffic((double)bytes))};
}

/* The last lines stay in the L2, which has at most 32 MiB and never kept 40% of a recorded copy. */
struct bounds expected_write_size(uint64_t bytes)
{
    double kept = fmin(32 * MIB, 0.4 * (double)bytes);
    return (struct bounds){floor(((double)bytes - kept) / KIB), ceil(most_traffic((double)bytes))};
}

struct bounds expected_l2_writes(uint64_t bytes)
{
    double requests = (double)bytes / L2_WRITE_BYTES;
    return (struct bounds){requests, ceil(1.001 * requests)};
}

/* The clock also runs while the counters are started and read. */
struct bounds expected_waves_per_cu(double resident_waves)
{
    return (struct bounds){0.9 * resident_waves, 1.02 * resident_waves};
}

struct hearing {
    const struct gpu_check *check;
    const struct test_trial *trial;
    const struct excuse *excuses;
    struct diagnoses *outcomes;
};

static struct bounds widened(struct bounds range, struct bounds by)
{
    return (struct bounds){fmin(range.low, by.low), fmax(range.high, by.high)};
}

static char *number_text(double number)
{
    return format_string(number == floor(number) || number >= 1000 ? "%.0f" : "%.4g", number);
}

/* NULL for one that nothing has widened. */
static char *range_text(struct bounds range)
{
    if (isnan(range.low))
        return NULL;
    OWNED char *low = number_text(range.low), *high = number_text(range.high);
    return range.low == range.high ? copy_string(low) : format_string("%s to %s", low, high);
}

/* The values of one quantity over several launches. */
struct spread {
    struct bounds expected, measured;
    size_t count, wrong, empty;
    const char *flags; /* of a row that is wrong or empty */
};

#define EMPTY_TALLY ((struct spread){.expected = {NAN, NAN}, .measured = {NAN, NAN}})

static void tally_add(struct spread *tally, const struct trial_row *row, struct cell cell, struct bounds expected)
{
    double value = cell.kind == CELL_EMPTY ? NAN : (double)cell_value(&cell);
    bool is_right = value >= expected.low && value <= expected.high;
    tally->expected = widened(tally->expected, expected);
    tally->measured = widened(tally->measured, (struct bounds){value, value});
    tally->count++;
    tally->empty += cell.kind == CELL_EMPTY;
    tally->wrong += cell.kind != CELL_EMPTY && !is_right;
    if (!is_right && row->is_there && *row->flags)
        tally->flags = row->flags;
}

static struct diagnosis *add_tally(const struct hearing *hearing, const char *quantity, const struct spread *tally)
{
    bool is_right = tally->wrong + tally->empty == 0;
    struct diagnosis *outcome = diagnose_quantity(hearing->outcomes, quantity, is_right ? GRADE_OK : GRADE_FAILED);
    outcome->expected = range_text(tally->expected);
    outcome->measured = range_text(tally->measured);
    if (!is_right && (tally->count > 1 || tally->empty || tally->flags))
        outcome->text =
            format_string("wrong in %zu and empty in %zu of %zu row%s%s%s", tally->wrong, tally->empty, tally->count,
                          plural(tally->count), tally->flags ? ", flagged " : "", tally->flags ? tally->flags : "");
    return outcome;
}

/* If not, adds the line that says why. */
static bool was_counted(const struct hearing *hearing, size_t counter)
{
    const struct excuse *excuse = &hearing->excuses[counter];
    if (!excuse->text && hearing->trial->has_column[counter])
        return true;
    diagnose_quantity(hearing->outcomes, hearing->check->counters[counter],
                      excuse->text ? excuse->grade : GRADE_NOT_RUN)
        ->text = copy_string(excuse->text ? excuse->text : "pmctap wrote no such column");
    return false;
}

static void judge_waves(const struct hearing *hearing)
{
    const struct test_trial *trial = hearing->trial;
    if (!was_counted(hearing, 0))
        return;
    struct spread tally = EMPTY_TALLY;
    for (size_t i = 0; i < trial->launch_count; i++)
        tally_add(&tally, &trial->rows[i], trial->rows[i].counters[0],
                  (struct bounds){trial->launches[i].waves, trial->launches[i].waves});
    add_tally(hearing, hearing->check->counters[0], &tally);
}

static struct diagnosis *judge_cell(const struct hearing *hearing, size_t launch, size_t counter,
                                    struct bounds expected)
{
    const struct trial_row *row = &hearing->trial->rows[launch];
    struct spread tally = EMPTY_TALLY;
    tally_add(&tally, row, row->counters[counter], expected);
    return add_tally(hearing, hearing->check->counters[counter], &tally);
}

/* The last launch is the largest. */
static void judge_traffic(const struct hearing *hearing, size_t counter, struct bounds (*expected)(uint64_t bytes))
{
    size_t last = hearing->trial->launch_count - 1;
    if (was_counted(hearing, counter))
        judge_cell(hearing, last, counter, expected(hearing->trial->launches[last].input_bytes));
}

static void judge_read(const struct hearing *hearing)
{
    judge_traffic(hearing, 0, expected_fetch_size);
}

static void judge_copy(const struct hearing *hearing)
{
    judge_traffic(hearing, 0, expected_write_size);
    judge_traffic(hearing, 1, expected_l2_writes);
}

static void judge_duration(const struct hearing *hearing, size_t launch)
{
    const struct test_launch *noted = &hearing->trial->launches[launch];
    const struct trial_row *row = &hearing->trial->rows[launch];
    const struct cell *start = &row->numbers[FIELD_START_NS], *end = &row->numbers[FIELD_END_NS];
    struct cell duration = {.kind = start->kind == CELL_EMPTY || end->kind == CELL_EMPTY ? CELL_EMPTY : CELL_REAL,
                            .real = ((double)end->count - (double)start->count) / MILLISECOND};
    struct spread tally = EMPTY_TALLY;
    /* A busy host notices the end late. */
    double waited = (double)(noted->after_ns - noted->before_ns) / MILLISECOND;
    tally_add(&tally, row, duration, (struct bounds){0.8 * waited, 1.01 * waited});
    add_tally(hearing, "milliseconds, long", &tally);
}

static void judge_occupancy(const struct hearing *hearing)
{
    size_t last = hearing->trial->launch_count - 1;
    struct bounds expected = expected_waves_per_cu(NAP_WAVES_PER_CU);
    bool is_counted = was_counted(hearing, 0);
    if (is_counted)
        judge_cell(hearing, SHORT_NAP, 0, expected);
    const struct trial_row *row = &hearing->trial->rows[last];
    if (is_counted && last != SHORT_NAP) {
        struct diagnosis *outcome = judge_cell(hearing, last, 0, expected);
        outcome->quantity = "WAVES_PER_CU, long";
        /* An empty cell is the right answer where the counter may have overflowed. */
        if (row->is_there && row->counters[0].kind == CELL_EMPTY && flags_parse(row->flags) & FLAG_OVERFLOW) {
            outcome->grade = GRADE_DOES_NOT_APPLY;
            free(outcome->text);
            outcome->text = copy_string("rightly left empty: the kernel is too long for counters of 32 bits");
        }
    }
    judge_duration(hearing, last);
}

static void judge_scratch(const struct hearing *hearing)
{
    const double array_bytes = SPILLED_WORDS * sizeof(uint64_t);
    judge_waves(hearing);
    struct spread tally = EMPTY_TALLY;
    for (const struct trial_row *row = hearing->trial->rows; row < hearing->trial->rows + hearing->trial->launch_count;
         row++)
        tally_add(&tally, row, row->numbers[FIELD_SCRATCH], (struct bounds){array_bytes, array_bytes + 256});
    add_tally(hearing, "scratch bytes", &tally);
}

static void add_count(const struct hearing *hearing, const char *quantity, uint64_t expected, uint64_t measured)
{
    struct diagnosis *outcome =
        diagnose_quantity(hearing->outcomes, quantity, expected == measured ? GRADE_OK : GRADE_FAILED);
    outcome->expected = format_string("%" PRIu64, expected);
    outcome->measured = format_string("%" PRIu64, measured);
}

/* The first two launches are on one GPU each, and give the ids. */
static void judge_two_gpus(const struct hearing *hearing)
{
    const struct test_trial *trial = hearing->trial;
    judge_waves(hearing);
    size_t right = 0;
    for (size_t i = 0; i < trial->launch_count; i++) {
        size_t own = trial->launches[i].device != trial->launches[0].device;
        uint64_t id = trial->rows[i].numbers[FIELD_GPU_ID].count;
        right += trial->rows[i].is_there && id == trial->rows[own].numbers[FIELD_GPU_ID].count &&
                 id != trial->rows[!own].numbers[FIELD_GPU_ID].count;
    }
    add_count(hearing, "right GPU_IDs", trial->launch_count, right);
}

const struct gpu_check checks[] = {
    {.name = "waves", .counters = {"SQ_WAVES"}, .judge = judge_waves},
    {.name = "read",
     .counters = {"FETCH_SIZE"},
     .evidence = "TCC_EA_RDREQ[*] TCC_EA0_RDREQ[*] GL2C_EA_RDREQ_128B[*] GL2C_EA_RDREQ_256B[*]",
     .judge = judge_read},
    {.name = "copy",
     .counters = {"WRITE_SIZE", "TCC_WRITE"},
     .evidence = "TCC_EA_WRREQ[*] TCC_EA0_WRREQ[*] GL2C_EA_WRREQ_64B[*] GL2C_EA_WRREQ",
     .judge = judge_copy},
    {.name = "occupancy",
     .counters = {"WAVES_PER_CU"},
     .evidence = "SQ_WAVES SQ_WAVE_CYCLES GRBM_GUI_ACTIVE",
     .judge = judge_occupancy},
    {.name = "streams", .counters = {"SQ_WAVES"}, .judge = judge_waves},
    {.name = "two-gpus", .counters = {"SQ_WAVES"}, .judge = judge_two_gpus, .needs_partner = true},
    {.name = "scratch", .counters = {"SQ_WAVES"}, .judge = judge_scratch},
    {.name = "cooperative", .counters = {"SQ_WAVES"}, .judge = judge_waves, .needs_cooperation = true},
};
const size_t check_count = COUNT_OF(checks);

static bool has_ordered_times(const struct test_launch *launch, const struct trial_row *row)
{
    const struct cell *cells = row->numbers;
    for (enum field time = FIELD_DISPATCH_NS; time <= FIELD_COMPLETE_NS; time++)
        if (cells[time].kind == CELL_EMPTY)
            return false;
    uint64_t submitted = cells[FIELD_DISPATCH_NS].count, start = cells[FIELD_START_NS].count,
             end = cells[FIELD_END_NS].count, collected = cells[FIELD_COMPLETE_NS].count;
    return !(flags_parse(row->flags) & FLAG_CLOCK_SKEW) && launch->before_ns <= submitted && submitted <= start &&
           start <= end && end <= collected && end <= launch->after_ns + CLOCK_SLACK;
}

static void judge_rows(const struct hearing *hearing)
{
    const struct test_trial *trial = hearing->trial;
    size_t matched = 0, ordered = 0;
    uint64_t words = 0;
    for (size_t i = 0; i < trial->launch_count; i++) {
        matched += trial->rows[i].is_there;
        ordered += has_ordered_times(&trial->launches[i], &trial->rows[i]);
        words += trial->launches[i].work_items;
    }
    add_count(hearing, "rows", trial->launch_count,
              trial->row_count > trial->launch_count ? trial->row_count : matched);
    add_count(hearing, "ordered times", trial->launch_count, ordered);
    add_count(hearing, "right results", words, words - trial_wrong_words(trial));
}

void check_judge(const struct gpu_check *check, const struct test_trial *trial,
                 const struct excuse excuses[JUDGED_COUNTER_LIMIT], struct diagnoses *outcomes)
{
    struct hearing hearing = {.check = check, .trial = trial, .excuses = excuses, .outcomes = outcomes};
    if (trial->launch_count > 0) {
        check->judge(&hearing);
        judge_rows(&hearing);
    }
    if (!trial->run.is_clean || trial->launch_count == 0)
        diagnose_quantity(outcomes, "clean exit", GRADE_FAILED)->text = format_string("the program %s", trial->run.how);
}

/* The passes that `list` needs, or 0 if the chip lacks one of its names. */
static size_t count_passes(const char *list, const char *arch)
{
    struct chip chip;
    chip_describe(arch, &chip);
    SCOPED(settings) settings = {0};
    SCOPED(problems) problems = {0};
    settings_set(&settings, SETTING_COUNTERS, list, NULL);
    SCOPED(prepared_request) prepared = prepared_request_create(&settings, &chip, false, &problems);
    return problems_any(&problems, PROBLEM_MISTAKE) ? 0 : prepared.pass_count;
}

static struct excuse find_excuse(const char *counter, const char *arch, bool has_aqlprofile)
{
    if (!has_aqlprofile)
        return (struct excuse){GRADE_NOT_RUN, copy_string("nothing is counted without aqlprofile; see above")};
    if (count_passes(counter, arch) > 0)
        return (struct excuse){0};
    if (chip_is_known(arch))
        return (struct excuse){GRADE_DOES_NOT_APPLY, format_string("%s has no %s", arch, counter)};
    return (struct excuse){GRADE_NOT_RUN,
                           format_string("neither pmctap nor the installed ROCm defines it for %s; upgrade one of "
                                         "them, or hide this GPU with ROCR_VISIBLE_DEVICES",
                                         arch)};
}

struct counter_choice counters_choose(const struct gpu_check *check, const char *arch, bool has_aqlprofile)
{
    struct counter_choice choice = {0};
    SCOPED(text) list = {0};
    for (size_t i = 0; i < JUDGED_COUNTER_LIMIT && check->counters[i]; i++) {
        choice.excuses[i] = find_excuse(check->counters[i], arch, has_aqlprofile);
        if (!choice.excuses[i].text)
            text_format(&list, " %s", check->counters[i]);
    }
    SCOPED(string_list) evidence = {0};
    string_list_split(&evidence, has_aqlprofile && check->evidence ? check->evidence : "", " ");
    for (size_t i = 0; i < evidence.count; i++) {
        size_t length = list.length;
        text_format(&list, " %s", evidence.items[i]);
        if (count_passes(text_string(&list), arch) != 1)
            list.length = length;
    }
    choice.list = copy_string(list.length ? text_string(&list) : "none");
    return choice;
}

void counter_choice_destroy(struct counter_choice *choice)
{
    for (size_t i = 0; i < JUDGED_COUNTER_LIMIT; i++)
        free(choice->excuses[i].text);
    free(choice->list);
}
