#include "counters/metrics/expression.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/ascii.h"
#include "common/memory.h"

enum { NONE = -1, NESTING_LIMIT = 64 };

struct parser {
    struct expression *expression;
    const char *text;
    const char *at;
    char *error;
    int nesting;
    int chain_length;
};

static const char *const reduction_names[] = {"sum", "avr", "min", "max"};
static const char *const resolution_names[] = {"LOW_RES", "HIGH_RES"};
static const char *const dimension_names[DIMENSION_COUNT] = {
    "DIMENSION_INSTANCE", "DIMENSION_XCC", "DIMENSION_SHADER_ENGINE", "DIMENSION_SHADER_ARRAY",
    "DIMENSION_WGP",      "DIMENSION_AID", "DIMENSION_AGENT",
};

const char *reduction_name(enum reduction reduction)
{
    return reduction_names[reduction];
}

/* Only the first failure counts; after it the parser unwinds without reading further. */
static int fail(struct parser *parser, const char *cause)
{
    if (!parser->error && *parser->at)
        parser->error = format_string("%s at character %td", cause, parser->at - parser->text + 1);
    else if (!parser->error)
        parser->error = format_string("%s at the end", cause);
    parser->at = "";
    return NONE;
}

static char peek(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    return *parser->at;
}

static bool accept(struct parser *parser, char symbol)
{
    if (peek(parser) != symbol)
        return false;
    parser->at++;
    return true;
}

static void expect(struct parser *parser, char symbol)
{
    char cause[] = "expected '?'";
    *strchr(cause, '?') = symbol;
    if (!accept(parser, symbol))
        fail(parser, cause);
}

static bool accept_word(struct parser *parser, const char *word)
{
    peek(parser);
    size_t length = ascii_name_length(parser->at);
    if (length != strlen(word) || strncmp(parser->at, word, length) != 0)
        return false;
    parser->at += length;
    return true;
}

/* Returns 0 on failure, so that the result is always a valid choice. */
static unsigned expect_choice(struct parser *parser, const char *const *words, size_t count, const char *cause)
{
    for (unsigned i = 0; i < count; i++)
        if (accept_word(parser, words[i]))
            return i;
    fail(parser, cause);
    return 0;
}

static unsigned expect_dimension(struct parser *parser)
{
    return 1U << expect_choice(parser, dimension_names, DIMENSION_COUNT, "expected a dimension such as DIMENSION_XCC");
}

static uint32_t expect_index(struct parser *parser)
{
    uint64_t index = 0;
    peek(parser);
    if (!ascii_read_number(&parser->at, UINT32_MAX, &index))
        fail(parser, "expected a whole number");
    return (uint32_t)index;
}

static int add_node(struct parser *parser, struct expression_node node, int left, int right)
{
    struct expression *expression = parser->expression;
    if (parser->error)
        return NONE;
    int left_height = left == NONE ? 0 : expression->nodes[left].height;
    int right_height = right == NONE ? 0 : expression->nodes[right].height;
    node.left = left;
    node.right = right;
    node.height = 1 + (left_height > right_height ? left_height : right_height);
    if (node.height > EXPRESSION_DEPTH_LIMIT)
        return fail(parser, "too many operations in a row");
    *APPEND(expression->nodes, expression->node_count) = node;
    return (int)expression->node_count - 1;
}

static int add_operation(struct parser *parser, enum operation operation, int left, int right)
{
    return add_node(parser, (struct expression_node){.operation = operation}, left, right);
}

static size_t add_name(struct parser *parser, const char *name, size_t length)
{
    struct expression *expression = parser->expression;
    for (size_t i = 0; i < expression->name_count; i++)
        if (strncmp(expression->names[i], name, length) == 0 && expression->names[i][length] == '\0')
            return i;
    *APPEND(expression->names, expression->name_count) = copy_bytes(name, length);
    return expression->name_count - 1;
}

static size_t expect_name(struct parser *parser)
{
    bool is_quoted = parser->expression->dialect == DIALECT_PLAIN && accept(parser, '`');
    peek(parser);
    const char *name = parser->at;
    size_t length = is_quoted ? strcspn(name, "`") : ascii_name_length(name);
    if (length > 0 && !is_quoted && name[length] == '[') {
        size_t digits = strspn(name + length + 1, "0123456789");
        if (digits > 0 && name[length + 1 + digits] == ']')
            length += digits + 2;
    }
    parser->at += length;
    if (length == 0)
        fail(parser, "expected a name, a number or '('");
    if (is_quoted)
        expect(parser, '`');
    return add_name(parser, name, length);
}

static int parse_number(struct parser *parser)
{
    enum dialect dialect = parser->expression->dialect;
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end = NULL;
    double number = strtod_l(parser->at, &end, c_locale);
    freelocale(c_locale);

    size_t length = (size_t)(end - parser->at);
    if (length == 0 || !isfinite(number))
        return fail(parser, "not a usable number");
    if (dialect == DIALECT_V1 && strspn(parser->at, "0123456789") != length)
        return fail(parser, "rocprof's formulas take whole numbers only");
    if (dialect == DIALECT_SDK && number < (double)INT64_MAX)
        number = (double)(int64_t)number;
    parser->at = end;
    return add_node(parser, (struct expression_node){.operation = OPERATION_NUMBER, .number = number}, NONE, NONE);
}

static int parse_sum(struct parser *parser);

static int parse_reduce(struct parser *parser, int unused)
{
    (void)unused;
    int operand = parse_sum(parser);
    struct expression_node node = {.operation = OPERATION_REDUCE, .dimensions = ALL_DIMENSIONS};
    expect(parser, ',');
    node.reduction = expect_choice(parser, reduction_names, COUNT_OF(reduction_names), "expected sum, avr, min or max");
    if (accept(parser, ',')) {
        node.dimensions = 0;
        expect(parser, '[');
        do
            node.dimensions |= expect_dimension(parser);
        while (accept(parser, ','));
        expect(parser, ']');
    }
    return add_node(parser, node, operand, NONE);
}

static int parse_select(struct parser *parser, int unused)
{
    (void)unused;
    int operand = parse_sum(parser);
    expect(parser, ',');
    expect(parser, '[');
    do {
        struct expression_node node = {.operation = OPERATION_SELECT, .dimensions = expect_dimension(parser)};
        expect(parser, '=');
        expect(parser, '[');
        node.index = expect_index(parser);
        expect(parser, ']');
        operand = add_node(parser, node, operand, NONE);
    } while (accept(parser, ','));
    expect(parser, ']');
    return operand;
}

static int parse_accumulate(struct parser *parser, int unused)
{
    (void)unused;
    struct expression_node node = {.operation = OPERATION_ACCUMULATE, .name = expect_name(parser)};
    expect(parser, ',');
    if (accept_word(parser, "NONE"))
        node.operation = OPERATION_NAME;
    else
        node.is_high_resolution = expect_choice(parser, resolution_names, 2, "expected HIGH_RES or LOW_RES");
    return add_node(parser, node, NONE, NONE);
}

static int parse_instances(struct parser *parser, int reduction)
{
    struct expression_node node = {
        .operation = OPERATION_INSTANCES, .reduction = reduction, .name = expect_name(parser)};
    expect(parser, ',');
    node.index = expect_index(parser);
    if (node.index == 0)
        return fail(parser, "expected at least one instance");
    return add_node(parser, node, NONE, NONE);
}

static int parse_arguments(struct parser *parser, int operation)
{
    int left = parse_sum(parser);
    if (operation == OPERATION_ABSOLUTE || operation == OPERATION_FLOOR)
        return add_operation(parser, operation, left, NONE);
    expect(parser, ',');
    return add_operation(parser, operation, left, parse_sum(parser));
}

static const struct function {
    enum dialect dialect;
    int variant;
    const char *name;
    int (*parse)(struct parser *parser, int variant);
} functions[] = {
    {DIALECT_PLAIN, OPERATION_SMALLER, "min", parse_arguments},
    {DIALECT_PLAIN, OPERATION_LARGER, "max", parse_arguments},
    {DIALECT_PLAIN, OPERATION_ABSOLUTE, "abs", parse_arguments},
    {DIALECT_PLAIN, OPERATION_FLOOR, "floor", parse_arguments},
    {DIALECT_PLAIN, OPERATION_EITHER, "either", parse_arguments},
    {DIALECT_PLAIN, OPERATION_AT_MOST, "at_most", parse_arguments},
    {DIALECT_PLAIN, OPERATION_AT_LEAST, "at_least", parse_arguments},
    {DIALECT_V1, REDUCTION_SUM, "sum", parse_instances},
    {DIALECT_V1, REDUCTION_AVERAGE, "avr", parse_instances},
    {DIALECT_V1, REDUCTION_MINIMUM, "min", parse_instances},
    {DIALECT_V1, REDUCTION_MAXIMUM, "max", parse_instances},
    {DIALECT_SDK, 0, "reduce", parse_reduce},
    {DIALECT_SDK, 0, "select", parse_select},
    {DIALECT_SDK, 0, "accumulate", parse_accumulate},
};

static int parse_call(struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (functions[i].dialect == parser->expression->dialect && accept_word(parser, functions[i].name)) {
            expect(parser, '(');
            int node = functions[i].parse(parser, functions[i].variant);
            expect(parser, ')');
            return node;
        }
    }
    return fail(parser, "unknown function");
}

static int parse_operand(struct parser *parser)
{
    char first = peek(parser);
    if (ascii_is_digit(first) || first == '.')
        return parse_number(parser);
    if (accept(parser, '(')) {
        int node = parse_sum(parser);
        expect(parser, ')');
        return node;
    }
    const char *after_name = parser->at + ascii_name_length(parser->at);
    if (after_name > parser->at && after_name[strspn(after_name, " \t")] == '(')
        return parse_call(parser);
    return add_node(parser, (struct expression_node){.operation = OPERATION_NAME, .name = expect_name(parser)}, NONE,
                    NONE);
}

static int parse_signed(struct parser *parser)
{
    bool is_negative = false;
    while (parser->expression->dialect == DIALECT_PLAIN && (peek(parser) == '-' || peek(parser) == '+'))
        is_negative ^= *parser->at++ == '-';
    if (++parser->nesting > NESTING_LIMIT)
        return fail(parser, "parentheses are nested too deeply");
    int node = parse_operand(parser);
    parser->nesting--;
    if (is_negative)
        node = add_operation(parser, OPERATION_SUBTRACT, add_operation(parser, OPERATION_NUMBER, NONE, NONE), node);
    return node;
}

static int parse_product(struct parser *parser)
{
    int node = parse_signed(parser);
    while (peek(parser) == '*' || peek(parser) == '/') {
        enum operation operation = *parser->at++ == '*' ? OPERATION_MULTIPLY : OPERATION_DIVIDE;
        node = add_operation(parser, operation, node, parse_signed(parser));
    }
    return node;
}

/* rocprof takes all that follows a + or - as its right operand, so that 10-3-2 is 9. */
static int parse_right_operand(struct parser *parser)
{
    int node = parse_product(parser);
    if (parser->expression->dialect != DIALECT_V1 || (peek(parser) != '+' && peek(parser) != '-'))
        return node;
    if (++parser->chain_length > EXPRESSION_DEPTH_LIMIT)
        return fail(parser, "too many operations in a row");
    enum operation operation = *parser->at++ == '+' ? OPERATION_ADD : OPERATION_SUBTRACT;
    node = add_operation(parser, operation, node, parse_right_operand(parser));
    parser->chain_length--;
    return node;
}

static int parse_sum(struct parser *parser)
{
    int node = parse_product(parser);
    while (peek(parser) == '+' || peek(parser) == '-') {
        enum operation operation = *parser->at++ == '+' ? OPERATION_ADD : OPERATION_SUBTRACT;
        node = add_operation(parser, operation, node, parse_right_operand(parser));
    }
    return node;
}

struct expression *expression_create(const char *text, enum dialect dialect, char **error)
{
    if (strnlen(text, EXPRESSION_LENGTH_LIMIT + 1) > EXPRESSION_LENGTH_LIMIT) {
        *error = format_string("longer than %d characters", EXPRESSION_LENGTH_LIMIT);
        return NULL;
    }
    struct expression *expression = allocate(1, sizeof *expression);
    expression->dialect = dialect;
    struct parser parser = {.expression = expression, .text = text, .at = text};
    expression->root = parse_sum(&parser);
    if (peek(&parser))
        fail(&parser, "expected an operator");
    if (!parser.error)
        return expression;
    *error = parser.error;
    expression_destroy(expression);
    return NULL;
}

void expression_destroy(struct expression *expression)
{
    if (!expression)
        return;
    for (size_t i = 0; i < expression->name_count; i++)
        free(expression->names[i]);
    free(expression->names);
    free(expression->nodes);
    free(expression);
}
