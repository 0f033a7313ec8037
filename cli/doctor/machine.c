#include "cli/doctor/machine.h"

#include "cli/launch/request/visible_gpus.h"
#include "cli/launch/supervisor.h"
#include "common/memory.h"
#include "common/sysfs.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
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
