/* Deals workgroups to compute units, and works out how many cycles a dispatch takes. */
#include "tests/vgpu/model/latency.h"
#include "tests/vgpu/model/state.h"
#include "tests/vgpu/shader/packet.h"

#include <string.h>
#include <sys/param.h>

enum { SIMDS_PER_UNIT = 4, WAVE_QUARTER = WAVE_SIZE / 4 };

static unsigned resident_waves(const struct model *model, const struct model_kernel *kernel)
{
    const struct design *design = model->design;
    const unsigned per_simd = MIN(design->waves_per_simd, design->registers_per_lane / kernel->vector_registers);
    unsigned groups = per_simd * SIMDS_PER_UNIT / kernel->waves_per_group;
    if (kernel->lds_bytes > 0)
        groups = MIN(groups, lds_capacity(model->chip.architecture) / kernel->lds_bytes);
    return MAX(groups, 1) * kernel->waves_per_group;
}

void model_begin_dispatch(struct model *model, struct model_dispatch *dispatch, const struct model_kernel *kernel)
{
    model->epoch++;
    dispatch->model = model;
    dispatch->resident_waves = resident_waves(model, kernel);
    dispatch->units_used = 0;
    dispatch->reached_l2 = false;
}

static void count_groups(struct tally *engine, uint64_t groups, unsigned work_items)
{
    engine->of[WORKGROUPS] += groups;
    engine->of[WORK_ITEMS] += groups * work_items;
    engine->of[WAVES_FULL] += groups * (work_items / WAVE_SIZE);
    if (work_items % WAVE_SIZE != 0)
        engine->of[WAVES_UNDER_16 + work_items % WAVE_SIZE / WAVE_QUARTER] += groups;
}

static struct tally *engine_of(struct model *model, const struct model_unit *unit)
{
    return &model->xccs[unit->xcc].engines[unit->shader_engine];
}

void model_begin_group(struct model_dispatch *dispatch, uint64_t index, unsigned work_items, struct model_place *place)
{
    struct model *model = dispatch->model;
    if (index < model->unit_count)
        dispatch->loads[dispatch->units_used++] = (struct model_load){0};
    else
        index %= model->unit_count;

    struct model_unit *unit = &model->units[index];
    *place = (struct model_place){.dispatch = dispatch,
                                  .engine = engine_of(model, unit),
                                  .unit = unit,
                                  .load = &dispatch->loads[index],
                                  .xcc = unit->xcc,
                                  .shader_engine = unit->shader_engine,
                                  .instance = unit->instance};
    count_groups(place->engine, 1, work_items);
}

void model_end_wave(const struct model_place *place, uint64_t issue_steps, uint64_t wait_steps)
{
    const uint64_t life = issue_steps + wait_steps;
    place->engine->of[WAVE_STEPS] += life;
    place->load->issue_steps += issue_steps;
    place->load->wave_steps += life;
    place->load->longest_wave_steps = MAX(place->load->longest_wave_steps, life);
}

static uint64_t unit_steps(const struct model_load *load, unsigned waves)
{
    const uint64_t issuing = howmany(load->issue_steps, SIMDS_PER_UNIT);
    const uint64_t waiting = MAX(howmany(load->wave_steps, waves), load->longest_wave_steps);
    const uint64_t moving_data = howmany(MAX(load->l1_cycles, load->lds_cycles), CYCLES_PER_STEP);
    return MAX(MAX(issuing, waiting), moving_data);
}

static uint64_t busiest_channel(const struct model_dispatch *dispatch)
{
    const struct model *model = dispatch->model;
    uint64_t most = 0;
    for (unsigned xcc = 0; dispatch->reached_l2 && xcc < model->chip.xccs; xcc++)
        for (unsigned channel = 0; channel < model->design->channels; channel++)
            most = MAX(most, dispatch->channel_requests[xcc][channel]);
    return most;
}

/* The dirty lines that nothing evicted. Overlapping dispatches must not make the total fall. */
static void write_back(struct model *model)
{
    for (unsigned xcc = 0; xcc < model->chip.xccs; xcc++) {
        for (unsigned channel = 0; channel < model->design->channels; channel++) {
            uint64_t *of = model->xccs[xcc].channels[channel].of;
            of[L2_FINAL_WRITEBACKS] = MAX(of[L2_FINAL_WRITEBACKS], of[L2_WRITEBACKS] - of[L2_DIRTY_EVICTIONS]);
        }
    }
}

void model_end_dispatch(struct model_dispatch *dispatch)
{
    struct model *model = dispatch->model;
    const unsigned engines = model->chip.xccs * model->chip.shader_engines;
    uint64_t longest = busiest_channel(dispatch);

    for (unsigned first = 0; first < MIN(engines, dispatch->units_used); first++) {
        struct tally *engine = engine_of(model, &model->units[first]);
        uint64_t engine_cycles = 0;
        for (unsigned index = first; index < dispatch->units_used; index += engines) {
            const uint64_t steps = unit_steps(&dispatch->loads[index], dispatch->resident_waves);
            model->units[index].tally.of[BUSY_CYCLES] += steps * CYCLES_PER_STEP;
            engine->of[UNIT_BUSY_STEPS] += steps;
            engine_cycles = MAX(engine_cycles, steps * CYCLES_PER_STEP);
        }
        engine->of[BUSY_CYCLES] += engine_cycles;
        longest = MAX(longest, engine_cycles);
    }
    model->device.of[CLOCK] += DISPATCH_CYCLES + longest;
    if (dispatch->reached_l2)
        write_back(model);
}

static void spread_groups(struct model *model, uint64_t groups, unsigned work_items)
{
    const unsigned engines = MIN(model->chip.xccs * model->chip.shader_engines, model->unit_count);
    for (unsigned index = 0; index < MIN(engines, groups); index++)
        count_groups(engine_of(model, &model->units[index]), howmany(groups - index, engines), work_items);
}

void model_skip_dispatch(struct model *model, const void *packet)
{
    struct dispatch_packet sizes;
    memcpy(&sizes, packet, sizeof sizes);
    model->device.of[CLOCK] += DISPATCH_CYCLES;

    /* In each dimension a workgroup is either whole or the grid's remainder, which makes eight shapes. */
    for (unsigned shape = 0; shape < 1U << DIMENSIONS; shape++) {
        uint64_t groups = 1;
        unsigned work_items = 1;
        for (unsigned axis = 0; axis < DIMENSIONS && groups > 0; axis++) {
            const unsigned whole = packet_group_size(&sizes, axis);
            const unsigned grid = packet_grid_size(&sizes, axis);
            const bool is_remainder = shape >> axis & 1;
            groups *= is_remainder ? grid % whole != 0 : grid / whole;
            work_items *= is_remainder ? grid % whole : whole;
        }
        spread_groups(model, groups, work_items);
    }
}
