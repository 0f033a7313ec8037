/* The way of an access through the caches: coalescing, a compute unit's L1, an XCC's L2, and memory behind it. */
#include "tests/vgpu/model/latency.h"
#include "tests/vgpu/model/state.h"

#include <string.h>
#include <sys/param.h>

enum {
    SECTOR_SHIFT = 5, /* the least that is written to memory */
    BLOCK_SHIFT = 6,  /* the most that one request writes */
    WHOLE_BLOCK = 3,  /* as a mask of sectors */
    QUAD_LANES = 4,
    ROW_LANES = 16,
    NARROW_BYTES = 4,
    WHOLE_QUAD = 15,
};

/* The distinct aligned pieces of memory that one instruction touches. A lane may straddle two. */
struct pieces {
    unsigned shift;
    unsigned count;
    unsigned turns;
    unsigned l1_accesses; /* one for each piece in each turn */
    uint64_t highest;
    struct piece {
        uint64_t number;
        unsigned sectors;
        unsigned last_turn;
    } list[2 * WAVE_SIZE];
};

static struct piece *find_piece(struct pieces *pieces, uint64_t number)
{
    if (number <= pieces->highest)
        for (unsigned index = pieces->count; index-- > 0;)
            if (pieces->list[index].number == number)
                return &pieces->list[index];
    pieces->highest = MAX(pieces->highest, number);
    pieces->list[pieces->count] = (struct piece){.number = number};
    return &pieces->list[pieces->count++];
}

static inline void add_bytes(struct pieces *pieces, uint64_t address, unsigned bytes)
{
    const unsigned shift = pieces->shift - SECTOR_SHIFT;
    for (uint64_t sector = address >> SECTOR_SHIFT; sector <= (address + bytes - 1) >> SECTOR_SHIFT; sector++) {
        struct piece *piece = find_piece(pieces, sector >> shift);
        piece->sectors |= 1U << (sector & ((1U << shift) - 1));
        pieces->l1_accesses += piece->last_turn != pieces->turns;
        piece->last_turn = pieces->turns;
    }
}

static bool is_narrow(const struct model_access *access)
{
    return access->direction != MODEL_ATOMIC && access->bytes <= NARROW_BYTES;
}

/* Whether the active lanes of each quad stay within four elements. */
static bool row_is_compact(const struct model_access *access, unsigned row)
{
    for (unsigned first = row; first < row + ROW_LANES; first += QUAD_LANES) {
        uint64_t lowest = UINT64_MAX;
        uint64_t highest = 0;
        for (unsigned lane = first; lane < first + QUAD_LANES; lane++) {
            if (access->lanes >> lane & 1) {
                lowest = MIN(lowest, access->addresses[lane]);
                highest = MAX(highest, access->addresses[lane]);
            }
        }
        if (highest > lowest && highest - lowest >= QUAD_LANES * access->bytes)
            return false;
    }
    return true;
}

static void add_quad(struct pieces *pieces, const struct model_access *access, unsigned first)
{
    const unsigned bytes = access->bytes;
    const uint64_t *at = access->addresses + first;
    const unsigned lanes = access->lanes >> first & WHOLE_QUAD;
    /* The usual case, taken in one go for speed. */
    if (lanes == WHOLE_QUAD && at[1] - at[0] == bytes && at[2] - at[1] == bytes && at[3] - at[2] == bytes) {
        add_bytes(pieces, at[0], QUAD_LANES * bytes);
        return;
    }
    for (unsigned lane = 0; lanes >> lane != 0; lane++)
        if (lanes >> lane & 1)
            add_bytes(pieces, at[lane], bytes);
}

/* The L1 serves a quad of lanes in a turn, or a whole row if its elements are narrow and close together. */
static void coalesce(const struct model_access *access, unsigned shift, struct pieces *pieces)
{
    pieces->shift = shift;
    pieces->count = pieces->turns = pieces->l1_accesses = 0;
    pieces->highest = 0;
    for (unsigned row = 0; row < WAVE_SIZE; row += ROW_LANES) {
        const bool at_once = is_narrow(access) && row_is_compact(access, row);
        for (unsigned first = row; first < row + ROW_LANES; first += QUAD_LANES) {
            pieces->turns += first == row || !at_once;
            add_quad(pieces, access, first);
        }
    }
}

static unsigned channel_of(const struct design *design, uint64_t address)
{
    return address >> design->channel_shift & (design->channels - 1);
}

static struct tally *enter_channel(const struct model_place *place, uint64_t address)
{
    struct model_dispatch *dispatch = place->dispatch;
    struct model *model = dispatch->model;
    if (!dispatch->reached_l2) {
        memset(dispatch->channel_requests, 0, model->chip.xccs * sizeof *dispatch->channel_requests);
        dispatch->reached_l2 = true;
    }
    const unsigned channel = channel_of(model->design, address);
    dispatch->channel_requests[place->xcc][channel]++;
    return &model->xccs[place->xcc].channels[channel];
}

/* Workgroups are dealt to the XCCs in turn, so each L2 sees addresses with some bits fixed. A real one still uses all
 * its sets. This renumbering of lines does that, and is its own inverse. */
static uint64_t spread(const struct cache *cache, uint64_t number)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const unsigned set_width = __builtin_ctz(cache->set_count);
    return number ^ (number >> set_width) * golden_ratio >> (64 - set_width);
}

static struct cache_outcome touch_l2(const struct model_place *place, uint64_t address)
{
    struct model *model = place->dispatch->model;
    struct model_xcc *xcc = &model->xccs[place->xcc];
    const unsigned line_shift = model->design->l2_line_shift;
    const struct cache_outcome outcome = cache_touch(&xcc->l2, model->epoch, spread(&xcc->l2, address >> line_shift));
    if (outcome.evicted) {
        const unsigned channel = channel_of(model->design, spread(&xcc->l2, outcome.victim.number) << line_shift);
        xcc->channels[channel].of[L2_EVICTIONS]++;
        xcc->channels[channel].of[L2_DIRTY_EVICTIONS] += outcome.victim.dirty_sectors != 0;
    }
    return outcome;
}

static void fetch_line(const struct design *design, struct tally *channel, struct cache_line *line)
{
    line->fetched = true;
    if (design->reads_whole_lines)
        channel->of[MEMORY_READS_128]++;
    else
        channel->of[MEMORY_READS_64] += 1U << (design->l2_line_shift - BLOCK_SHIFT);
}

/* What becomes dirty is written back exactly once, by the end of the dispatch at the latest, so it is counted now. */
static void dirty_block(struct tally *channel, struct cache_line *line, unsigned first_sector, unsigned sectors)
{
    const unsigned before = line->dirty_sectors >> first_sector & WHOLE_BLOCK;
    channel->of[L2_WRITEBACKS] += line->dirty_sectors == 0;
    line->dirty_sectors |= sectors;
    channel->of[MEMORY_WRITES] += before == 0;
    channel->of[MEMORY_WRITES_64] += before != WHOLE_BLOCK && (before | sectors >> first_sector) == WHOLE_BLOCK;
}

static unsigned forward_atomic(struct tally *channel, unsigned sectors)
{
    channel->of[L2_MISSES]++;
    channel->of[MEMORY_ATOMICS]++;
    channel->of[MEMORY_WRITES]++;
    channel->of[MEMORY_WRITES_64] += sectors == WHOLE_BLOCK;
    return L2_CYCLES + MEMORY_CYCLES;
}

/* Returns the request's latency in cycles. */
static unsigned request_l2(const struct model_place *place, enum model_direction direction, uint64_t address,
                           unsigned piece_sectors)
{
    struct model *model = place->dispatch->model;
    const unsigned line_shift = model->design->l2_line_shift;
    const unsigned first_sector = (address & ((1U << line_shift) - 1)) >> SECTOR_SHIFT;
    const unsigned sectors = piece_sectors << first_sector;
    struct tally *channel = enter_channel(place, address);
    channel->of[L2_READS + direction]++;
    if (direction == MODEL_ATOMIC && model->design->forwards_atomics)
        return forward_atomic(channel, piece_sectors);

    const struct cache_outcome outcome = touch_l2(place, address);
    struct cache_line *line = outcome.line;
    const bool must_fetch = direction != MODEL_WRITE && !line->fetched && (sectors & ~line->dirty_sectors) != 0;
    channel->of[outcome.hit && !must_fetch ? L2_HITS : L2_MISSES]++;
    if (must_fetch)
        fetch_line(model->design, channel, line);
    if (direction != MODEL_READ)
        dirty_block(channel, line, first_sector, sectors);
    return L2_CYCLES + (must_fetch ? MEMORY_CYCLES : 0);
}

/* This and the next return the latency of the slowest request. */
static unsigned read_pieces(const struct model_place *place, const struct pieces *pieces, bool coherent)
{
    const struct model *model = place->dispatch->model;
    struct model_unit *unit = place->unit;
    uint64_t previous_line = UINT64_MAX;
    unsigned latency = 0;
    unsigned slowest = 0;

    for (const struct piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++) {
        if (cache_touch(&unit->l1, model->epoch, piece->number).hit && !coherent)
            continue;
        /* An MI200's L2 sees one read where its L1 counts two for the halves of a line. */
        const uint64_t address = piece->number << pieces->shift;
        if (address >> model->design->l2_line_shift != previous_line)
            latency = request_l2(place, MODEL_READ, address, piece->sectors);
        previous_line = address >> model->design->l2_line_shift;
        unit->tally.of[L1_READ_REQUESTS]++;
        unit->tally.of[L1_READ_LATENCY] += latency;
        slowest = MAX(slowest, latency);
    }
    return slowest;
}

static unsigned write_pieces(const struct model_place *place, const struct pieces *pieces,
                             const struct model_access *access)
{
    struct tally *tally = &place->unit->tally;
    const bool returns = access->direction == MODEL_ATOMIC && access->coherent;
    const enum quantity requests = access->direction == MODEL_WRITE ? L1_WRITE_REQUESTS
                                   : returns                        ? L1_ATOMIC_RETURNING_REQUESTS
                                                                    : L1_ATOMIC_SILENT_REQUESTS;
    unsigned slowest = 0;
    for (const struct piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++) {
        const unsigned latency = request_l2(place, access->direction, piece->number << pieces->shift, piece->sectors);
        tally->of[returns ? L1_READ_LATENCY : L1_WRITE_LATENCY] += latency;
        slowest = MAX(slowest, latency);
    }
    tally->of[requests] += pieces->count;
    return slowest;
}

static enum quantity lane_quantity(const struct model_access *access)
{
    if (access->direction == MODEL_ATOMIC)
        return access->coherent ? LANES_ATOMIC_RETURNING : LANES_ATOMIC_SILENT;
    return access->direction == MODEL_READ ? LANES_READ : LANES_WRITTEN;
}

unsigned model_vector_access(const struct model_place *place, enum quantity kind, const struct model_access *access)
{
    const bool reads = access->direction == MODEL_READ;
    struct pieces pieces;
    coalesce(access, reads ? place->dispatch->model->design->l1_line_shift : BLOCK_SHIFT, &pieces);
    const unsigned cycles =
        L1_CYCLES + (reads ? read_pieces(place, &pieces, access->coherent) : write_pieces(place, &pieces, access));

    struct tally *tally = &place->unit->tally;
    tally->of[kind]++;
    tally->of[lane_quantity(access)] += pieces.turns * QUAD_LANES;
    tally->of[NARROW_ACCESSES] += is_narrow(access);
    tally->of[L1_ACCESSES] += pieces.l1_accesses;
    tally->of[L1_LATENCY] += cycles;
    place->load->l1_cycles += pieces.l1_accesses;
    place->engine->of[VMEM_WAIT_STEPS] += cycles / CYCLES_PER_STEP;
    return cycles / CYCLES_PER_STEP;
}

unsigned model_scalar_read(const struct model_place *place, uint64_t address)
{
    const bool hit =
        cache_touch(&place->unit->scalar_cache, place->dispatch->model->epoch, address / SCALAR_LINE_BYTES).hit;
    const unsigned steps = (SCALAR_CYCLES + (hit ? 0 : L2_CYCLES)) / CYCLES_PER_STEP;
    place->engine->of[hit ? SCALAR_HITS : SCALAR_MISSES]++;
    place->engine->of[SMEM_WAIT_STEPS] += steps;
    return steps;
}
