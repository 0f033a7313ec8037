#include "writers/json.h"

#include <math.h>

static void append_string(struct text *out, const char *string)
{
    text_append_char(out, '"');
    while (*string) {
        unsigned char first = (unsigned char)*string;
        size_t length = utf8_length(string);
        if (length == 0)
            text_append(out, "\\ufffd");
        else if (first == '"' || first == '\\')
            text_append(out, first == '"' ? "\\\"" : "\\\\");
        else if (first < ' ' || (first == '<' && (string[1] == '/' || string[1] == '!')))
            text_format(out, "\\u%04x", first);
        else
            text_append_bytes(out, string, length);
        string += length ? length : 1;
    }
    text_append_char(out, '"');
}

static void start_line(struct json_writer *json, unsigned depth)
{
    text_append_char(json->out, '\n');
    for (unsigned i = 0; i < depth; i++)
        text_append(json->out, "  ");
}

static uint64_t level_bit(const struct json_writer *json)
{
    return UINT64_C(1) << json->depth;
}

static void start_value(struct json_writer *json, const char *key)
{
    bool follows = json->has_members & level_bit(json);
    if (json->depth > 0) {
        if (follows)
            text_append_char(json->out, ',');
        if (json->depth <= json->indented_levels)
            start_line(json, json->depth);
        else if (follows)
            text_append_char(json->out, ' ');
    }
    json->has_members |= level_bit(json);
    if (key) {
        append_string(json->out, key);
        text_append(json->out, ": ");
    }
}

static void open_level(struct json_writer *json, const char *key, bool is_object)
{
    start_value(json, key);
    text_append_char(json->out, is_object ? '{' : '[');
    json->depth++;
    json->has_members &= ~level_bit(json);
    json->in_object = is_object ? json->in_object | level_bit(json) : json->in_object & ~level_bit(json);
}

void json_put_object(struct json_writer *json, const char *key)
{
    open_level(json, key, true);
}

void json_put_array(struct json_writer *json, const char *key)
{
    open_level(json, key, false);
}

void json_put_end(struct json_writer *json)
{
    if (json->depth <= json->indented_levels && (json->has_members & level_bit(json)))
        start_line(json, json->depth - 1);
    text_append_char(json->out, json->in_object & level_bit(json) ? '}' : ']');
    if (--json->depth == 0)
        text_append_char(json->out, '\n');
}

void json_put_string(struct json_writer *json, const char *key, const char *string)
{
    start_value(json, key);
    if (string)
        append_string(json->out, string);
    else
        text_append(json->out, "null");
}

void json_put_strings(struct json_writer *json, const char *key, const struct string_list *strings)
{
    json_put_array(json, key);
    for (size_t i = 0; i < strings->count; i++)
        json_put_string(json, NULL, strings->items[i]);
    json_put_end(json);
}

void json_put_count(struct json_writer *json, const char *key, uint64_t number)
{
    start_value(json, key);
    text_append_decimal(json->out, number);
}

void json_put_signed(struct json_writer *json, const char *key, int number)
{
    start_value(json, key);
    text_format(json->out, "%d", number);
}

void json_put_optional(struct json_writer *json, const char *key, int64_t number)
{
    if (number < 0)
        json_put_string(json, key, NULL);
    else
        json_put_count(json, key, (uint64_t)number);
}

void json_put_real(struct json_writer *json, const char *key, double number)
{
    start_value(json, key);
    if (isfinite(number))
        text_append_real(json->out, number);
    else
        text_append(json->out, "null");
}

void json_put_bool(struct json_writer *json, const char *key, bool value)
{
    start_value(json, key);
    text_append(json->out, value ? "true" : "false");
}
