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

typedef void event_visitor(const struct papi *papi, const PAPI_event_info_t *event, void *context);

struct event_walk {
    const struct papi *papi;
    event_visitor *visit;
    void *context;
    PAPI_event_info_t *event;
};

static void visit_code(const struct event_walk *walk, int code)
{
    if (walk->papi->get_event_info(code, walk->event) == PAPI_OK)
        walk->visit(walk->papi, walk->event, walk->context);
}

/* PAPI_NTV_ENUM_UMASKS has changed its value between two releases that both call themselves 7.2. Each release refuses
 * the other's. */
static bool next_mask(const struct papi *papi, int *code)
{
    enum { MASKS_UNTIL_7_2 = 15, MASKS_SINCE_7_2 = 18 };
    return papi->enum_cmp_event(code, MASKS_UNTIL_7_2, CPU_COMPONENT) == PAPI_OK ||
           papi->enum_cmp_event(code, MASKS_SINCE_7_2, CPU_COMPONENT) == PAPI_OK;
}

static void visit_events(const struct papi *papi, bool with_masks, event_visitor *visit, void *context)
{
    struct event_walk walk = {papi, visit, context, allocate(1, EVENT_RECORD_ROOM)};
    int code = PAPI_PRESET_MASK;
    for (int next = PAPI_ENUM_FIRST; papi->enum_event(&code, next) == PAPI_OK; next = PAPI_ENUM_EVENTS)
        visit_code(&walk, code);
    code = PAPI_NATIVE_MASK;
    for (int next = PAPI_ENUM_FIRST; papi->enum_cmp_event(&code, next, CPU_COMPONENT) == PAPI_OK;
         next = PAPI_ENUM_EVENTS) {
        visit_code(&walk, code);
        for (int mask = code; with_masks && next_mask(papi, &mask);)
            visit_code(&walk, mask);
    }
    free(walk.event);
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

static void list_event(const struct papi *papi, const PAPI_event_info_t *event, void *context)
{
    struct event_list *list = context;
    bool is_preset = IS_PRESET(event->event_code);
    bool is_qualifier = strchr(event->symbol, '=') != NULL;
    if (is_qualifier || (is_preset && event->count == 0))
        return;
    struct listed_event *listed = APPEND(list->events, list->count);
    listed->name = copy_string(event->symbol);
    listed->description = copy_string(own_description(event));
    listed->is_preset = is_preset;
    char *spelling = event_spelling(event->symbol);
    listed->is_countable = event_is_countable(papi, spelling, NULL);
    free(spelling);
    listed->code = is_preset ? preset_code(event) : descriptors_last_encoding();
}

struct event_list event_list_create(const char *papi_lib, struct problems *problems)
{
    struct event_list list = {0};
    const char *failure;
    papi_lock();
    const struct papi *papi = papi_open(USE_FOR_LAUNCHES, papi_lib, &failure);
    char *disabled = papi ? papi_explain_if_disabled(papi) : NULL;
    if (!papi || disabled) {
        problems_add(problems, PROBLEM_WARNING, NULL, "no CPU events: %s", papi ? disabled : failure);
    } else {
        list.source = format_string("PAPI %d.%d", papi->major, papi->minor);
        visit_events(papi, true, list_event, &list);
    }
    papi_unlock();
    free(disabled);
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

struct name_search {
    const char *misspelt;
    char *nearest;
    size_t distance;
};

static void compare_name(const struct papi *papi, const PAPI_event_info_t *event, void *context)
{
    (void)papi;
    struct name_search *search = context;
    size_t distance = spelling_distance(search->misspelt, event->symbol);
    if (distance < search->distance) {
        free(search->nearest);
        search->nearest = copy_string(event->symbol);
        search->distance = distance;
    }
}

char *event_list_suggest(const struct papi *papi, const char *misspelt)
{
    struct name_search search = {.misspelt = misspelt, .distance = NEAR + 1};
    visit_events(papi, false, compare_name, &search);
    return search.nearest;
}
