#include "cli/views/breakdown_views.h"

#include "common/memory.h"

#include <math.h>

#define AS_CELL(cell) AS_NUMBER(cell_or_nan(cell))

const char *wall_part_key(enum wall_part part)
{
    static const char *const keys[WALL_PART_COUNT] = {"kernel_time", "copy_time", "counting_time", "mpi_time",
                                                      "idle_time"};
    return keys[part];
}

static void put_times(struct renderer *out, const struct breakdown *breakdown, const struct wall_split *split)
{
    RENDER(out, {"wall_time", AS_NUMBER(split->wall)});
    for (enum wall_part part = 0; part < WALL_PART_COUNT; part++)
        RENDER(out, {wall_part_key(part), AS_NUMBER(breakdown_part(breakdown, split, part))});
    RENDER(out, {"hidden_copy_time", AS_NUMBER(breakdown_has(breakdown, RECORD_COPY) ? split->hidden_copies : NAN)},
           {"hidden_mpi_time", AS_NUMBER(breakdown_has(breakdown, RECORD_MPI_CALL) ? split->hidden_mpi : NAN)},
           {"start_up_time", AS_NUMBER(split->starting)}, {"wind_down_time", AS_NUMBER(split->ending)},
           {"gpus", AS_NUMBER(split->gpus)}, {"gpu_busy_share", AS_REAL(100 * split->gpu_kernels / split->gpu_wall)});
}

static void put_host(struct renderer *out, const struct breakdown *breakdown, size_t limit)
{
    SCOPED(activity_list) list = activities_while_idle(&breakdown->activities);
    double own = breakdown->total.own_code;
    bool has_calls = breakdown->has_hip;
    render_table(out, "host_while_idle");
    for (size_t i = 0; i < limit && (i < list.count || own > 0);) {
        const struct activity *next = i < list.count && list.items[i]->idle_ns > own ? list.items[i++] : NULL;
        RENDER_ROW(out,
                   {"kind", AS_TEXT(next        ? kind_specs[next->kind].key
                                    : has_calls ? "own_code"
                                                : "untraced")},
                   {"name", AS_TEXT(next ? next->name : NULL)}, {"time", AS_NUMBER(next ? next->idle_ns : own)});
        own = next ? own : 0;
    }
    render_end(out);
}

static void put_wall(struct renderer *out, const struct breakdown *breakdown, size_t limit)
{
    if (breakdown->process_count == 0) {
        RENDER(out, {"wall", AS_TEXT(NULL)});
        return;
    }
    render_object(out, "wall");
    put_times(out, breakdown, &breakdown->total);
    RENDER(out, {"copy_kernels", AS_NUMBER(breakdown->copy_kernels)},
           {"copy_kernel_time", AS_NUMBER(breakdown->copy_kernel_ns)},
           {"unrecorded_dispatches", AS_NUMBER(breakdown->unrecorded)},
           {"idle_includes_counting", AS_FLAG(breakdown->hides_counting)},
           {"process_count", AS_NUMBER(breakdown->process_count)});
    render_table(out, "processes");
    for (size_t i = 0; i < breakdown->process_count && i < limit; i++) {
        const struct process_split *process = &breakdown->processes[i];
        render_object(out, NULL);
        RENDER(out, {"name", AS_TEXT(process->name)}, {"rank", AS_CELL(process->rank)}, {"pid", AS_CELL(process->pid)});
        put_times(out, breakdown, &process->split);
        render_end(out);
    }
    render_end(out);
    put_host(out, breakdown, limit);
    render_end(out);
}

static void put_activities(struct renderer *out, const struct breakdown *breakdown, enum record_kind kind, size_t limit)
{
    SCOPED(activity_list) list = activities_of_kind(&breakdown->activities, kind);
    render_table(out, kind_specs[kind].key);
    for (size_t i = 0; i < list.count && i < limit; i++) {
        const struct activity *one = list.items[i];
        render_object(out, NULL);
        RENDER(out, {kind == RECORD_COPY ? "direction" : "name", AS_TEXT(one->name)}, {"calls", AS_NUMBER(one->calls)},
               {"bytes", AS_CELL(one->bytes)}, {"total_time", AS_NUMBER(one->total_ns)});
        if (kind == RECORD_MPI_CALL)
            RENDER(out, {"bytes_received", AS_CELL(one->bytes_received)});
        if (kind == RECORD_COPY)
            RENDER(out, {"gb_per_s", AS_REAL(activity_rate(one))});
        else
            RENDER(out, {"sort", AS_TEXT(call_sort_name(one->sort))});
        render_end(out);
    }
    render_end(out);
}

void show_breakdown_members(struct renderer *out, const struct breakdown *breakdown, size_t limit)
{
    SCOPED(string_list) traced = {0};
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        if (breakdown_has(breakdown, kind))
            string_list_add(&traced, kind_specs[kind].key);
    RENDER(out, {"traced", AS_LIST(&traced)});
    put_wall(out, breakdown, limit);
    for (enum record_kind kind = RECORD_COPY; kind <= RECORD_MPI_CALL; kind++)
        put_activities(out, breakdown, kind, limit);
}

void show_region_members(struct renderer *out, const struct region_total *region)
{
    RENDER(out, {"ranges", AS_NUMBER(region_ranges(region))}, {"inclusive_time", AS_NUMBER(region_time(region))},
           {"inclusive_calls", AS_NUMBER(region->inclusive_calls)},
           {"inclusive_kernel_time", AS_NUMBER(region->inclusive_kernel_ns)});
}
