#include "intercept/host/mpi_requests.h"

#include <stdatomic.h>

#include "common/memory.h"
#include "intercept/host/trace.h"

enum { FIRST_BITS = 7, GROWTH_BITS = 2, TABLE_LIMIT = 10, BUCKET_SIZE = 8 };

/* No handle has these values. */
enum { PLACE_FREE, PLACE_TAKEN };

struct request_bucket {
    _Atomic mpi_handle handles[BUCKET_SIZE];
    struct mpi_request requests[BUCKET_SIZE];
};

/* What finds its bucket full goes to the next, larger table. Nothing ever moves. */
static struct request_bucket *_Atomic tables[TABLE_LIMIT];

static unsigned bits_of(size_t table)
{
    return FIRST_BITS + GROWTH_BITS * (unsigned)table;
}

static struct request_bucket *bucket_of(size_t table, mpi_handle handle)
{
    return &atomic_load(&tables[table])[((uint64_t)handle * 0x9e3779b97f4a7c15U) >> (64 - bits_of(table))];
}

static bool make_table(size_t table)
{
    if (!tables[table] && !memory_is_short()) {
        struct request_bucket *fresh = allocate((size_t)1 << bits_of(table), sizeof *fresh);
        if (!atomic_compare_exchange_strong(&tables[table], &(struct request_bucket *){NULL}, fresh))
            free(fresh);
    }
    return tables[table] != NULL;
}

static bool claim(_Atomic mpi_handle *place, mpi_handle expected)
{
    return atomic_load_explicit(place, memory_order_relaxed) == expected &&
           atomic_compare_exchange_strong(place, &expected, PLACE_TAKEN);
}

void mpi_requests_put(const struct mpi_request *request)
{
    for (size_t table = 0; table < TABLE_LIMIT && make_table(table); table++) {
        struct request_bucket *bucket = bucket_of(table, request->handle);
        for (size_t i = 0; i < BUCKET_SIZE; i++) {
            if (claim(&bucket->handles[i], PLACE_FREE)) {
                bucket->requests[i] = *request;
                atomic_store_explicit(&bucket->handles[i], request->handle, memory_order_release);
                return;
            }
        }
    }
    mpi_members_release(request->members);
}

struct mpi_request mpi_requests_take(mpi_handle handle)
{
    for (size_t table = 0; handle > PLACE_TAKEN && table < TABLE_LIMIT && tables[table]; table++) {
        struct request_bucket *bucket = bucket_of(table, handle);
        for (size_t i = 0; i < BUCKET_SIZE; i++) {
            if (claim(&bucket->handles[i], handle)) {
                struct mpi_request request = bucket->requests[i];
                atomic_store_explicit(&bucket->handles[i], PLACE_FREE, memory_order_release);
                return request;
            }
        }
    }
    return (struct mpi_request){
        .handle = handle, .bytes = TRACE_UNKNOWN, .bytes_received = TRACE_UNKNOWN, .peer = TRACE_UNKNOWN};
}
