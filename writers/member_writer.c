#include "writers/member_writer.h"

#include "record/cell.h"
#include "record/device.h"

static void put_member(struct json_writer *json, const char *key, const struct member *member, const char *base);

static void put_figure(struct json_writer *json, const char *key, uint32_t figure)
{
    json_put_optional(json, key, figure > 0 ? (int64_t)figure : NOT_GIVEN);
}

static void put_cell(struct json_writer *json, const char *key, const struct cell *cell)
{
    if (cell->kind == CELL_COUNT)
        json_put_count(json, key, cell->count);
    else if (cell->kind == CELL_REAL)
        json_put_real(json, key, cell->real);
}

static void put_figures(struct json_writer *json, const struct device *device)
{
    /* In the struct's order, where the table has that of sysinfo.csv. */
    for (size_t offset = offsetof(struct device, compute_units); offset < sizeof *device; offset += sizeof(uint32_t))
        for (const struct device_figure *figure = device_figures; figure->name; figure++)
            if (figure->offset == offset && figure->is_recorded)
                put_figure(json, figure->name, device_get(device, figure));
}

static void put_items(struct json_writer *json, const struct member *array, const char *base)
{
    const char *items = *(void *const *)(base + array->offset);
    for (size_t i = 0; i < *(const size_t *)(base + array->count_offset); i++) {
        const char *item = items + i * array->item_size;
        if (array->type == MEMBER_NAMED)
            put_member(json, *(const char *const *)item, array->members, item);
        else
            json_put_struct(json, NULL, array->members, item);
    }
}

static void put_member(struct json_writer *json, const char *key, const struct member *member, const char *base)
{
    const void *value = base + member->offset;
    switch (member->type) {
    case MEMBER_TEXT:
        if (*(const char *const *)value || !member->is_optional)
            json_put_string(json, key, *(const char *const *)value);
        break;
    case MEMBER_TEXTS:
        json_put_strings(json, key, value);
        break;
    case MEMBER_WORD:
        json_put_string(json, key, member->words[*(const unsigned *)value]);
        break;
    case MEMBER_FLAG:
        json_put_bool(json, key, *(const bool *)value);
        break;
    case MEMBER_COUNT:
        json_put_count(json, key, *(const uint64_t *)value);
        break;
    case MEMBER_NUMBER:
        json_put_optional(json, key, *(const int64_t *)value);
        break;
    case MEMBER_FIGURE:
        put_figure(json, key, *(const uint32_t *)value);
        break;
    case MEMBER_CELL:
        put_cell(json, key, value);
        break;
    case MEMBER_DEVICE:
        if (member->is_figures) {
            put_figures(json, value);
        } else {
            json_put_string(json, "arch", ((const struct device *)value)->arch);
            json_put_string(json, "product", ((const struct device *)value)->product);
        }
        break;
    case MEMBER_OBJECT:
        if (*(const bool *)value)
            json_put_struct(json, key, member->members, base);
        break;
    case MEMBER_LIST:
        json_put_array(json, key);
        put_items(json, member, base);
        json_put_end(json);
        break;
    case MEMBER_NAMED:
        put_items(json, member, base);
        break;
    case MEMBER_END:
        break;
    }
}

void json_put_struct(struct json_writer *json, const char *key, const struct member *members, const void *base)
{
    json_put_object(json, key);
    for (const struct member *member = members; member->type != MEMBER_END; member++)
        put_member(json, member->key, member, base);
    json_put_end(json);
}
