/* A formula as ordinary arithmetic over a table's columns. */
#include "counters/metrics/formula.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "common/text.h"

struct writer {
    const struct formula_set *set;
    formula_column_test *test;
    void *context;
    struct text text;
};

static const struct {
    const char *before, *between;
} spellings[] = {
    [OPERATION_ADD] = {"(", " + "},      [OPERATION_SUBTRACT] = {"(", " - "},  [OPERATION_MULTIPLY] = {"(", " * "},
    [OPERATION_DIVIDE] = {"(", " / "},   [OPERATION_SMALLER] = {"min(", ", "}, [OPERATION_LARGER] = {"max(", ", "},
    [OPERATION_ABSOLUTE] = {"abs(", ""},
};

static bool write_column(struct writer *writer, struct formula *part, const char *column)
{
    if (!writer->test(writer->context, part, column))
        return false;
    text_format(&writer->text, strpbrk(column, "(:") ? "`%s`" : "%s", column);
    return true;
}

/* Writes channels `first` to `last` - 1 as a balanced tree, which stays within any reader's limit on depth. */
static bool write_channels(struct writer *writer, struct formula *total, const char *name, uint32_t first,
                           uint32_t last)
{
    if (last - first == 1) {
        char *column = format_string("%s[%u]", name, first);
        bool is_written = write_column(writer, total, column);
        free(column);
        return is_written;
    }
    uint32_t middle = first + (last - first) / 2;
    text_append(&writer->text, "(");
    if (!write_channels(writer, total, name, first, middle))
        return false;
    text_append(&writer->text, " + ");
    if (!write_channels(writer, total, name, middle, last))
        return false;
    text_append(&writer->text, ")");
    return true;
}

static bool write_total(struct writer *writer, struct formula *total)
{
    const struct counter *counter = &writer->set->counters[total->counter];
    if (counter->level != NO_COUNTER) {
        char *column = format_string("%s_ACCUM", writer->set->counters[counter->level].name);
        bool is_written = strcmp(counter->name, FINE_ACCUMULATOR) == 0 && write_column(writer, total, column);
        free(column);
        return is_written;
    }
    char *sum = format_string("%s_sum", counter->name);
    bool is_written = write_column(writer, total, counter->name) || write_column(writer, total, sum);
    free(sum);
    uint32_t instances = writer->set->blocks[counter->block].instances;
    uint32_t xccs = writer->set->chip.xccs ? writer->set->chip.xccs : 1;
    return is_written || (instances > 1 && write_channels(writer, total, counter->name, 0, instances * xccs));
}

/* Whether a reduction has only one sample to reduce. */
static bool is_over_one_sample(const struct writer *writer, const struct formula *reduction)
{
    if (reduction->left->kind != FORMULA_SAMPLE || writer->set->chip.xccs != 1)
        return false;
    const char *block = writer->set->blocks[writer->set->counters[reduction->left->counter].block].name;
    return strcmp(block, "GRBM") == 0 || strcmp(block, "CPC") == 0 || strcmp(block, "CPF") == 0;
}

static bool write_formula(struct writer *writer, struct formula *formula)
{
    if (formula->kind == FORMULA_NUMBER) {
        text_append_real(&writer->text, formula->number);
        return true;
    }
    if (formula->name && write_column(writer, formula, formula->name))
        return true;
    if (formula->kind == FORMULA_TOTAL)
        return write_total(writer, formula);
    if (formula->kind == FORMULA_REDUCE && is_over_one_sample(writer, formula))
        return write_total(writer, formula->left);
    if (formula->kind != FORMULA_ARITHMETIC)
        return false;
    if (formula->operation == OPERATION_MULTIPLY && formula->right->kind == FORMULA_NUMBER &&
        formula->right->number == 1)
        return write_formula(writer, formula->left);

    text_append(&writer->text, spellings[formula->operation].before);
    if (!write_formula(writer, formula->left))
        return false;
    text_append(&writer->text, spellings[formula->operation].between);
    if (formula->right && !write_formula(writer, formula->right))
        return false;
    text_append(&writer->text, ")");
    return true;
}

char *formula_over_columns(const struct formula_set *set, struct formula *formula, formula_column_test *test,
                           void *context)
{
    struct writer writer = {.set = set, .test = test, .context = context};
    if (write_formula(&writer, formula))
        return text_release(&writer.text);
    text_destroy(&writer.text);
    return NULL;
}

struct table {
    bool (*has_column)(void *context, const char *column);
    void *context;
};

static bool table_has(void *context, struct formula *part, const char *column)
{
    (void)part;
    const struct table *table = context;
    return table->has_column(table->context, column);
}

char *catalog_formula_over_columns(const struct catalog *catalog, const struct chip *chip, const char *name,
                                   bool (*has_column)(void *context, const char *column), void *context)
{
    struct counter_name parsed;
    if (!counter_name_parse(name, &parsed) || parsed.channels == CHANNELS_EACH)
        return NULL;
    /* Asking the catalog first spares the search for similar names. */
    double constant = 0;
    if (!parsed.is_raw && !catalog_find(catalog, parsed.base) && !chip_constant(chip, parsed.base, &constant))
        return NULL;
    struct formula_set set = {.chip = *chip, .catalog = catalog};
    struct formula *formula = formula_set_add(&set, &parsed);
    struct table table = {has_column, context};
    char *text = formula ? formula_over_columns(&set, formula, table_has, &table) : NULL;
    formula_set_destroy(&set);
    return text;
}
