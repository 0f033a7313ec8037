/* The writer without its thread, on a clock that the tests turn. */
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/files.h"
#include "common/memory.h"
#include "preload/row_files.h"
#include "preload/writer.h"
#include "tests/unit/unit.h"

const struct intercept_callbacks intercept_callbacks = {0};

static const uint64_t promise = 100 * MILLISECOND;

struct bench {
    char root[sizeof "/tmp/pmctap-writer-XXXXXX"];
    struct setup setup;
    struct recording recording;
    struct row_layout layout;
    struct kernel kernel;
    uint64_t now, due;
    struct rlimit descriptors, file_size;
};

/* One at a time, and never freed, like a recording. */
static struct bench *bench;

static void serve(void)
{
    bench->due = writer_serve(bench->recording.writer, bench->now);
}

/* Wakes the writer only when it has asked to be woken. */
static void let_pass(uint64_t span)
{
    uint64_t end = bench->now + span;
    while (bench->due <= end) {
        bench->now = bench->due > bench->now ? bench->due : bench->now;
        serve();
    }
    bench->now = end;
}

static void finish_kernel(void)
{
    struct recording *recording = &bench->recording;
    uint64_t id = recording->rows_expected++;
    uint32_t ticket = journal_begin(recording->journal, id, 0);
    struct measurement record = {
        .dispatch = {.id = id, .kernel = &bench->kernel}, .complete_ns = bench->now, .layout = &bench->layout};
    if (!recording->takes_no_rows)
        writer_push(recording->writer, &record);
    journal_end(recording->journal, ticket, id);
    serve();
}

static void end_process(void)
{
    writer_ask(bench->recording.writer, TASK_FINISH);
    serve();
}

/* The caller frees it. "" if there is no such file. */
static char *contents_of(const char *name)
{
    struct text text = {0};
    char *path = format_string("%s/node-1/%s", bench->root, name);
    read_file(path, SIZE_MAX / 2, &text);
    free(path);
    return text_release(&text);
}

/* Also checks that they are whole, and numbered from 0 with no more than `gaps` jumps. */
static uint64_t rows_on_disk(unsigned gaps)
{
    char *table = contents_of("pmc_perf_0.csv");
    uint64_t rows = 0, next = 0;
    assert_true(!*table || table[strlen(table) - 1] == '\n');
    for (const char *line = strchr(table, '\n'); line && *++line; line = strchr(line, '\n'), rows++) {
        char *rest;
        uint64_t id = strtoull(line, &rest, 10);
        assert_true(id == next || (id > next && gaps-- > 0));
        assert_memory_equal(rest, ",step", strlen(",step"));
        next = id + 1;
    }
    free(table);
    return rows;
}

static void assert_info_holds(const char *part)
{
    char *info = contents_of(PROCESS_FILE_NAME);
    assert_contains(info, part);
    free(info);
}

static void limit(int resource, rlim_t most)
{
    struct rlimit now;
    getrlimit(resource, &now);
    assert_int_equal(setrlimit(resource, &(struct rlimit){most, now.rlim_max}), 0);
}

static void lift_limits(void)
{
    setrlimit(RLIMIT_NOFILE, &bench->descriptors);
    setrlimit(RLIMIT_FSIZE, &bench->file_size);
}

static int set_up(void **state)
{
    static struct bench benches[8];
    bench = bench ? bench + 1 : benches;
    *bench = (struct bench){.root = "/tmp/pmctap-writer-XXXXXX", .kernel.name = "step", .now = SECOND};
    bench->setup.output_pattern = mkdtemp(bench->root);
    bench->recording.setup = &bench->setup;
    bench->recording.journal = journal_create();
    bench->recording.process = (struct process){.host = "node", .pid = 1, .rank = JOB_UNKNOWN};
    pthread_mutex_init(&bench->recording.lock, NULL);
    getrlimit(RLIMIT_NOFILE, &bench->descriptors);
    getrlimit(RLIMIT_FSIZE, &bench->file_size);
    writer_create(&bench->recording);
    *state = bench;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    lift_limits();
    end_process();
    return nftw(bench->root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void a_row_is_on_disk_within_100_ms_whatever_follows_it(void **state)
{
    (void)state;
    /* The collector's longest nap comes before the writer's share. */
    const uint64_t share = promise - 10 * MILLISECOND;
    const uint64_t pauses[] = {7 * MILLISECOND, 30 * MILLISECOND, share, 3 * SECOND};
    enum { KERNELS = 200 };
    uint64_t finished_at[KERNELS], seed = 1;
    for (size_t count = 0, overdue = 0; count < KERNELS;) {
        finished_at[count++] = bench->now;
        finish_kernel();
        let_pass(pauses[random_below(&seed, COUNT_OF(pauses))]);
        while (overdue < count && finished_at[overdue] + share <= bench->now)
            overdue++;
        assert_true(rows_on_disk(0) >= overdue && rows_on_disk(0) <= count);
    }
}

static void rows_that_come_together_are_written_together(void **state)
{
    (void)state;
    serve();
    for (int i = 0; i < 10; i++) {
        finish_kernel();
        let_pass(MILLISECOND);
    }
    assert_int_equal(rows_on_disk(0), 0);
    let_pass(promise);
    assert_int_equal(rows_on_disk(0), 10);
}

static void a_spell_without_descriptors_loses_nothing_even_at_the_start(void **state)
{
    (void)state;
    limit(RLIMIT_NOFILE, 0);
    for (int i = 0; i < 5; i++) {
        finish_kernel();
        let_pass(SECOND);
    }
    lift_limits();
    assert_int_equal(rows_on_disk(0), 0);
    let_pass(SECOND);
    assert_int_equal(rows_on_disk(0), 5);
    end_process();
    assert_info_holds("\"rows_lost\": 0");
    assert_info_holds("\"warnings\": []");
}

static void a_short_spell_without_space_loses_nothing_and_tears_no_row(void **state)
{
    (void)state;
    serve();
    limit(RLIMIT_FSIZE, 2000);
    for (int i = 0; i < 100; i++)
        finish_kernel();
    let_pass(SECOND);
    lift_limits();
    assert_true(rows_on_disk(0) >= 1 && rows_on_disk(0) <= 99);
    let_pass(SECOND);
    assert_int_equal(rows_on_disk(0), 100);
}

static void after_a_long_spell_without_space_counting_goes_on_and_the_gap_is_counted(void **state)
{
    (void)state;
    static char long_name[4096] = "step";
    memset(long_name + strlen("step"), 'p', sizeof long_name - sizeof "step");
    bench->kernel.name = long_name;
    serve();
    limit(RLIMIT_FSIZE, 10000);
    uint64_t kept = 0;
    for (; !bench->recording.takes_no_rows && kept < 10000; kept++) {
        finish_kernel();
        let_pass(promise);
    }
    for (int i = 0; i < 7; i++)
        finish_kernel();
    lift_limits();
    let_pass(SECOND);
    finish_kernel();
    end_process();
    assert_int_equal(rows_on_disk(1), kept + 1);
    assert_info_holds("\"rows_lost\": 7");
    assert_info_holds("File too large; raise the limit on file size");
}

static void a_lone_call_is_on_disk_within_100_ms(void **state)
{
    (void)state;
    serve();
    journal_owe(bench->recording.journal, RECORD_MPI_CALL, 1);
    writer_push_traced(bench->recording.writer, &(struct traced_row){.kind = RECORD_MPI_CALL, .name = "MPI_Send"});
    bench->now = clock_now();
    bench->due = writer_serve(bench->recording.writer, bench->now);
    assert_true(bench->due <= bench->now + promise || bench->recording.process.traced[RECORD_MPI_CALL].rows_written);
    let_pass(promise);
    OWNED char *table = contents_of("mpi_calls.csv");
    assert_contains(table, "\nMPI_Send,");
}

static void a_journal_from_before_there_were_kinds_owes_only_kernels(void **state)
{
    (void)state;
    /* Its head of 192 bytes, with rubbish for padding. */
    unsigned char head[192];
    memset(head, 0x55, sizeof head);
    memset(head, 0, 44);
    memcpy(head, "pmctapJ1", sizeof "pmctapJ1");
    memcpy(head + 64, &(uint64_t){7}, sizeof(uint64_t));
    memcpy(head + 128, &(uint64_t){7}, sizeof(uint64_t));
    memset(head + 136, 0, 56);
    OWNED char *path = format_string("%s/in_flight", bench->root);
    assert_true(replace_file(path, (const char *)head, sizeof head));
    SCOPED(journal_contents) contents = {0};
    assert_true(journal_read(path, &contents));
    assert_int_equal(contents.rows_expected, 7);
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        assert_int_equal(contents.traced_expected[kind], 0);
}

int main(void)
{
    /* The real thread takes no signals. */
    signal(SIGXFSZ, SIG_IGN);
#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        ON_BENCH(a_row_is_on_disk_within_100_ms_whatever_follows_it),
        ON_BENCH(rows_that_come_together_are_written_together),
        ON_BENCH(a_spell_without_descriptors_loses_nothing_even_at_the_start),
        ON_BENCH(a_short_spell_without_space_loses_nothing_and_tears_no_row),
        ON_BENCH(after_a_long_spell_without_space_counting_goes_on_and_the_gap_is_counted),
        ON_BENCH(a_lone_call_is_on_disk_within_100_ms),
        ON_BENCH(a_journal_from_before_there_were_kinds_owes_only_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
