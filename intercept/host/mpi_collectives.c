/* What a rank gives to a collective and what it gets, by its buffers. How MPI routes that is unknown to us. */
#include "intercept/host/mpi_call.h"

/* The roles that describe one buffer. */
struct mpi_side {
    enum mpi_role buffer, count, counts, type, types;
};

static const struct mpi_side send_side = {ROLE_SEND_BUFFER, ROLE_SEND_COUNT, ROLE_SEND_COUNTS, ROLE_SEND_TYPE,
                                          ROLE_SEND_TYPES};
static const struct mpi_side receive_side = {ROLE_RECEIVE_BUFFER, ROLE_RECEIVE_COUNT, ROLE_RECEIVE_COUNTS,
                                             ROLE_RECEIVE_TYPE, ROLE_RECEIVE_TYPES};

static int64_t count_for(const struct mpi_call *call, const struct mpi_side *side, int rank)
{
    const void *counts = call_pointer(call, side->counts);
    return call->function->has_large_counts ? ((const int64_t *)counts)[rank] : ((const int *)counts)[rank];
}

/* Of the blocks for the ranks from `first` up to `end`. */
static uint64_t block_bytes(const struct mpi_call *call, const struct mpi_side *side, int first, int end)
{
    if (call_has(call, side->count))
        return mpi_bytes(call_count(call, side->count) * (end - first), call_word(call, side->type));
    uint64_t sum = 0;
    if (call_has(call, side->type)) {
        for (int rank = first; rank < end; rank++)
            sum += (uint64_t)count_for(call, side, rank);
        return mpi_bytes((int64_t)sum, call_word(call, side->type));
    }
    for (int rank = first; rank < end && sum != TRACE_UNKNOWN; rank++) {
        uint64_t bytes =
            mpi_bytes(count_for(call, side, rank), mpi_handle_at(call_pointer(call, side->types), (size_t)rank));
        sum = bytes == TRACE_UNKNOWN ? bytes : sum + bytes;
    }
    return sum;
}

/* MPI ignores the other ranks' arguments for that buffer, so they may be anything. */
static bool takes_part(const struct mpi_call *call, const struct mpi_members *members, enum mpi_share share)
{
    if (!call_has(call, ROLE_ROOT))
        return share != NOTHING && (share != LATER_ONE || members->rank > 0);
    int root = call_int(call, ROLE_ROOT);
    bool is_root = root == (members->is_inter ? mpi_abi.root : members->rank);
    if (share == ROOT_ONE || share == ROOT_EACH)
        return is_root;
    return root >= 0 && (share != OTHERS_ONE || !is_root);
}

static uint64_t side_bytes(const struct mpi_call *call, const struct mpi_members *members, enum mpi_share share,
                           const struct mpi_side *side, const struct mpi_side *other)
{
    if (!takes_part(call, members, share))
        return TRACE_UNKNOWN;
    bool is_in_place = call_has(call, side->buffer) && call_word(call, side->buffer) == mpi_abi.in_place;
    if (is_in_place || !(call_has(call, side->count) || call_has(call, side->counts)))
        side = other;
    if (share == EACH || share == ROOT_EACH || share == EACH_LOCAL)
        return block_bytes(call, side, 0, share == EACH_LOCAL ? members->size : members->peer_count);
    return block_bytes(call, side, members->rank, members->rank + 1);
}

struct mpi_traffic mpi_collective_traffic(const struct mpi_call *call)
{
    const struct mpi_function *function = call->function;
    struct mpi_members *members =
        function->sends == NOTHING ? NULL : mpi_members_of(call_word(call, ROLE_COMMUNICATOR));
    if (!members)
        return NO_TRAFFIC;
    return (struct mpi_traffic){
        .bytes = side_bytes(call, members, function->sends, &send_side, &receive_side),
        .bytes_received = side_bytes(call, members, function->receives, &receive_side, &send_side),
        .peer = call_has(call, ROLE_ROOT) ? mpi_world_rank(members, call_int(call, ROLE_ROOT)) : TRACE_UNKNOWN,
    };
}
