// Launches empty kernels as fast as it can, and prints how long that took, in nanoseconds.
//
//   launches plain|sync|graph|idle|waits|copies LAUNCHES THREADS
//
// sync waits for each kernel, graph replays a graph of 256, and idle ends by waiting for a line on standard input.
// In place of launches, waits synchronises an idle stream, and copies sends the GPU a block that needs its copy engine.
#include "tests/workloads/checked.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>

constexpr int GRAPH_NODES = 256;
constexpr int THREAD_LIMIT = 8;
constexpr size_t COPY_BYTES = 128 << 10;
// HIP keeps some hundred bytes for each launch until the program waits.
constexpr long LAUNCHES_BETWEEN_WAITS = 20000;

// One for each thread, since HIP 5 launches any one kernel under a lock.
template <int THREAD> __global__ void empty_kernel()
{
}

static void (*const kernels[THREAD_LIMIT])() = {empty_kernel<0>, empty_kernel<1>, empty_kernel<2>, empty_kernel<3>,
                                                empty_kernel<4>, empty_kernel<5>, empty_kernel<6>, empty_kernel<7>};

static const char *mode;
static pthread_barrier_t all_ready;

struct Worker {
    pthread_t thread;
    void (*kernel)();
    long launches;
    hipStream_t stream;
    long start, end, launching;
};

static long now(clockid_t clock = CLOCK_MONOTONIC)
{
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

struct OtherThreads {
    long gpu, helpers;
};

// The CPU time of the threads that the virtual GPU, the runtime and a profiler have started.
static OtherThreads time_other_threads()
{
    OtherThreads times = {};
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        long ran = 0;
        std::ifstream(task.path() / "comm") >> name;
        std::ifstream(task.path() / "schedstat") >> ran;
        if (task.path().filename() != std::to_string(getpid()) && name != "worker")
            (name == "vgpu" ? times.gpu : times.helpers) += ran;
    }
    return times;
}

static bool others_sleep()
{
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string status;
        std::getline(std::ifstream(task.path() / "stat"), status);
        if (task.path().filename() != std::to_string(getpid()) && status.find(") R ") != std::string::npos)
            return false;
    }
    return true;
}

// A synchronise returns while a thread of HIP's is still freeing the finished launches. If the program exits meanwhile,
// HIP 7.2 frees the stream's memory on both threads.
static void let_runtime_settle()
{
    const long deadline = now() + 1000000000L;
    // Twice, since one thread may wake another that has been looked at already.
    while (!(others_sleep() && others_sleep()) && now() < deadline) // NOLINT(misc-redundant-expression)
        usleep(1000);
}

static bool in_mode(const char *name)
{
    return std::strcmp(mode, name) == 0;
}

static void launch(const Worker &worker)
{
    hipLaunchKernelGGL(worker.kernel, dim3(1), dim3(64), 0, worker.stream);
}

static hipGraphExec_t capture_graph(const Worker &worker)
{
    hipGraph_t graph;
    hipGraphExec_t ready;
    CHECK(hipStreamBeginCapture(worker.stream, hipStreamCaptureModeThreadLocal));
    for (int node = 0; node < GRAPH_NODES; node++)
        launch(worker);
    CHECK(hipStreamEndCapture(worker.stream, &graph));
    CHECK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
    return ready;
}

static void *work(void *context)
{
    Worker &worker = *static_cast<Worker *>(context);
    const hipGraphExec_t graph = in_mode("graph") ? capture_graph(worker) : nullptr;
    const long between_waits = in_mode("sync") ? 1 : LAUNCHES_BETWEEN_WAITS;
    const bool waits = in_mode("waits"), copies = in_mode("copies");
    void *from = nullptr, *to = nullptr;
    if (copies) {
        CHECK(hipHostMalloc(&from, COPY_BYTES));
        CHECK(hipMalloc(&to, COPY_BYTES));
    }
    pthread_barrier_wait(&all_ready);
    worker.start = now();
    const long cpu_before = now(CLOCK_THREAD_CPUTIME_ID);
    for (long done = 0; done < worker.launches; done += graph ? GRAPH_NODES : 1) {
        if (done > 0 && done % between_waits == 0)
            CHECK(hipStreamSynchronize(worker.stream));
        if (graph)
            CHECK(hipGraphLaunch(graph, worker.stream));
        else if (waits)
            CHECK(hipStreamSynchronize(worker.stream));
        else if (copies)
            CHECK(hipMemcpyAsync(to, from, COPY_BYTES, hipMemcpyHostToDevice, worker.stream));
        else
            launch(worker);
    }
    worker.launching = now(CLOCK_THREAD_CPUTIME_ID) - cpu_before;
    CHECK(hipStreamSynchronize(worker.stream));
    worker.end = now();
    return nullptr;
}

int main(int argc, char **argv)
{
    const int threads = argc == 4 ? std::atoi(argv[3]) : 0;
    if (threads < 1 || threads > THREAD_LIMIT) {
        std::fprintf(stderr, "usage: launches plain|sync|graph|idle|waits|copies LAUNCHES THREADS\n");
        return 2;
    }
    mode = argv[1];
    long each = std::atol(argv[2]) / threads;
    each -= in_mode("graph") ? each % GRAPH_NODES : 0;

    // Waiting threads would else spin on the cores that the virtual GPU needs, as no real GPU does.
    if (threads > 1)
        CHECK(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
    Worker workers[THREAD_LIMIT] = {};
    for (int i = 0; i < threads; i++) {
        workers[i].kernel = kernels[i];
        workers[i].launches = each;
        if (threads > 1 || in_mode("graph"))
            CHECK(hipStreamCreateWithFlags(&workers[i].stream, hipStreamNonBlocking));
        launch(workers[i]);
        CHECK(hipStreamSynchronize(workers[i].stream));
    }
    const long ready = now();
    pthread_barrier_init(&all_ready, nullptr, threads);
    const OtherThreads before = time_other_threads();
    for (int i = 1; i < threads; i++) {
        pthread_create(&workers[i].thread, nullptr, work, &workers[i]);
        pthread_setname_np(workers[i].thread, "worker");
    }
    work(&workers[0]);
    long start = workers[0].start, end = workers[0].end, launching = workers[0].launching;
    for (int i = 1; i < threads; i++) {
        pthread_join(workers[i].thread, nullptr);
        start = workers[i].start < start ? workers[i].start : start;
        end = workers[i].end > end ? workers[i].end : end;
        launching += workers[i].launching;
    }
    const OtherThreads after = time_other_threads();
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    std::printf("launches=%ld warm_up=%d ready_at=%ld elapsed=%ld launching=%ld helpers=%ld gpu=%ld peak_kib=%ld\n",
                each * threads, threads, ready, end - start, launching, after.helpers - before.helpers,
                after.gpu - before.gpu, usage.ru_maxrss);
    std::fflush(stdout);
    if (in_mode("idle"))
        std::getchar();
    let_runtime_settle();
    return EXIT_SUCCESS;
}
