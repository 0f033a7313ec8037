#include "cli/analysis/report/comparison.h"

#include "common/memory.h"

#include <math.h>

static double total_time(const struct group *group)
{
    return group ? group->times.total_ns : 0;
}

static int by_effect(const void *left, const void *right)
{
    const struct group_pair *one = left, *other = right;
    double sizes[] = {fabs(other->effect_ns) - fabs(one->effect_ns), total_time(other->now) - total_time(one->now),
                      !one->now - !other->now};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (sizes[i] != 0)
            return sizes[i] > 0 ? 1 : -1;
    return strverscmp(pair_latest(one)->name, pair_latest(other)->name);
}

static void rank_pairs(struct pairs *pairs)
{
    for (struct group_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        pair->time = time_change(pair->before, pair->now);
        if (!pair->before || !pair->now || pair->time.certainty == CHANGE_REAL ||
            (pair->before->calls != pair->now->calls && pair->time.certainty != CHANGE_UNMEASURED))
            pair->effect_ns = total_time(pair->now) - total_time(pair->before);
    }
    if (pairs->count > 1)
        qsort(pairs->items, pairs->count, sizeof *pairs->items, by_effect);
}

/* The first of that kind: a kernel's other launch shapes may have it too. */
static const struct finding *find_finding(const struct report *report, const char *kernel, const char *kind)
{
    for (const struct finding *finding = report->findings; finding < report->findings + report->finding_count;
         finding++)
        if (strcmp(finding->kind, kind) == 0 && same_string(finding->kernel, kernel))
            return finding;
    return NULL;
}

/* Adds what became of the baseline's findings, or else those of the result that it lacks. */
static void follow_findings(struct comparison *comparison, bool of_baseline)
{
    const struct report *own = of_baseline ? comparison->baseline : comparison->report;
    const struct report *other = of_baseline ? comparison->report : comparison->baseline;
    SCOPED(string_map) pairs = {0};
    for (size_t i = 0; own->finding_count > 0 && i < comparison->kernels.count; i++) {
        struct group_pair *pair = &comparison->kernels.items[i];
        const char *name = pair->before && pair->now ? (of_baseline ? pair->before : pair->now)->name : NULL;
        if (name)
            string_map_insert(&pairs, name, strlen(name), NULL)->pointer = pair;
    }
    for (size_t i = 0; i < own->finding_count; i++) {
        const struct finding *finding = &own->findings[i];
        const char *kernel = finding->kernel;
        const struct string_map_entry *entry = kernel ? string_map_find(&pairs, kernel, strlen(kernel)) : NULL;
        if ((kernel && !entry) || find_finding(own, kernel, finding->kind) != finding)
            continue;
        const struct group_pair *pair = entry ? entry->pointer : NULL;
        const char *partner = pair ? (of_baseline ? pair->now : pair->before)->name : NULL;
        const struct finding *twin = find_finding(other, partner, finding->kind);
        bool is_decided = report_looked_for(other, partner, finding->kind);
        if (of_baseline)
            *APPEND(comparison->findings, comparison->finding_count) =
                (struct finding_change){twin         ? FINDING_REMAINS
                                        : is_decided ? FINDING_MENDED
                                                     : FINDING_UNCHECKED,
                                        twin ? twin : finding, pair};
        else if (!twin && is_decided)
            *APPEND(comparison->findings, comparison->finding_count) =
                (struct finding_change){FINDING_NEW, finding, pair};
    }
}

static void note_differences(struct report *report, const struct report *baseline)
{
    OWNED char *ours = report_products(report), *theirs = report_products(baseline);
    if (*ours && *theirs && strcmp(ours, theirs) != 0)
        string_list_add(&report->notes, "The baseline ran on another GPU model");
    if ((report->description->counter_count > 0) != (baseline->description->counter_count > 0))
        string_list_add(&report->notes, "Only one of the two runs has counters, and counting changes times");
}

struct comparison *comparison_create(struct report *report, const struct report *baseline,
                                     const struct string_list *matches, struct problems *problems)
{
    struct comparison *comparison = allocate(1, sizeof *comparison);
    *comparison = (struct comparison){.report = report, .baseline = baseline};
    if (!pair_groups(report, baseline, matches, &comparison->kernels, &comparison->groups, problems)) {
        comparison_destroy(comparison);
        return NULL;
    }
    rank_pairs(&comparison->groups);
    comparison->noise = noise_model_create(report, baseline);
    follow_findings(comparison, true);
    follow_findings(comparison, false);
    note_differences(report, baseline);
    return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
    if (!comparison)
        return;
    noise_model_destroy(comparison->noise);
    free(comparison->findings);
    free(comparison->groups.items);
    free(comparison->kernels.items);
    free(comparison);
}
