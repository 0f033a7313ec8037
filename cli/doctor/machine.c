#include "cli/doctor/machine.h"

#include "cli/files/scratch.h"
#include "cli/launch/backend_check.h"
#include "cli/launch/handover.h"
#include "cli/launch/request/visible_gpus.h"
#include "cli/launch/supervisor.h"
#include "cli/launch/target.h"
#include "cli/results/merge/merging.h"
#include "common/memory.h"
#include "common/output_path.h"
#include "common/paths.h"
#include "common/sysfs.h"
#include "common/text.h"
#include "counters/gpu/aqlprofile_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PARANOID_LIMIT = 2 };

static void explain_device(const char *root, const char *device, const char *path, int error,
                           struct diagnoses *diagnoses)
{
    OWNED char *driver_state = sysfs_line(root, "sys/module/amdgpu/initstate");
    struct stat status;
    if (error == EACCES && stat(path, &status) == 0) {
        const struct group *group = status.st_gid ? getgrgid(status.st_gid) : NULL;
        diagnose(diagnoses, GRADE_PROBLEM, "driver", "this user may not open %s", device);
        if (group)
            prescribe(diagnoses, "sudo usermod -aG %s \"$USER\"    # then log in again", group->gr_name);
        else
            prescribe(diagnoses, "sudo setfacl -m \"u:$USER:rw\" %s", device);
    } else if (error != ENOENT) {
        diagnose(diagnoses, GRADE_PROBLEM, "driver", "cannot open %s: %s; a job gets only the GPUs that it asks for",
                 device, strerror(error));
        prescribe(diagnoses, "srun --gpus=1 pmctap doctor");
    } else if (*driver_state) {
        diagnose(diagnoses, GRADE_PROBLEM, "driver", "amdgpu is loaded, but there is no %s (a container?)", device);
        prescribe(diagnoses, "docker run --device=/dev/kfd --device=/dev/dri ...");
    } else {
        diagnose(diagnoses, GRADE_PROBLEM, "driver",
                 "there is no %s: this machine has no AMD GPU (a login node?), or amdgpu is not loaded", device);
        prescribe(diagnoses, "sudo modprobe amdgpu");
    }
}

static bool check_device(const char *root, const char *device, struct diagnoses *diagnoses)
{
    OWNED char *path = format_string("%s%s", root, device);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
    else
        explain_device(root, device, path, errno, diagnoses);
    return descriptor >= 0;
}

static void check_power_state(const char *root, const struct visible_gpu *gpu, struct diagnoses *diagnoses)
{
    OWNED char *path =
        format_string("/sys/class/drm/renderD%u/device/power_dpm_force_performance_level", gpu->render_minor);
    OWNED char *line = sysfs_line(root, path + strlen("/"));
    const char *level = *line ? line : "unknown";
    const char *arch = gpu->chip.device.arch;
    if (!gpu->chip.needs_power_level) {
        diagnose(diagnoses, GRADE_OK, "power state", "%s; %s counts in any", level, arch);
    } else if (power_level_is_for_profiling(level)) {
        diagnose(diagnoses, GRADE_OK, "power state", "%s", level);
    } else {
        diagnose(diagnoses, GRADE_PROBLEM, "power state", "%s, in which %s may count zeros", level, arch);
        prescribe(diagnoses, "echo profile_standard | sudo tee %s", path);
    }
}

static bool check_gpu(const char *root, const struct visible_gpu *gpu, size_t index, struct diagnoses *diagnoses)
{
    bool is_known = gpu->chip.is_known;
    diagnose(diagnoses, is_known ? GRADE_OK : GRADE_NOTE, "GPU", "%zu: %s with %u compute units, GPU_ID %u%s", index,
             gpu->chip.device.arch, gpu->chip.device.compute_units, gpu->node,
             is_known ? "" : "; new to pmctap, so names come from ROCm's files or --definitions");
    OWNED char *device = format_string("/dev/dri/renderD%u", gpu->render_minor);
    bool is_usable = check_device(root, device, diagnoses);
    check_power_state(root, gpu, diagnoses);
    return is_usable;
}

bool check_gpus(const char *root, struct diagnoses *diagnoses)
{
    if (!check_device(root, "/dev/kfd", diagnoses))
        return false;
    diagnose(diagnoses, GRADE_OK, "driver", "/dev/kfd is open to this user");

    OWNED char *nodes = format_string("%s" KFD_TOPOLOGY_NODES, root);
    SCOPED(visible_gpus) gpus = visible_gpus_find(nodes);
    bool has_usable = false;
    for (size_t i = 0; i < gpus.count; i++)
        has_usable |= check_gpu(root, &gpus.items[i], i, diagnoses);
    if (gpus.hidden > 0) {
        diagnose(diagnoses, gpus.count ? GRADE_NOTE : GRADE_PROBLEM, "GPU", "the environment hides %zu GPU%s",
                 gpus.hidden, plural(gpus.hidden));
        if (gpus.count == 0)
            prescribe(diagnoses, "unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES");
    } else if (gpus.count == 0) {
        diagnose(diagnoses, GRADE_PROBLEM, "GPU", "the driver shows none; a job gets only those that it asks for");
        prescribe(diagnoses, "srun --gpus=1 pmctap doctor");
    }
    return has_usable;
}

void check_perf_events(const char *root, struct diagnoses *diagnoses)
{
    OWNED char *level = sysfs_line(root, "proc/sys/kernel/perf_event_paranoid");
    if (!*level) {
        diagnose(diagnoses, GRADE_PROBLEM, "perf events",
                 "this kernel has none, so no CPU event can be counted; it takes one with CONFIG_PERF_EVENTS");
    } else if (strtol(level, NULL, 10) > PARANOID_LIMIT) {
        diagnose(diagnoses, GRADE_PROBLEM, "perf events", "perf_event_paranoid is %s, which forbids all counting",
                 level);
        prescribe(diagnoses, "sudo sysctl kernel.perf_event_paranoid=%d", PARANOID_LIMIT);
    } else {
        diagnose(diagnoses, GRADE_OK, "perf events", "perf_event_paranoid is %s", level);
    }
}

/* Which MPI a launcher belongs to shows in the file that its links lead to. */
static const char *name_mpi(const char *path)
{
    static const struct {
        const char *part;
        const char *name;
    } mpis[] = {
        {"orterun", "Open MPI"}, {"openmpi", "Open MPI"}, {"prte", "Open MPI"}, {"hydra", "Hydra"}, {"pals", "PALS"}};
    OWNED char *real = realpath(path, NULL);
    for (size_t i = 0; i < COUNT_OF(mpis) && real; i++)
        if (strstr(real, mpis[i].part))
            return mpis[i].name;
    return NULL;
}

void check_mpi(struct diagnoses *diagnoses)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "srun", "flux"};
    size_t count_before = diagnoses->count;
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        OWNED char *path = program_find(launchers[i], SEARCH_PATH);
        const char *mpi = path ? name_mpi(path) : NULL;
        if (mpi)
            diagnose(diagnoses, GRADE_OK, "MPI", "%s, of %s", path, mpi);
        else if (path)
            diagnose(diagnoses, GRADE_OK, "MPI", "%s", path);
    }
    if (diagnoses->count == count_before) {
        diagnose(diagnoses, GRADE_NOTE, "MPI", "no mpirun, mpiexec, srun or flux is on PATH; only jobs need one");
        prescribe(diagnoses, "module load openmpi    # or: sudo apt-get install openmpi-bin");
    }
}

/* Every chip has it. */
#define PROBE_COUNTER "GRBM_COUNT"

#if PMCTAP_GPU
#include <hsa/hsa.h>

enum { PATIENCE_SECONDS = 60, QUEUE_PACKETS = 1024 };

#define CALL(runtime, function, ...) ((__typeof__(function) *)dlsym((runtime), #function))(__VA_ARGS__)

static hsa_status_t try_agent(hsa_agent_t agent, void *runtime)
{
    hsa_device_type_t type = HSA_DEVICE_TYPE_CPU;
    hsa_status_t status = CALL(runtime, hsa_agent_get_info, agent, HSA_AGENT_INFO_DEVICE, &type);
    if (status != HSA_STATUS_SUCCESS || type != HSA_DEVICE_TYPE_GPU)
        return status;
    hsa_queue_t *queue = NULL;
    status = CALL(runtime, hsa_queue_create, agent, QUEUE_PACKETS, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX,
                  UINT32_MAX, &queue);
    return status == HSA_STATUS_SUCCESS ? CALL(runtime, hsa_queue_destroy, queue) : status;
}

int probe_runtime(const char *library)
{
    alarm(PATIENCE_SECONDS);
    void *runtime = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    if (!runtime || !dlsym(runtime, "hsa_init")) {
        message("%s is no HSA runtime", library);
        return EXIT_FAILURE;
    }
    hsa_status_t status = CALL(runtime, hsa_init, );
    if (status == HSA_STATUS_SUCCESS)
        status = CALL(runtime, hsa_iterate_agents, try_agent, runtime);
    if (status == HSA_STATUS_SUCCESS)
        return EXIT_SUCCESS;
    const char *text = "an unknown error";
    CALL(runtime, hsa_status_string, status, &text);
    message("the runtime says %s", text);
    return EXIT_FAILURE;
}
#else
int probe_runtime(const char *library)
{
    message("this pmctap was built without GPU support, so it cannot try %s", library);
    return EXIT_FAILURE;
}
#endif

void *rocm_library_open(const char *const *names, const char *neighbour)
{
    const char *rocm = getenv("ROCM_PATH");
    OWNED char *beside = neighbour ? path_directory(neighbour) : NULL;
    OWNED char *in_rocm = path_join(rocm && rocm[0] == '/' ? rocm : "/opt/rocm", "lib");
    const char *const folders[] = {beside, NULL, in_rocm}; /* NULL leaves the search to the loader */
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        for (const char *const *name = names; *name && !library; name++) {
            OWNED char *path = folders[i] ? path_join(folders[i], *name) : copy_string(*name);
            library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
        }
    }
    return library;
}

/* The file behind a handle from dlopen, whose name ends in the library's version; or NULL. The caller frees it. */
static char *rocm_library_file(void *library)
{
    const struct link_map *map = NULL;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? realpath(map->l_name, NULL) : NULL;
}

char *rocm_find_hip(const char *neighbour)
{
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so",
                                        NULL};
    return rocm_library_file(rocm_library_open(names, neighbour));
}

static char *check_hip(const char *runtime, struct diagnoses *diagnoses)
{
    char *path = rocm_find_hip(runtime);
    if (path)
        diagnose(diagnoses, GRADE_OK, "runtime", "HIP: %s", path);
    else
        diagnose(diagnoses, GRADE_NOTE, "runtime", "no HIP on the library path; programs may bring their own");
    return path;
}

static bool check_sdk(const struct settings *settings, struct diagnoses *diagnoses)
{
    if (!PMCTAP_GPU || settings_is(settings, SETTING_BACKEND, "direct"))
        return false;
    OWNED char *why = NULL, *path = backend_find_sdk(&why);
    if (path)
        diagnose(diagnoses, GRADE_OK, "SDK", "%s", path);
    else if (settings_is(settings, SETTING_BACKEND, "sdk"))
        diagnose(diagnoses, GRADE_PROBLEM, "SDK", "%s", why);
    else
        diagnose(diagnoses, GRADE_OK, "SDK", "not in use, so all goes through the direct back end: %.*s",
                 (int)strcspn(why, ";"), why);
    return path != NULL;
}

static bool check_aqlprofile(const struct settings *settings, const char *runtime, bool has_sdk,
                             struct diagnoses *diagnoses)
{
    if (!PMCTAP_GPU) /* such a build has no aqlprofile_library_open() to link */
        return false;
    OWNED char *why = NULL;
    void *library = aqlprofile_library_open(settings->given[SETTING_AQLPROFILE_LIB], runtime, &why);
    OWNED char *path = rocm_library_file(library);
    if (library) {
        diagnose(diagnoses, GRADE_OK, "aqlprofile", "%s", path ? path : "found");
    } else if (has_sdk) {
        diagnose(diagnoses, GRADE_NOTE, "aqlprofile", "counting goes through rocprofiler-sdk: %s", why);
    } else {
        diagnose(diagnoses, GRADE_PROBLEM, "aqlprofile", "kernels are timed, but not counted: %s", why);
        prescribe(diagnoses,
                  "sudo apt-get install hsa-amd-aqlprofile    # or dnf; Debian calls it libhsa-amd-aqlprofile64-1");
    }
    return library || has_sdk;
}

/* By process.json's words. Counting works without the lock, so none is a problem. */
static const struct lock_answer {
    const char *word;
    enum grade grade;
    const char *text, *remedy;
} answers[] = {
    {"held", GRADE_OK, "this user may take the driver's profiler lock", NULL},
    {"absent", GRADE_OK, "this driver or runtime has no profiler lock, so another profiler goes unnoticed", NULL},
    {"denied", GRADE_NOTE,
     "this user may not take the driver's profiler lock, which needs CAP_PERFMON; counting works, but an MI300's Peak "
     "TOPS Limiter then stays on, and some counters may be unavailable",
     "docker run --cap-add=PERFMON ...    # or profile as root"},
    {"busy", GRADE_NOTE,
     "another process holds the driver's profiler lock, for this GPU or another partition of it; counts may include "
     "its work",
     "sudo fuser -v /dev/kfd    # shows who uses the GPUs"},
};

static void check_profiler_lock(const struct process *process, struct diagnoses *diagnoses)
{
    for (const struct lock_answer *answer = answers; answer < answers + COUNT_OF(answers); answer++) {
        SCOPED(text) ids = {0};
        for (size_t i = 0; i < process->gpu_count; i++)
            if (strcmp(process->gpus[i].profiler_lock, answer->word) == 0)
                text_format(&ids, "%s%" PRIu64, ids.length ? ", " : "", process->gpus[i].id);
        if (ids.length > 0)
            diagnose(diagnoses, answer->grade, "lock", "GPU_ID %s: %s", text_string(&ids), answer->text);
        if (ids.length > 0 && answer->remedy)
            prescribe(diagnoses, "%s", answer->remedy);
    }
}

static void read_probe(const char *folder, struct diagnoses *diagnoses)
{
    SCOPED(merge_summary) summary = {0};
    merge_folder(folder, MERGE_SURVEY, &summary);
    for (size_t i = 0; i < summary.problems.count; i++)
        if (summary.problems.items[i].severity != PROBLEM_NOTE)
            diagnose(diagnoses, GRADE_PROBLEM, "runtime", "%s", summary.problems.items[i].text);
    if (summary.processes == 0) {
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "it starts, but does not let pmctap in");
        prescribe(diagnoses, "unset HSA_TOOLS_LIB ROCP_TOOL_LIBRARIES");
    } else if (!problems_any(&summary.problems, PROBLEM_WARNING)) {
        const char *version = summary.contents.rocm_version;
        diagnose(diagnoses, GRADE_OK, "runtime", "ROCm%s%s starts, and lets pmctap in", *version ? " " : "", version);
    }
    for (size_t i = 0; i < summary.products.count; i++)
        diagnose(diagnoses, GRADE_OK, "GPU", "%s", summary.products.items[i]);
    for (size_t i = 0; i < summary.contents.process_count; i++) {
        const struct process *process = &summary.contents.processes[i];
        if (*process->backend)
            diagnose(diagnoses, GRADE_OK, "back end", "%s: %s", process->backend, process->backend_reason);
        check_profiler_lock(process, diagnoses);
    }
}

static void run_probe(char *runtime, const char *folder, struct settings *settings, struct diagnoses *diagnoses)
{
    OWNED char *pattern = output_path_escape(folder);
    settings_begin_run(settings, pattern);

    OWNED char *command = installed_command();
    SCOPED(target) target = {.words = (char *[]){command, "doctor", PROBE_MARKER, runtime, NULL}};
    SCOPED(problems) problems = {0};
    struct ending ending = {0};
    if (target_prepare(&target, &problems))
        ending = target_run(&target, settings, NULL, &problems);
    if (problems.count > 0) {
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "not tried: %s", problems.items[0].text);
    } else if (ending.status != 0) {
        OWNED char *how = ending_describe(ending);
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "a program that only starts it %s", how);
        prescribe(diagnoses, "rocminfo    # if that fails too, install the ROCm that goes with this driver");
    } else {
        read_probe(folder, diagnoses);
    }
}

static void try_runtime(char *runtime, struct settings *settings, struct diagnoses *diagnoses)
{
    OWNED char *folder = scratch_folder_create(scratch_place(), "pmctap-doctor-");
    if (!folder) {
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "cannot write to %s, as HIP must too: %s", scratch_place(),
                 strerror(errno));
        prescribe(diagnoses, "export TMPDIR=\"$HOME\"");
        return;
    }
    /* The self-test also runs programs without the library. */
    const char *preloaded = getenv("LD_PRELOAD");
    OWNED char *before = copy_string(preloaded ? preloaded : "");
    run_probe(runtime, folder, settings, diagnoses);
    setenv("LD_PRELOAD", before, true);
    scratch_folder_remove(folder);
}

struct rocm check_runtime(struct settings *settings, bool has_usable_gpu, struct diagnoses *diagnoses)
{
    OWNED char *runtime = rocm_library_file(rocm_library_open((const char *[]){"libhsa-runtime64.so.1", NULL}, NULL));
    struct rocm rocm = {.can_run = runtime && has_usable_gpu};
    if (runtime) {
        diagnose(diagnoses, GRADE_OK, "runtime", "HSA: %s", runtime);
        rocm.hip = check_hip(runtime, diagnoses);
    } else {
        diagnose(diagnoses, GRADE_PROBLEM, "runtime", "no libhsa-runtime64.so.1 on the library path or in ROCM_PATH");
        prescribe(diagnoses, "module load rocm    # or: sudo apt-get install libamdhip64-dev");
    }
    rocm.has_aqlprofile = check_aqlprofile(settings, runtime, check_sdk(settings, diagnoses), diagnoses);
    settings_set(settings, SETTING_COUNTERS, rocm.has_aqlprofile ? PROBE_COUNTER : "none", NULL);
    if (rocm.can_run)
        try_runtime(runtime, settings, diagnoses);
    return rocm;
}
