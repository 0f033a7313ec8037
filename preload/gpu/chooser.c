/* Which dispatches get a row, and with which pass. When the passes rotate, each launch shape of a kernel goes through
 * all of them by itself, once in each round, and in an order that changes from round to round, so that no period of the
 * program falls in step with it. The order follows from the kernel's name and the shape alone, so runs repeat. The
 * draw of --sample takes the process's seed besides. */
#include <string.h>

#include "common/memory.h"
#include "common/string_map.h"
#include "preload/gpu/counting.h"

enum { ROTATION_SETS = 2048, ROTATION_WAYS = 4 };

/* A place in the order that `seed` gives. */
struct rotor {
    uint64_t seed;
    uint32_t turn;
    uint32_t first_pass;
    uint64_t launches; /* Of a shape, if not all are counted. */
    uint64_t next_drawn;
};

/* One kernel on one GPU model. */
struct kernel_rotation {
    struct kernel_rotation *next;
    const struct gpu_model *model;
    struct rotor rotor;
    bool takes[]; /* For each pass, whether its own filters take the kernel's name. */
};

struct kernel_history {
    bool is_selected;
    uint64_t runs;
    uint32_t journal_name;
    struct kernel_rotation *passes;
};

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
/* Of fixed size, since a program may give every launch a grid of its own. */
static struct rotor (*shapes)[ROTATION_WAYS];

static uint64_t draw(uint64_t seed, uint64_t one, uint64_t other)
{
    const uint64_t words[] = {seed, one, other};
    return hash_bytes(words, sizeof words);
}

/* Follows one of `count` cards through a Fisher-Yates shuffle, which spares keeping the deck. */
static uint32_t shuffled(uint64_t seed, uint32_t place, uint32_t count)
{
    for (uint32_t last = 1; last < count; last++) {
        uint32_t other = (uint32_t)(draw(seed, last, 0) % (last + 1));
        place = place == last ? other : place == other ? last : place;
    }
    return place;
}

/* As many rounds as there are passes make a shuffled Latin square: each pass comes once at each place of a round. So
 * calls that alternate are shared out evenly, not just by chance. The very first round is in order, so that a kernel
 * which runs once counts the first pass. Any 2 * pass_count - 1 turns in a row hold every pass. */
static uint32_t rotor_pass(const struct rotor *rotor, uint32_t ahead, uint32_t pass_count)
{
    uint32_t turn = rotor->turn + ahead, round = turn / pass_count, square = round / pass_count;
    uint64_t rounds_seed = draw(rotor->seed, square, 0), places_seed = draw(rotor->seed, square, 1);
    uint32_t shift = shuffled(rounds_seed, round % pass_count, pass_count), place = turn % pass_count;
    if (square == 0)
        shift += pass_count - shuffled(rounds_seed, 0, pass_count);
    else
        place = shuffled(places_seed, place, pass_count);
    return (rotor->first_pass + shift + place) % pass_count;
}

/* The launches after the first ones come in blocks of `sample_period`, and one of each block is drawn. */
static uint64_t drawn_launch(const struct gpu_model *model, uint64_t seed, uint64_t block)
{
    if (model->sample_period == 0)
        return UINT64_MAX;
    uint64_t place = draw(seed ^ draw(model->sample_seed, 0, 0), block, 2) % model->sample_period;
    return model->counted_launches + block * model->sample_period + place;
}

/* The rotor of a launch shape, valid until the next call. A shape that is new, or long unused, starts at the pass that
 * is due for its `kernel`, whose rotor turns with each dispatch. */
static struct rotor *rotor_of_shape(const struct source_gpu *gpu, const struct rotor *kernel,
                                    const struct submission *dispatch)
{
    const struct gpu_model *model = gpu->recording->model;
    /* Each GPU draws for itself, since the threads that feed them come in another order in each run. */
    uint64_t place = model->sample_period > 0 ? (uint64_t)gpu->info.index : 0;
    uint64_t seed = draw(kernel->seed + (place << 32), dispatch->grid_size, dispatch->workgroup_size);
    shapes = shapes ? shapes : allocate(ROTATION_SETS, sizeof *shapes);
    /* The most recently used comes first. */
    struct rotor *set = shapes[seed % ROTATION_SETS];
    size_t way = 0;
    while (way < ROTATION_WAYS - 1 && set[way].seed != seed)
        way++;
    struct rotor shape = set[way];
    if (shape.seed != seed) {
        shape = (struct rotor){.seed = seed, .first_pass = rotor_pass(kernel, 0, (uint32_t)model->pass_count)};
        shape.next_drawn = drawn_launch(model, seed, 0);
    }
    memmove(&set[1], &set[0], way * sizeof *set);
    set[0] = shape;
    return &set[0];
}

static struct kernel_history *history_of(struct kernel *kernel, const struct recording *recording)
{
    if (!kernel->history) {
        kernel->history = allocate(1, sizeof *kernel->history);
        kernel->history->is_selected = selection_takes_kernel(&recording->setup->selection, kernel->name);
        if (kernel->history->is_selected)
            kernel->history->journal_name = journal_add_name(recording->journal, kernel->name);
    }
    return kernel->history;
}

static struct kernel_rotation *passes_of(const struct kernel *kernel, const struct gpu_model *model)
{
    struct kernel_rotation *passes = kernel->history->passes;
    while (passes && passes->model != model)
        passes = passes->next;
    if (passes)
        return passes;
    passes = allocate(1, sizeof *passes + model->pass_count * sizeof passes->takes[0]);
    passes->next = kernel->history->passes;
    passes->model = model;
    passes->rotor.seed = passes->next ? passes->next->rotor.seed + 1 : hash_bytes(kernel->name, strlen(kernel->name));
    for (size_t i = 0; i < model->pass_count; i++)
        passes->takes[i] = selection_takes_kernel(&model->passes[i].selection, kernel->name);
    return kernel->history->passes = passes;
}

/* However few launches --count-first asks for, every pass gets one, unless a replay gives them all. */
static bool is_to_be_counted(const struct gpu_model *model, const struct rotor *shape)
{
    return model->counted_launches == 0 || shape->launches < model->counted_launches ||
           shape->launches < model->pass_count || shape->launches == shape->next_drawn;
}

static void note_launch(const struct source_gpu *gpu, struct rotor *shape, struct submission *dispatch)
{
    const struct gpu_model *model = gpu->recording->model;
    uint64_t launch = shape->launches++;
    dispatch->is_spare = launch >= model->counted_launches && launch != shape->next_drawn;
    if (launch != shape->next_drawn)
        return;
    dispatch->flags |= gpu->counts ? FLAG_DRAWN : 0;
    shape->next_drawn = drawn_launch(model, shape->seed, (launch - model->counted_launches) / model->sample_period + 1);
}

static bool choose_pass(const struct source_gpu *gpu, const struct selection_candidate *candidate,
                        struct submission *dispatch)
{
    const struct gpu_model *model = gpu->recording->model;
    struct kernel_rotation *passes = passes_of(dispatch->kernel, model);
    uint32_t count = (uint32_t)model->pass_count;
    struct rotor *shape =
        count > 1 || model->counted_launches > 0 ? rotor_of_shape(gpu, &passes->rotor, dispatch) : NULL;
    bool is_counted = !shape || is_to_be_counted(model, shape), rotates = is_counted && count > 1;
    for (uint32_t ahead = 0; ahead < (rotates ? 2 * count - 1 : count); ahead++) {
        uint32_t pass = rotates ? rotor_pass(shape, ahead, count) : ahead;
        /* A pass's own filters go by the iterations of the whole selection. */
        uint64_t runs = dispatch->kernel->history->runs - 1;
        if (!passes->takes[pass] ||
            selection_judge(&model->passes[pass].selection, candidate, &runs) != SELECTION_TAKES)
            continue;
        dispatch->pass = is_counted ? (uint16_t)pass : pass_of_times(gpu);
        if (rotates) {
            passes->rotor.turn += ahead + 1;
            shape->turn += ahead + 1;
        }
        if (shape && model->counted_launches > 0)
            note_launch(gpu, shape, dispatch);
        return true;
    }
    return false;
}

static enum choice choose_locked(struct recording *recording, const struct source_gpu *gpu, struct submission *dispatch)
{
    const struct gpu_model *model = gpu->recording->model;
    const struct selection *selection = &recording->setup->selection;
    /* Names and ranges are no longer kept, so no filter can tell that this one is unwanted. */
    if (memory_is_short()) {
        atomic_fetch_add_explicit(&recording->rows_expected, 1, memory_order_relaxed);
        journal_end(recording->journal, journal_begin(recording->journal, dispatch->id, 0), dispatch->id);
        return PASSED_OVER;
    }
    struct kernel_history *history = history_of(dispatch->kernel, recording);
    if (!history->is_selected)
        return PASSED_OVER_FOR_GOOD;
    struct selection_candidate candidate = {.is_in_region = dispatch->region && dispatch->region->is_selected,
                                            .id = count_cell(dispatch->id),
                                            .gpu = count_cell((uint64_t)gpu->info.index)};
    enum selection_verdict verdict = model ? selection_judge(selection, &candidate, &history->runs) : SELECTION_LEAVES;
    if (verdict != SELECTION_TAKES || !choose_pass(gpu, &candidate, dispatch))
        return verdict == SELECTION_IS_OVER ? PASSED_OVER_FOR_GOOD : PASSED_OVER;

    atomic_fetch_add_explicit(&recording->rows_expected, 1, memory_order_relaxed);
    dispatch->journal_ticket = journal_begin(recording->journal, dispatch->id, history->journal_name);
    if (!atomic_load_explicit(&recording->takes_no_rows, memory_order_relaxed))
        return CHOSEN;
    /* Expected and never written, so it is owned up to as lost. */
    journal_end(recording->journal, dispatch->journal_ticket, dispatch->id);
    return PASSED_OVER;
}

enum choice chooser_choose(struct source_gpu *gpu, struct submission *dispatch)
{
    struct recording *recording = recording_current();
    enum choice choice = PASSED_OVER;
    pthread_mutex_lock(&lock);
    dispatch->id = atomic_load_explicit(&recording->dispatches, memory_order_relaxed);
    atomic_store_explicit(&recording->dispatches, dispatch->id + 1, memory_order_relaxed);
    if (!dispatch->is_paused) {
        atomic_store_explicit(&recording->saw_unpaused, true, memory_order_relaxed);
        choice = choose_locked(recording, gpu, dispatch);
    }
    pthread_mutex_unlock(&lock);
    return choice;
}
