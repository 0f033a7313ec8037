#include "cli/formats/member_reader.h"

#include "common/memory.h"
#include "common/string_list.h"
#include "common/text.h"
#include "record/device.h"

#include <string.h>

static void read_member(json_t *value, const struct member *member, char *base, struct string_map *store);

void *store_bytes(struct string_map *store, const void *bytes, size_t length)
{
    return string_map_insert(store, bytes, length, NULL)->key;
}

const char *store_string(struct string_map *store, const char *string)
{
    return store_bytes(store, string, strlen(string));
}

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static struct cell cell_of(const json_t *value)
{
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        return count_cell(json_integer_value(value));
    return (struct cell){.kind = json_is_number(value) ? CELL_REAL : CELL_EMPTY, .real = json_number_value(value)};
}

struct cell count_of_json(const json_t *value)
{
    struct cell cell = cell_of(value);
    if (json_is_string(value))
        cell.kind = parse_decimal(json_string_value(value), &cell.count) ? CELL_COUNT : CELL_EMPTY;
    else if (cell.kind == CELL_REAL)
        cell = exact_cell(cell.real);
    return cell.kind == CELL_COUNT ? cell : (struct cell){.kind = CELL_EMPTY};
}

static int64_t number_of(const json_t *value, int64_t limit, int64_t otherwise)
{
    struct cell cell = count_of_json(value);
    return cell.kind == CELL_COUNT && cell.count <= (uint64_t)(limit > 0 ? limit : INT64_MAX) ? (int64_t)cell.count
                                                                                              : otherwise;
}

static unsigned word_of(const json_t *value, const char *const *words)
{
    for (unsigned i = 0; words[i]; i++)
        if (strcmp(words[i], text_of(value)) == 0)
            return i;
    return 0;
}

static struct string_list texts_of(const json_t *array, struct string_map *store)
{
    size_t count = json_array_size(array);
    OWNED const char **items = allocate(count + 1, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = store_string(store, text_of(json_array_get(array, i)));
    return (struct string_list){store_bytes(store, items, (count + 1) * sizeof *items), count};
}

static void read_device(const json_t *object, struct device *device)
{
    device_set_names(device, text_of(json_object_get(object, "arch")), text_of(json_object_get(object, "product")));
    for (const struct device_figure *figure = device_figures; figure->name; figure++)
        if (figure->is_recorded)
            device_set(device, figure, number_of(json_object_get(object, figure->name), UINT32_MAX, 0));
}

static void read_members(json_t *object, const struct member *members, char *base, struct string_map *store)
{
    for (const struct member *member = members; member->type != MEMBER_END; member++)
        read_member(member->key ? json_object_get(object, member->key) : object, member, base, store);
}

static void read_items(json_t *value, const struct member *array, char *base, struct string_map *store)
{
    OWNED char *items = NULL;
    size_t count = 0, size = array->item_size;
    const char *name;
    json_t *item;
    while (array->type == MEMBER_LIST && json_is_object(item = json_array_get(value, count))) {
        items = grow_by_one(items, count, size);
        read_members(item, array->members, items + size * count++, store);
    }
    json_object_foreach (array->type == MEMBER_NAMED ? value : NULL, name, item) {
        if (array->members->type == MEMBER_OBJECT ? !json_is_object(item) : !json_is_number(item))
            continue;
        items = grow_by_one(items, count, size);
        *(const char **)(items + size * count) = store_string(store, name);
        read_member(item, array->members, items + size * count++, store);
    }
    *(void **)(base + array->offset) = count > 0 ? store_bytes(store, items, size * count) : NULL;
    *(size_t *)(base + array->count_offset) = count;
}

static void read_member(json_t *value, const struct member *member, char *base, struct string_map *store)
{
    void *field = base + member->offset;
    switch (member->type) {
    case MEMBER_TEXT:
        *(const char **)field = store_string(store, text_of(value));
        break;
    case MEMBER_TEXTS:
        *(struct string_list *)field = texts_of(value, store);
        break;
    case MEMBER_WORD:
        *(unsigned *)field = word_of(value, member->words);
        break;
    case MEMBER_FLAG:
        *(bool *)field = member->is_presumed ? !json_is_false(value) : json_is_true(value);
        break;
    case MEMBER_COUNT:
        *(uint64_t *)field = number_of(value, member->limit, 0);
        break;
    case MEMBER_NUMBER:
        *(int64_t *)field = number_of(value, member->limit, NOT_GIVEN);
        break;
    case MEMBER_FIGURE:
        *(uint32_t *)field = number_of(value, member->limit, 0);
        break;
    case MEMBER_CELL:
        *(struct cell *)field = cell_of(value);
        break;
    case MEMBER_DEVICE:
        read_device(value, field);
        break;
    case MEMBER_OBJECT:
        *(bool *)field = json_is_object(value);
        read_members(value, member->members, base, store);
        break;
    case MEMBER_LIST:
    case MEMBER_NAMED:
        read_items(value, member, base, store);
        break;
    case MEMBER_END:
        break;
    }
}

void struct_from_json(const char *bytes, size_t length, const struct member *members, void *base,
                      struct string_map *store)
{
    json_auto_t *root = json_loadb(bytes, length, 0, NULL);
    read_members(root, members, base, store);
}
