#include "intercept/board.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/shm.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/string_map.h"

/* The version is part of the key, so that another layout gets another board. */
enum { LAYOUT_VERSION = 1, SEAT_COUNT = 256 };

/* After this long without a sign of life, a process's work is not waited for, and its wish for a turn not heeded. */
static const uint64_t silent_holder = SECOND;
static const uint64_t silent_waiter = 100 * MILLISECOND;
/* The driver takes a dead process's kernels off the GPU a little after its threads have gone. */
static const uint64_t driver_cleanup = 50 * MILLISECOND;
/* How long a process may go ahead of one that waits. Kernels that may need each other get longer. */
static const uint64_t usual_lead = 5 * MILLISECOND;
static const uint64_t partner_lead = SECOND;
static const uint64_t wish_lasts = 50 * MILLISECOND;

enum making { SEAT_UNMADE, SEAT_BEING_MADE, SEAT_MADE };

struct seat {
    _Alignas(64) pthread_mutex_t life; /* Robust, and held by the collector: the kernel frees it however that ends. */
    _Atomic uint32_t making;
    atomic_bool is_taken, wants_to_count;
    _Atomic uint32_t presence;
    _Atomic uint32_t disturbances; /* The one member that others write. */
    _Atomic uint64_t seen_at, waiting_since;
};

struct shared_board {
    _Atomic uint32_t identity, seats_made;
    struct seat seats[SEAT_COUNT];
};

struct board {
    struct shared_board *shared;
    struct seat *mine; /* NULL until the collector has run, and while the board is full. */
    bool is_full;
    atomic_bool has_company;
    uint32_t stamp;
    uint64_t sat_down_at, refused_at;
};

/* Partitions may share an address, and old runtimes give no id, so it takes both to tell GPUs apart. */
uint64_t board_key(const struct source_gpu *gpu)
{
    const uint64_t name[] = {hash_bytes(gpu->info.pci, strlen(gpu->info.pci)), gpu->driver_id};
    return hash_bytes(name, sizeof name);
}

/* System V memory needs no descriptor or file lock, and nobody can cut it short under our feet. */
struct board *board_open(uint64_t key)
{
    const uint64_t name[] = {key, geteuid(), LAYOUT_VERSION};
    int id = shmget((key_t)(hash_bytes(name, sizeof name) >> 33 | 1), sizeof(struct shared_board), IPC_CREAT | 0600);
    struct shmid_ds status;
    if (id < 0 || shmctl(id, IPC_STAT, &status) != 0 || status.shm_perm.cuid != geteuid() ||
        status.shm_perm.uid != geteuid() || (status.shm_perm.mode & 077) != 0)
        return NULL;
    struct board *board = calloc(1, sizeof *board);
    void *shared = board ? shmat(id, NULL, 0) : NULL;
    if (!board || (intptr_t)shared == -1) {
        free(board);
        return NULL;
    }
    board->shared = shared;
    atomic_compare_exchange_strong(&board->shared->identity, &(uint32_t){0}, (uint32_t)clock_now() | 1U << 31);
    return board;
}

void board_close(struct board *board)
{
    if (board)
        shmdt(board->shared);
    free(board);
}

uint32_t board_identity(const struct board *board)
{
    return board ? board->shared->identity : 0;
}

bool board_has_company(const struct board *board)
{
    return board && board->has_company;
}

/* The next taken seat of another process, or NULL. Start with NULL. */
static struct seat *next_other(const struct board *board, struct seat *seat)
{
    struct seat *seats = board->shared->seats;
    uint32_t count = board->shared->seats_made;
    for (seat = seat ? seat + 1 : seats; seat < seats + (count < SEAT_COUNT ? count : SEAT_COUNT); seat++) {
        if (seat != board->mine && seat->is_taken)
            return seat;
    }
    return NULL;
}

/* Either way round, since a container may have a clock of its own. */
static bool is_silent(const struct seat *seat, uint64_t now, uint64_t limit)
{
    uint64_t seen_at = seat->seen_at;
    return (now > seen_at ? now - seen_at : seen_at - now) >= limit;
}

static void vacate(struct seat *seat)
{
    seat->presence = 0;
    seat->waiting_since = 0;
    seat->is_taken = false;
}

/* Succeeds if the seat is free or its process is dead, and then leaves it empty and locked. */
static bool try_seat(struct seat *seat, uint64_t now)
{
    if (seat->making != SEAT_MADE || (seat->is_taken && !is_silent(seat, now, driver_cleanup)))
        return false;
    int error = pthread_mutex_trylock(&seat->life);
    if (error == EOWNERDEAD)
        error = pthread_mutex_consistent(&seat->life);
    if (error == 0)
        vacate(seat);
    return error == 0;
}

static void make_seat(struct shared_board *shared, uint32_t number)
{
    struct seat *seat = &shared->seats[number];
    atomic_compare_exchange_strong(&shared->seats_made, &(uint32_t){number}, number + 1);
    if (!atomic_compare_exchange_strong(&seat->making, &(uint32_t){SEAT_UNMADE}, SEAT_BEING_MADE))
        return;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (pthread_mutex_init(&seat->life, &attributes) == 0)
        seat->making = SEAT_MADE;
    pthread_mutexattr_destroy(&attributes);
}

static void sit_down(struct board *board, uint64_t now)
{
    for (uint32_t number = 0; number < SEAT_COUNT && !board->mine; number++) {
        struct seat *seat = &board->shared->seats[number];
        make_seat(board->shared, number);
        if (try_seat(seat, now)) {
            seat->seen_at = board->sat_down_at = now;
            seat->is_taken = true;
            board->mine = seat;
        }
    }
    board->is_full = !board->mine;
}

void board_attend(struct board *board, uint64_t now)
{
    if (!board)
        return;
    if (!board->mine && !board->is_full)
        sit_down(board, now);
    if (board->mine)
        board->mine->seen_at = now;
    for (struct seat *other = NULL; (other = next_other(board, other));) {
        if (try_seat(other, now))
            pthread_mutex_unlock(&other->life);
        else if (board->mine && other->seen_at > board->sat_down_at)
            board->has_company = true;
    }
}

void board_leave(struct board *board)
{
    if (!board || !board->mine)
        return;
    vacate(board->mine);
    pthread_mutex_unlock(&board->mine->life);
    board->mine = NULL;
}

static unsigned in_the_way_of(bool is_counted)
{
    return is_counted ? PRESENCE_BUSY : PRESENCE_COUNTING;
}

static bool must_wait(const struct board *board, bool is_counted, uint64_t lead, uint64_t now)
{
    uint64_t since = board->mine->waiting_since ? board->mine->waiting_since : now;
    for (struct seat *other = NULL; (other = next_other(board, other));) {
        if (other->presence & in_the_way_of(is_counted) && !is_silent(other, now, silent_holder))
            return true;
        uint64_t theirs = other->waiting_since;
        if (theirs != 0 && theirs < since && (is_counted || other->wants_to_count) && now - theirs >= lead &&
            !is_silent(other, now, silent_waiter))
            return true;
    }
    return false;
}

static void disturb_others(const struct board *board)
{
    for (struct seat *other = NULL; (other = next_other(board, other));) {
        if (other->presence & PRESENCE_COUNTING)
            other->disturbances++;
    }
}

/* Each shows itself before it looks at the others, so of two that come at once at least one sees the other. */
static bool step_in(struct board *board, bool is_counted, uint64_t now)
{
    struct seat *mine = board->mine;
    unsigned before = mine->presence;
    unsigned after = before | PRESENCE_BUSY | (is_counted ? PRESENCE_COUNTING : 0);
    board->stamp = mine->disturbances;
    if (after != before)
        mine->presence = after;
    for (struct seat *other = NULL; (other = next_other(board, other));) {
        if (other->presence & in_the_way_of(is_counted) && !is_silent(other, now, silent_holder)) {
            mine->presence = before;
            return false;
        }
    }
    /* One that is not silent is only trying, and will step back. */
    for (struct seat *other = NULL; (other = next_other(board, other));) {
        unsigned presence = other->presence;
        bool is_passed = presence & in_the_way_of(is_counted) && is_silent(other, now, silent_holder);
        if (is_passed)
            other->disturbances++;
        if (is_passed || presence & PRESENCE_LOOSE)
            board->stamp--;
    }
    return true;
}

bool board_take_turn(struct board *board, bool is_counted, bool may_be_awaited, uint64_t now)
{
    if (board && board->is_full)
        disturb_others(board);
    if (!board || !board->mine)
        return !board || board->is_full;
    struct seat *mine = board->mine;
    atomic_store_explicit(&mine->seen_at, now, memory_order_release);
    if (!must_wait(board, is_counted, may_be_awaited ? partner_lead : usual_lead, now) &&
        step_in(board, is_counted, now)) {
        atomic_store_explicit(&mine->waiting_since, 0, memory_order_release);
        return true;
    }
    mine->wants_to_count = is_counted || (mine->waiting_since != 0 && mine->wants_to_count);
    if (mine->waiting_since == 0)
        mine->waiting_since = now;
    board->refused_at = now;
    return false;
}

struct board *board_visit(uint64_t key)
{
    struct board *board = board_open(key);
    for (;; clock_nap(MILLISECOND / 4)) {
        board_attend(board, clock_now());
        if (board_take_turn(board, false, false, clock_now()))
            return board;
    }
}

void board_settle(struct board *board, unsigned presence, uint64_t now)
{
    if (!board || !board->mine)
        return;
    struct seat *mine = board->mine;
    presence &= mine->presence | PRESENCE_LOOSE;
    if (presence != mine->presence)
        mine->presence = presence;
    if (presence & PRESENCE_LOOSE)
        disturb_others(board);
    if (mine->waiting_since != 0 && now >= board->refused_at + wish_lasts)
        mine->waiting_since = 0;
}

bool board_is_idle(const struct board *board)
{
    return !board || !board->mine || (board->mine->presence == 0 && board->mine->waiting_since == 0);
}

bool board_has_waiter(const struct board *board, bool is_counted, uint64_t now)
{
    for (struct seat *other = NULL; board && (other = next_other(board, other));) {
        if (other->waiting_since != 0 && other->wants_to_count == is_counted && !is_silent(other, now, silent_holder))
            return true;
    }
    return false;
}

uint32_t board_stamp(const struct board *board)
{
    return board ? board->stamp : 0;
}

bool board_was_disturbed(const struct board *board, uint32_t stamp)
{
    return board && (!board->mine || board->mine->disturbances != stamp);
}
