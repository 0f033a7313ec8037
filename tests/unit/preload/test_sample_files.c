/* PC samples on their way to disk, with this test in the place of their source. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/files.h"
#include "common/memory.h"
#include "preload/sample_files.h"
#include "tests/unit/unit.h"

#define HEADER "Dispatch_ID,Code_Object,Address,State,Samples,Completes\n"

const struct intercept_callbacks intercept_callbacks = {0};

static struct sample_batch offered;
static struct setup setup;
static struct recording recording;
static struct folder folder;
static struct sample_files files;

static struct sample_batch take(void)
{
    struct sample_batch batch = offered;
    offered = (struct sample_batch){0};
    return batch;
}

static void offer(struct sample_sum sum)
{
    *APPEND(offered.sums, offered.sum_count) = sum;
}

static void write_and_expect(const char *table, uint64_t samples)
{
    sample_files_write(&files, take, &folder, &recording);
    OWNED char *path = folder_file(&folder, SAMPLES_FILE_NAME);
    SCOPED(text) found = {0};
    assert_true(read_file(path, SIZE_MAX / 2, &found));
    assert_string_equal(text_string(&found), table);
    assert_int_equal(recording.process.sampling.written, samples);
}

static int set_up(void **state)
{
    (void)state;
    settings_set(&setup.settings, SETTING_PC_SAMPLING, "1", NULL);
    recording = (struct recording){.setup = &setup, .lock = PTHREAD_MUTEX_INITIALIZER};
    files = (struct sample_files){0};
    folder.path = copy_string("/tmp/pmctap-samples-XXXXXX");
    return mkdtemp(folder.path) ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    OWNED char *path = folder_file(&folder, SAMPLES_FILE_NAME), *directory = folder.path;
    return unlink(path) | rmdir(directory);
}

static void a_place_that_is_unknown_stays_empty_and_the_header_comes_once(void **state)
{
    (void)state;
    offer((struct sample_sum){5, 1, 0x1010, "issued", 2, false});
    offer((struct sample_sum){5, 0, 0, "waitcnt", 1, true});
    write_and_expect(HEADER "5,1,0x1010,issued,2,0\n5,,,waitcnt,1,1\n", 3);
    offer((struct sample_sum){8, 0, 0, "", 0, true});
    write_and_expect(HEADER "5,1,0x1010,issued,2,0\n5,,,waitcnt,1,1\n8,,,,0,1\n", 3);
}

static void a_backlog_that_fills_the_disk_leaves_no_part_and_is_written_later(void **state)
{
    (void)state;
    enum { ROWS = 2500, ROOM = 30000 };
    offer((struct sample_sum){0, 0, 0, "", 0, true});
    write_and_expect(HEADER "0,,,,0,1\n", 0);

    SCOPED(text) table = {0};
    text_append(&table, HEADER "0,,,,0,1\n");
    for (unsigned id = 1; id <= ROWS; id++) {
        offer((struct sample_sum){id, 1, 0xff, "issued", 2, true});
        text_format(&table, "%u,1,0xff,issued,2,1\n", id);
    }
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ROOM, before.rlim_max}), 0);
    sample_files_write(&files, take, &folder, &recording);
    write_and_expect(HEADER "0,,,,0,1\n", 0);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(files.error, EFBIG);

    write_and_expect(text_string(&table), (uint64_t)2 * ROWS);
    assert_int_equal(files.error, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_place_that_is_unknown_stays_empty_and_the_header_comes_once, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_backlog_that_fills_the_disk_leaves_no_part_and_is_written_later, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
