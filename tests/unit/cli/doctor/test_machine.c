/* GPU discovery and the doctor's checks, on a stand-in for /dev, /proc and /sys. */
#include "cli/doctor/machine.h"
#include "cli/files/scratch.h"
#include "cli/launch/request/visible_gpus.h"
#include "common/files.h"
#include "common/memory.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define POWER_LEVEL "/sys/class/drm/renderD129/device/power_dpm_force_performance_level"
#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

static void put(const char *root, const char *name, const char *content)
{
    char *path = format_string("%s%s", root, name);
    char *folder = copy_bytes(path, (size_t)(strrchr(path, '/') - path));
    assert_true(make_directories(folder) && replace_file(path, content, strlen(content)));
    free(folder);
    free(path);
}

/* A CPU, an MI250X's die, a Radeon, and a GPU that the job may not see. */
static int create_machine(void **state)
{
    char *root = scratch_folder_create(scratch_place(), "pmctap-test-");
    put(root, KFD_TOPOLOGY_NODES "/0/properties", "cpu_cores_count 64\nsimd_count 0\ngfx_target_version 0\n");
    put(root, KFD_TOPOLOGY_NODES "/2/properties",
        "simd_count 440\nsimd_per_cu 4\narray_count 8\nsimd_arrays_per_engine 1\nmax_waves_per_simd 8\n"
        "wave_front_size 64\ngfx_target_version 90010\ndrm_render_minor 128\n");
    put(root, KFD_TOPOLOGY_NODES "/10/properties", "simd_count 192\ngfx_target_version 110000\ndrm_render_minor 129\n");
    put(root, KFD_TOPOLOGY_NODES "/11/properties", "");
    unsetenv("ROCR_VISIBLE_DEVICES");
    unsetenv("HIP_VISIBLE_DEVICES");
    unsetenv("CUDA_VISIBLE_DEVICES");
    *state = root;
    return 0;
}

static int remove_machine(void **state)
{
    scratch_folder_remove(*state);
    free(*state);
    return 0;
}

static struct visible_gpus find_gpus(const char *root)
{
    char *nodes = format_string("%s" KFD_TOPOLOGY_NODES, root);
    struct visible_gpus gpus = visible_gpus_find(nodes);
    free(nodes);
    return gpus;
}

static void gpus_come_in_the_drivers_order_with_their_own_figures(void **state)
{
    struct visible_gpus gpus = find_gpus(*state);
    assert_int_equal(gpus.count, 2);
    assert_string_equal(gpus.items[0].chip.device.arch, "gfx90a");
    assert_int_equal(gpus.items[0].chip.device.compute_units, 110);
    assert_int_equal(gpus.items[0].chip.device.max_waves_per_cu, 32);
    assert_string_equal(gpus.items[1].chip.device.arch, "gfx1100");
    assert_int_equal(gpus.items[1].node, 10);
    free(gpus.items);
}

static void hip_chooses_among_what_rocr_leaves(void **state)
{
    setenv("ROCR_VISIBLE_DEVICES", "1,0", true);
    setenv("HIP_VISIBLE_DEVICES", "1,7,0", true);
    struct visible_gpus gpus = find_gpus(*state);
    assert_int_equal(gpus.count, 1);
    assert_int_equal(gpus.hidden, 1);
    assert_string_equal(gpus.items[0].chip.device.arch, "gfx90a");
    free(gpus.items);
}

static void assert_remedies(const char *root, const char *expected)
{
    struct diagnoses findings = {0};
    check_gpus(root, &findings);
    check_perf_events(root, &findings);
    struct text remedies = {0};
    for (size_t i = 0; i < findings.count; i++)
        if (findings.items[i].grade == GRADE_PROBLEM)
            text_format(&remedies, "%s;", findings.items[i].remedy);
    assert_string_equal(text_string(&remedies), expected);
    text_destroy(&remedies);
    diagnoses_destroy(&findings);
}

static void each_problem_has_its_remedy_until_it_is_mended(void **state)
{
    const char *root = *state;
    put(root, PARANOID, "3\n");
    assert_remedies(root, "sudo modprobe amdgpu;sudo sysctl kernel.perf_event_paranoid=2;");
    put(root, PARANOID, "2\n");
    put(root, "/sys/module/amdgpu/initstate", "live\n");
    assert_remedies(root, "docker run --device=/dev/kfd --device=/dev/dri ...;");
    put(root, "/dev/kfd", "");
    put(root, "/dev/dri/renderD128", "");
    put(root, "/dev/dri/renderD129", "");
    put(root, POWER_LEVEL, "auto\n");
    assert_remedies(root, "echo profile_standard | sudo tee " POWER_LEVEL ";");
    put(root, POWER_LEVEL, "profile_standard\n");
    assert_remedies(root, "");
    setenv("HIP_VISIBLE_DEVICES", "-1", true);
    assert_remedies(root, "unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES;");
}

#define ON_MACHINE(test) cmocka_unit_test_setup_teardown(test, create_machine, remove_machine)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_MACHINE(gpus_come_in_the_drivers_order_with_their_own_figures),
        ON_MACHINE(hip_chooses_among_what_rocr_leaves),
        ON_MACHINE(each_problem_has_its_remedy_until_it_is_mended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
