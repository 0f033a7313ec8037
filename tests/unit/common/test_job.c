#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "common/job.h"
#include "common/memory.h"
#include "common/string_list.h"

#define SRUN "SLURM_JOB_ID=77 SLURM_STEP_ID=2 SLURM_PROCID=5 SLURM_LOCALID=1 SLURM_STEP_NUM_TASKS=8 SLURM_NTASKS=16 "
#define OPEN_MPI "OMPI_COMM_WORLD_SIZE=4 OMPI_MCA_ess_base_jobid=9 "
#define TORCHRUN "RANK=19 WORLD_SIZE=32 LOCAL_RANK=3 LOCAL_WORLD_SIZE=4 MASTER_ADDR=head MASTER_PORT=29500 "

static void set_environment(const char *assignments)
{
    struct string_list words = {0};
    string_list_split(&words, assignments, " ");
    clearenv();
    for (size_t i = 0; i < words.count; i++) {
        char *value = words.items[i];
        const char *name = strsep(&value, "=");
        setenv(name, value, 1);
    }
    string_list_destroy(&words);
}

static void the_innermost_launcher_gives_the_rank(void **state)
{
    (void)state;
    static const struct {
        const char *environment;
        int rank, size, local_rank;
        const char *id;
    } cases[] = {
        {"", -1, -1, -1, ""},
        {SRUN, 5, 8, 1, "77.2"},
        {SRUN "PMI_RANK=5 PMI_SIZE=8", 5, 8, 1, "77.2"},
        {SRUN OPEN_MPI "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_LOCAL_RANK=0", 3, 4, 0, "77"},
        {SRUN "PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=2", 2, 3, 2, "77"},
        {SRUN "FLUX_TASK_RANK=1 FLUX_JOB_SIZE=2 FLUX_TASK_LOCAL_ID=0 FLUX_JOB_ID=f2x PMI_RANK=1", 1, 2, 0, "f2x"},
        {"PALS_RANKID=6 PALS_LOCAL_RANKID=2 PBS_JOBID=../12.head", 6, -1, 2, "_._12.head"},
        {"SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_NTASKS=16", -1, -1, -1, "77"},          /* sbatch's script */
        {"SLURM_JOB_ID=77 SLURM_PROCID=0 SLURM_STEP_ID=4294967290", -1, -1, -1, "77"}, /* salloc's shell */
        {TORCHRUN, 19, 32, 3, ""},
        {SRUN TORCHRUN, 19, 32, 3, "77.2"},
        {OPEN_MPI "OMPI_COMM_WORLD_RANK=3 " TORCHRUN, 19, 32, 3, ""},
        {SRUN "RANK=2 WORLD_SIZE=8 LOCAL_RANK=0 LOCAL_WORLD_SIZE=1 TORCHELASTIC_RUN_ID=none", 2, 8, 0, "77.2"},
        {SRUN "RANK=0 WORLD_SIZE=8 LOCAL_RANK=0", 5, 8, 1, "77.2"}, /* exported by the batch script */
        {"RANK=1 WORLD_SIZE=2 LOCAL_RANK=1 LOCAL_SIZE=2", 1, 2, 1, ""},
        {"HOROVOD_RANK=2 HOROVOD_SIZE=4 HOROVOD_LOCAL_RANK=0 HOROVOD_LOCAL_SIZE=2", 2, 4, 0, ""},
        {"RANK=1 WORLD_SIZE=2", 1, 2, -1, ""},
        {"RANK=3", -1, -1, -1, ""},
        {"PMI_RANK=-1", -1, -1, -1, ""},
        {"PMI_RANK=1x", -1, -1, -1, ""},
        {"PMI_RANK=4 PMI_SIZE=4", 4, -1, -1, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct job job;
        set_environment(cases[i].environment);
        job_describe(&job);
        assert_int_equal(job.rank, cases[i].rank);
        assert_int_equal(job.size, cases[i].size);
        assert_int_equal(job.local_rank, cases[i].local_rank);
        assert_string_equal(job.id, cases[i].id);
    }
}

static bool share_a_run_id(const char *one, const char *other)
{
    char first[RUN_ID_SIZE], second[RUN_ID_SIZE];
    set_environment(one);
    job_run_id(first);
    set_environment(other);
    job_run_id(second);
    return strcmp(first, second) == 0;
}

static void ranks_share_a_run_id_and_jobs_do_not(void **state)
{
    (void)state;
    assert_true(share_a_run_id(SRUN, SRUN "SLURM_PROCID=6 SLURM_LOCALID=0"));
    assert_false(share_a_run_id(SRUN, SRUN "SLURM_STEP_ID=3"));
    assert_false(share_a_run_id(SRUN, SRUN "SLURM_RESTART_COUNT=1"));
    assert_false(share_a_run_id(SRUN "SLURM_JOB_ID=7 SLURM_STEP_ID=72", SRUN));
    assert_true(share_a_run_id(TORCHRUN, TORCHRUN "RANK=0 LOCAL_RANK=0"));
    assert_false(share_a_run_id(TORCHRUN, TORCHRUN "MASTER_PORT=29501"));
    assert_false(share_a_run_id(SRUN TORCHRUN, SRUN TORCHRUN "SLURM_STEP_ID=3"));
    /* Ranks beside mpirun are in no step, and those on other nodes are in their daemon's. */
    assert_true(share_a_run_id(OPEN_MPI "OMPI_COMM_WORLD_RANK=0", SRUN OPEN_MPI "OMPI_COMM_WORLD_RANK=3"));
    assert_true(share_a_run_id("FLUX_JOB_ID=fA FLUX_JOB_SIZE=2 FLUX_TASK_RANK=0 " SRUN,
                               "FLUX_JOB_ID=fA FLUX_JOB_SIZE=2 FLUX_TASK_RANK=1"));
    assert_false(share_a_run_id("FLUX_JOB_ID=fA FLUX_JOB_SIZE=2 FLUX_TASK_RANK=0",
                                "FLUX_JOB_ID=fB FLUX_JOB_SIZE=2 FLUX_TASK_RANK=0"));
}

static void runs_from_one_shell_have_their_own_ids(void **state)
{
    (void)state;
    static const char *const shells[] = {"", "SLURM_JOB_ID=77 SLURM_PROCID=0",
                                         SRUN "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"};
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        assert_false(share_a_run_id(shells[i], shells[i]));
}

static void launchers_are_told_from_programs(void **state)
{
    (void)state;
    assert_true(job_is_launcher("/usr/bin/mpirun.openmpi"));
    assert_true(job_is_launcher("srun"));
    assert_false(job_is_launcher("/opt/mpirun/app"));
    assert_false(job_is_launcher("flux_solver"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_innermost_launcher_gives_the_rank),
        cmocka_unit_test(ranks_share_a_run_id_and_jobs_do_not),
        cmocka_unit_test(runs_from_one_shell_have_their_own_ids),
        cmocka_unit_test(launchers_are_told_from_programs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
