/* Reading the program's AQL packets, and making our own barriers. */
#pragma once

#include "intercept/hsa/api.h"
#include "intercept/measurement.h"

/* The byte after the header of a vendor-specific packet. */
enum vendor_format { FORMAT_PM4 = 1, FORMAT_VALUE_BARRIER = 2, FORMAT_EXTENDED_DISPATCH = 3, FORMAT_MARKER = 0xFE };

enum packet_kind {
    PACKET_DISPATCH,
    PACKET_PLAIN,    /* Never holds its queue up for longer than the kernels before it run. */
    PACKET_MAY_WAIT, /* For another queue or the host. */
    PACKET_UNKNOWN,  /* May wait too, and may even run a kernel. */
};

enum {
    HEADER_BARRIER_BIT = 1 << HSA_PACKET_HEADER_BARRIER,
    HEADER_PM4 = HSA_PACKET_TYPE_VENDOR_SPECIFIC << HSA_PACKET_HEADER_TYPE | HEADER_BARRIER_BIT,
};

enum packet_kind packet_kind(const struct aql_packet *packet);

/* Whether it is known to do the same on any queue: a barrier of any kind, or PM4 commands that neither wait for their
 * queue's kernels nor set its registers. Makes system calls for those. */
bool packet_is_movable(const struct aql_packet *packet);

/* Fills in the sizes, the object and the signal from a PACKET_DISPATCH, and returns the signal that the packet itself
 * waits for, if any. */
hsa_signal_t packet_read_dispatch(const struct aql_packet *packet, struct submission *dispatch);

/* Where a PACKET_DISPATCH has its kernel's arguments. */
uint64_t packet_arguments(const struct aql_packet *packet);

/* Waits for `dependency` to be 0 and then takes 1 from `completion`; either may be null. If `after_earlier`, it first
 * waits for the queue's earlier kernels. Later packets always wait for it. */
struct aql_packet barrier_packet(hsa_signal_t dependency, hsa_signal_t completion, bool after_earlier);

/* amd_aql_intercept_marker_t, with our own use of its free words. From ROCm 6.1 the runtime calls back as it drops one
 * on the way from an intercept queue to the hardware's ring. */
struct marker {
    uint16_t header;
    uint8_t format;
    uint8_t reserved[5];
    void (*callback)(const struct marker *marker, hsa_queue_t *hardware, uint64_t next_index);
    void *queue, *subject;
    uint64_t object;
    hsa_signal_t signal;
    bool has_spares;
    uint64_t unused;
};

_Static_assert(sizeof(struct marker) == sizeof(struct aql_packet), "an AQL packet has 64 bytes");

struct aql_packet marker_packet(struct marker marker);
/* One without a callback if the packet is no marker. */
struct marker marker_in(const struct aql_packet *packet);
