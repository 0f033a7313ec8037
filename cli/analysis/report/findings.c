#include "cli/analysis/report/findings.h"

#include "cli/analysis/report/detectors.h"
#include "cli/analysis/report/summary.h"
#include "common/memory.h"

#include <fnmatch.h>
#include <math.h>

/* A kernel's longest shape is always examined, and the next ones if they too have that share, of the kernel's time. */
enum { LEAST_SHARE_PERCENT = 1, SHAPES_EXAMINED = 16, UNTIMED_KERNELS_EXAMINED = 20 };

static bool is_detected(const char *kind)
{
    return detector_find(kind);
}

static bool is_listed(const struct finding *items, size_t count, const struct finding *like)
{
    for (size_t i = count; i-- > 0 && items[i].shape == like->shape;)
        if (strcmp(items[i].kind, like->kind) == 0)
            return true;
    return false;
}

/* No mending saves more than the dispatches take. */
static double total_saving(const struct shape *shape, double saving_ns)
{
    if (!shape)
        return saving_ns > 0 ? saving_ns : NAN;
    return shape->times.count == 0 || isnan(saving_ns)
               ? NAN
               : fmin(fmax(saving_ns, 0) * (double)shape->times.count, shape->times.total_ns);
}

static void try_finding(struct report *report, const struct diagnostic *diagnostic, struct subject *subject,
                        const struct group *part)
{
    const char *kind = diagnostic->head->name;
    const struct detector *detector = diagnostic_has_condition(diagnostic) ? NULL : detector_find(kind);
    struct finding finding = {kind, part ? part->kernel : NULL, subject->shape, part, .saving_ns = NAN};
    if ((detector ? detector->is_of_whole_run : diagnostic->is_of_run) != !part ||
        is_listed(report->findings, report->finding_count, &finding))
        return;
    bool applies = diagnostic_applies(diagnostic, subject);
    bool is_decided =
        detector ? detector->detect(subject, &finding) : !isnan(finding.value = diagnostic_value(diagnostic, subject));
    OWNED char *detected = finding.text;
    if (is_decided)
        *APPEND(report->sought, report->sought_count) = (struct finding){
            kind, .kernel = finding.kernel, .is_masked = subject->is_masked && (!detector || detected)};
    if (!applies || (detector && !detected))
        return;
    struct text text = {0};
    text_append(&text, detected ? detected : "");
    diagnostic_say(diagnostic, subject, &text, NULL);
    subject_mark(subject, &text);
    finding.text = text_release(&text);
    double saving_ns = total_saving(subject->shape, diagnostic_saving(diagnostic, subject));
    if (!isnan(saving_ns) || (part && part->times.count == 0))
        finding.saving_ns = saving_ns;
    *APPEND(report->findings, report->finding_count) = finding;
}

/* `part` is NULL for the whole run. */
static void examine(struct report *report, const struct group *part)
{
    const struct rulebook *rulebook = report->rulebook;
    struct subject subject = {report, .shape = part ? part->shapes[0] : NULL};
    if (part)
        subject_judge(&subject);
    for (size_t i = 0; i < rulebook->finding_count; i++)
        try_finding(report, &rulebook->findings[i], &subject, part);
}

static void examine_kernel(struct report *report, const struct group *kernel)
{
    for (size_t i = 0; i < kernel->shape_count && i < SHAPES_EXAMINED; i++)
        if (i == 0 || 100 * kernel->parts[i]->times.total_ns >= LEAST_SHARE_PERCENT * kernel->times.total_ns)
            examine(report, kernel->parts[i]);
}

static bool saves_more(const struct finding *one, const struct finding *other)
{
    return one->saving_ns > other->saving_ns || (!isnan(one->saving_ns) && isnan(other->saving_ns));
}

/* Equals keep their order, which is that of the kernels' times and then of the data. */
static void rank(struct report *report)
{
    for (size_t i = 1; i < report->finding_count; i++) {
        struct finding finding = report->findings[i];
        size_t place = i;
        for (; place > 0 && saves_more(&finding, &report->findings[place - 1]); place--)
            report->findings[place] = report->findings[place - 1];
        report->findings[place] = finding;
    }
}

/* RCCL's kernels mostly wait for other ranks, and leave compute units to the program on purpose. */
static bool is_programs_to_mend(const char *kernel)
{
    return !kernel_is_runtimes_own(kernel) && fnmatch("?(void )@(nccl|rccl|msccl)*Kernel*", kernel, FNM_EXTMATCH) != 0;
}

bool report_add_findings(struct report *report, struct problems *problems)
{
    if (!(report->rulebook = rulebook_create(report->vocabulary, is_detected, problems)))
        return false;
    examine(report, NULL);
    for (size_t i = 0; i < report->kernels.count; i++) {
        const struct group *kernel = report->kernels.items[i];
        double share = report_share(report, kernel);
        if ((isnan(share) ? i < UNTIMED_KERNELS_EXAMINED : share >= LEAST_SHARE_PERCENT) &&
            is_programs_to_mend(kernel->name))
            examine_kernel(report, kernel);
    }
    rank(report);
    return true;
}

void report_drop_findings(struct report *report)
{
    for (size_t i = 0; i < report->finding_count; i++)
        free(report->findings[i].text);
    free(report->findings);
    free(report->sought);
    rulebook_destroy(report->rulebook);
}

bool report_looked_for(const struct report *report, const char *kernel, const char *kind)
{
    bool was_sought = false;
    for (const struct finding *sought = report->sought; sought < report->sought + report->sought_count; sought++) {
        if (strcmp(sought->kind, kind) != 0 || !same_string(sought->kernel, kernel))
            continue;
        if (sought->is_masked)
            return false;
        was_sought = true;
    }
    return was_sought;
}
