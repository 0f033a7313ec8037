#include "intercept/sdk/serialiser.h"

#include <string.h>

#include "common/memory.h"
#include "intercept/hsa/packet.h"
#include "intercept/sdk/sdk_handlers.h"

/* It waits for a signal and then takes 1 from the same. Its header says nothing, since it may not be written yet. */
static bool is_handshake(const struct aql_packet *packet)
{
    struct aql_packet expected = barrier_packet(packet->completion_signal, packet->completion_signal, true);
    return packet->completion_signal.handle != 0 && memcmp(packet->body, expected.body, sizeof packet->body) == 0;
}

static void move(struct aql_packet *from, struct aql_packet *to)
{
    *to = barrier_packet(from->completion_signal, from->completion_signal, true);
    memset(from->body, 0, sizeof from->body);
    from->completion_signal.handle = 0;
}

struct late_end {
    hsa_signal_t passed, kernels;
};

static bool report_end(hsa_signal_value_t value, void *context)
{
    (void)value;
    OWNED struct late_end *end = context;
    hsa.signal_subtract_screlease(end->kernels, 1);
    hsa.signal_destroy(end->passed);
    return false;
}

/* The SDK learns of an uncounted kernel's end from the kernel's own signal. A barrier would overwrite the times in
 * that, so the host takes the last 1 from it. */
static bool put_off_end(const struct aql_packet *kernel, struct aql_packet *last)
{
    struct late_end *end = allocate(1, sizeof *end);
    end->kernels = kernel->completion_signal;
    if (hsa.amd_signal_create(1, 0, NULL, 0, &end->passed) != HSA_STATUS_SUCCESS) {
        free(end);
        return false;
    }
    if (sdk_handlers_add(end->passed, HSA_SIGNAL_CONDITION_EQ, 0, report_end, end) != HSA_STATUS_SUCCESS) {
        hsa.signal_destroy(end->passed);
        free(end);
        return false;
    }
    hsa.signal_subtract_screlease(end->kernels, -1);
    *last = barrier_packet((hsa_signal_t){0}, end->passed, true);
    return true;
}

bool serialiser_move_behind(struct aql_packet *const *packets, size_t count, size_t kernel)
{
    size_t first = 0;
    while (first + 1 < kernel && !(is_handshake(packets[first]) && is_handshake(packets[first + 1])))
        first++;
    if (first + 1 >= kernel || kernel + SERIALISER_SPARES >= count)
        return false;
    struct aql_packet *const *spares = &packets[count - SERIALISER_SPARES];
    if (spares[-1] != packets[kernel] && is_handshake(spares[-1]))
        move(spares[-1], spares[2]);
    else if (!put_off_end(packets[kernel], spares[2]))
        return false;
    move(packets[first], spares[0]);
    move(packets[first + 1], spares[1]);
    return true;
}
