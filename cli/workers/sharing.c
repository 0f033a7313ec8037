#include "cli/files/scratch.h"
#include "cli/workers/crew.h"
#include "cli/workers/progress.h"
#include "common/files.h"
#include "common/memory.h"
#include "common/settings.h"

#include <sys/resource.h>
#include <unistd.h>

enum { FEWEST_SHARES = 8, PLENTY_OF_SHARES = 64, SHARES_FOR_A_JOB = 1024, SHARES_IN_A_PIECE = 4, SHARES_HELD = 16 };
/* The setup of a large job lists its processes, and the command sends it to one worker after the other. */
enum { SETUPS_BYTE_LIMIT = 1 << 30, FEWEST_SET_UP = 64 };

enum letter_kind { LETTER_SETUP, LETTER_REQUEST, LETTER_DISMISSAL, LETTER_PIECE, LETTER_LAST_PIECE, LETTER_FAILURE };

struct letter {
    struct envelope {
        uint64_t kind, size;
        uint64_t problems_at; /* in a piece, they follow what the task has put */
    } envelope;
    struct text text;
};

static void letter_destroy(struct letter *letter)
{
    text_destroy(&letter->text);
}

static struct wire letter_open(const struct letter *letter, size_t from, size_t to)
{
    const char *bytes = letter->text.bytes ? letter->text.bytes : "";
    return (struct wire){.at = bytes + from, .end = bytes + to};
}

static bool letter_send(struct crew *crew, size_t peer, struct letter *letter)
{
    letter->envelope.size = letter->text.length;
    return crew->send(crew, peer, &letter->envelope, sizeof letter->envelope) &&
           crew->send(crew, peer, letter->text.bytes, letter->text.length);
}

static char *letter_make_room(struct letter *letter)
{
    letter->text.length = 0;
    char *room = text_reserve(&letter->text, letter->envelope.size);
    letter->text.length = letter->envelope.size;
    return room;
}

static bool letter_receive(struct crew *crew, size_t peer, struct letter *letter)
{
    return crew->receive(crew, peer, &letter->envelope, sizeof letter->envelope) &&
           crew->receive(crew, peer, letter_make_room(letter), letter->envelope.size);
}

uint64_t share_bytes(void)
{
    uint64_t bytes = 0;
    parse_decimal(settings_variable(SETTING_SHARE_BYTES), &bytes);
    return bytes > 0 ? bytes : 1;
}

uint64_t share_bytes_of(uint64_t total)
{
    uint64_t least = share_bytes(), bytes = total / PLENTY_OF_SHARES;
    return bytes < least ? least : bytes < SHARES_IN_A_PIECE * least ? bytes : SHARES_IN_A_PIECE * least;
}

uint64_t share_bytes_held(void)
{
    return SHARES_HELD * share_bytes();
}

bool is_worth_sharing(uint64_t bytes)
{
    return bytes / FEWEST_SHARES >= share_bytes();
}

bool is_worth_a_job(uint64_t bytes)
{
    return bytes / SHARES_FOR_A_JOB >= share_bytes();
}

/* The command may still be busy with earlier shares, so pieces wait until the share is done. */
struct worker {
    struct reply reply;
    struct crew *crew; /* NULL if it is the command itself */
    const struct task *task;
    void *state;
    struct letter setup, piece;
    size_t piece_bytes;
    bool has_spool, is_cut_off;
    int spool;
    uint64_t spooled_bytes, unspooled_bytes;
};

static void worker_destroy(struct worker *worker)
{
    if (worker->task && worker->task->end)
        worker->task->end(worker->state);
    if (worker->has_spool)
        close(worker->spool);
    problems_destroy(&worker->reply.problems);
    letter_destroy(&worker->setup);
    letter_destroy(&worker->piece);
    *worker = (struct worker){.crew = worker->crew};
}

static void worker_begin(struct worker *worker, const struct task *const *tasks)
{
    struct wire setup = letter_open(&worker->setup, 0, worker->setup.text.length);
    const char *name = wire_text(&setup, NULL);
    while (strcmp((*tasks)->name, name) != 0)
        tasks++;
    worker->task = *tasks;
    worker->piece_bytes = SHARES_IN_A_PIECE * wire_number(&setup, 0);
    worker->reply.wire.out = &worker->piece.text;
    worker->state = worker->task->begin ? worker->task->begin(&setup, &worker->reply.problems) : NULL;
}

static void wire_problem(struct wire *wire, struct problem *problem)
{
    WIRE(wire, problem->severity);
    WIRE(wire, problem->cause);
    problem->subject = (char *)wire_text(wire, problem->subject);
    problem->text = (char *)wire_text(wire, problem->text);
}

static void seal_piece(struct worker *worker, enum letter_kind kind)
{
    struct letter *piece = &worker->piece;
    piece->envelope = (struct envelope){kind, .problems_at = piece->text.length};
    for (size_t i = 0; i < worker->reply.problems.count; i++)
        wire_problem(&worker->reply.wire, &worker->reply.problems.items[i]);
    problems_destroy(&worker->reply.problems);
    piece->envelope.size = piece->text.length;
}

bool file_may_reach(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

static bool spool_piece(struct worker *worker)
{
    const struct letter *piece = &worker->piece;
    uint64_t end = worker->spooled_bytes + sizeof piece->envelope + piece->text.length;
    if (!worker->has_spool)
        worker->has_spool = (worker->spool = scratch_file_open()) >= 0;
    bool is_kept = worker->has_spool && file_may_reach(end) &&
                   write_all(worker->spool, &piece->envelope, sizeof piece->envelope) == sizeof piece->envelope &&
                   write_all(worker->spool, piece->text.bytes, piece->text.length) == piece->text.length;
    worker->spooled_bytes = is_kept ? end : worker->spooled_bytes;
    return is_kept;
}

static bool read_spool(struct worker *worker, void *bytes, size_t size)
{
    worker->unspooled_bytes += size;
    return pread(worker->spool, bytes, size, (off_t)(worker->unspooled_bytes - size)) == (ssize_t)size;
}

/* False if the spool has no more, and then it is closed; or with `is_cut_off`. */
static bool unspool_piece(struct worker *worker, struct letter *piece)
{
    if (worker->unspooled_bytes < worker->spooled_bytes) {
        worker->is_cut_off |= !read_spool(worker, &piece->envelope, sizeof piece->envelope) ||
                              !read_spool(worker, letter_make_room(piece), piece->envelope.size);
        return !worker->is_cut_off;
    }
    if (worker->has_spool)
        close(worker->spool);
    worker->has_spool = false;
    worker->spooled_bytes = worker->unspooled_bytes = 0;
    return false;
}

static void send_pieces(struct worker *worker)
{
    SCOPED(letter) earlier = {0};
    while (unspool_piece(worker, &earlier))
        worker->is_cut_off = !letter_send(worker->crew, 0, &earlier);
    worker->is_cut_off = worker->is_cut_off || !letter_send(worker->crew, 0, &worker->piece);
}

void reply_may_end_piece(struct reply *reply)
{
    struct worker *worker = (struct worker *)reply;
    struct letter *piece = &worker->piece;
    if (piece->text.length < worker->piece_bytes && reply->problems.count == 0)
        return;
    if (worker->crew)
        seal_piece(worker, LETTER_PIECE);
    else
        piece->envelope = (struct envelope){LETTER_PIECE, piece->text.length, piece->text.length};
    if (worker->piece_bytes < SIZE_MAX && spool_piece(worker)) {
        piece->text.length = 0;
    } else if (worker->crew) {
        send_pieces(worker);
        piece->text.length = 0;
    } else {
        worker->piece_bytes = SIZE_MAX;
    }
}

static void do_share(struct worker *worker, const struct letter *letter)
{
    struct wire request = letter_open(letter, 0, letter->text.length);
    worker->piece.text.length = 0;
    bool is_done = worker->task && worker->task->work(worker->state, &request, &worker->reply);
    seal_piece(worker, is_done ? LETTER_LAST_PIECE : LETTER_FAILURE);
}

bool crew_serve(struct crew *crew, const struct task *const *tasks)
{
    progress_forbid();
    SCOPED(worker) worker = {.crew = crew};
    SCOPED(letter) letter = {0};
    while (!worker.is_cut_off && letter_receive(crew, 0, &letter)) {
        if (letter.envelope.kind == LETTER_DISMISSAL)
            return true;
        if (letter.envelope.kind == LETTER_SETUP) {
            worker_destroy(&worker);
            worker.setup = letter;
            letter = (struct letter){0};
            worker_begin(&worker, tasks);
        } else {
            do_share(&worker, &letter);
            send_pieces(&worker);
        }
    }
    return false;
}

void crew_dismiss(struct crew *crew)
{
    for (size_t i = 0; i < crew->count; i++)
        letter_send(crew, i, &(struct letter){.envelope.kind = LETTER_DISMISSAL});
}

/* Share n is with worker n modulo their number, which gets the next only once it has replied. */
struct sharing {
    struct shared_work work;
    struct problems *problems;
    struct crew *crew; /* NULL if `self` does the shares */
    size_t workers;    /* of the crew that take part */
    struct worker self;
    struct letter request, piece;
    bool has_request; /* that is ready, and not yet sent */
    size_t sent, answered;
    struct wire wire;
    bool has_new_share, is_within_share, has_failed;
};

static bool is_crew_busy;

/* Neighbours share a node, so those that take part lie apart. */
static size_t peer_of(const struct sharing *sharing, size_t share)
{
    return share % sharing->workers * sharing->crew->count / sharing->workers;
}

static void prepare_request(struct sharing *sharing)
{
    sharing->request.envelope.kind = LETTER_REQUEST;
    sharing->request.text.length = 0;
    sharing->has_request = sharing->work.ask(sharing->work.context, &(struct wire){.out = &sharing->request.text});
}

static bool note_contact(struct sharing *sharing, bool has_contact)
{
    if (!has_contact)
        problems_add(sharing->problems, PROBLEM_MISTAKE, NULL,
                     "a worker ended before its share was done, perhaps for lack of memory; try again, or do without "
                     "workers by %s=1",
                     setting_specs[SETTING_WORKERS].variable);
    sharing->has_failed |= !has_contact;
    return has_contact;
}

static void send_request(struct sharing *sharing)
{
    struct crew *crew = sharing->crew;
    size_t worker = peer_of(sharing, sharing->sent);
    if (note_contact(sharing, (sharing->sent >= sharing->workers || letter_send(crew, worker, &sharing->self.setup)) &&
                                  letter_send(crew, worker, &sharing->request)))
        sharing->sent++;
    sharing->has_request = false;
}

struct sharing *sharing_begin(const struct shared_work *work, struct problems *problems)
{
    struct crew *crew = is_crew_busy ? NULL : crew_of_ranks(problems);
    if (!crew && !is_crew_busy)
        crew = crew_of_cores(work->task);
    if (!crew && !work->is_also_for_one_core)
        return NULL;
    is_crew_busy |= crew != NULL;
    struct sharing *sharing = allocate(1, sizeof *sharing);
    *sharing = (struct sharing){*work, problems, .crew = crew};
    struct wire setup = {.out = &sharing->self.setup.text};
    wire_text(&setup, work->task->name);
    wire_number(&setup, share_bytes());
    if (work->set_up)
        work->set_up(work->context, &setup);
    if (!crew)
        worker_begin(&sharing->self, &work->task);
    size_t affordable = FEWEST_SET_UP + SETUPS_BYTE_LIMIT / setup.out->length;
    sharing->workers = !crew ? 0 : crew->count < affordable ? crew->count : affordable;
    for (bool has_more = true; has_more && !sharing->has_failed && sharing->sent < sharing->workers;) {
        prepare_request(sharing);
        if ((has_more = sharing->has_request))
            send_request(sharing);
    }
    return sharing;
}

static bool receive_piece(struct sharing *sharing)
{
    if (!note_contact(sharing, letter_receive(sharing->crew, peer_of(sharing, sharing->answered), &sharing->piece)))
        return false;
    sharing->answered += sharing->piece.envelope.kind != LETTER_PIECE;
    return true;
}

static const struct letter *next_own_piece(struct sharing *sharing)
{
    if (!sharing->is_within_share) {
        prepare_request(sharing);
        if (!sharing->has_request)
            return NULL;
        do_share(&sharing->self, &sharing->request);
    }
    if (unspool_piece(&sharing->self, &sharing->piece))
        return &sharing->piece;
    if (sharing->self.is_cut_off)
        problems_add(sharing->problems, PROBLEM_MISTAKE, NULL,
                     "cannot read back a temporary file in %s; set TMPDIR to another folder", scratch_place());
    sharing->has_failed = sharing->self.is_cut_off;
    return sharing->has_failed ? NULL : &sharing->self.piece;
}

/* The next request is made ready first, so that the worker need not wait for it. */
static const struct letter *next_piece(struct sharing *sharing)
{
    if (!sharing->has_request)
        prepare_request(sharing);
    if (sharing->answered == sharing->sent || !receive_piece(sharing))
        return NULL;
    if (sharing->has_request && sharing->piece.envelope.kind == LETTER_LAST_PIECE)
        send_request(sharing);
    return &sharing->piece;
}

bool sharing_has_new_share(const struct sharing *sharing)
{
    return sharing->has_new_share;
}

struct wire *sharing_next(struct sharing *sharing)
{
    const struct letter *piece = sharing->has_failed ? NULL
                                 : sharing->crew     ? next_piece(sharing)
                                                     : next_own_piece(sharing);
    if (!piece)
        return NULL;
    sharing->has_new_share = !sharing->is_within_share;
    sharing->is_within_share = piece->envelope.kind == LETTER_PIECE;
    struct wire problems = letter_open(piece, piece->envelope.problems_at, piece->envelope.size);
    for (struct problem problem = {0}; wire_has_more(&problems);) {
        wire_problem(&problems, &problem);
        problems_put(sharing->problems, &problem);
    }
    /* What came before a failure counts, as it would without workers. */
    sharing->has_failed |= piece->envelope.kind == LETTER_FAILURE;
    sharing->wire = letter_open(piece, 0, piece->envelope.problems_at);
    return &sharing->wire;
}

bool sharing_end(struct sharing *sharing)
{
    OWNED struct sharing *ended = sharing;
    struct crew *crew = ended->crew;
    if (crew && crew->disband)
        crew->disband(crew);
    else if (crew)
        while (ended->answered < ended->sent && receive_piece(ended))
            continue;
    is_crew_busy &= !crew;
    worker_destroy(&ended->self);
    letter_destroy(&ended->request);
    letter_destroy(&ended->piece);
    return !ended->has_failed;
}
