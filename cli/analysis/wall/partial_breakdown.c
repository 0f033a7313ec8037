#include "cli/analysis/wall/partial_breakdown.h"

#include "common/memory.h"

static void wire_process(struct wire *wire, struct process_split *process)
{
    const char *name = wire_text(wire, process->name), *host = wire_text(wire, process->host);
    WIRE(wire, *process);
    if (!wire->out) {
        process->name = name ? copy_string(name) : NULL;
        process->host = copy_string(host);
    }
}

void breakdown_send(struct breakdown *breakdown, struct wire *wire)
{
    breakdown_sweep(breakdown);
    WIRE(wire, *breakdown);
    for (size_t i = 0; i < breakdown->process_count; i++)
        wire_process(wire, &breakdown->processes[i]);
    for (size_t i = 0; i < breakdown->activities.count; i++) {
        WIRE(wire, breakdown->activities.items[i]);
        wire_text(wire, breakdown->activities.items[i].name);
    }
}

void breakdown_take(struct breakdown *breakdown, struct wire *wire, const struct wired_names *names)
{
    struct breakdown part = {0}; /* for its numbers */
    WIRE(wire, part);
    breakdown->hides_counting |= part.hides_counting;
    breakdown->is_unreadable |= part.is_unreadable;
    breakdown->copy_kernels += part.copy_kernels;
    breakdown->copy_kernel_ns += part.copy_kernel_ns;
    for (size_t i = 0; i < part.process_count; i++)
        wire_process(wire, APPEND(breakdown->processes, breakdown->process_count));
    breakdown->first_open += part.process_count;

    struct activities *activities = &breakdown->activities;
    activities->untimed_copies += part.activities.untimed_copies;
    activities->unsized_copies += part.activities.unsized_copies;
    activities->host_timed_copies += part.activities.host_timed_copies;
    activities->ranges_left_out += part.activities.ranges_left_out;
    for (size_t i = 0; i < part.activities.count; i++) {
        struct activity more = {0};
        WIRE(wire, more);
        struct wired_name name = names->items[more.kind][more.name_index];
        struct record example = {more.kind, name.kernel, name.kernel_index, .region = wire_text(wire, NULL)};
        activities_add_sums(activities, &example, &more);
    }
}

void breakdown_renew(struct breakdown *breakdown)
{
    struct breakdown fresh = {breakdown->description, .is_selected_from = breakdown->is_selected_from,
                              .is_gpu_counter = breakdown->is_gpu_counter, .lives = breakdown->lives};
    breakdown->is_gpu_counter = NULL;
    breakdown->lives = (struct string_map){0};
    breakdown_destroy(breakdown);
    *breakdown = fresh;
}
