#include "cli/extras/instructions/stall_trace.h"

#include "cli/formats/csv/slice.h"
#include "cli/formats/csv/window.h"
#include "common/memory.h"
#include "common/paths.h"
#include "common/string_map.h"

#include <ctype.h>
#include <inttypes.h>

#define MARK "Event(v):"

enum {
    MARK_LENGTH = sizeof MARK - 1,
    MARK_BRACKET = 5, /* the place of its rarest byte */
    RECORD_BYTE_LIMIT = 1024,
    NAME_LIMIT = 32,
    SNIFF_BYTE_LIMIT = 1 << 20,
};

static const struct {
    const char *event, *name;
} known_kinds[] = {
    [TRACE_EXECUTE] = {"EXEC", "execute"},
    [TRACE_INSTRUCTION_STALL] = {"INST_STALL", "instruction_stall"},
    [TRACE_BUS_STALL] = {"BUS_STALL", "bus_stall"},
    [TRACE_COPROCESSOR_STALL] = {"COP_STALL", "coprocessor_stall"},
    [TRACE_DONE] = {"CLP_DONE", "done"},
};

/* Records with one fault: how many, and the first one's number. */
struct fault_tally {
    uint64_t count, first;
};

struct stall_trace {
    struct window window;
    struct problems *problems;
    char events[TRACE_KIND_LIMIT][NAME_LIMIT + 1]; /* each kind as the trace spells it */
    struct string_list kinds;
    struct string_map thread_indices;
    struct trace_span *open_spans; /* each thread's latest record */
    size_t thread_count, latest_thread, closed_threads;
    uint64_t records;
    struct fault_tally damaged, backward;
    bool last_is_cut, has_ended;
};

struct trace_cursor {
    const char *at, *end;
};

/* Web pages turn blanks into no-break spaces. */
static inline void skip_blanks(struct trace_cursor *cursor)
{
    while (cursor->at < cursor->end) {
        if ((unsigned char)*cursor->at <= ' ')
            cursor->at++;
        else if (*cursor->at == '\xc2' && cursor->at + 1 < cursor->end && cursor->at[1] == '\xa0')
            cursor->at += 2;
        else
            return;
    }
}

static inline bool take_word(struct trace_cursor *cursor, const char *word)
{
    skip_blanks(cursor);
    size_t length = strlen(word);
    bool matches = (size_t)(cursor->end - cursor->at) >= length && memcmp(cursor->at, word, length) == 0;
    cursor->at += matches ? length : 0;
    return matches;
}

static inline bool take_number(struct trace_cursor *cursor, unsigned base, uint64_t *number)
{
    skip_blanks(cursor);
    const char *start = cursor->at, *at = start;
    uint64_t value = 0;
    for (; at < cursor->end; at++) {
        unsigned digit = (unsigned char)*at - '0', letter = ((unsigned char)*at | 0x20) - 'a';
        if (digit >= 10 && (base == 10 || letter >= 6))
            break;
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit < 10 ? digit : letter + 10, &value))
            return false;
    }
    *number = value;
    cursor->at = at;
    return at > start;
}

static inline bool take_name(struct trace_cursor *cursor, struct slice *name)
{
    skip_blanks(cursor);
    const char *at = cursor->at;
    while (at < cursor->end && ((*at >= 'A' && *at <= 'Z') || *at == '_' || isalnum((unsigned char)*at)))
        at++;
    *name = (struct slice){cursor->at, (size_t)(at - cursor->at)};
    cursor->at = at;
    return name->length > 0 && name->length <= NAME_LIMIT;
}

/* The code says no more than the name, and the number after it has no known meaning. */
static bool parse_record(struct trace_cursor *cursor, struct trace_span *record, struct slice *name)
{
    uint64_t code, unknown;
    return take_number(cursor, 10, &code) && take_number(cursor, 10, &unknown) &&
           take_number(cursor, 10, &record->start) && take_name(cursor, name) && take_word(cursor, "Chipset:") &&
           take_number(cursor, 10, &record->chipset) && take_word(cursor, "Thread:") &&
           take_number(cursor, 10, &record->thread) && take_word(cursor, "PC:") &&
           (take_word(cursor, "0x") || take_word(cursor, "0X")) && take_number(cursor, 16, &record->address);
}

static const char *find_mark(const char *at, const char *end)
{
    while (end - at >= MARK_LENGTH) {
        const char *bracket = memchr(at + MARK_BRACKET, MARK[MARK_BRACKET], (size_t)(end - at) - MARK_LENGTH + 1);
        if (!bracket || memcmp(bracket - MARK_BRACKET, MARK, MARK_LENGTH) == 0)
            return bracket ? bracket - MARK_BRACKET : NULL;
        at = bracket - MARK_BRACKET + 1;
    }
    return NULL;
}

/* The text after the next mark. It ends before the mark after it, whose E would pass for a digit of the address. */
static enum trace_status next_text(struct stall_trace *trace, struct trace_cursor *text, bool *is_followed)
{
    for (struct window *window = &trace->window;;) {
        const char *at = window->bytes + window->at, *end = window->bytes + window->length;
        const char *mark = end - at >= MARK_LENGTH && memcmp(at, MARK, MARK_LENGTH) == 0 ? at : find_mark(at, end);
        if (mark && (window->ended || end - mark >= RECORD_BYTE_LIMIT)) {
            const char *limit = end - mark < RECORD_BYTE_LIMIT ? end : mark + RECORD_BYTE_LIMIT;
            const char *next = find_mark(mark + MARK_LENGTH, limit);
            *text = (struct trace_cursor){mark + MARK_LENGTH, next ? next : limit};
            *is_followed = next != NULL;
            window->at = (size_t)((next ? next : text->at) - window->bytes);
            return TRACE_SPAN;
        }
        if (window->ended)
            return TRACE_END;
        window->at = (size_t)((mark ? mark : end - at > MARK_LENGTH ? end - MARK_LENGTH : at) - window->bytes);
        if (!window_read_more(window, trace->problems))
            return TRACE_FAILED;
    }
}

static void tally_add(struct fault_tally *tally, uint64_t record)
{
    if (tally->count++ == 0)
        tally->first = record;
}

static bool refuse_more(struct stall_trace *trace, int limit, const char *things)
{
    problems_add(trace->problems, PROBLEM_MISTAKE, NULL, "%s: record %" PRIu64 ": a trace may have at most %d %s",
                 trace->window.path, trace->records, limit, things);
    return false;
}

static bool find_kind(struct stall_trace *trace, struct slice name, size_t *kind)
{
    for (*kind = 0; *kind < trace->kinds.count; ++*kind) {
        const char *event = trace->events[*kind];
        if (event[name.length] == '\0' && event[0] == name.text[0] && memcmp(event, name.text, name.length) == 0)
            return true;
    }
    if (trace->kinds.count == TRACE_KIND_LIMIT)
        return refuse_more(trace, TRACE_KIND_LIMIT, "kinds of event");
    memcpy(trace->events[*kind], name.text, name.length);
    for (char *letter = string_list_take(&trace->kinds, slice_copy(name)); *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return true;
}

static enum trace_status next_record(struct stall_trace *trace, struct trace_span *record)
{
    struct trace_cursor text;
    bool is_followed;
    enum trace_status status;
    while ((status = next_text(trace, &text, &is_followed)) == TRACE_SPAN) {
        if (trace->last_is_cut)
            tally_add(&trace->damaged, trace->records);
        trace->records++;
        struct slice name;
        bool is_whole = parse_record(&text, record, &name);
        if (is_whole && !find_kind(trace, name, &record->kind))
            return TRACE_FAILED;
        /* More follows the address of an instruction, so without it the address may have lost digits. */
        const char *address_end = text.at;
        skip_blanks(&text);
        trace->last_is_cut = !is_whole || (!is_followed && record->kind == TRACE_EXECUTE && text.at == address_end);
        if (!trace->last_is_cut)
            break;
    }
    return status;
}

static size_t find_thread(struct stall_trace *trace, const struct trace_span *record)
{
    const struct trace_span *latest = trace->open_spans ? &trace->open_spans[trace->latest_thread] : NULL;
    if (latest && latest->chipset == record->chipset && latest->thread == record->thread)
        return trace->latest_thread;
    uint64_t key[] = {record->chipset, record->thread};
    const struct string_map_entry *entry = string_map_insert(&trace->thread_indices, key, sizeof key, NULL);
    return trace->latest_thread = (size_t)(entry - trace->thread_indices.entries);
}

static bool remark_on_end(const struct stall_trace *trace)
{
    const char *path = trace->window.path;
    if (trace->thread_count == 0) {
        problems_add(trace->problems, PROBLEM_MISTAKE, NULL,
                     "%s holds no whole record such as '" MARK " 0 0 920 EXEC Chipset: 0 Thread: 0 PC: 0xc3 Class: 8'",
                     path);
        return false;
    }
    if (trace->window.cut_short)
        problems_add(trace->problems, PROBLEM_WARNING, NULL, "%s: its compressed data ends early", path);
    if (trace->last_is_cut)
        problems_add(trace->problems, PROBLEM_NOTE, NULL, "%s: the last record is cut short, and left out", path);
    if (trace->damaged.count > 0)
        problems_add(trace->problems, PROBLEM_WARNING, NULL,
                     "%s: left out %" PRIu64 " damaged record%s (first: record %" PRIu64
                     "), whose cycles go to the record before",
                     path, trace->damaged.count, plural(trace->damaged.count), trace->damaged.first);
    if (trace->backward.count > 0)
        problems_add(trace->problems, PROBLEM_WARNING, NULL,
                     "%s: a thread's cycle goes back in %" PRIu64 " place%s (first: record %" PRIu64
                     "), as where traces were joined; such a step gets no cycles",
                     path, trace->backward.count, plural(trace->backward.count), trace->backward.first);
    return true;
}

enum trace_status stall_trace_next(struct stall_trace *trace, struct trace_span *span)
{
    while (!trace->has_ended) {
        struct trace_span record = {0};
        enum trace_status status = next_record(trace, &record);
        trace->has_ended = status == TRACE_END;
        if (status == TRACE_FAILED || (trace->has_ended && !remark_on_end(trace)))
            return TRACE_FAILED;
        if (trace->has_ended)
            break;
        record.thread_index = find_thread(trace, &record);
        if (record.thread_index == TRACE_THREAD_LIMIT && !refuse_more(trace, TRACE_THREAD_LIMIT, "threads"))
            return TRACE_FAILED;
        if (record.thread_index == trace->thread_count) {
            *APPEND(trace->open_spans, trace->thread_count) = record;
            continue;
        }
        *span = trace->open_spans[record.thread_index];
        trace->open_spans[record.thread_index] = record;
        if (record.start >= span->start)
            span->cycles = record.start - span->start;
        else
            tally_add(&trace->backward, trace->records);
        return TRACE_SPAN;
    }
    if (trace->closed_threads == trace->thread_count)
        return TRACE_END;
    *span = trace->open_spans[trace->closed_threads++];
    return TRACE_SPAN;
}

struct stall_trace *stall_trace_open(const char *path, const struct settings *settings, struct problems *problems)
{
    if (settings && !settings_select_nothing(settings, SETTING_COUNT, "a trace", problems))
        return NULL;
    struct stall_trace *trace = allocate(1, sizeof *trace);
    trace->problems = problems;
    for (size_t i = 0; i < COUNT_OF(known_kinds); i++) {
        memcpy(trace->events[i], known_kinds[i].event, strlen(known_kinds[i].event));
        string_list_add(&trace->kinds, known_kinds[i].name);
    }
    if (window_open(&trace->window, path, problems))
        return trace;
    stall_trace_close(trace);
    return NULL;
}

void stall_trace_close(struct stall_trace *trace)
{
    if (!trace)
        return;
    window_close(&trace->window);
    string_map_destroy(&trace->thread_indices);
    string_list_destroy(&trace->kinds);
    free(trace->open_spans);
    free(trace);
}

bool is_stall_trace(const char *path)
{
    struct stall_trace *trace = is_regular_file(path) ? stall_trace_open(path, NULL, NULL) : NULL;
    if (!trace)
        return false;
    struct window *window = &trace->window;
    while (!window->ended && window->length < SNIFF_BYTE_LIMIT && window_read_more(window, NULL)) {
    }
    window->ended = true;
    struct trace_span record = {0};
    bool has_record = next_record(trace, &record) == TRACE_SPAN;
    stall_trace_close(trace);
    return has_record;
}

const struct string_list *stall_trace_kinds(const struct stall_trace *trace)
{
    return &trace->kinds;
}
