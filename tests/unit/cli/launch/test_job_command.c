#include "cli/launch/handover.h"
#include "cli/launch/job_command.h"
#include "common/memory.h"
#include "common/text.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

/* The line with @ before each program, or the complaint. sh, env, test and true are programs on any machine. */
static char *wrap(const char *line)
{
    struct string_list words = {0};
    struct string_list prefix = {0};
    struct string_list wrapped = {0};
    struct problems problems = {0};
    struct job_command command;
    string_list_split(&words, line, " ");
    string_list_add(&prefix, "@");
    if (job_command_parse(words.items, &command, &problems))
        job_command_wrap(&command, &prefix, &wrapped);
    else
        string_list_add(&wrapped, problems.items[0].text);
    char *result = string_list_join(&wrapped, " ");
    job_command_destroy(&command);
    problems_destroy(&problems);
    string_list_destroy(&words);
    string_list_destroy(&prefix);
    string_list_destroy(&wrapped);
    return result;
}

static void finds_each_program(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "mpirun -n 4 @ ./only-on-the-nodes -n 5",
        "/opt/mpi/bin/mpirun.openmpi --np 4 --mca btl self -x test --bind-to none --oversubscribe @ sh -c true",
        "mpiexec.hydra -genv A test -env B=1 -hosts test -prepend-rank @ true",
        "mpiexec -n 1 @ true a : -n 2 -wdir test @ sh b : @ ./third",
        "srun -p test -N2 -lu -Kn 4 --gpus=8 --exclusive --cpu-bind cores -J sh @ ./app",
        "srun -n1 : -n2 @ ./shared",
        "flux run -N 2 -o test --env=A=1 -x @ ./app : not-a-program",
        "flux mini run -n4 @ true",
        "timeout 60 env A=1 mpirun -n 2 @ true",
        /* Options that pmctap has never heard of. */
        "mpirun --new-flag @ true -n 1",
        "mpirun --new-option 3 4 -n 2 @ true",
        "mpirun --new-option=test @ true",
        "mpirun --new-flag @ env A=1 true",
        /* A site's wrappers. */
        "ibrun -n 4 -o 0 @ true x",
        "site-run 16 debug-queue @ /bin/sh job",
        "site-run --launcher srun @ true",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char *line = copy_string(lines[i]);
        for (char *mark; (mark = strchr(line, '@'));)
            *mark = ' ';
        char *wrapped = wrap(line);
        assert_string_equal(wrapped, lines[i]);
        free(wrapped);
        free(line);
    }
}

static void two_dashes_mark_the_program_and_do_not_reach_the_launcher(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"mpirun --queue test -- true", "mpirun --queue test @ true"},
        {"site-run 4 -- ./only-on-the-nodes", "site-run 4 @ ./only-on-the-nodes"},
        {"mpirun -n 2 true -- sh", "mpirun -n 2 @ true -- sh"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *wrapped = wrap(cases[i][0]);
        assert_string_equal(wrapped, cases[i][1]);
        free(wrapped);
    }
}

static void refuses_what_it_cannot_read_with_the_way_out(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"mpirun --queue test -n 2 true", "cannot tell whether test is the program or the value of --queue; put --"},
        {"mpirun --app jobs.txt", "--app takes the programs from a file"},
        {"mpiexec -configfile jobs.txt", "\"pmctap run --\" before each program"},
        {"srun --multi-prog jobs.txt", "from a file"},
        {"srun --bcast=/tmp/x true", "would copy pmctap"},
        {"mpirun -n 4", "found no program after mpirun"},
        {"mpirun -n", "found no program"},
        {"mpirun -n 1 true :", "found no program"},
        {"mpirun --", "found no program"},
        {"./app input.txt", "use pmctap run"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *complaint = wrap(cases[i][0]);
        assert_contains(complaint, cases[i][1]);
        free(complaint);
    }
}

static void programs_are_not_taken_for_launchers(void **state)
{
    (void)state;
    assert_true(job_command_is_known((char *[]){"/usr/bin/mpiexec.mpich", NULL}));
    assert_true(job_command_is_known((char *[]){"flux", "run", NULL}));
    assert_false(job_command_is_known((char *[]){"./flux", "mesh.dat", NULL}));
    assert_false(job_command_is_known((char *[]){"./srun.sh", NULL}));
    assert_false(job_command_is_known((char *[]){"./mpi_ranks.openmpi", NULL}));
}

static void any_text_survives_the_way_to_a_rank_as_one_plain_word(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char text[24] = "";
        for (size_t i = 0, length = random_below(&seed, sizeof text); i < length; i++)
            text[i] = random_below(&seed, 2) ? "%41 '"[random_below(&seed, 5)] : (char)(1 + random_below(&seed, 255));
        char *word = handover_encode(text);
        assert_null(strpbrk(word, " \t\n'\"\\$`*?[]{}();&|<>#~:!"));
        percent_decode(word);
        assert_string_equal(word, text);
        free(word);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_each_program),
        cmocka_unit_test(two_dashes_mark_the_program_and_do_not_reach_the_launcher),
        cmocka_unit_test(refuses_what_it_cannot_read_with_the_way_out),
        cmocka_unit_test(programs_are_not_taken_for_launchers),
        cmocka_unit_test(any_text_survives_the_way_to_a_rank_as_one_plain_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
