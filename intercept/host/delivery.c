#include "intercept/host/delivery.h"

#include <string.h>

#include "common/clock.h"
#include "common/memory.h"
#include "counters/cpu/papi.h"
#include "intercept/host/launch.h"
#include "intercept/host/traced_copy.h"

struct parked_row {
    struct parked_row *next;
    struct source_gpu *gpu;
    struct measurement *record;
};

struct delivery_state deliveries;
static struct parked_row *parked;

bool delivery_choose(struct source_gpu *gpu, struct submission *dispatch)
{
    dispatch->gpu_id = (uint32_t)gpu->info.id;
    /* A launch's counts belong to the program's kernel, not to one that HIP sends ahead of it. */
    if (dispatch->kernel->is_runtimes_own) {
        launch_counts_release(dispatch->cpu);
        dispatch->cpu = NULL;
        dispatch->function = NULL;
    } else {
        launch_note_kernel(dispatch);
    }
    enum choice choice = gpu_callbacks.choose(gpu, dispatch);
    if (choice == PASSED_OVER_FOR_GOOD && dispatch->function)
        launch_mark_unwanted(dispatch->function);
    if (choice == CHOSEN)
        dispatch->dispatch_ns = clock_now();
    else
        delivery_drop(dispatch);
    return choice == CHOSEN;
}

void delivery_drop(struct submission *dispatch)
{
    region_release(dispatch->region);
    traced_copy_release(dispatch->copy);
    launch_counts_release(dispatch->cpu);
}

bool delivery_must_wait(const struct submission *dispatch)
{
    return dispatch->cpu && !atomic_load_explicit(&dispatch->cpu->has_returned, memory_order_acquire);
}

static void deliver(struct source_gpu *gpu, struct measurement *record)
{
    struct launch_counts *cpu = record->dispatch.cpu;
    if (cpu && !delivery_must_wait(&record->dispatch)) {
        record->cpu_count = cpu->count;
        memcpy(&record->values[record->sample_count], cpu->values, cpu->count * sizeof *cpu->values);
    }
    launch_counts_release(cpu);
    atomic_store_explicit(&deliveries.is_in_recorder, true, memory_order_relaxed);
    gpu_callbacks.deliver(gpu, record);
    atomic_store_explicit(&deliveries.is_in_recorder, false, memory_order_relaxed);
    atomic_fetch_add_explicit(&deliveries.delivered, 1, memory_order_release);
}

void delivery_put(struct source_gpu *gpu, struct measurement *record)
{
    /* First the thread's previous row, which is complete by now, so that its rows stay in order. */
    delivery_flush(0);
    if (!delivery_must_wait(&record->dispatch)) {
        deliver(gpu, record);
        return;
    }
    struct parked_row *row = allocate(1, sizeof *row);
    *row = (struct parked_row){parked, gpu, allocate(1, record_size(record->sample_count + CPU_COUNTER_LIMIT))};
    memcpy(row->record, record, record_size(record->sample_count));
    parked = row;
    deliveries.parked++;
}

void delivery_flush(uint64_t give_up_before)
{
    for (struct parked_row **link = &parked, *row; (row = *link);) {
        if (delivery_must_wait(&row->record->dispatch) && row->record->complete_ns >= give_up_before) {
            link = &row->next;
            continue;
        }
        *link = row->next;
        deliver(row->gpu, row->record);
        deliveries.parked--;
        free(row->record);
        free(row);
    }
}

void delivery_after_fork(void)
{
    parked = NULL;
    deliveries.parked = 0;
}
