#include "tests/vgpu/device/events.h"

#include "tests/vgpu/device/host.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Events of other types than "signal" have no mailbox, and their ids follow those that do. */
enum { SIGNAL_EVENTS = KFD_SIGNAL_EVENT_LIMIT, ALL_EVENTS = SIGNAL_EVENTS + 256, NS_PER_MS = 1000000 };
#define MAILBOX_EMPTY UINT64_MAX
#define WAIT_FOREVER UINT32_MAX

struct event {
    bool exists;
    bool auto_reset;
    bool is_set;
    uint32_t type;
    uint64_t age;      /* 1 more than how often it has fired */
    uint64_t fired_at; /* on the clock of `struct events` */
};

struct waiter {
    struct waiter *next;
    const struct kfd_event_data *list;
    uint32_t count;
    uint64_t since;
    atomic_uint woken;
};

struct events {
    pthread_mutex_t lock;
    uint64_t clock; /* counts firings */
    uint64_t *mailboxes;
    struct waiter *waiters;
    struct kfd_hsa_memory_exception_data fault;
    struct event table[ALL_EVENTS];
};

struct events *events_create(void)
{
    struct events *events = host_allocate(sizeof *events);
    pthread_mutex_init(&events->lock, NULL);
    return events;
}

void events_set_mailboxes(struct events *events, uint64_t *mailboxes)
{
    pthread_mutex_lock(&events->lock);
    events->mailboxes = mailboxes;
    for (uint32_t id = 0; id < SIGNAL_EVENTS; id++)
        mailboxes[id] = MAILBOX_EMPTY;
    pthread_mutex_unlock(&events->lock);
}

static struct event *find(struct events *events, uint32_t id)
{
    return id < ALL_EVENTS && events->table[id].exists ? &events->table[id] : NULL;
}

static bool waits_for(const struct waiter *waiter, uint32_t id)
{
    for (uint32_t i = 0; i < waiter->count; i++) {
        if (waiter->list[i].event_id == id)
            return true;
    }
    return false;
}

/* An auto-reset event stays set only if nobody was waiting. */
static void fire(struct events *events, uint32_t id)
{
    struct event *event = &events->table[id];
    event->fired_at = ++events->clock;
    event->age++;
    event->is_set = true;
    for (struct waiter *waiter = events->waiters; waiter; waiter = waiter->next) {
        if (!waits_for(waiter, id))
            continue;
        event->is_set = !event->auto_reset;
        if (!atomic_exchange(&waiter->woken, 1))
            host_wake(&waiter->woken);
    }
}

int events_add(struct events *events, struct kfd_ioctl_create_event_args *request)
{
    bool has_mailbox = request->event_type == KFD_IOC_EVENT_SIGNAL || request->event_type == KFD_IOC_EVENT_DEBUG_EVENT;
    uint32_t id = has_mailbox ? 1 : SIGNAL_EVENTS; /* The runtimes take id 0 for no event. */
    uint32_t end = has_mailbox ? SIGNAL_EVENTS : ALL_EVENTS;
    pthread_mutex_lock(&events->lock);
    while (id < end && events->table[id].exists)
        id++;
    if (id < end) {
        events->table[id] =
            (struct event){.exists = true, .auto_reset = request->auto_reset, .type = request->event_type, .age = 1};
        request->event_id = request->event_trigger_data = id;
        request->event_slot_index = has_mailbox ? id : 0;
        request->event_page_offset = has_mailbox; /* The caller has the page already, and only tests this for 0. */
    }
    pthread_mutex_unlock(&events->lock);
    return id < end ? 0 : ENOSPC;
}

enum change { CHANGE_SET, CHANGE_RESET, CHANGE_REMOVE };

static int apply(struct events *events, uint32_t id, enum change change)
{
    pthread_mutex_lock(&events->lock);
    struct event *event = find(events, id);
    if (event && change == CHANGE_RESET) {
        event->is_set = false;
    } else if (event) {
        fire(events, id);
        event->exists = change != CHANGE_REMOVE;
    }
    pthread_mutex_unlock(&events->lock);
    return event ? 0 : EINVAL;
}

int events_remove(struct events *events, uint32_t id)
{
    return apply(events, id, CHANGE_REMOVE);
}

int events_set(struct events *events, uint32_t id)
{
    return apply(events, id, CHANGE_SET);
}

int events_reset(struct events *events, uint32_t id)
{
    return apply(events, id, CHANGE_RESET);
}

static bool empty_mailbox(struct events *events, uint32_t id)
{
    if (id >= SIGNAL_EVENTS || !events->table[id].exists || events->mailboxes[id] == MAILBOX_EMPTY)
        return false;
    events->mailboxes[id] = MAILBOX_EMPTY;
    fire(events, id);
    return true;
}

void events_interrupt(struct events *events, uint32_t id)
{
    pthread_mutex_lock(&events->lock);
    if (events->mailboxes && !empty_mailbox(events, id)) {
        for (uint32_t other = 0; other < SIGNAL_EVENTS; other++)
            empty_mailbox(events, other);
    }
    pthread_mutex_unlock(&events->lock);
}

void events_report_fault(struct events *events, const struct kfd_hsa_memory_exception_data *fault)
{
    bool heard = false;
    pthread_mutex_lock(&events->lock);
    events->fault = *fault;
    for (uint32_t id = SIGNAL_EVENTS; id < ALL_EVENTS; id++) {
        if (events->table[id].exists && events->table[id].type == KFD_IOC_EVENT_MEMORY) {
            fire(events, id);
            heard = true;
        }
    }
    pthread_mutex_unlock(&events->lock);
    if (!heard)
        host_stop("memory fault at address %#llx", fault->va);
}

/* From version 1.14 a waiter may say at which age it last saw a signal. Older headers have no name for the field. */
static uint64_t age_seen(const struct event *event, const struct kfd_event_data *data)
{
    uint64_t age;
    memcpy(&age, data, sizeof age);
    return event->type == KFD_IOC_EVENT_SIGNAL ? age : 0;
}

/* Makes the events that were set before the wait, or have aged since, count as fired during it. */
static void take_set_events(struct events *events, const struct waiter *waiter)
{
    for (uint32_t i = 0; i < waiter->count; i++) {
        struct event *event = find(events, waiter->list[i].event_id);
        uint64_t seen = event ? age_seen(event, &waiter->list[i]) : 0;
        if (event && (event->is_set || (seen && seen != event->age))) {
            event->fired_at = ++events->clock;
            event->is_set &= !event->auto_reset;
        }
    }
}

static uint32_t wait_result(struct events *events, const struct waiter *waiter, bool for_all)
{
    uint32_t fired = 0;
    for (uint32_t i = 0; i < waiter->count; i++) {
        const struct event *event = find(events, waiter->list[i].event_id);
        if (!event)
            return KFD_IOC_WAIT_RESULT_FAIL;
        fired += event->fired_at > waiter->since;
    }
    return fired >= (for_all ? waiter->count : 1) ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
}

static void leave(struct events *events, const struct waiter *waiter, struct kfd_event_data *list)
{
    struct waiter **link = &events->waiters;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    for (uint32_t i = 0; i < waiter->count; i++) {
        const struct event *event = find(events, list[i].event_id);
        if (event && event->type == KFD_IOC_EVENT_MEMORY && event->fired_at > waiter->since)
            list[i].memory_exception_data = events->fault;
        else if (event && event->fired_at > waiter->since && age_seen(event, &list[i]))
            memcpy(&list[i], &event->age, sizeof event->age);
    }
}

int events_wait(struct events *events, struct kfd_ioctl_wait_events_args *request)
{
    struct kfd_event_data *list = host_pointer(request->events_ptr);
    uint64_t deadline =
        request->timeout == WAIT_FOREVER ? HOST_NEVER : host_now() + (uint64_t)request->timeout * NS_PER_MS;
    pthread_mutex_lock(&events->lock);
    struct waiter waiter = {
        .next = events->waiters, .list = list, .count = request->num_events, .since = events->clock};
    events->waiters = &waiter;
    take_set_events(events, &waiter);
    for (;;) {
        request->wait_result = wait_result(events, &waiter, request->wait_for_all);
        if (request->wait_result != KFD_IOC_WAIT_RESULT_TIMEOUT || host_now() >= deadline)
            break;
        atomic_store(&waiter.woken, 0);
        pthread_mutex_unlock(&events->lock);
        host_sleep(&waiter.woken, 0, deadline);
        pthread_mutex_lock(&events->lock);
    }
    leave(events, &waiter, list);
    pthread_mutex_unlock(&events->lock);
    return request->wait_result == KFD_IOC_WAIT_RESULT_FAIL ? EIO : 0;
}
