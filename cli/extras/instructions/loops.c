#include "cli/extras/instructions/loops.h"

#include "common/memory.h"

#include <stdlib.h>

enum { VISIT_LIMIT = 1 << 24 };

/* Where a thread stood when it executed an instruction. */
struct visit {
    uint64_t instructions; /* that one included, so 0 is never */
    uint64_t cycle;
    uint64_t claimed; /* cycles that are some loop's own */
};

struct loop_thread {
    struct visit now;
    uint64_t address;
    uint64_t restart; /* the instructions before its clock last went back */
};

struct loop_head {
    struct visit *visits; /* each thread's latest */
    size_t visit_count;
    struct pc_loop loop;
};

static void add_iteration(struct pc_loop *loop, struct loop_thread *thread, const struct visit *began)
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

bool loop_finder_add(struct loop_finder *finder, const struct trace_span *execution, size_t address_index,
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
    struct visit *visit = &head->visits[execution->thread_index];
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

void loop_finder_finish(struct loop_finder *finder, struct pc_profile *profile)
{
    for (size_t i = 0; i < finder->head_count; i++) {
        if (finder->heads[i].loop.iterations > 0)
            *APPEND(profile->loops, profile->loop_count) = finder->heads[i].loop;
        free(finder->heads[i].visits);
    }
    free(finder->heads);
    free(finder->threads);
}
