#include "common/string_list.h"

#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

char *string_list_take(struct string_list *list, char *string)
{
    if (!list->items)
        list->items = grow_by_one(NULL, 0, sizeof *list->items);
    list->items[list->count++] = string;
    list->items = grow_by_one(list->items, list->count, sizeof *list->items);
    return string;
}

char *string_list_add(struct string_list *list, const char *string)
{
    return string ? string_list_take(list, copy_string(string)) : NULL;
}

bool string_list_add_once(struct string_list *list, const char *string)
{
    if (string_list_find(list, string) >= 0)
        return false;
    string_list_add(list, string);
    return true;
}

ptrdiff_t string_list_find(const struct string_list *list, const char *string)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], string) == 0)
            return (ptrdiff_t)i;
    }
    return -1;
}

void string_list_split(struct string_list *list, const char *string, const char *separators)
{
    for (string += strspn(string, separators); *string; string += strspn(string, separators)) {
        size_t length = strcspn(string, separators);
        string_list_take(list, copy_bytes(string, length));
        string += length;
    }
}

char *string_list_join(const struct string_list *list, const char *separator)
{
    struct text text = {0};
    for (size_t i = 0; i < list->count; i++) {
        text_append(&text, i > 0 ? separator : "");
        text_append(&text, list->items[i]);
    }
    return text_release(&text);
}

void string_list_destroy(struct string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct string_list){0};
}

char *with_single_blanks(const char *string)
{
    SCOPED(string_list) words = {0};
    string_list_split(&words, string, " \t\r\n");
    return string_list_join(&words, " ");
}

void short_list_add(struct short_list *list, const char *name)
{
    if (++list->count <= list->limit)
        text_format(&list->text, "%s%s", list->count > 1 ? ", " : "", name);
}

char *short_list_release(struct short_list *list)
{
    if (list->count > list->limit)
        text_format(&list->text, " and %zu more", list->count - list->limit);
    return text_release(&list->text);
}
