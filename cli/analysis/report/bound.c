#include "cli/analysis/report/bound.h"

#include "cli/analysis/report/rulebook.h"
#include "cli/render/quantity.h"
#include "common/memory.h"

/* The shapes that have one verdict. */
struct camp {
    const char *word;
    double weight, longest_weight;
    struct shape *longest;
};

/* `share` is the part of the group's time, in percent, for which the verdict holds. */
static struct camp largest_camp(const struct report *report, const struct group *group, double *share)
{
    OWNED struct camp *camps = NULL;
    size_t count = 0, largest = 0;
    double total = 0;
    for (size_t i = 0; i < group->shape_count; i++) {
        struct subject subject = {report, .shape = group->shapes[i]};
        subject_judge(&subject);
        size_t at = 0;
        while (at < count && strcmp(camps[at].word, subject.verdict) != 0)
            at++;
        if (at == count)
            *APPEND(camps, count) = (struct camp){subject.verdict, .longest = subject.shape};
        double weight = group->times.total_ns > 0 ? subject.shape->times.total_ns : (double)subject.shape->calls;
        if (weight > camps[at].longest_weight) {
            camps[at].longest = subject.shape;
            camps[at].longest_weight = weight;
        }
        camps[at].weight += weight;
        total += weight;
        largest = camps[at].weight > camps[largest].weight ? at : largest;
    }
    *share = count > 1 && total > 0 ? 100 * camps[largest].weight / total : 100;
    return count > 0 ? camps[largest] : (struct camp){.word = UNKNOWN_BOUND};
}

const char *bound_word(const struct report *report, const struct group *group)
{
    double share;
    return largest_camp(report, group, &share).word;
}

struct bound bound_of_group(const struct report *report, const struct group *group)
{
    double share = 100;
    struct subject subject = {report, .shape = group->shape_count == 1 ? group->shapes[0]
                                                                       : largest_camp(report, group, &share).longest};
    const struct diagnostic *verdict = subject_judge(&subject);
    struct bound bound = {subject.verdict, verdict ? verdict->settle_with : NULL, .shape = subject.shape};
    struct text text = {0};
    if (verdict)
        diagnostic_say(verdict, &subject, &text, &bound);
    if (share < 100)
        text_format(&text, " That holds for %s of the time; --by shape has the rest.", quantity(share, "%").text);
    subject_mark(&subject, &text);
    bound.text = text_release(&text);
    return bound;
}

void bound_destroy(struct bound *bound)
{
    free(bound->text);
    free(bound->figures);
}
