#include "cli/doctor/diagnoses.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>

void diagnose(struct diagnoses *list, enum grade grade, const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_printable(format, arguments);
    va_end(arguments);
    *APPEND(list->items, list->count) = (struct diagnosis){.grade = grade, .topic = topic, .text = text};
}

void prescribe(struct diagnoses *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    list->items[list->count - 1].remedy = format_printable(format, arguments);
    va_end(arguments);
}

struct diagnosis *diagnose_quantity(struct diagnoses *list, const char *quantity, enum grade grade)
{
    struct diagnosis *line = APPEND(list->items, list->count);
    *line = (struct diagnosis){.grade = grade, .topic = list->check, .quantity = quantity, .gpu = list->gpu};
    return line;
}

const char *grade_name(enum grade grade)
{
    static const char *const names[] = {
        [GRADE_DOES_NOT_APPLY] = "n/a", [GRADE_OK] = "ok",           [GRADE_NOTE] = "note",
        [GRADE_NOT_RUN] = "NOT RUN",    [GRADE_PROBLEM] = "PROBLEM", [GRADE_FAILED] = "FAILED"};
    return names[grade];
}

size_t diagnoses_count(const struct diagnoses *list, enum grade grade)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++)
        count += list->items[i].grade == grade;
    return count;
}

enum grade diagnoses_worst(const struct diagnoses *list, size_t first)
{
    enum grade worst = GRADE_DOES_NOT_APPLY;
    for (size_t i = first; i < list->count; i++)
        worst = list->items[i].grade > worst ? list->items[i].grade : worst;
    return worst;
}

void diagnoses_destroy(struct diagnoses *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].text);
        free(list->items[i].remedy);
        free(list->items[i].expected);
        free(list->items[i].measured);
    }
    free(list->items);
}
