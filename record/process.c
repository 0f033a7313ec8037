#include "record/process.h"

#include <inttypes.h>
#include <string.h>

enum { PASS_LIMIT = 1 << 16, RANK_LIMIT = 1 << 24 };

static const struct member gpu_members[] = {
    {"gpu_id", MEMBER_COUNT, AT(numbered_gpu, id)},
    {"index", MEMBER_NUMBER, AT(numbered_gpu, index)},
    {NULL, MEMBER_DEVICE, AT(numbered_gpu, model)},
    {"pci", MEMBER_TEXT, AT(numbered_gpu, pci)},
    {NULL, MEMBER_DEVICE, AT(numbered_gpu, model), .is_figures = true},
    {"pass_count", MEMBER_FIGURE, AT(numbered_gpu, pass_count), .limit = PASS_LIMIT},
    {"profiler_lock", MEMBER_TEXT, AT(numbered_gpu, profiler_lock)},
    {"used", MEMBER_FLAG, AT(numbered_gpu, used), .is_presumed = true},
    {0},
};

static const struct member file_members[] = {
    {"name", MEMBER_TEXT, AT(process_file, name)},
    {"arch", MEMBER_TEXT, AT(process_file, arch)},
    {"pass", MEMBER_NUMBER, AT(process_file, pass), .limit = PASS_LIMIT},
    {"level_counter", MEMBER_TEXT, AT(process_file, level_counter)},
    {"own_selection", MEMBER_FLAG, AT(process_file, own_selection)},
    {"counters", MEMBER_TEXTS, AT(process_file, columns)},
    {"rows", MEMBER_COUNT, AT(process_file, rows)},
    {0},
};

static const struct member joined_metric_members[] = {
    {"name", MEMBER_TEXT, AT(joined_metric, name)},
    {"arch", MEMBER_TEXT, AT(joined_metric, arch)},
    {"formula", MEMBER_TEXT, AT(joined_metric, formula)},
    {0},
};

static const struct member uncounted_members[] = {
    {"name", MEMBER_TEXT, AT(uncounted, name)},
    {"reason", MEMBER_TEXT, AT(uncounted, reason)},
    {0},
};

static const struct member event_count = {NULL, MEMBER_CELL, AT(named_count, count)};
static const struct member event_members[] = {
    {NULL, MEMBER_NAMED, ARRAY_AT(process, totals.events, totals.event_count), .members = &event_count},
    {0},
};

static const struct member meter_members[] = {
    {"name", MEMBER_TEXT, AT(energy_use, name)},
    {"domain", MEMBER_TEXT, AT(energy_use, domain)},
    {"fault", MEMBER_TEXT, AT(energy_use, fault), .is_optional = true},
    {"joules", MEMBER_CELL, AT(energy_use, joules)},
    {"watts", MEMBER_CELL, AT(energy_use, watts)},
    {0},
};

static const struct member domain_members[] = {
    {"joules", MEMBER_CELL, AT(energy_use, joules)},
    {"watts", MEMBER_CELL, AT(energy_use, watts)},
    {0},
};

static const struct member domain_use = {NULL, MEMBER_OBJECT, AT(energy_use, is_read), .members = domain_members};
static const struct member energy_members[] = {
    {NULL, MEMBER_NAMED, ARRAY_AT(process, totals.domains, totals.domain_count), .members = &domain_use},
    {"meters", MEMBER_LIST, ARRAY_AT(process, totals.meters, totals.meter_count), .members = meter_members},
    {0},
};

static const struct member totals_members[] = {
    {"pass", MEMBER_NUMBER, AT(process, totals.pass)},
    {"pass_count", MEMBER_NUMBER, AT(process, totals.pass_count), .limit = PASS_LIMIT},
    {"seconds", MEMBER_CELL, AT(process, totals.seconds)},
    {"frequency_ghz", MEMBER_CELL, AT(process, totals.frequency_ghz)},
    {"openmp_threads", MEMBER_CELL, AT(process, totals.openmp_threads)},
    {"counters", MEMBER_OBJECT, AT(process, totals.has_events), .members = event_members},
    {"energy", MEMBER_OBJECT, AT(process, totals.has_energy), .members = energy_members},
    {0},
};

static const struct member sampled_gpu_members[] = {
    {"gpu_id", MEMBER_COUNT, AT(sampled_gpu, id)},
    {"method", MEMBER_TEXT, AT(sampled_gpu, method)},
    {"interval", MEMBER_COUNT, AT(sampled_gpu, interval)},
    {"unit", MEMBER_TEXT, AT(sampled_gpu, unit)},
    {0},
};

static const struct member sampling_members[] = {
    {"devices", MEMBER_LIST, ARRAY_AT(process, sampling.gpus, sampling.gpu_count), .members = sampled_gpu_members},
    {"samples_written", MEMBER_COUNT, AT(process, sampling.written)},
    {"samples_invalid", MEMBER_COUNT, AT(process, sampling.invalid)},
    {0},
};

// clang-format off
#define TRACED(kind)                                                                                                   \
    MEMBER_OBJECT, AT(process, traced[kind].is_traced), .members = (const struct member[]){                            \
        {"rows_written", MEMBER_COUNT, AT(process, traced[kind].rows_written)},                                        \
        {"rows_lost", MEMBER_COUNT, AT(process, traced[kind].rows_lost)}, {0}}
// clang-format on

const struct member process_members[] = {
    {"format_version", MEMBER_COUNT, AT(process, format_version)},
    {"pmctap_version", MEMBER_TEXT, AT(process, pmctap_version)},
    {"run_id", MEMBER_TEXT, AT(process, run_id)},
    {"command", MEMBER_TEXTS, AT(process, arguments)},
    {"start_time", MEMBER_TEXT, AT(process, start_time)},
    {"start_ns", MEMBER_CELL, AT(process, start_ns)},
    {"end_ns", MEMBER_CELL, AT(process, end_ns)},
    {"host", MEMBER_TEXT, AT(process, host)},
    {"pid", MEMBER_NUMBER, AT(process, pid)},
    {"rank", MEMBER_NUMBER, AT(process, rank), .limit = RANK_LIMIT},
    {"ranks", MEMBER_NUMBER, AT(process, ranks), .limit = RANK_LIMIT},
    {"selected_ranks", MEMBER_TEXT, AT(process, selected_ranks)},
    {"passes", MEMBER_TEXT, AT(process, passes)},
    {"replay_pass", MEMBER_NUMBER, AT(process, replay_pass), .limit = PASS_LIMIT},
    {"rocm_version", MEMBER_TEXT, AT(process, rocm_version)},
    {"backend", MEMBER_TEXT, AT(process, backend)},
    {"backend_reason", MEMBER_TEXT, AT(process, backend_reason)},
    {"devices", MEMBER_LIST, ARRAY_AT(process, gpus, gpu_count), .members = gpu_members},
    {"files", MEMBER_LIST, ARRAY_AT(process, files, file_count), .members = file_members},
    {"requested", MEMBER_TEXTS, AT(process, requested)},
    {"counted", MEMBER_TEXTS, AT(process, counted)},
    {"joined_metrics", MEMBER_LIST, ARRAY_AT(process, joined_metrics, joined_metric_count),
     .members = joined_metric_members},
    {"not_counted", MEMBER_LIST, ARRAY_AT(process, uncounted, uncounted_count), .members = uncounted_members},
    {"notes", MEMBER_TEXTS, AT(process, notes)},
    {"warnings", MEMBER_TEXTS, AT(process, warnings)},
    {"dispatches", MEMBER_COUNT, AT(process, dispatches)},
    {"rows_written", MEMBER_COUNT, AT(process, rows_written)},
    {"rows_lost", MEMBER_COUNT, AT(process, rows_lost)},
    {"copies", TRACED(RECORD_COPY)},
    {"hip_calls", TRACED(RECORD_HOST_CALL)},
    {"mpi_calls", TRACED(RECORD_MPI_CALL)},
    {"ranges", TRACED(RECORD_RANGE)},
    {"pc_sampling", MEMBER_OBJECT, AT(process, sampling.is_on), .members = sampling_members},
    {"finished", MEMBER_FLAG, AT(process, finished)},
    {"unseen_kernels", MEMBER_FLAG, AT(process, has_unseen_kernels)},
    {"run", MEMBER_OBJECT, AT(process, totals.is_planned), .members = totals_members},
    {0},
};

uint64_t process_rows_lost(const struct process *process)
{
    uint64_t lost = process->rows_lost;
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        lost += process->traced[kind].rows_lost;
    return lost;
}

void process_append_traced(struct text *text, const struct traced_count traced[RECORD_KIND_COUNT])
{
    for (enum record_kind kind = RECORD_COPY; kind < RECORD_KIND_COUNT; kind++) {
        uint64_t rows = traced[kind].rows_written;
        if (rows > 0)
            text_format(text, ", %" PRIu64 " %s", rows,
                        rows == 1 ? kind_specs[kind].singular : kind_specs[kind].plural);
    }
}

struct numbered_gpu *process_find_gpu(const struct process *process, uint64_t id)
{
    for (size_t i = 0; i < process->gpu_count; i++)
        if (process->gpus[i].id == id)
            return &process->gpus[i];
    return NULL;
}

struct energy_use process_energy(const struct process *process, const char *domain)
{
    for (size_t i = 0; i < process->totals.domain_count; i++)
        if (strcmp(process->totals.domains[i].name, domain) == 0)
            return process->totals.domains[i];
    return (struct energy_use){.name = domain};
}
