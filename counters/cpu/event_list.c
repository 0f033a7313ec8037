#include "counters/cpu/event_list.h"

#include <stdlib.h>

#include "common/memory.h"
#include "common/text.h"
#include "counters/cpu/descriptors.h"
#include "counters/cpu/event_set.h"

enum {
    NEAR = 2,
    EVENT_RECORD_ROOM = 1 << 20, /* PAPI adds members at the end: 7.0 writes 7 KB, and 7.2 writes 23 KB */
};

/* PAPI_NTV_ENUM_UMASKS has changed its value between two releases that both call themselves 7.2. Each release refuses
 * the other's. */
static bool next_mask(const struct papi *papi, int *code)
{
    enum { MASKS_UNTIL_7_2 = 15, MASKS_SINCE_7_2 = 18 };
    return papi->enum_cmp_event(code, MASKS_UNTIL_7_2, CPU_COMPONENT) == PAPI_OK ||
           papi->enum_cmp_event(code, MASKS_SINCE_7_2, CPU_COMPONENT) == PAPI_OK;
}

/* The presets, then the native events. The caller frees the result. */
static int *list_codes(const struct papi *papi, bool with_masks, size_t *count)
{
    int *codes = NULL;
    int code = PAPI_PRESET_MASK;
    for (int next = PAPI_ENUM_FIRST; papi->enum_event(&code, next) == PAPI_OK; next = PAPI_ENUM_EVENTS)
        *APPEND(codes, *count) = code;
    code = PAPI_NATIVE_MASK;
    for (int next = PAPI_ENUM_FIRST; papi->enum_cmp_event(&code, next, CPU_COMPONENT) == PAPI_OK;
         next = PAPI_ENUM_EVENTS) {
        *APPEND(codes, *count) = code;
        for (int mask = code; with_masks && next_mask(papi, &mask);)
            *APPEND(codes, *count) = mask;
    }
    return codes;
}

static char *preset_code(const PAPI_event_info_t *event)
{
    struct text code = {0};
    text_append(&code, event->postfix[0] ? event->postfix : event->derived);
    for (size_t i = 0; i < event->count && i < PAPI_MAX_INFO_TERMS; i++)
        text_format(&code, " %s", event->name[i]);
    return text_release(&code);
}

/* PAPI puts the event's text before each of its masks' texts. */
static const char *own_description(const PAPI_event_info_t *event)
{
    static const char marker[] = "masks:";
    const char *mask = strstr(event->long_descr, marker);
    return mask && mask[strlen(marker)] ? mask + strlen(marker) : event->long_descr;
}

static void list_event(const struct papi *papi, const PAPI_event_info_t *event, struct event_list *list)
{
    bool is_preset = IS_PRESET(event->event_code);
    bool is_qualifier = strchr(event->symbol, '=') != NULL;
    if (is_qualifier || (is_preset && event->count == 0))
        return;
    struct listed_event *listed = APPEND(list->events, list->count);
    listed->name = copy_string(event->symbol);
    listed->description = copy_string(own_description(event));
    listed->is_preset = is_preset;
    OWNED char *spelling = event_spelling(event->symbol);
    listed->is_countable = event_is_countable(papi, spelling, NULL);
    listed->code = is_preset ? preset_code(event) : descriptors_last_encoding();
}

struct event_list event_list_create(const char *papi_lib, struct problems *problems)
{
    struct event_list list = {0};
    const char *failure;
    papi_lock();
    const struct papi *papi = papi_open(USE_FOR_LAUNCHES, papi_lib, &failure);
    OWNED char *disabled = papi ? papi_explain_if_disabled(papi) : NULL;
    if (!papi || disabled) {
        problems_add(problems, PROBLEM_WARNING, NULL, "no CPU events: %s", papi ? disabled : failure);
    } else {
        list.source = format_string("PAPI %d.%d", papi->major, papi->minor);
        size_t count = 0;
        OWNED int *codes = list_codes(papi, true, &count);
        OWNED PAPI_event_info_t *event = allocate(1, EVENT_RECORD_ROOM);
        for (size_t i = 0; i < count; i++)
            if (papi->get_event_info(codes[i], event) == PAPI_OK)
                list_event(papi, event, &list);
    }
    papi_unlock();
    return list;
}

void event_list_destroy(struct event_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->events[i].name);
        free(list->events[i].description);
        free(list->events[i].code);
    }
    free(list->events);
    free(list->source);
    *list = (struct event_list){0};
}

char *event_list_suggest(const struct papi *papi, const char *misspelt)
{
    size_t count = 0, least = NEAR + 1;
    OWNED int *codes = list_codes(papi, false, &count);
    OWNED PAPI_event_info_t *event = allocate(1, EVENT_RECORD_ROOM);
    char *nearest = NULL;
    for (size_t i = 0; i < count; i++) {
        if (papi->get_event_info(codes[i], event) == PAPI_OK && spelling_distance(misspelt, event->symbol) < least) {
            least = spelling_distance(misspelt, event->symbol);
            free(nearest);
            nearest = copy_string(event->symbol);
        }
    }
    return nearest;
}
