#include "cli/analysis/report/rulebook.h"

#include "cli/analysis/report/summary.h"
#include "cli/analysis/wall/run_figures.h"
#include "cli/render/quantity.h"
#include "common/memory.h"
#include "common/text_file.h"

#include <math.h>

/* A condition, or a single formula, or nothing. Most are never reached, so they are bound when they first are. */
struct phrase {
    struct condition condition;
    const struct metric *metrics[CONDITION_TERM_LIMIT];
    bool is_bound;
    const char *zero, *tail; /* in a sentence: the word for a zero or NULL, and the text up to the next phrase */
};

struct clause {
    const struct definition *line;
    struct string_list words; /* the kinds and verdicts of which one is asked for */
    char *sentence;           /* cut at its first phrase; it holds the phrases' texts too */
    struct phrase *phrases;
    size_t phrase_count;
};

static bool compares(const char *text)
{
    return strpbrk(text, "<=>");
}

static bool is_head(const struct definition *line)
{
    return line->kind == DEFINITION_FINDING || line->kind == DEFINITION_VERDICT;
}

/* A `kind` of DEFINITION_AND stands for either sort. */
static bool defines(const struct definitions *definitions, enum definition_kind kind, const char *name)
{
    for (const struct definition *line = definitions->items; line < definitions->items + definitions->count; line++)
        if (is_head(line) && (line->kind == kind || kind == DEFINITION_AND) && strcmp(line->name, name) == 0)
            return true;
    return false;
}

static struct phrase *add_phrase(struct clause *clause)
{
    struct phrase *phrase = APPEND(clause->phrases, clause->phrase_count);
    *phrase = (struct phrase){0};
    return phrase;
}

/* Each of these three returns NULL, or the fault for the caller to free. */

static char *read_sentence(struct clause *clause)
{
    char *rest = clause->sentence = copy_string(clause->line->text), *fault = NULL;
    strsep(&rest, "{");
    while (rest && !fault) {
        struct phrase *phrase = add_phrase(clause);
        char *zero = strsep(&rest, "}"), *formula = strsep(&zero, "|");
        phrase->zero = zero;
        phrase->tail = rest ? strsep(&rest, "{") : "";
        if (compares(formula))
            fault = condition_parse(&phrase->condition, formula);
        else
            string_list_add(&phrase->condition.terms, formula);
    }
    return fault;
}

static char *read_test(const struct rulebook *rulebook, struct clause *clause)
{
    const struct definition *line = clause->line;
    if (is_head(line) || compares(line->text))
        return condition_parse(&add_phrase(clause)->condition, line->text);
    string_list_split(&clause->words, line->text, " \t");
    for (size_t i = 0; i < clause->words.count && line->kind == DEFINITION_AND; i++)
        if (!defines(&rulebook->builtin, DEFINITION_AND, clause->words.items[i]) &&
            !defines(vocabulary_definitions(rulebook->vocabulary), DEFINITION_AND, clause->words.items[i]))
            return format_string("the rule compares nothing, and %s is no finding or verdict", clause->words.items[i]);
    return NULL;
}

static char *read_clause(const struct rulebook *rulebook, struct diagnostic *diagnostic, const struct definition *line,
                         bool (*is_detected)(const char *kind))
{
    struct clause *clause = APPEND(diagnostic->clauses, diagnostic->clause_count);
    *clause = (struct clause){.line = line};
    if (line->kind == DEFINITION_VERDICT && !defines(&rulebook->builtin, DEFINITION_VERDICT, line->name))
        return format_string("%s is not one of the verdicts, such as memory, compute or latency", line->name);
    if (line->kind == DEFINITION_SAY)
        return read_sentence(clause);
    if (line->kind == DEFINITION_SAVES)
        string_list_add(&add_phrase(clause)->condition.terms, line->text);
    else if (line->kind == DEFINITION_SETTLE)
        diagnostic->settle_with = line->text;
    else if (*line->text || (line->kind == DEFINITION_FINDING && !is_detected(line->name)))
        return read_test(rulebook, clause);
    return NULL;
}

static bool speaks_of_run(const struct clause *head)
{
    const struct string_list *names = head->phrase_count > 0 ? &head->phrases->condition.names : NULL;
    for (size_t i = 0; names && i < names->count; i++)
        if (!run_figure_unit(names->items[i]))
            return false;
    return names && names->count > 0;
}

/* A slip in a name would else look like a kernel without that fault, or take a sentence away unnoticed. */
static void warn_if_unbound(struct vocabulary *vocabulary, const struct clause *own, struct problems *problems)
{
    const struct definition *line = own->line;
    const char *loss = line->kind == DEFINITION_SAY     ? "leaving out a sentence of"
                       : line->kind == DEFINITION_SAVES ? "stating no saving for"
                                                        : "not looking for";
    for (size_t i = 0; i < own->phrase_count && line->kind != DEFINITION_UNLESS; i++) {
        const struct string_list *terms = &own->phrases[i].condition.terms;
        for (size_t j = 0; j < terms->count; j++)
            if (!metric_find_formula(vocabulary, terms->items[j], FOR_TOTALS))
                problems_add(problems, PROBLEM_WARNING, NULL, "%s:%u: %s %s: %s", line->file, line->line, loss,
                             line->name, vocabulary_failure(vocabulary));
    }
}

static bool read_diagnostics(struct rulebook *rulebook, const struct definitions *source, enum definition_kind kind,
                             bool (*is_detected)(const char *kind), struct problems *problems)
{
    const struct definitions *own = vocabulary_definitions(rulebook->vocabulary);
    struct diagnostic *open = NULL;
    bool is_sound = true;
    for (const struct definition *line = source->items; line < source->items + source->count; line++) {
        if (is_head(line) && (line->kind != kind || (source != own && defines(own, kind, line->name)))) {
            open = NULL;
        } else if (is_head(line)) {
            open = kind == DEFINITION_VERDICT ? APPEND(rulebook->verdicts, rulebook->verdict_count)
                                              : APPEND(rulebook->findings, rulebook->finding_count);
            *open = (struct diagnostic){.head = line};
        }
        if (!open || line->kind < DEFINITION_FINDING)
            continue;
        OWNED char *fault = read_clause(rulebook, open, line, is_detected);
        open->is_of_run = kind == DEFINITION_FINDING && speaks_of_run(open->clauses);
        if (fault)
            problems_add(problems, PROBLEM_MISTAKE, NULL, "%s:%u: %s", line->file, line->line, fault);
        else if (source == own && !open->is_of_run)
            warn_if_unbound(rulebook->vocabulary, &open->clauses[open->clause_count - 1], problems);
        is_sound &= !fault;
    }
    return is_sound;
}

struct rulebook *rulebook_create(struct vocabulary *vocabulary, bool (*is_detected)(const char *kind),
                                 struct problems *problems)
{
    static const struct embedded_file files[] = {
#include "counters/builtin_findings.inc"
    };
    struct rulebook *rulebook = allocate(1, sizeof *rulebook);
    rulebook->vocabulary = vocabulary;
    for (const struct embedded_file *file = files; file < files + COUNT_OF(files); file++)
        definitions_parse(&rulebook->builtin, file->text, &(struct definitions_source){.file = file->name}, problems);
    const struct definitions *own = vocabulary_definitions(vocabulary);
    /* The last built-in verdict always applies, and the user's findings may refer to built-in ones. */
    if (read_diagnostics(rulebook, own, DEFINITION_VERDICT, is_detected, problems) &&
        read_diagnostics(rulebook, &rulebook->builtin, DEFINITION_VERDICT, is_detected, problems) &&
        read_diagnostics(rulebook, &rulebook->builtin, DEFINITION_FINDING, is_detected, problems) &&
        read_diagnostics(rulebook, own, DEFINITION_FINDING, is_detected, problems))
        return rulebook;
    rulebook_destroy(rulebook);
    return NULL;
}

static void destroy_diagnostics(struct diagnostic *diagnostics, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < diagnostics[i].clause_count; j++) {
            struct clause *clause = &diagnostics[i].clauses[j];
            for (size_t k = 0; k < clause->phrase_count; k++)
                condition_destroy(&clause->phrases[k].condition);
            string_list_destroy(&clause->words);
            free(clause->sentence);
            free(clause->phrases);
        }
        free(diagnostics[i].clauses);
    }
    free(diagnostics);
}

void rulebook_destroy(struct rulebook *rulebook)
{
    if (!rulebook)
        return;
    destroy_diagnostics(rulebook->verdicts, rulebook->verdict_count);
    destroy_diagnostics(rulebook->findings, rulebook->finding_count);
    definitions_destroy(&rulebook->builtin);
    free(rulebook);
}

static struct figure figure_of(struct subject *subject, const struct metric *metric)
{
    if (!metric)
        return (struct figure){0};
    for (size_t i = 0; i < subject->known_count; i++)
        if (subject->known[i].metric == metric)
            return subject->known[i].figure;
    struct figure figure = metric_of_group(metric, &(struct group){.shapes = &subject->shape, .shape_count = 1});
    if (subject->known_count < SUBJECT_MEMORY) {
        subject->known[subject->known_count].metric = metric;
        subject->known[subject->known_count++].figure = figure;
    }
    return figure;
}

static bool evaluate_for_run(const struct report *report, const struct string_list *terms, double *values)
{
    for (size_t i = 0; i < terms->count; i++)
        if (isnan(values[i] =
                      run_formula_value(&report->breakdown, vocabulary_catalog(report->vocabulary), terms->items[i])))
            return false;
    return true;
}

/* Sets a value for each term. False if one has none. */
static bool evaluate(struct subject *subject, struct phrase *phrase, double *values)
{
    const struct string_list *terms = &phrase->condition.terms;
    if (!subject->shape)
        return evaluate_for_run(subject->report, terms, values);
    for (size_t i = 0; i < terms->count && !phrase->is_bound; i++)
        if (!(phrase->metrics[i] = metric_find_formula(subject->report->vocabulary, terms->items[i], FOR_TOTALS)))
            break;
    phrase->is_bound = true;
    for (size_t i = 0; i < terms->count; i++) {
        struct figure figure = figure_of(subject, phrase->metrics[i]);
        if (figure.calls == 0)
            return false;
        subject->used_estimate |= figure.is_estimate;
        values[i] = (double)figure.value;
    }
    return true;
}

/* For this shape, or for the whole run. */
static bool was_found(const struct subject *subject, const char *kind)
{
    for (size_t i = 0; i < subject->report->finding_count; i++) {
        const struct finding *finding = &subject->report->findings[i];
        if ((!finding->shape || finding->shape == subject->shape) && strcmp(finding->kind, kind) == 0)
            return true;
    }
    return false;
}

static bool holds(struct subject *subject, const struct clause *clause)
{
    double values[CONDITION_TERM_LIMIT];
    for (size_t i = 0; i < clause->words.count; i++)
        if (same_string(subject->verdict, clause->words.items[i]) || was_found(subject, clause->words.items[i]))
            return true;
    return clause->phrase_count > 0 && evaluate(subject, clause->phrases, values) &&
           condition_holds(&clause->phrases->condition, values);
}

bool diagnostic_has_condition(const struct diagnostic *diagnostic)
{
    return diagnostic->clauses->phrase_count > 0;
}

static bool is_for_chip(const struct diagnostic *diagnostic, const struct subject *subject)
{
    const struct device *device = subject->shape ? subject->shape->device : NULL;
    return strcmp(diagnostic->head->chips, "*") == 0 ||
           chip_is_among(diagnostic->head->chips, device ? device->arch : "");
}

bool diagnostic_applies(const struct diagnostic *diagnostic, struct subject *subject)
{
    subject->used_estimate = subject->is_masked = false;
    if (diagnostic_has_condition(diagnostic) && !holds(subject, diagnostic->clauses))
        return false;
    for (size_t i = 1; i < diagnostic->clause_count; i++) {
        enum definition_kind kind = diagnostic->clauses[i].line->kind;
        if ((kind == DEFINITION_AND || kind == DEFINITION_UNLESS) &&
            holds(subject, &diagnostic->clauses[i]) != (kind == DEFINITION_AND)) {
            subject->is_masked = kind == DEFINITION_UNLESS && diagnostic->clauses[i].words.count > 0;
            return false;
        }
    }
    return is_for_chip(diagnostic, subject);
}

double diagnostic_value(const struct diagnostic *diagnostic, struct subject *subject)
{
    double values[CONDITION_TERM_LIMIT] = {NAN};
    return diagnostic_has_condition(diagnostic) && evaluate(subject, diagnostic->clauses->phrases, values) ? values[0]
                                                                                                           : NAN;
}

double diagnostic_saving(const struct diagnostic *diagnostic, struct subject *subject)
{
    double values[CONDITION_TERM_LIMIT] = {NAN};
    for (size_t i = 0; i < diagnostic->clause_count; i++)
        if (diagnostic->clauses[i].line->kind == DEFINITION_SAVES &&
            evaluate(subject, diagnostic->clauses[i].phrases, values))
            return values[0];
    return NAN;
}

static void quote(struct bound *bound, const struct definition *shown, double value)
{
    for (size_t i = 0; i < bound->figure_count; i++)
        if (bound->figures[i].key == shown->name)
            return;
    *APPEND(bound->figures, bound->figure_count) = (struct quoted_figure){shown->name, shown->unit, value};
}

/* Whether each formula in it has a value, and each condition holds. */
static bool can_say(struct subject *subject, const struct clause *sentence)
{
    double values[CONDITION_TERM_LIMIT];
    for (struct phrase *phrase = sentence->phrases; phrase < sentence->phrases + sentence->phrase_count; phrase++)
        if (!evaluate(subject, phrase, values) || !condition_holds(&phrase->condition, values))
            return false;
    return true;
}

static void say(struct subject *subject, const struct clause *sentence, struct text *out, struct bound *bound)
{
    const struct catalog *catalog = vocabulary_catalog(subject->report->vocabulary);
    text_append(out, out->length > 0 ? " " : "");
    text_append(out, sentence->sentence);
    for (struct phrase *phrase = sentence->phrases; phrase < sentence->phrases + sentence->phrase_count; phrase++) {
        double value = 0;
        if (phrase->condition.terms.count == 1 && evaluate(subject, phrase, &value)) {
            const char *formula = phrase->condition.terms.items[0];
            const struct definition *shown = catalog_find_shown(catalog, formula);
            const char *unit = !subject->shape ? run_figure_unit(formula)
                               : shown         ? shown->unit
                                               : catalog_unit(catalog, formula);
            text_append(out, phrase->zero && value == 0 ? phrase->zero : quantity(value, unit ? unit : "").text);
            if (shown && bound)
                quote(bound, shown, value);
        }
        text_append(out, phrase->tail);
    }
}

void diagnostic_say(const struct diagnostic *diagnostic, struct subject *subject, struct text *out, struct bound *bound)
{
    for (size_t i = 0; i < diagnostic->clause_count; i++)
        if (diagnostic->clauses[i].sentence && can_say(subject, &diagnostic->clauses[i]))
            say(subject, &diagnostic->clauses[i], out, bound);
    if (out->length == 0)
        text_append(out, diagnostic->head->text);
}

void subject_mark(const struct subject *subject, struct text *out)
{
    text_append(out, subject->used_estimate ? " ~" : "");
    text_append(out, subject->shape && subject->shape->flagged > 0 ? " *" : "");
}

const struct diagnostic *subject_judge(struct subject *subject)
{
    const struct rulebook *rulebook = subject->report->rulebook;
    for (size_t i = 0; i < rulebook->verdict_count; i++) {
        if (diagnostic_applies(&rulebook->verdicts[i], subject)) {
            subject->verdict = rulebook->verdicts[i].head->name;
            return &rulebook->verdicts[i];
        }
    }
    subject->verdict = UNKNOWN_BOUND;
    return NULL;
}
