// Launches while something has run out. The argument names the scenario; each prints "ok" if every kernel ran.
#include "tests/workloads/checked.h"

#include <csignal>
#include <cstring>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

extern "C" [[gnu::weak]] uint64_t roctxRangeStartA(const char *name);

constexpr size_t MIB = 1 << 20;

__global__ void tick()
{
}

static void launch(unsigned count)
{
    for (unsigned grid = 1; grid <= count; grid++)
        tick<<<1, grid>>>();
    CHECK(hipGetLastError());
    CHECK(hipDeviceSynchronize());
}

enum Memory { MAPPED, RESIDENT };

static long bytes(Memory kind)
{
    long pages[2];
    FILE *file = std::fopen("/proc/self/statm", "r");
    if (std::fscanf(file, "%ld %ld", &pages[MAPPED], &pages[RESIDENT]) != 2)
        std::abort();
    std::fclose(file);
    return pages[kind] * sysconf(_SC_PAGESIZE);
}

static void limit_address_space(rlim_t size)
{
    rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    setrlimit(RLIMIT_AS, &limit);
}

// Takes every large block that malloc has, and leaves HIP the small ones.
static void hoard()
{
    launch(50);
    limit_address_space(bytes(MAPPED) + 16 * MIB);
    for (size_t size = MIB; size >= MIB / 64; size /= 2)
        for (void *volatile block = &size; block;)
            block = std::malloc(size);
    launch(50);
}

// Has the profiler keep more than it can get.
static void overload()
{
    static char name[4000];
    std::memset(name, 'r', sizeof name - 1);
    launch(2);
    limit_address_space(bytes(MAPPED) + MIB);
    for (size_t kept = 0; kept < 40 * MIB; kept += sizeof name)
        roctxRangeStartA(name);
    limit_address_space(RLIM_INFINITY);
    launch(5);
}

static long resident_after_threads(int count)
{
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(
            &thread, nullptr, [](void *) -> void * { return launch(1), nullptr; }, nullptr);
        pthread_join(thread, nullptr);
    }
    return bytes(RESIDENT);
}

static void threads()
{
    constexpr int WARM_UP = 500, COUNTED = 2000;
    const long before = resident_after_threads(WARM_UP);
    std::printf("kept %ld\n", (resident_after_threads(COUNTED) - before) / COUNTED);
}

// malloc_stats prints while it holds malloc's lock.
static void exit_inside_malloc()
{
    launch(3);
    std::signal(SIGUSR1, [](int) { _exit(7); });
    cookie_io_functions_t functions{};
    functions.write = [](void *, const char *, size_t) -> ssize_t { return std::raise(SIGUSR1); };
    stderr = fopencookie(nullptr, "w", functions);
    std::setvbuf(stderr, nullptr, _IONBF, 0);
    malloc_stats();
}

static void only_ask()
{
    hipStream_t stream;
    CHECK(hipStreamCreate(&stream));
}

static void few()
{
    if (roctxRangeStartA)
        roctxRangeStartA("range");
    launch(3);
}

int main(int, char **argv)
{
    const struct {
        const char *name;
        void (*run)();
    } scenarios[] = {{"hoard", hoard},       {"overload", overload}, {"threads", threads},
                     {"only-ask", only_ask}, {"few", few},           {"exit-inside-malloc", exit_inside_malloc}};
    for (const auto &scenario : scenarios) {
        if (argv[1] && std::strcmp(argv[1], scenario.name) == 0) {
            scenario.run();
            return std::puts("ok") == EOF;
        }
    }
    return EXIT_FAILURE;
}
