#include "tests/vgpu/driver/driver.h"

#include "tests/vgpu/device/host.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Offsets are never reused, and holes cost nothing. */
#define FILE_SIZE (INT64_C(1) << 60)

static pthread_mutex_t creation_lock = PTHREAD_MUTEX_INITIALIZER;
static struct driver *_Atomic the_driver;
static struct setup the_setup;

static void read_setup(void)
{
    const char *mistake = setup_read(&the_setup);
    if (mistake)
        host_stop("%s", mistake);
}

const struct setup *driver_setup(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_setup);
    return &the_setup;
}

bool driver_claims_sampling(void)
{
    return getenv("ROCPROFILER_PC_SAMPLING_BETA_ENABLED") != NULL;
}

uint64_t driver_doorbell_offset(unsigned gpu)
{
    return (uint64_t)(gpu + 1) << 32;
}

void *driver_map(int descriptor, uint64_t offset, uint64_t size)
{
    void *view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, descriptor, offset);
    if (view == MAP_FAILED)
        return NULL;
    madvise(view, size, MADV_DONTFORK);
    madvise(view, size, MADV_DONTDUMP);
    return view;
}

/* A limit on the size of files is not meant for a device, so it is lifted for the moment where that is allowed. */
static bool set_file_size(int file)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    if (limit.rlim_cur == RLIM_INFINITY)
        return ftruncate(file, FILE_SIZE) == 0;
    if (setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) != 0)
        host_stop("the GPU's memory is a sparse file, which the hard limit on file sizes forbids; use ulimit -S -f");
    bool done = ftruncate(file, FILE_SIZE) == 0;
    setrlimit(RLIMIT_FSIZE, &limit);
    return done;
}

static struct driver *create(void)
{
    struct driver *driver = host_allocate(sizeof *driver);
    struct stat status;
    driver->file = memfd_create("vgpu", MFD_CLOEXEC);
    if (driver->file < 0 || !set_file_size(driver->file) || fstat(driver->file, &status) != 0)
        host_stop("cannot make the device file: %s", strerror(errno));
    driver->file_device = status.st_dev;
    driver->file_inode = status.st_ino;
    driver->machine = machine_create(driver_setup());
    driver->next_offset = driver_doorbell_offset(GPU_LIMIT);
    for (unsigned gpu = 0; gpu < driver->machine->setup.gpu_count; gpu++) {
        driver->doorbells[gpu] = driver_map(driver->file, driver_doorbell_offset(gpu), DOORBELLS * sizeof(uint64_t));
        if (!driver->doorbells[gpu])
            host_stop("cannot map the doorbells: %s", strerror(errno));
    }
    return driver;
}

struct driver *driver_behind(int descriptor)
{
    struct driver *driver = the_driver;
    struct stat status;
    if (!driver || fstat(descriptor, &status) != 0)
        return NULL;
    return status.st_dev == driver->file_device && status.st_ino == driver->file_inode ? driver : NULL;
}

/* The device's thread and memory stay with the parent. */
static void forget_after_fork(void)
{
    if (the_driver && driver_behind(the_driver->file))
        close(the_driver->file);
    the_driver = NULL;
    pthread_mutex_init(&creation_lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_after_fork);
}

struct driver *driver_get(void)
{
    pthread_mutex_lock(&creation_lock);
    /* A program that has closed all its descriptors starts afresh. Queues that it had go on running. */
    if (!the_driver || !driver_behind(the_driver->file))
        the_driver = create();
    struct driver *driver = the_driver;
    pthread_mutex_unlock(&creation_lock);
    return driver;
}

struct gpu *driver_find_gpu(const struct driver *driver, uint32_t gpu_id)
{
    uint32_t index = gpu_id - gpu_id_of(0);
    return index < driver->machine->setup.gpu_count ? &driver->machine->gpus[index] : NULL;
}
