/* From the names that a user gave to events that this machine can count, with a reason for each that it cannot. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/problems.h"
#include "counters/cpu/private_papi.h"

struct cpu_event {
    char *name;      /* as the user spelt it */
    char *spelling;  /* as this PAPI wants it; NULL once the event is refused */
    char *refusal;   /* cause and remedy */
    bool is_mistake; /* the name is wrong on any machine */
};

/* One for each name, in their order. */
struct cpu_events {
    const struct papi *papi; /* NULL if none could be loaded */
    struct cpu_event *items;
    size_t count;
};

/* Finds each name's spelling and tries it alone. Adds notes on renamed events. Needs papi_lock. */
struct cpu_events cpu_events_resolve(const char *const *names, size_t count, enum papi_use use, const char *papi_lib,
                                     struct problems *problems);

/* Takes `cause`. */
void cpu_event_refuse(struct cpu_event *event, char *cause);

/* Adds a problem for each refused event, or only for the mistakes. Events with one cause share one text. */
void cpu_events_report(const struct cpu_events *events, bool mistakes_only, struct problems *problems);

void cpu_events_destroy(struct cpu_events *events);
