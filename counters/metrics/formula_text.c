/* A formula as ordinary arithmetic over a table's columns. */
#include "counters/metrics/formula.h"

#include "common/memory.h"
#include "common/text.h"

static const struct {
    const char *before, *between;
} spellings[] = {
    [OPERATION_ADD] = {"(", " + "},           [OPERATION_SUBTRACT] = {"(", " - "},
    [OPERATION_MULTIPLY] = {"(", " * "},      [OPERATION_DIVIDE] = {"(", " / "},
    [OPERATION_SMALLER] = {"min(", ", "},     [OPERATION_LARGER] = {"max(", ", "},
    [OPERATION_ABSOLUTE] = {"abs(", ""},      [OPERATION_FLOOR] = {"floor(", ""},
    [OPERATION_AT_MOST] = {"at_most(", ", "}, [OPERATION_AT_LEAST] = {"at_least(", ", "},
};

static bool write_formula(struct text *text, struct formula *formula, formula_column_test *test, void *context)
{
    if (formula->kind == FORMULA_NUMBER) {
        text_append_real(text, formula->number);
        return true;
    }
    if (formula->kind == FORMULA_VALUE || (formula->name && !formula->uses_dispatch && test(context, formula))) {
        text_format(text, strpbrk(formula->name, "(:") ? "`%s`" : "%s", formula->name);
        return true;
    }
    if (formula->kind != FORMULA_ARITHMETIC)
        return false;
    if (formula->operation == OPERATION_MULTIPLY && formula->right->kind == FORMULA_NUMBER &&
        formula->right->number == 1)
        return write_formula(text, formula->left, test, context);

    text_append(text, spellings[formula->operation].before);
    if (!write_formula(text, formula->left, test, context))
        return false;
    text_append(text, spellings[formula->operation].between);
    if (formula->right && !write_formula(text, formula->right, test, context))
        return false;
    text_append(text, ")");
    return true;
}

char *formula_over_columns(struct formula *formula, formula_column_test *test, void *context)
{
    SCOPED(text) text = {0};
    return write_formula(&text, formula, test, context) ? text_release(&text) : NULL;
}
