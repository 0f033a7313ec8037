#include "intercept/hsa/witness.h"

#include <dlfcn.h>

#include "intercept/hsa/packet.h"

static unsigned presumption;

/* An old runtime knows no markers. But the profilers of its time open aqlprofile as they load, if they can count. */
void witness_prepare(void)
{
    void *aqlprofile = dlopen("libhsa-amd-aqlprofile64.so.1", RTLD_LAZY | RTLD_NOLOAD);
    presumption = TAMPERED_TIMES | (aqlprofile || hsa_has_mature_interception() ? TAMPERED_COUNTS : 0);
    if (aqlprofile)
        dlclose(aqlprofile);
    dlerror(); /* our miss is not for the program to find */
}

unsigned witness_presumption(void)
{
    return presumption;
}

static void note_start(const struct marker *marker, hsa_queue_t *hardware, uint64_t next_index)
{
    (void)hardware;
    ((struct queue *)marker->queue)->witnessed_from = next_index;
}

/* Headers say nothing here: the first is not written yet, and the GPU may have reset others. */
static void judge(const struct marker *marker, hsa_queue_t *hardware, uint64_t next_index)
{
    const hsa_kernel_dispatch_packet_t *ring = hardware->base_address;
    uint64_t first = ((struct queue *)marker->queue)->witnessed_from;
    const hsa_kernel_dispatch_packet_t *kernel = &ring[first % hardware->size];
    bool adds_commands = false;
    unsigned tampering = TAMPERED_TIMES | TAMPERED_COUNTS;
    for (uint64_t index = first; index < next_index; index++) {
        const hsa_kernel_dispatch_packet_t *packet = &ring[index % hardware->size];
        bool is_kernel = packet->kernel_object == marker->object;
        if (is_kernel && packet->completion_signal.handle == marker->signal.handle)
            tampering &= ~TAMPERED_TIMES;
        adds_commands |= !is_kernel && (uint8_t)packet->setup == FORMAT_PM4;
    }
    /* Even a barrier before the kernel would keep our window open while it waits. */
    if (first < next_index && kernel->kernel_object == marker->object && !adds_commands)
        tampering &= ~TAMPERED_COUNTS;
    ((struct entry *)marker->subject)->tampering = tampering;
}

struct aql_packet witness_before(struct queue *queue)
{
    return marker_packet((struct marker){.callback = note_start, .queue = queue});
}

struct aql_packet witness_after(struct queue *queue, struct entry *entry, const struct aql_packet *kernel)
{
    return marker_packet((struct marker){.callback = judge,
                                         .queue = queue,
                                         .subject = entry,
                                         .object = entry->dispatch.object,
                                         .signal = kernel->completion_signal});
}
