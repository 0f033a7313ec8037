/* A profile from a cycle-level trace, with its loops. */
#include "cli/extras/instructions/pc_profile.h"

#include "common/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum { VISIT_LIMIT = 1 << 24 };

/* Where a thread stood when it executed an instruction. */
struct loop_visit {
    uint64_t instructions; /* that one included, so 0 is never */
    uint64_t cycle;
    uint64_t claimed; /* cycles that are some loop's own */
};

struct loop_thread {
    struct loop_visit now;
    uint64_t address;
    uint64_t restart; /* the instructions before its clock last went back */
};

struct loop_head {
    struct loop_visit *visits; /* each thread's latest */
    size_t visit_count;
    struct pc_loop loop;
};

/* Finds loops and their periods in the stream of executed instructions. */
struct loop_finder {
    struct loop_thread *threads;
    size_t thread_count;
    struct loop_head *heads; /* one for each address */
    size_t head_count;
    size_t visit_count;
};

static void add_iteration(struct pc_loop *loop, struct loop_thread *thread, const struct loop_visit *began)
{
    uint64_t cycles = thread->now.cycle - began->cycle, inner = thread->now.claimed - began->claimed;
    uint64_t own = cycles > inner ? cycles - inner : 0;
    thread->now.claimed += own;
    loop->own_cycles += own;
    loop->cycles += cycles;
    loop->instructions += thread->now.instructions - began->instructions;
    loop->last = thread->address > loop->last ? thread->address : loop->last;
    loop->shortest = loop->iterations == 0 || cycles < loop->shortest ? cycles : loop->shortest;
    loop->longest = cycles > loop->longest ? cycles : loop->longest;
    loop->iterations++;
}

/* `address_index` counts the distinct addresses from 0. */
static bool loop_finder_add(struct loop_finder *finder, const struct trace_span *execution, size_t address_index,
                            struct problems *problems)
{
    while (finder->thread_count <= execution->thread_index)
        (void)APPEND(finder->threads, finder->thread_count);
    while (finder->head_count <= address_index)
        (void)APPEND(finder->heads, finder->head_count);
    struct loop_head *head = &finder->heads[address_index];
    for (; head->visit_count <= execution->thread_index; finder->visit_count++)
        (void)APPEND(head->visits, head->visit_count);
    if (finder->visit_count > VISIT_LIMIT) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "a report takes at most %d addresses times threads; give it some of the threads", VISIT_LIMIT);
        return false;
    }

    struct loop_thread *thread = &finder->threads[execution->thread_index];
    struct loop_visit *visit = &head->visits[execution->thread_index];
    if (execution->start < thread->now.cycle)
        thread->restart = thread->now.instructions;
    thread->now.instructions++;
    thread->now.cycle = execution->start;
    head->loop.first = execution->address;
    if (visit->instructions > thread->restart && execution->address <= thread->address)
        add_iteration(&head->loop, thread, visit);
    *visit = thread->now;
    thread->address = execution->address;
    return true;
}

/* Hands the loops to the profile, and frees the rest. */
static void loop_finder_finish(struct loop_finder *finder, struct pc_profile *profile)
{
    for (size_t i = 0; i < finder->head_count; i++) {
        if (finder->heads[i].loop.iterations > 0)
            *APPEND(profile->loops, profile->loop_count) = finder->heads[i].loop;
        free(finder->heads[i].visits);
    }
    free(finder->heads);
    free(finder->threads);
}

static void charge(struct pc_place *place, const struct trace_span *span)
{
    place->total += span->cycles;
    place->amounts[span->kind] += span->cycles;
    place->events[span->kind]++;
}

static bool add_span(struct pc_profile *profile, struct loop_finder *loops, const struct trace_span *span,
                     struct problems *problems)
{
    if (span->cycles > UINT64_MAX - profile->whole.total) {
        problems_add(problems, PROBLEM_MISTAKE, NULL,
                     "the cycles add up to more than 64 bits hold; look for a damaged record after cycle %" PRIu64,
                     span->start);
        return false;
    }
    struct pc_place *place = pc_places_get(&profile->instructions, &span->address, sizeof span->address);
    if (!place->name) {
        place->name = format_string("0x%" PRIx64, span->address);
        place->address = span->address;
    }
    while (profile->groups.count <= span->thread_index)
        (void)APPEND(profile->groups.items, profile->groups.count);
    struct pc_place *thread = &profile->groups.items[span->thread_index];
    if (!thread->name)
        thread->name = format_string("chipset %" PRIu64 " thread %" PRIu64, span->chipset, span->thread);
    charge(place, span);
    charge(thread, span);
    charge(&profile->whole, span);
    return span->kind != TRACE_EXECUTE ||
           loop_finder_add(loops, span, (size_t)(place - profile->instructions.items), problems);
}

/* A stall that a trace ends in has no cycles, and its address may have been cut short. */
static void drop_idle_addresses(struct pc_places *places)
{
    size_t kept = 0;
    for (size_t i = 0; i < places->count; i++) {
        if (places->items[i].total > 0 || places->items[i].events[TRACE_EXECUTE] > 0)
            places->items[kept++] = places->items[i];
        else
            free(places->items[i].name);
    }
    places->count = kept;
}

bool pc_profile_add_trace(struct pc_profile *profile, struct stall_trace *trace, struct problems *problems)
{
    struct loop_finder loops = {0};
    struct trace_span span;
    enum trace_status status;
    while ((status = stall_trace_next(trace, &span)) == TRACE_SPAN && add_span(profile, &loops, &span, problems)) {
    }
    loop_finder_finish(&loops, profile);
    drop_idle_addresses(&profile->instructions);
    profile->source = PC_TRACE;
    for (size_t i = 0; i < stall_trace_kind_count(trace); i++)
        string_list_add(&profile->kinds, stall_trace_kind_name(trace, i));
    return status == TRACE_END;
}
