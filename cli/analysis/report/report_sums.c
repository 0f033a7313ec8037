#include "cli/analysis/report/report_sums.h"

#include "cli/analysis/wall/partial_breakdown.h"
#include "common/memory.h"

enum { FLAG_LIMIT = 32, RANKS_MEMORY_BUDGET = 8 << 20, DISPATCHES_MEMORY_BUDGET = 512 << 20 };

/* What an item of a worker's reply adds to. */
enum report_part { PART_KERNELS, PART_GROUPS, PART_RANKS, PART_REST };

struct report_sums {
    struct report *report;
    bool with_timeline;
    unsigned drawn_kinds; /* those for which the timeline may have room */
};

void report_sums_init(struct report *report)
{
    enum grouping grouping = report->view->grouping;
    struct aggregate_options options = {grouping,
                                        .memory_budget = grouping == GROUP_BY_DISPATCH ? DISPATCHES_MEMORY_BUDGET : 0};
    report->kernels.aggregate =
        aggregate_create(report->results, &(struct aggregate_options){.grouping = GROUP_BY_KERNEL});
    bool is_of_kernels = grouping == GROUP_BY_KERNEL || grouping == GROUP_BY_SHAPE;
    report->groups.aggregate = is_of_kernels ? report->kernels.aggregate : aggregate_create(report->results, &options);
    if (grouping != GROUP_BY_RANK && report->description->has_field[FIELD_RANK])
        report->ranks.aggregate =
            aggregate_create(report->results, &(struct aggregate_options){GROUP_BY_RANK, .times_only = true,
                                                                          .memory_budget = RANKS_MEMORY_BUDGET});
}

void report_sums_release(struct report *report)
{
    string_list_destroy(&report->flags);
    for (size_t kind = 0; kind < RECORD_KIND_COUNT; kind++)
        timeline_destroy(&report->timelines[kind]);
    if (report->groups.aggregate != report->kernels.aggregate)
        aggregate_destroy(report->groups.aggregate);
    aggregate_destroy(report->kernels.aggregate);
    aggregate_destroy(report->ranks.aggregate);
}

static void add_flags(struct report *report, const char *flags)
{
    if (*flags && report->flags.count < FLAG_LIMIT)
        string_list_add_once(&report->flags, flags);
}

static void follow_record(void *context, const struct record *record)
{
    const struct report_sums *sums = context;
    struct report *report = sums->report;
    breakdown_add(&report->breakdown, record);
    if (sums->drawn_kinds & KIND_BIT(record->kind))
        timeline_add(&report->timelines[record->kind], record);
    else if (sums->with_timeline)
        report->timelines[record->kind].left_out += record_is_placed(record);
    if (record->kind == RECORD_KERNEL)
        stretches_add(&report->stretches, record);
}

static void add_record(void *context, const struct record *record)
{
    struct report *report = ((struct report_sums *)context)->report;
    if (record->kind != RECORD_KERNEL)
        return;
    aggregate_add(report->kernels.aggregate, record);
    if (report->groups.aggregate != report->kernels.aggregate)
        aggregate_add(report->groups.aggregate, record);
    if (report->ranks.aggregate)
        aggregate_add(report->ranks.aggregate, record);
    add_flags(report, record_is_flagged(record) ? record->flags : "");
}

static struct aggregate *aggregate_of(const struct report *report, enum report_part part)
{
    if (part == PART_GROUPS)
        return report->groups.aggregate != report->kernels.aggregate ? report->groups.aggregate : NULL;
    return part == PART_KERNELS ? report->kernels.aggregate : report->ranks.aggregate;
}

static void ask(void *context, struct wire *request)
{
    const struct report_sums *sums = context;
    unsigned drawn_kinds = sums->drawn_kinds;
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        drawn_kinds &= timeline_is_full(&sums->report->timelines[kind], kind) ? ~KIND_BIT(kind) : ALL_KINDS;
    wire_text(request, sums->report->view->name);
    wire_number(request, sums->with_timeline);
    wire_number(request, drawn_kinds);
}

static void *create(struct results *results, const struct settings *settings)
{
    struct report_sums *sums = allocate(1, sizeof *sums);
    struct report *report = sums->report = allocate(1, sizeof *report);
    *report = (struct report){.results = results, .description = results_describe(results)};
    breakdown_init(&report->breakdown, report->description, settings);
    return sums;
}

static void renew(void *context, struct wire *request)
{
    struct report_sums *sums = context;
    struct report *report = sums->report;
    report_sums_release(report);
    breakdown_renew(&report->breakdown);
    *report = (struct report){view_find(wire_text(request, NULL)), report->results, report->description,
                              .breakdown = report->breakdown};
    sums->with_timeline = wire_number(request, 0);
    sums->drawn_kinds = wire_number(request, 0);
    report_sums_init(report);
}

static bool send(void *context, struct reply *reply)
{
    struct report *report = ((struct report_sums *)context)->report;
    struct wire *wire = &reply->wire;
    wire_number(wire, PART_REST);
    breakdown_send(&report->breakdown, wire);
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        timeline_send(&report->timelines[kind], wire);
    stretches_finish(&report->stretches);
    WIRE(wire, report->stretches);
    for (size_t i = 0, count = wire_number(wire, report->flags.count); i < count; i++)
        wire_text(wire, report->flags.items[i]);
    bool ok = true;
    for (enum report_part part = 0; part < PART_REST; part++)
        ok = ok && (!aggregate_of(report, part) || aggregate_send(aggregate_of(report, part), part, reply));
    return ok;
}

static void take_rest(struct report *report, struct wire *wire, const struct wired_names *names)
{
    breakdown_take(&report->breakdown, wire, names);
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        timeline_take(&report->timelines[kind], kind, wire, names);
    struct stretches stretches;
    WIRE(wire, stretches);
    stretches_add_all(&report->stretches, &stretches);
    for (size_t left = wire_number(wire, 0); left > 0; left--)
        add_flags(report, wire_text(wire, NULL));
}

static void take(void *context, struct wire *wire, const struct wired_names *names)
{
    struct report *report = ((struct report_sums *)context)->report;
    while (wire_has_more(wire)) {
        enum report_part part = wire_number(wire, 0);
        if (part == PART_REST)
            take_rest(report, wire, names);
        else
            aggregate_take(aggregate_of(report, part), wire, names);
    }
}

static void destroy(void *context)
{
    OWNED struct report_sums *sums = context;
    report_sums_release(sums->report);
    breakdown_destroy(&sums->report->breakdown);
    free(sums->report);
}

static void *begin(struct wire *setup, struct problems *problems)
{
    static const struct summer summer = {create, renew, add_record, send, destroy, follow_record};
    return summer_begin(&summer, setup, problems);
}

const struct task report_task = {"report", begin, summer_work, summer_end};

enum results_status report_sums_read(struct report *report, bool with_timeline)
{
    struct report_sums sums = {report, with_timeline, with_timeline ? ALL_KINDS : 0};
    results_want(report->results, ALL_KINDS);
    if (report->view->grouping != GROUP_BY_DISPATCH)
        results_sum(report->results, &(struct summing){&report_task, &sums, ask, take, .follow = follow_record});
    const struct record *record;
    enum results_status status;
    while ((status = results_next(report->results, &record)) == RESULTS_RECORD) {
        add_record(&sums, record);
        follow_record(&sums, record);
    }
    return status;
}
