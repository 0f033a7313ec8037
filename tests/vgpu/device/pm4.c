#include "tests/vgpu/device/pm4.h"

#include "tests/vgpu/device/counter_bank.h"
#include "tests/vgpu/device/host.h"

#include <stdatomic.h>
#include <string.h>

enum { TYPE_SHIFT = 30, COUNT_SHIFT = 16, COUNT_MASK = 0x3fff, OPCODE_SHIFT = 8, REGISTER_MASK = 0xffff };

struct engine {
    struct gpu *gpu;
    unsigned xcc;
    struct counter_bank *bank;
    /* The writable memory that the last copy went to: a read of counters makes hundreds, side by side. */
    uint64_t window_address;
    uint64_t window_size;
    char *window;
    uint64_t swapped_out; /* by the last atomic */
};

__attribute__((noinline)) static bool move_window(struct engine *engine, uint64_t address)
{
    uint64_t size = UINT64_MAX;
    engine->window = gpu_reach_part(engine->gpu, address, &size, ACCESS_WRITE);
    engine->window_address = address;
    engine->window_size = engine->window ? size : 0;
    return engine->window != NULL;
}

static inline void store(struct engine *engine, uint64_t address, uint32_t value)
{
    if (address - engine->window_address < engine->window_size || move_window(engine, address))
        memcpy(engine->window + (address - engine->window_address), &value, sizeof value);
}

static uint64_t pair_at(const uint32_t *dwords)
{
    return (uint64_t)dwords[1] << 32 | dwords[0];
}

static void store_pair(struct engine *engine, uint64_t address, uint64_t value)
{
    store(engine, address, (uint32_t)value);
    store(engine, address + sizeof(uint32_t), value >> 32);
}

static bool is_register(unsigned place)
{
    return place == PM4_COPY_REGISTER || place == PM4_COPY_COUNTER_REGISTER;
}

static void copy_data(struct engine *engine, const uint32_t *packet)
{
    unsigned source = packet[1] & PM4_COPY_PLACE_MASK;
    unsigned target = packet[1] >> PM4_COPY_TARGET_SHIFT & PM4_COPY_PLACE_MASK;
    bool narrow = !(packet[1] & PM4_COPY_64_BITS);
    if (narrow && is_register(source) && (target == PM4_COPY_TO_MEMORY || target == PM4_COPY_TO_L2))
        store(engine, pair_at(&packet[4]) & ~UINT64_C(3), counter_bank_read(engine->bank, packet[2]));
    else if (narrow && source == PM4_COPY_FROM_IMMEDIATE && is_register(target))
        counter_bank_write(engine->bank, packet[4], packet[2]);
    else if (!narrow && source == PM4_COPY_FROM_ATOMIC && target == PM4_COPY_TO_L2)
        store_pair(engine, pair_at(&packet[4]), engine->swapped_out);
    else
        host_stop("unknown form of PM4 COPY_DATA (%08x)", packet[1]);
}

/* A sample is stored whole between two packets, so what the runtime waits for has always come about. */
static void access_memory(struct engine *engine, uint8_t opcode, const uint32_t *packet)
{
    uint64_t address = pair_at(&packet[2]);
    if (opcode == PM4_ATOMIC_MEM && packet[1] == PM4_ATOMIC_SWAP_64) {
        _Atomic uint64_t *word = gpu_reach(engine->gpu, address, sizeof *word, ACCESS_WRITE);
        engine->swapped_out = word ? atomic_exchange(word, pair_at(&packet[4])) : 0;
    } else if (opcode == PM4_WAIT_REG_MEM && packet[1] == PM4_WAIT_FOR_EQUAL_MEMORY) {
        const uint32_t *word = gpu_reach(engine->gpu, address, sizeof *word, ACCESS_READ);
        if (word && (*word & packet[5]) != packet[4])
            host_stop("PM4 WAIT_REG_MEM would wait for %u to become %u", *word, packet[4]);
    } else if (opcode == PM4_WRITE_DATA && packet[1] == PM4_WRITE_TO_L2) {
        store(engine, address, packet[4]);
    } else if (opcode == PM4_DMA_DATA && packet[1] == PM4_DMA_THROUGH_L2) {
        gpu_copy(engine->gpu, pair_at(&packet[4]), address, packet[6] & PM4_DMA_BYTES_MASK);
    } else {
        host_stop("unknown form of PM4 packet (%08x %08x)", packet[0], packet[1]);
    }
}

/* For the packets that are rare. Returns the dwords to pass over: the packet's, and those meant for other XCCs. */
__attribute__((noinline)) static uint32_t execute_other(struct engine *engine, const uint32_t *packet, uint32_t left)
{
    uint32_t length = (packet[0] >> COUNT_SHIFT & COUNT_MASK) + 2;
    if (packet[0] >> TYPE_SHIFT != 3 || length > left)
        host_stop("malformed PM4 packet (%08x)", packet[0]);
    switch ((uint8_t)(packet[0] >> OPCODE_SHIFT)) {
    case PM4_SET_UCONFIG_REG:
        for (uint32_t i = 2; i < length; i++)
            counter_bank_write(engine->bank, UCONFIG_REGISTERS + (packet[1] & REGISTER_MASK) + i - 2, packet[i]);
        return length;
    case PM4_PRED_EXEC:
        if (packet[1] >> (PM4_PRED_EXEC_XCC_SHIFT + engine->xcc) & 1)
            return length;
        return length + (packet[1] & PM4_PRED_EXEC_COUNT_MASK);
    case PM4_ATOMIC_MEM:
    case PM4_WAIT_REG_MEM:
    case PM4_WRITE_DATA:
    case PM4_DMA_DATA:
        access_memory(engine, packet[0] >> OPCODE_SHIFT, packet);
        return length;
    case PM4_NOP:
    case PM4_SET_SH_REG:
    case PM4_EVENT_WRITE:
    case PM4_ACQUIRE_MEM:
        return length;
    default:
        host_stop("unknown PM4 packet (%08x)", packet[0]);
    }
}

__attribute__((flatten)) static void execute_buffer(struct engine *engine, const uint32_t *dwords, uint32_t count)
{
    enum { SET_ONE_DWORDS = 3 };
    for (uint32_t next = 0; next < count;) {
        const uint32_t *packet = &dwords[next];
        if (packet[0] == PM4_HEADER(PM4_SET_UCONFIG_REG, SET_ONE_DWORDS) && count - next >= SET_ONE_DWORDS) {
            counter_bank_write(engine->bank, UCONFIG_REGISTERS + (packet[1] & REGISTER_MASK), packet[2]);
            next += SET_ONE_DWORDS;
        } else if (packet[0] == PM4_HEADER(PM4_COPY_DATA, PM4_COPY_DWORDS) && count - next >= PM4_COPY_DWORDS) {
            copy_data(engine, packet);
            next += PM4_COPY_DWORDS;
        } else {
            next += execute_other(engine, packet, count - next);
        }
    }
}

/* NULL after a fault. */
static const uint32_t *find_buffer(struct gpu *gpu, const struct aql_pm4_packet *packet, uint32_t *count)
{
    const uint32_t *jump = packet->jump;
    if ((uint8_t)(jump[0] >> OPCODE_SHIFT) != PM4_INDIRECT_BUFFER || !(jump[3] & PM4_INDIRECT_VALID))
        host_stop("a PM4 packet in an AQL queue holds no valid INDIRECT_BUFFER (%08x)", jump[0]);
    uint64_t address = (uint64_t)jump[2] << 32 | (jump[1] & ~UINT32_C(3));
    *count = jump[3] & PM4_INDIRECT_SIZE_MASK;
    return gpu_reach(gpu, address, *count * sizeof(uint32_t), ACCESS_EXECUTE);
}

bool pm4_waits_for_kernels(struct gpu *gpu, const struct aql_pm4_packet *packet)
{
    uint32_t count;
    const uint32_t *dwords = find_buffer(gpu, packet, &count);
    for (uint32_t next = 0; dwords && next < count; next += (dwords[next] >> COUNT_SHIFT & COUNT_MASK) + 2) {
        if ((uint8_t)(dwords[next] >> OPCODE_SHIFT) == PM4_EVENT_WRITE)
            return true;
    }
    return !dwords;
}

void pm4_execute(struct gpu *gpu, const struct aql_pm4_packet *packet)
{
    uint32_t count;
    const uint32_t *dwords = find_buffer(gpu, packet, &count);
    for (unsigned xcc = 0; dwords && xcc < gpu->chip->xccs; xcc++) {
        struct engine engine = {.gpu = gpu, .xcc = xcc, .bank = counters_bank(gpu->counters, xcc)};
        execute_buffer(&engine, dwords, count);
    }
}
