#include "intercept/sdk/sdk_handlers.h"

#include <pthread.h>
#include <sys/prctl.h>

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/thread.h"

/* As the collector does, it polls with naps that grow while nothing happens. */
static const uint64_t shortest_nap = 10 * MICROSECOND;
static const uint64_t longest_nap = MILLISECOND;
/* Kernels mostly end in the order of their launch, so all who wait are looked at only after every so many naps. */
enum { NAP_GROWTH = 16, OLDEST = 64, NAPS_TO_LOOK_AT_ALL = 8 };

struct signal_watch {
    struct signal_watch *next;
    hsa_signal_t signal;
    hsa_signal_condition_t condition;
    hsa_signal_value_t value;
    hsa_amd_signal_handler handler;
    void *argument;
};

struct watch_list {
    struct signal_watch *first, **end;
};

struct hsa_functions under_sdk;
_Thread_local const hsa_queue_t *sdk_spared_queue;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_news = PTHREAD_COND_INITIALIZER;
static struct watch_list standing = {.end = &standing.first}, passing = {.end = &passing.first};
static pthread_t thread;
static bool is_running, has_stopped;
static hsa_signal_t being_handled; /* Until it is destroyed. */
/* While this thread has the SDK make a queue. The handlers that it adds then are for the queue's whole life, and have
 * something to do only while others wait too. */
static _Thread_local struct queue_making {
    hsa_queue_t *ready_made; /* Until the SDK has taken it. */
} * making __attribute__((tls_model("initial-exec")));

static void append(struct watch_list *list, struct signal_watch *watch)
{
    watch->next = NULL;
    *list->end = watch;
    list->end = &watch->next;
}

static struct signal_watch *take_out(struct watch_list *list, struct signal_watch **link)
{
    struct signal_watch *watch = *link;
    *link = watch->next;
    if (!watch->next)
        list->end = link;
    return watch;
}

static bool is_due(const struct signal_watch *watch)
{
    hsa_signal_value_t value = under_sdk.signal_load_scacquire(watch->signal);
    switch (watch->condition) {
    case HSA_SIGNAL_CONDITION_EQ:
        return value == watch->value;
    case HSA_SIGNAL_CONDITION_NE:
        return value != watch->value;
    case HSA_SIGNAL_CONDITION_LT:
        return value < watch->value;
    default:
        return value >= watch->value;
    }
}

/* With the lock held, which it gives up meanwhile. Returns whether a handler was due. */
static bool handle_one(struct watch_list *list, size_t most)
{
    struct signal_watch **link = &list->first;
    for (; *link && most > 0 && !is_due(*link); most--)
        link = &(*link)->next;
    if (!*link || most == 0)
        return false;
    struct signal_watch *watch = take_out(list, link);
    being_handled = watch->signal;
    pthread_mutex_unlock(&lock);
    bool stays = watch->handler(under_sdk.signal_load_scacquire(watch->signal), watch->argument);
    pthread_mutex_lock(&lock);
    if (stays && being_handled.handle != 0)
        append(list, watch);
    else
        free(watch);
    return true;
}

static void *run(void *unused)
{
    prctl(PR_SET_TIMERSLACK, MICROSECOND);
    pthread_mutex_lock(&lock);
    for (uint64_t nap = shortest_nap, naps = 1; !has_stopped;) {
        if (handle_one(&standing, SIZE_MAX) ||
            handle_one(&passing, naps % NAPS_TO_LOOK_AT_ALL == 0 ? SIZE_MAX : OLDEST)) {
            nap = shortest_nap;
            naps = 1;
        } else if (!passing.first) {
            pthread_cond_wait(&has_news, &lock);
        } else {
            pthread_mutex_unlock(&lock);
            clock_nap(nap);
            naps++;
            nap += nap < longest_nap ? nap / NAP_GROWTH : 0;
            pthread_mutex_lock(&lock);
        }
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

hsa_status_t sdk_handlers_add(hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t value,
                              hsa_amd_signal_handler handler, void *argument)
{
    if (!under_sdk.amd_signal_async_handler)
        return hsa.amd_signal_async_handler(signal, condition, value, handler, argument);
    pthread_mutex_lock(&lock);
    is_running = is_running || (!has_stopped && start_quiet_thread(&thread, "pmctap-sdk", run, NULL) == 0);
    bool is_taken = is_running;
    if (is_taken) {
        struct signal_watch *watch = allocate(1, sizeof *watch);
        *watch = (struct signal_watch){NULL, signal, condition, value, handler, argument};
        append(making ? &standing : &passing, watch);
        pthread_cond_signal(&has_news);
    }
    pthread_mutex_unlock(&lock);
    return is_taken ? HSA_STATUS_SUCCESS
                    : under_sdk.amd_signal_async_handler(signal, condition, value, handler, argument);
}

/* The runtime would keep a signal alive for its handler. */
static hsa_status_t destroy_signal(hsa_signal_t signal)
{
    pthread_mutex_lock(&lock);
    if (signal.handle == being_handled.handle)
        being_handled.handle = 0;
    for (struct signal_watch **link = &standing.first; *link;) {
        if ((*link)->signal.handle == signal.handle)
            free(take_out(&standing, link));
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&lock);
    return under_sdk.signal_destroy(signal);
}

/* Some SDKs destroy their queues and some do not, so for those that pmctap has asked for, that is left to pmctap. */
static hsa_status_t destroy_other_queue(hsa_queue_t *handle)
{
    return handle == sdk_spared_queue ? HSA_STATUS_SUCCESS : under_sdk.queue_destroy(handle);
}

static hsa_status_t take_ready_made(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                                    queue_error_callback callback, void *data, uint32_t private_segment_size,
                                    uint32_t group_segment_size, hsa_queue_t **handle)
{
    if (!making || !making->ready_made)
        return under_sdk.amd_queue_intercept_create(agent, size, type, callback, data, private_segment_size,
                                                    group_segment_size, handle);
    *handle = making->ready_made;
    making->ready_made = NULL;
    return HSA_STATUS_SUCCESS;
}

/* The SDK gives a new queue 3 s to answer, which a busy GPU or a stopped process may need more than. */
static hsa_signal_value_t wait_for_signal(hsa_signal_t signal, hsa_signal_condition_t condition,
                                          hsa_signal_value_t value, uint64_t timeout, hsa_wait_state_t state)
{
    const struct signal_watch awaited = {.signal = signal, .condition = condition, .value = value};
    while (making && !is_due(&awaited))
        under_sdk.signal_wait_scacquire(signal, condition, value, timeout, state);
    return under_sdk.signal_wait_scacquire(signal, condition, value, timeout, state);
}

hsa_status_t sdk_handlers_make_queue(__typeof__(hsa_queue_create) *create, hsa_agent_t agent,
                                     const struct queue_request *request, hsa_queue_t **handle)
{
    struct queue_making state = {0};
    hsa_status_t status =
        under_sdk.amd_queue_intercept_create
            ? queue_request_send(under_sdk.amd_queue_intercept_create, agent, request, &state.ready_made)
            : HSA_STATUS_SUCCESS;
    if (status != HSA_STATUS_SUCCESS)
        return status;
    making = &state;
    status = queue_request_send(create, agent, request, handle);
    making = NULL;
    if (state.ready_made)
        under_sdk.queue_destroy(state.ready_made);
    return status;
}

void sdk_handlers_offer(struct root_table *table)
{
    if (has_stopped || !hsa_bind(table))
        return;
    under_sdk = hsa;
    hsa_install(&(struct hsa_functions){.amd_signal_async_handler = sdk_handlers_add,
                                        .signal_destroy = destroy_signal,
                                        .signal_wait_scacquire = wait_for_signal,
                                        .amd_queue_intercept_create = take_ready_made,
                                        .queue_destroy = destroy_other_queue});
}

/* What the SDK has wrapped for a client that traces HSA's calls stays as it is. */
void sdk_handlers_withdraw(struct root_table *table)
{
    if (!under_sdk.signal_destroy || !hsa_bind(table))
        return;
    hsa_install(&(struct hsa_functions){
        .amd_signal_async_handler =
            hsa.amd_signal_async_handler == sdk_handlers_add ? under_sdk.amd_signal_async_handler : NULL,
        .signal_destroy = hsa.signal_destroy == destroy_signal ? under_sdk.signal_destroy : NULL,
        .signal_wait_scacquire = hsa.signal_wait_scacquire == wait_for_signal ? under_sdk.signal_wait_scacquire : NULL,
        .amd_queue_intercept_create =
            hsa.amd_queue_intercept_create == take_ready_made ? under_sdk.amd_queue_intercept_create : NULL,
        .queue_destroy = hsa.queue_destroy == destroy_other_queue ? under_sdk.queue_destroy : NULL,
    });
    hsa_bind(table);
}

void sdk_handlers_stop(void)
{
    pthread_mutex_lock(&lock);
    bool was_running = is_running;
    has_stopped = true;
    is_running = false;
    pthread_cond_signal(&has_news);
    pthread_mutex_unlock(&lock);
    if (was_running)
        pthread_join(thread, NULL);
}
