#include "counters/metrics/expression.h"

#include <stdlib.h>

size_t expression_name_count(const struct expression *expression)
{
    return expression->name_count;
}

const char *expression_name(const struct expression *expression, size_t index)
{
    return expression->names[index];
}

static double operation_apply(enum operation operation, double left, double right)
{
    switch (operation) {
    case OPERATION_ADD:
        return left + right;
    case OPERATION_SUBTRACT:
        return left - right;
    case OPERATION_MULTIPLY:
        return left * right;
    case OPERATION_DIVIDE:
        return left / right;
    case OPERATION_SMALLER:
        return left < right ? left : right;
    case OPERATION_LARGER:
        return left > right ? left : right;
    default:
        return left < 0 ? -left : left;
    }
}

struct evaluation {
    const struct expression *expression;
    expression_lookup *lookup;
    void *context;
    enum expression_status status;
};

static double stop(struct evaluation *evaluation, enum expression_status status)
{
    /* A missing value outranks a division by zero, which it may have caused. */
    if (evaluation->status == EXPRESSION_OK || status != EXPRESSION_DIVISION_BY_ZERO)
        evaluation->status = status;
    return 0;
}

static double evaluate(struct evaluation *evaluation, int index)
{
    const struct expression_node *node = &evaluation->expression->nodes[index];
    if (node->operation == OPERATION_NUMBER)
        return node->number;
    if (node->operation == OPERATION_NAME) {
        double value = 0;
        bool found =
            evaluation->lookup(evaluation->context, node->name, evaluation->expression->names[node->name], &value);
        return found ? value : stop(evaluation, EXPRESSION_MISSING_VALUE);
    }
    if (node->operation > OPERATION_ABSOLUTE)
        return stop(evaluation, EXPRESSION_NEEDS_DIMENSIONS);

    double left = evaluate(evaluation, node->left);
    double right = node->right < 0 ? 0 : evaluate(evaluation, node->right);
    if (node->operation == OPERATION_DIVIDE && right == 0)
        return stop(evaluation, EXPRESSION_DIVISION_BY_ZERO);
    return operation_apply(node->operation, left, right);
}

enum expression_status expression_evaluate(const struct expression *expression, expression_lookup *lookup,
                                           void *context, double *result)
{
    struct evaluation evaluation = {.expression = expression, .lookup = lookup, .context = context};
    double value = evaluate(&evaluation, expression->root);
    if (evaluation.status == EXPRESSION_OK)
        *result = value;
    return evaluation.status;
}
