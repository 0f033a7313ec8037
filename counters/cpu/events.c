#include "counters/cpu/events.h"

#include <stdlib.h>

#include "common/ascii.h"
#include "common/memory.h"
#include "common/string_list.h"
#include "counters/cpu/event_list.h"
#include "counters/cpu/event_set.h"
#include "counters/cpu/papi.h"
#include "counters/cpu/renames.h"

/* PAPI copies names into buffers of this size without looking, and we may add qualifiers. */
enum { NAME_LIMIT = PAPI_2MAX_STR_LEN - 32 };

/* With these the kernel would send the program a signal that ends it. */
static const char *const sampling_qualifiers[] = {"period", "freq"};

/* For a CPU on which this PAPI has no presets. The kernel maps these to the events that PAPI's presets name. */
static const struct {
    const char *preset, *generic;
} generic_events[] = {{"PAPI_TOT_CYC", "perf::CYCLES"}, {"PAPI_TOT_INS", "perf::INSTRUCTIONS"}};

static bool has_qualifier(const char *name, const char *qualifier)
{
    for (const char *part = strpbrk(name, ":."); part; part = strpbrk(part + 1, ":."))
        if (ascii_starts_with(part + 1, qualifier) && strchr("=:.", part[1 + strlen(qualifier)]))
            return true;
    return false;
}

void cpu_event_refuse(struct cpu_event *event, char *cause)
{
    free(event->spelling);
    event->spelling = NULL;
    event->refusal = cause;
}

static void refuse_mistake(struct cpu_event *event, char *cause)
{
    cpu_event_refuse(event, cause);
    event->is_mistake = true;
}

static void check_form(struct cpu_event *event)
{
    const char *name = event->name;
    for (size_t i = 0; i < COUNT_OF(sampling_qualifiers) && event->spelling; i++)
        if (has_qualifier(name, sampling_qualifiers[i]))
            refuse_mistake(event, format_string("pmctap counts and does not sample; leave out the qualifier :%s",
                                                sampling_qualifiers[i]));
    if (event->spelling && strlen(name) > NAME_LIMIT)
        refuse_mistake(event, format_string("PAPI's names have at most %d characters", NAME_LIMIT));
    if (event->spelling && (ascii_starts_with(name, "rocm") || ascii_starts_with(name, "rocp_sdk")) &&
        strstr(name, ":::"))
        refuse_mistake(event, copy_string("PAPI's GPU components would take pmctap's counters, and stay off; give "
                                          "the GPU counter's own name, as pmctap list shows it"));
}

static bool is_known(const struct papi *papi, const char *spelling)
{
    int code;
    return strlen(spelling) <= NAME_LIMIT && papi->event_name_to_code(spelling, &code) == PAPI_OK;
}

/* A name under another CPU's PMU may be right on the node where the program will run. */
static void refuse_unknown(const struct papi *papi, struct cpu_event *event)
{
    bool is_portable = ascii_starts_with(event->name, "PAPI_") || ascii_starts_with(event->name, "perf::");
    if (!is_portable && strstr(event->name, "::")) {
        cpu_event_refuse(event, copy_string("PAPI knows no such event on this CPU; see pmctap list --cpu"));
        return;
    }
    OWNED char *nearest = event_list_suggest(papi, event->name);
    if (nearest && ascii_compare(nearest, event->name) == 0)
        cpu_event_refuse(event, copy_string("PAPI does not define it for this CPU; see pmctap list --cpu, or name a "
                                            "newer PAPI with --papi-lib"));
    else if (nearest)
        refuse_mistake(event, format_string("PAPI knows no such event; did you mean %s?", nearest));
    else if (is_portable)
        refuse_mistake(event, copy_string("PAPI knows no such event or qualifier; see pmctap list --cpu"));
    else
        refuse_mistake(event, copy_string("PAPI knows no such event here; see pmctap list --cpu, or write PMU::NAME "
                                          "for an event of the compute nodes' CPU"));
}

static void try_other_names(const struct papi *papi, struct cpu_event *event, struct problems *problems)
{
    SCOPED(renames) renames = {0};
    SCOPED(string_list) others = {0};
    renames_load(&renames, problems);
    renames_alternatives(&renames, event->name, &others);
    const struct rename *removal = renames_find_removal(&renames, event->name);
    size_t known = 0;
    while (known < others.count && !is_known(papi, others.items[known]))
        known++;

    if (known < others.count) {
        free(event->spelling);
        event->spelling = event_spelling(others.items[known]);
        problems_add(problems, PROBLEM_NOTE, NULL, "this PAPI knows %s as %s; it is counted under the name you gave",
                     event->name, others.items[known]);
    } else if (removal) {
        cpu_event_refuse(event,
                         format_string("the event was removed%s%s%s; drop it, or name an older PAPI with "
                                       "--papi-lib",
                                       removal->remark[0] ? " (" : "", removal->remark, removal->remark[0] ? ")" : ""));
    } else if (others.count > 0) {
        cpu_event_refuse(event, format_string("PAPI knows it on this CPU neither so nor as %s; see pmctap list --cpu",
                                              others.items[0]));
    } else {
        refuse_unknown(papi, event);
    }
}

static bool is_of_other_component(const struct papi *papi, const char *spelling)
{
    int code;
    return papi->event_name_to_code(spelling, &code) == PAPI_OK && papi->get_event_component(code) > CPU_COMPONENT;
}

static void resolve(const struct papi *papi, struct cpu_event *event, struct problems *problems)
{
    char *cause;
    for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
        if (ascii_compare(event->name, generic_events[i].preset) == 0 && !is_known(papi, event->spelling)) {
            free(event->spelling);
            event->spelling = copy_string(generic_events[i].generic);
        }
    }
    if (!is_known(papi, event->spelling))
        try_other_names(papi, event, problems);
    if (!event->spelling)
        return;
    if (is_of_other_component(papi, event->spelling))
        cpu_event_refuse(event, copy_string("it is no event of a CPU core, and pmctap uses PAPI for no others; see "
                                            "pmctap list --cpu"));
    else if (!event_is_countable(papi, event->spelling, &cause))
        cpu_event_refuse(event, cause);
}

struct cpu_events cpu_events_resolve(const char *const *names, size_t count, enum papi_use use, const char *papi_lib,
                                     struct problems *problems)
{
    struct cpu_events events = {.items = allocate(count, sizeof *events.items), .count = count};
    const char *failure = NULL;
    events.papi = count > 0 ? papi_open(use, papi_lib, &failure) : NULL;
    OWNED char *disabled = events.papi ? papi_explain_if_disabled(events.papi) : NULL;
    for (size_t i = 0; i < count; i++) {
        struct cpu_event *event = &events.items[i];
        *event = (struct cpu_event){.name = copy_string(names[i]), .spelling = event_spelling(names[i])};
        check_form(event);
        if (event->spelling && (!events.papi || disabled))
            cpu_event_refuse(event, copy_string(events.papi ? disabled : failure));
        else if (event->spelling)
            resolve(events.papi, event, problems);
    }
    return events;
}

void cpu_events_report(const struct cpu_events *events, bool mistakes_only, struct problems *problems)
{
    for (size_t i = 0; i < events->count; i++) {
        const struct cpu_event *event = &events->items[i];
        if (!event->refusal || (mistakes_only && !event->is_mistake))
            continue;
        SCOPED(string_list) alike = {0};
        for (size_t other = 0; other < events->count; other++)
            if (events->items[other].refusal && strcmp(events->items[other].refusal, event->refusal) == 0)
                string_list_add(&alike, events->items[other].name);
        OWNED char *names = string_list_join(&alike, ", ");
        problems_add(problems, event->is_mistake ? PROBLEM_MISTAKE : PROBLEM_WARNING, event->name, "%s %s: %s",
                     mistakes_only ? "cannot count" : "not counting", names, event->refusal);
    }
}

void cpu_events_destroy(struct cpu_events *events)
{
    for (size_t i = 0; i < events->count; i++) {
        free(events->items[i].name);
        free(events->items[i].spelling);
        free(events->items[i].refusal);
    }
    free(events->items);
    *events = (struct cpu_events){0};
}

bool cpu_event_is_known(const char *name, const char *papi_lib)
{
    SCOPED(renames) renames = {0};
    SCOPED(string_list) others = {0};
    renames_load(&renames, NULL);
    renames_alternatives(&renames, name, &others);
    if (others.count > 0 || renames_find_removal(&renames, name))
        return true;

    const char *failure;
    papi_lock();
    const struct papi *papi = papi_open(USE_FOR_LAUNCHES, papi_lib, &failure);
    bool knows = papi && is_known(papi, name);
    papi_unlock();
    return knows;
}
