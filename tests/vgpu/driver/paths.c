#include "tests/vgpu/driver/paths.h"

#include "tests/vgpu/driver/cards.h"
#include "tests/vgpu/driver/driver.h"
#include "tests/vgpu/driver/topology.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ANY_FOLDER "/proc/thread-self/ns"

static _Thread_local unsigned last_gpu;
static _Thread_local const struct file *last_folder;

const struct virtual_chip *last_opened_chip(void)
{
    return driver_setup()->chips[last_gpu];
}

const struct file *last_opened_folder(int descriptor)
{
    /* No other folder has this entry. */
    return last_folder && faccessat(descriptor, "pid_for_children", F_OK, 0) == 0 ? last_folder : NULL;
}

static void add_files(void)
{
    topology_add_files(driver_setup());
    cards_add_files(driver_setup());
    file_add(NULL, FILE_DEVICE, "dev/kfd")->gpu = -1;

    /* rocminfo and ROCm SMI ask whether the driver is loaded before they try it. */
    struct file *module = file_add(NULL, FILE_FOLDER, "sys/module/amdgpu");
    file_add(module, FILE_FOLDER, "holders");
    file_print(file_add(module, FILE_TEXT, "initstate"), "live\n");
    file_print(file_add(NULL, FILE_TEXT, "proc/modules"), "amdgpu 0 0 - Live 0x0\n");
}

const struct file *path_look_up(const char *path, bool follow_last_link)
{
    static const char *const beginnings[] = {"/sys/", "/dev/kfd", "/dev/dri", "/proc/modules"};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* Making the files counts the processors, which some C libraries do by reading these. */
    if (!path || strncmp(path, "/sys/devices/system/", strlen("/sys/devices/system/")) == 0)
        return NULL;
    for (size_t i = 0; i < sizeof beginnings / sizeof *beginnings; i++) {
        if (strncmp(path, beginnings[i], strlen(beginnings[i])) == 0) {
            pthread_once(&once, add_files);
            return file_find(path, follow_last_link);
        }
    }
    return NULL;
}

static const char *through_descriptor(struct detour *detour, int descriptor)
{
    snprintf(detour->path, sizeof detour->path, "/proc/thread-self/fd/%d", descriptor);
    return detour->path;
}

const char *detour_begin(struct detour *detour, const char *path)
{
    const struct file *file = path_look_up(path, true);
    *detour = (struct detour){.file = file, .temporary = -1};
    last_folder = NULL;
    if (!file)
        return path;
    switch (file->kind) {
    case FILE_FOLDER:
        last_folder = file;
        return ANY_FOLDER;
    case FILE_DEVICE:
        if (file->gpu >= 0)
            last_gpu = file->gpu;
        return through_descriptor(detour, driver_get()->file);
    case FILE_TEXT:
        detour->temporary = memfd_create("vgpu-text", MFD_CLOEXEC);
        dprintf(detour->temporary, "%s", file->text);
        return through_descriptor(detour, detour->temporary);
    default:
        return ""; /* which does not exist */
    }
}

void detour_end(struct detour *detour)
{
    int error = errno;
    if (detour->temporary >= 0)
        close(detour->temporary);
    errno = error;
}
