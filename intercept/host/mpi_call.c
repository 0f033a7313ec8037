/* MPI is asked about a call's arguments only once the call has succeeded, so a wrong one fails as it would without us.
 */
#include "intercept/host/mpi_call.h"

#include "common/clock.h"
#include "common/memory.h"
#include "intercept/host/mpi_requests.h"

enum { FEW_REQUESTS = 32 };

/* The peer of a call that has had more than one. */
#define SEVERAL_PEERS (TRACE_UNKNOWN - 1)

/* The requests or the message that a call names, taken out of the table while it runs. */
struct held_requests {
    const void *handles;
    size_t count;
    struct mpi_request *requests;
    void *own_statuses;
    bool has_completed; /* Some request, and not only null and inactive ones. */
    struct mpi_request few[FEW_REQUESTS];
    struct mpi_status few_statuses[FEW_REQUESTS];
};

/* Polls that have found nothing, and between which the thread has done next to nothing else. */
static _Thread_local struct mpi_spin {
    const char *name; /* NULL if there are none. */
    uint64_t start_ns, end_ns, away_ns;
} spin;

int mpi_call_plainly(void *real, const uintptr_t *arguments)
{
    const uintptr_t *a = arguments;
    return ((int (*)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                     uintptr_t, uintptr_t, uintptr_t))real)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                                            a[10], a[11]);
}

static void put_row(struct traced_row *row, uint64_t end_ns, struct mpi_traffic traffic)
{
    row->end_ns = end_ns;
    row->bytes = traffic.bytes;
    row->bytes_received = traffic.bytes_received;
    row->peer = traffic.peer == SEVERAL_PEERS ? TRACE_UNKNOWN : traffic.peer;
    trace_put(row);
}

static void put_spin(struct mpi_traffic traffic)
{
    struct traced_row row;
    if (trace_begin(&row, RECORD_MPI_CALL, spin.name, ranges_current())) {
        row.start_ns = spin.start_ns;
        put_row(&row, spin.end_ns, traffic);
    }
    spin.name = NULL;
}

static void break_spin(void)
{
    if (spin.name && spin.end_ns - spin.start_ns >= MILLISECOND)
        put_spin(NO_TRAFFIC);
    spin.name = NULL;
}

/* A spin shares the row of the poll that ends it. A long one is cut, so that it is on disk in time. */
static void note_poll(const char *name, uint64_t start_ns, uint64_t end_ns, const struct mpi_traffic *found)
{
    /* Longer pauses are work, unless they are as rare as interrupts. */
    uint64_t pause = start_ns - spin.end_ns;
    spin.away_ns += pause > 2 * MICROSECOND ? pause : 0;
    if (spin.away_ns > (spin.end_ns - spin.start_ns) / 8)
        break_spin();
    if (!spin.name)
        spin = (struct mpi_spin){.start_ns = start_ns};
    spin.name = name;
    spin.end_ns = end_ns;
    if (found || end_ns - spin.start_ns >= 10 * MILLISECOND)
        put_spin(found ? *found : NO_TRAFFIC);
}

static void add_bytes(uint64_t *sum, uint64_t bytes)
{
    if (bytes != TRACE_UNKNOWN)
        *sum = (*sum == TRACE_UNKNOWN ? 0 : *sum) + bytes;
}

static void add_peer(struct mpi_traffic *traffic, uint64_t peer)
{
    bool is_single = peer != TRACE_UNKNOWN && (traffic->peer == TRACE_UNKNOWN || traffic->peer == peer);
    traffic->peer = is_single ? peer : SEVERAL_PEERS;
}

static void add_received(struct mpi_traffic *traffic, struct mpi_members *members, const void *status, int source)
{
    add_bytes(&traffic->bytes_received, source < 0 ? 0 : mpi_bytes_received(status));
    if (source >= 0)
        add_peer(traffic, mpi_world_rank(members, source));
}

/* Also gives the call a place for the statuses that we need, if the program has none. */
static void hold_requests(struct held_requests *held, struct mpi_call *call)
{
    enum mpi_role role = call_has(call, ROLE_MESSAGE) ? ROLE_MESSAGE : ROLE_REQUESTS;
    int count = call_has(call, ROLE_REQUEST_COUNT) ? call_int(call, ROLE_REQUEST_COUNT) : 1;
    held->handles = call_has(call, role) ? call_pointer(call, role) : NULL;
    held->count = held->handles && count > 0 && (count <= FEW_REQUESTS || !memory_is_short()) ? (size_t)count : 0;
    held->requests = held->count <= FEW_REQUESTS ? held->few : allocate(held->count, sizeof *held->requests);
    held->own_statuses = NULL;
    held->has_completed = false;
    bool needs_statuses = call->function->form != FORM_COMPLETE;
    for (size_t i = 0; i < held->count; i++) {
        held->requests[i] = mpi_requests_take(mpi_handle_at(held->handles, i));
        needs_statuses |= held->requests[i].is_receive;
    }
    role = call_has(call, ROLE_STATUSES) ? ROLE_STATUSES : ROLE_STATUS;
    if (!needs_statuses || !call_has(call, role) || call_word(call, role) != mpi_abi.ignored_status)
        return;
    if (role == ROLE_STATUSES && held->count > FEW_REQUESTS)
        held->own_statuses = allocate(held->count, mpi_abi.status_size);
    call->arguments[call->places[role] - 1] = (uintptr_t)(held->own_statuses ? held->own_statuses : held->few_statuses);
}

static void release_requests(struct held_requests *held)
{
    for (size_t i = 0; i < held->count; i++) {
        if (held->requests[i].is_known && held->requests[i].handle == mpi_handle_at(held->handles, i))
            mpi_requests_put(&held->requests[i]);
        else
            mpi_members_release(held->requests[i].members);
    }
    if (held->requests != held->few)
        free(held->requests);
    if (held->own_statuses)
        free(held->own_statuses);
}

/* An earlier request with this handle may have ended where we did not see it. */
static void remember(const struct mpi_call *call, enum mpi_role role, struct mpi_request request)
{
    request.handle = mpi_handle_at(call_pointer(call, role), 0);
    request.is_known = true;
    mpi_members_release(mpi_requests_take(request.handle).members);
    if (request.is_receive || role == ROLE_NEW_PERSISTENT) {
        mpi_members_retain(request.members);
        mpi_requests_put(&request);
    }
}

/* A persistent request moves nothing until it is started. */
static struct mpi_traffic remember_request(const struct mpi_call *call, struct mpi_traffic traffic, bool is_receive,
                                           struct mpi_members *members)
{
    struct mpi_request request = {.members = is_receive ? members : NULL,
                                  .is_receive = is_receive,
                                  .bytes = traffic.bytes,
                                  .bytes_received = traffic.bytes_received,
                                  .peer = traffic.peer};
    if (call_has(call, ROLE_NEW_REQUEST))
        remember(call, ROLE_NEW_REQUEST, request);
    if (call_has(call, ROLE_NEW_WITHOUT_STATUS))
        remember(call, ROLE_NEW_WITHOUT_STATUS, (struct mpi_request){0});
    if (!call_has(call, ROLE_NEW_PERSISTENT))
        return traffic;
    remember(call, ROLE_NEW_PERSISTENT, request);
    return (struct mpi_traffic){TRACE_UNKNOWN, TRACE_UNKNOWN, traffic.peer};
}

static struct mpi_traffic message_traffic(const struct mpi_call *call, const struct held_requests *held)
{
    struct mpi_traffic traffic = NO_TRAFFIC;
    bool is_matched = held->count > 0 && held->requests[0].is_receive;
    struct mpi_members *members = call_has(call, ROLE_COMMUNICATOR) ? mpi_members_of(call_word(call, ROLE_COMMUNICATOR))
                                  : is_matched                      ? held->requests[0].members
                                                                    : NULL;
    if (call_has(call, ROLE_DESTINATION)) {
        int destination = call_int(call, ROLE_DESTINATION);
        traffic.bytes =
            mpi_bytes(destination < 0 ? 0 : call_count(call, ROLE_SEND_COUNT), call_word(call, ROLE_SEND_TYPE));
        if (destination >= 0)
            add_peer(&traffic, mpi_world_rank(members, destination));
    }
    bool has_source = call_has(call, ROLE_SOURCE) && call_int(call, ROLE_SOURCE) != mpi_abi.no_process;
    if (call_has(call, ROLE_STATUS)) {
        const void *status = call_pointer(call, ROLE_STATUS);
        add_received(&traffic, members, status,
                     has_source || !call_has(call, ROLE_SOURCE) ? mpi_source(status, false) : -1);
    } else if (has_source) {
        add_peer(&traffic, mpi_world_rank(members, call_int(call, ROLE_SOURCE)));
    } else if (is_matched) {
        add_peer(&traffic, held->requests[0].peer);
    }
    return remember_request(call, traffic, has_source || is_matched, members);
}

/* Its bytes are for the receive to count. */
static struct mpi_traffic probe_traffic(const struct mpi_call *call)
{
    struct mpi_traffic traffic = NO_TRAFFIC;
    struct mpi_members *members = mpi_members_of(call_word(call, ROLE_COMMUNICATOR));
    int source = mpi_source(call_pointer(call, ROLE_STATUS), false);
    traffic.peer = mpi_world_rank(members, source);
    if (call_has(call, ROLE_NEW_MESSAGE))
        remember(call, ROLE_NEW_MESSAGE,
                 (struct mpi_request){.members = members, .is_receive = source >= 0, .peer = traffic.peer});
    return traffic;
}

static struct mpi_traffic start_traffic(const struct held_requests *held)
{
    struct mpi_traffic traffic = NO_TRAFFIC;
    for (struct mpi_request *request = held->requests; request < held->requests + held->count; request++) {
        request->is_active = true;
        add_peer(&traffic, request->peer);
        add_bytes(&traffic.bytes, request->bytes);
        add_bytes(&traffic.bytes_received, request->bytes_received);
    }
    return traffic;
}

static struct mpi_traffic completion_traffic(const struct mpi_call *call, struct held_requests *held)
{
    struct mpi_traffic traffic = NO_TRAFFIC;
    enum mpi_role counted = call_has(call, ROLE_DONE_COUNT) ? ROLE_DONE_COUNT : ROLE_POLLED_COUNT;
    const int *indices = call_has(call, ROLE_INDICES) ? call_pointer(call, ROLE_INDICES) : NULL;
    const char *statuses = call_pointer(call, call_has(call, ROLE_STATUSES) ? ROLE_STATUSES : ROLE_STATUS);
    int done = held->count == 0          ? 0
               : call_has(call, counted) ? *(const int *)call_pointer(call, counted)
               : indices                 ? 1
                                         : (int)held->count;
    for (int i = 0; i < done; i++) {
        size_t index = (size_t)(indices ? indices[i] : i);
        struct mpi_request *request = index < held->count ? &held->requests[index] : NULL;
        if (!request || (!request->is_active && request->handle == mpi_handle_at(held->handles, index)))
            continue;
        request->is_active = false;
        held->has_completed = true;
        const char *status = statuses + (size_t)i * mpi_abi.status_size;
        if (request->is_receive)
            add_received(&traffic, request->members, status, mpi_source(status, true));
    }
    return traffic;
}

static struct mpi_traffic traffic_of(const struct mpi_call *call, struct held_requests *held)
{
    switch (call->function->form) {
    case FORM_MESSAGE:
        return message_traffic(call, held);
    case FORM_PROBE:
        return probe_traffic(call);
    case FORM_COLLECTIVE:
        return remember_request(call, mpi_collective_traffic(call), false, NULL);
    case FORM_START:
        return start_traffic(held);
    case FORM_COMPLETE:
        return completion_traffic(call, held);
    default:
        return NO_TRAFFIC;
    }
}

static int call_and_poll(const struct mpi_call *call, void *real, struct held_requests *held, enum mpi_role answer)
{
    uint64_t start_ns = clock_now();
    int status = mpi_call_plainly(real, call->arguments);
    uint64_t end_ns = clock_now();
    bool is_empty = status == MPI_SUCCEEDED && *(const int *)call_pointer(call, answer) == 0;
    struct mpi_traffic traffic = status == MPI_SUCCEEDED && !is_empty ? traffic_of(call, held) : NO_TRAFFIC;
    is_empty |= status == MPI_SUCCEEDED && call->function->form == FORM_COMPLETE && !held->has_completed;
    note_poll(call->function->name, start_ns, end_ns, is_empty ? NULL : &traffic);
    return status;
}

/* Requests are followed even where there is no row, as their end may have one. */
static int call_with_row(const struct mpi_call *call, void *real, struct held_requests *held)
{
    break_spin();
    struct traced_row row;
    bool has_row =
        call->function->form != FORM_FREE && trace_begin(&row, RECORD_MPI_CALL, call->function->name, ranges_current());
    int status = mpi_call_plainly(real, call->arguments);
    uint64_t end_ns = has_row ? clock_now() : 0;
    struct mpi_traffic traffic = status == MPI_SUCCEEDED ? traffic_of(call, held) : NO_TRAFFIC;
    if (has_row)
        put_row(&row, end_ns, traffic);
    return status;
}

int mpi_call_traced(const struct mpi_function *function, void *real, uintptr_t *arguments)
{
    struct mpi_call call = {function, arguments, {0}};
    for (uint8_t place = 0; function->roles[place]; place++)
        call.places[(uint8_t)function->roles[place]] = place + 1;
    struct held_requests held;
    hold_requests(&held, &call);
    enum mpi_role answer = call_has(&call, ROLE_POLLED_FLAG) ? ROLE_POLLED_FLAG : ROLE_POLLED_COUNT;
    int status =
        call_has(&call, answer) ? call_and_poll(&call, real, &held, answer) : call_with_row(&call, real, &held);
    release_requests(&held);
    return status;
}
