/* Takes a dispatch's workgroups and waves in turn.
 *
 * One workgroup runs to its end before the next begins, which keeps the host's caches warm. Only when a round of turns
 * shows that waves are polling memory do more become resident, since they may be waiting for one that has not begun.
 * The order never depends on the budget, so the same dispatch always gives the same counts. */
#include "tests/vgpu/shader/wave.h"

#include <stdlib.h>
#include <sys/param.h>

enum { TURN_INSTRUCTIONS = 2048, RESIDENT_WAVE_LIMIT = 12288 };

struct shader *shader_create(enum shader_architecture architecture, struct model *model, shader_translate *translate,
                             void *context)
{
    struct shader *shader = calloc(1, sizeof *shader);
    if (!shader)
        return NULL;
    shader->architecture = architecture;
    shader->model = model;
    shader->translate = translate;
    shader->context = context;
    return shader;
}

void shader_destroy(struct shader *shader)
{
    free(shader);
}

void shader_on_interrupt(struct shader *shader, shader_interrupt *interrupt)
{
    shader->interrupt = interrupt;
}

struct shader_run *shader_run_create(struct shader *shader)
{
    struct shader_run *run = calloc(1, sizeof *run);
    if (run)
        run->shader = shader;
    return run;
}

static void retire_group(struct shader_run *run, struct workgroup **link)
{
    struct workgroup *group = *link;
    *link = group->next;
    group->next = run->spare;
    run->spare = group;
    run->resident_count--;
}

static void retire_all(struct shader_run *run)
{
    while (run->resident)
        retire_group(run, &run->resident);
}

void shader_run_destroy(struct shader_run *run)
{
    if (!run)
        return;
    retire_all(run);
    while (run->spare) {
        struct workgroup *group = run->spare;
        run->spare = group->next;
        for (unsigned index = 0; index < WAVES_PER_GROUP_LIMIT && group->waves[index]; index++) {
            free(group->waves[index]->stacks.bytes);
            free(group->waves[index]);
        }
        free(group);
    }
    free(run);
}

void shader_run_start(struct shader_run *run, const struct shader_dispatch *dispatch)
{
    retire_all(run);
    memcpy(&run->launch.packet, dispatch->packet, sizeof run->launch.packet);
    run->launch.dispatch = *dispatch;
    run->status = SHADER_RUNNING;
    run->failure.address = run->failure.pc = 0;
    run->prepared = run->polled = run->slept = false;
    run->groups_begun = 0;
    run->turn = &run->resident;
    run->wave_turn = run->turn_spent = 0;
}

const struct shader_failure *shader_run_failure(const struct shader_run *run)
{
    return &run->failure;
}

static bool admit_group(struct shader_run *run)
{
    struct workgroup *group = run->spare ? run->spare : calloc(1, sizeof *group);
    if (!group) {
        run_fail(run, SHADER_BAD_DISPATCH, "no host memory for a workgroup");
        return false;
    }
    run->spare = group->next;
    group->next = run->resident;
    run->resident = group;
    run->resident_count++;
    return launch_group(run, group, run->groups_begun++);
}

/* Returns false when there is no point in going on at once: the run is over, or all that it can do is wait. */
static bool begin_round(struct shader_run *run)
{
    const uint64_t groups_left = run->launch.group_count - run->groups_begun;
    if (run->resident_count == 0 && groups_left == 0) {
        if (run->shader->model)
            model_end_dispatch(&run->account);
        run->status = SHADER_DONE;
        return false;
    }

    uint64_t admitted = run->resident_count == 0;
    if (run->polled && run->resident_count > 0) {
        const unsigned room = RESIDENT_WAVE_LIMIT / run->launch.kernel.waves_per_group - run->resident_count;
        admitted = MIN(MIN(run->resident_count, room), groups_left);
    }
    const bool only_waits = run->slept && admitted == 0;
    run->polled = run->slept = false;
    run->turn = &run->resident;
    for (; admitted > 0; admitted--)
        if (!admit_group(run))
            return false;
    return !only_waits;
}

/* Waves that have ended do not hold up a barrier. */
static void open_barrier_if_full(struct workgroup *group)
{
    if (group->waves_at_barrier == 0 || group->waves_at_barrier < group->waves_alive)
        return;
    group->waves_at_barrier = 0;
    for (unsigned index = 0; index < group->wave_count; index++)
        if (group->waves[index]->state == WAVE_AT_BARRIER)
            group->waves[index]->state = WAVE_READY;
}

static void end_turn(struct shader_run *run, struct wave *wave)
{
    struct workgroup *group = wave->group;
    if (wave->state == WAVE_ENDED) {
        group->waves_alive--;
        if (run->shader->model)
            model_end_wave(&group->place, wave->issue_steps, wave->wait_steps);
    } else if (wave->state == WAVE_AT_BARRIER) {
        group->waves_at_barrier++;
    } else if (wave->state == WAVE_SLEEPING) {
        run->polled = run->slept = true;
        wave->state = WAVE_READY;
    }
    open_barrier_if_full(group);
}

static void pass_turn(struct shader_run *run)
{
    struct workgroup *group = *run->turn;
    run->turn_spent = 0;
    if (++run->wave_turn < group->wave_count)
        return;
    run->wave_turn = 0;
    if (group->waves_alive == 0)
        retire_group(run, run->turn);
    else
        run->turn = &group->next;
}

/* Returns the number of instructions executed. */
static uint32_t continue_turn(struct shader_run *run, uint32_t budget)
{
    struct wave *wave = (*run->turn)->waves[run->wave_turn];
    uint32_t executed = 0;
    if (wave->state == WAVE_READY) {
        const uint32_t limit = MIN(budget, TURN_INSTRUCTIONS - run->turn_spent);
        executed = run->shader->sampler ? wave_execute_sampled(wave, limit) : wave_execute(wave, limit);
        run->turn_spent += executed;
        if (wave->state == WAVE_READY && run->turn_spent < TURN_INSTRUCTIONS)
            return executed;
        end_turn(run, wave);
    }
    pass_turn(run);
    return executed;
}

enum shader_status shader_run_step(struct shader_run *run, uint32_t budget)
{
    run->shader->mappings_found = 0;
    if (run->status == SHADER_RUNNING && !run->prepared)
        run->prepared = launch_prepare(run);

    while (run->status == SHADER_RUNNING && (*run->turn || begin_round(run)) && budget > 0)
        budget -= continue_turn(run, budget);
    return run->status;
}
