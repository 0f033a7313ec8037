// A HIP program that does what its arguments say, so that each test spells out its own program:
//
//     scripted thread [ stream:1 launch:5 ] push:solve kernel:1 launch:2 pop join exit:3
//
// A step is NAME or NAME:VALUE, and some take a block in brackets. The tables below list them. Every launch is printed,
// and a script that runs to its end waits for its kernels and checks that each ran once.
// Also for: gfx1100 gfx1201
#include "tests/workloads/fresh_pages.h"
#include "tests/workloads/script_routes.h"

#include <chrono>
#include <clocale>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <memory>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>

using Words = std::vector<std::string>;

struct Step {
    Choices &choices;
    std::string value;
    Words block;

    int number(int otherwise = 1) const
    {
        return value.empty() ? otherwise : std::stoi(value);
    }
    hipStream_t stream() const
    {
        return Shared::get().stream(choices.device, choices.stream);
    }
    hipEvent_t event() const
    {
        return Shared::get().event(choices.device, number());
    }
    unsigned *flag() const
    {
        return Shared::get().flag(number());
    }
    // For "FLAG,PARTY".
    unsigned party() const
    {
        return value.find(',') == std::string::npos ? 2 : std::stoi(value.substr(value.find(',') + 1));
    }
};

using Steps = std::map<std::string, void (*)(Step &)>;

static void run_script(const Words &words, Choices &choices);

static void run_apart(const Words &words, Choices choices = {})
{
    if (choices.device != 0)
        CHECK(hipSetDevice(choices.device));
    run_script(words, choices);
}

static void sleep_ms(int milliseconds)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

static void synchronise(Step &step)
{
    Shared::get().for_each_used_device([](int device) {
        CHECK(hipSetDevice(device));
        CHECK(hipDeviceSynchronize());
    });
    CHECK(hipSetDevice(step.choices.device));
}

static void check_total()
{
    Shared &shared = Shared::get();
    if (!shared.has_used_gpu())
        return;
    Choices choices;
    Step step{choices, "", {}};
    synchronise(step);
    require(!shared.checks_total || *shared.flag(0) == shared.expected_total, "every kernel running once");
}

// Launching

static void replay_graph(Step &step)
{
    static hipGraphExec_t graph;
    Launch launch(step.choices);
    graph = graph ? graph : graph_of(launch, step.number());
    CHECK(hipGraphLaunch(graph, launch.stream));
    for (int node = 0; node < step.number(); node++)
        launch.announce();
}

static void load_launch_unload(Step &step)
{
    Launch launch(step.choices);
    launch.name = "module_" + step.value;
    const std::string image = module_image(launch.name);
    hipModule_t module;
    hipFunction_t function;
    CHECK(hipModuleLoadData(&module, image.data()));
    CHECK(hipModuleGetFunction(&function, module, launch.name.c_str()));
    CHECK(hipModuleLaunchKernel(function, launch.blocks.x, 1, 1, launch.block.x, 1, 1, 0, launch.stream, launch.values,
                                nullptr));
    launch.announce();
    CHECK(hipStreamSynchronize(launch.stream));
    CHECK(hipModuleUnload(module));
}

static void fill_and_copy(Step &step)
{
    constexpr size_t SIZE = 4096;
    constexpr char BYTE = 7;
    char *memory;
    std::string result(SIZE, 0);
    CHECK(hipMalloc(&memory, 2 * SIZE));
    CHECK(hipMemsetAsync(memory, BYTE, SIZE, step.stream()));
    CHECK(hipMemcpyAsync(memory + SIZE, memory, SIZE, hipMemcpyDeviceToDevice, step.stream()));
    CHECK(hipMemcpyAsync(result.data(), memory + SIZE, SIZE, hipMemcpyDeviceToHost, step.stream()));
    CHECK(hipStreamSynchronize(step.stream()));
    require(result == std::string(SIZE, BYTE), "filling and copying");
}

// Launches that add up in the GPU's memory, between two copies in their stream.
static void add_on_device(Step &step)
{
    unsigned *total, found = 0, expected = 0;
    CHECK(hipMalloc(&total, sizeof *total));
    CHECK(hipMemcpyAsync(total, &found, sizeof found, hipMemcpyHostToDevice, step.stream()));
    for (int i = 0; i < step.number(); i++) {
        Launch launch(step.choices);
        launch.total = total;
        CHECK(hipLaunchKernel(launch.function(), launch.blocks, launch.block, launch.values, 0, launch.stream));
        launch.announce(false);
        expected += launch.grid;
    }
    CHECK(hipMemcpyAsync(&found, total, sizeof found, hipMemcpyDeviceToHost, step.stream()));
    CHECK(hipStreamSynchronize(step.stream()));
    require(found == expected, "every kernel adding once on the device");
}

// Prints "took NANOSECONDS" by the program's own events, which lie around the kernel or, with "on", on it.
static void time_kernel(Step &step)
{
    Launch launch(step.choices);
    hipEvent_t start = Shared::get().event(launch.device, -1), stop = Shared::get().event(launch.device, -2);
    if (step.value == "on") {
        CHECK(hipExtLaunchKernel(launch.function(), launch.blocks, launch.block, launch.values, 0, launch.stream, start,
                                 stop, 0));
    } else {
        CHECK(hipEventRecord(start, launch.stream));
        by_chevrons(launch, nullptr);
        CHECK(hipEventRecord(stop, launch.stream));
    }
    float milliseconds = 0;
    CHECK(hipEventSynchronize(stop));
    CHECK(hipEventElapsedTime(&milliseconds, start, stop));
    launch.announce();
    say("took " + std::to_string(std::lround(milliseconds * 1e6)));
}

static void launch_faulting(Step &step)
{
    Launch launch(step.choices);
    launch.total = reinterpret_cast<unsigned *>(uintptr_t(1) << 12);
    by_chevrons(launch, nullptr);
    launch.announce();
}

static void launch_keeping_errno(Step &step)
{
    Launch launch(step.choices);
    errno = EDOM;
    by_chevrons(launch, nullptr);
    require(errno == EDOM, "errno outlasting a launch");
    launch.announce();
}

static Steps launching_steps()
{
    return {
        {"device", [](Step &step) { CHECK(hipSetDevice(step.choices.device = step.number())); }},
        {"stream", [](Step &step) { step.choices.stream = step.number(); }},
        {"kernel", [](Step &step) { step.choices.kernel = step.number() % int(std::size(KERNELS)); }},
        {"route", [](Step &step) { step.choices.route = step.value; }},
        {"grid", [](Step &step) { step.choices.grid = step.number(); }},
        {"grid-sizes", [](Step &step) { Shared::get().grid_count = step.number(); }},
        {"quiet", [](Step &) { Shared::get().is_quiet = true; }},
        {"unchecked", [](Step &) { Shared::get().checks_total = false; }},
        {"launch", [](Step &step) { launch_by_route(step.choices, step.number()); }},
        {"launch-faulting", launch_faulting},
        {"launch-keeping-errno", launch_keeping_errno},
        {"capture-only", [](Step &step) { capture(*std::make_unique<Launch>(step.choices)); }},
        {"graph", replay_graph},
        {"load-module", [](Step &step) { module_function(*std::make_unique<Launch>(step.choices)); }},
        {"module", load_launch_unload},
        {"fill-and-copy", fill_and_copy},
        {"add-on-device", add_on_device},
        {"time", time_kernel},
        {"sync", synchronise},
        {"sync-stream", [](Step &step) { CHECK(hipStreamSynchronize(step.stream())); }},
        {"check", [](Step &) { check_total(); }},
    };
}

// Waiting. Flags count arrivals, and are numbered from 1.

static void arrive(unsigned *flag)
{
    __atomic_fetch_add(flag, 1, __ATOMIC_RELEASE);
}

static void await(const unsigned *flag, unsigned party = 1)
{
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) < party)
        sleep_ms(1);
}

static void launch_meeting(Step &step, unsigned party)
{
    Launch launch(step.choices);
    launch.name = "meet";
    meet<<<launch.blocks, launch.block, 0, launch.stream>>>(step.flag(), party);
    CHECK(hipGetLastError());
    launch.announce(false);
}

static void await_in_callback(Step &step)
{
    auto callback = [](hipStream_t, hipError_t, void *flag) { await(static_cast<unsigned *>(flag)); };
    CHECK(hipStreamAddCallback(step.stream(), callback, step.flag(), 0));
}

static void arrive_in_callback(Step &step)
{
    auto callback = [](hipStream_t, hipError_t, void *flag) { arrive(static_cast<unsigned *>(flag)); };
    CHECK(hipStreamAddCallback(step.stream(), callback, step.flag(), 0));
}

static void *stream_value()
{
    static void *const memory = [] {
        void *signal;
        CHECK(hipExtMallocWithFlags(&signal, sizeof(uint64_t), hipMallocSignalMemory));
        return std::memset(signal, 0, sizeof(uint64_t));
    }();
    return memory;
}

static Steps waiting_steps()
{
    return {
        {"record", [](Step &step) { CHECK(hipEventRecord(step.event(), step.stream())); }},
        {"wait-event", [](Step &step) { CHECK(hipStreamWaitEvent(step.stream(), step.event(), 0)); }},
        {"kernel-meets", [](Step &step) { launch_meeting(step, step.party()); }},
        {"kernel-arrives", [](Step &step) { launch_meeting(step, 1); }},
        {"callback-awaits", await_in_callback},
        {"callback-arrives", arrive_in_callback},
        {"host-awaits", [](Step &step) { await(step.flag()); }},
        {"host-arrives", [](Step &step) { arrive(step.flag()); }},
        {"wait-value",
         [](Step &step) {
             CHECK(hipStreamWaitValue32(step.stream(), stream_value(), step.number(), hipStreamWaitValueGte, ~0U));
         }},
        {"write-value",
         [](Step &step) { CHECK(hipStreamWriteValue32(step.stream(), stream_value(), step.number(), 0)); }},
        {"sleep", [](Step &step) { sleep_ms(step.number()); }},
        {"touch-pages", [](Step &step) { touch_fresh_pages(step.number()); }},
    };
}

// roctx, from whichever library has it. Without one these do nothing.

template <typename Argument> static uint64_t roctx(const char *symbol, Argument argument)
{
    auto *function = reinterpret_cast<uint64_t (*)(Argument)>(dlsym(RTLD_DEFAULT, symbol));
    return function ? function(argument) : 0;
}

static uint64_t paused_thread(const Step &step)
{
    return step.value == "thread" ? syscall(SYS_gettid) : 0;
}

static Steps roctx_steps()
{
    static std::atomic<uint64_t> started;
    return {
        {"push", [](Step &step) { roctx("roctxRangePushA", step.value.c_str()); }},
        {"pop", [](Step &) { roctx("roctxRangePop", 0); }},
        {"start", [](Step &step) { started = roctx("roctxRangeStartA", step.value.c_str()); }},
        {"stop", [](Step &) { roctx("roctxRangeStop", started.load()); }},
        {"pause", [](Step &step) { roctx("roctxProfilerPause", paused_thread(step)); }},
        {"resume", [](Step &step) { roctx("roctxProfilerResume", paused_thread(step)); }},
    };
}

// Threads and processes

static auto &threads = *new std::vector<std::thread>;

static void join_threads()
{
    for (; !threads.empty(); threads.pop_back())
        threads.back().join();
}

static int run_to_end(const Words &words)
{
    run_apart(words);
    join_threads();
    check_total();
    return EXIT_SUCCESS;
}

static std::vector<char *> command_for(Words &words)
{
    words.insert(words.begin(), own_path());
    std::vector<char *> command;
    for (std::string &word : words)
        command.push_back(word.data());
    command.push_back(nullptr);
    return command;
}

// Prints "child STATUS", with a signal as its negative number.
static void wait_for_child(pid_t child)
{
    int status = 0;
    require(child > 0 && waitpid(child, &status, 0) == child, "waiting for a child");
    say("child " + std::to_string(WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)));
}

static void fork_child(Step &step)
{
    const pid_t child = fork();
    if (child == 0)
        std::exit(run_to_end(step.block));
    wait_for_child(child);
}

static void spawn_child(Step &step)
{
    pid_t child = 0;
    const auto command = command_for(step.block);
    posix_spawn(&child, command[0], nullptr, nullptr, command.data(), environ);
    wait_for_child(child);
}

static void exec_self(Step &step)
{
    const auto command = command_for(step.block);
    execv(command[0], command.data());
    require(false, "exec");
}

static void exec_in_vain(Step &step)
{
    execl(step.value.c_str(), step.value.c_str(), nullptr);
    say(std::string("exec: ") + std::strerror(errno));
}

static void run_at_exit(Step &step)
{
    static auto &block = *new Words(step.block);
    std::atexit([] { run_apart(block); });
}

static void run_in_destructor(Step &step)
{
    static struct Global {
        Words block;
        ~Global()
        {
            run_apart(block);
        }
    } global{step.block};
}

// The alarm interrupts whatever the script is doing after that many microseconds. Its handler ends with status 5.
static void exit_in_handler(Step &step)
{
    std::signal(SIGALRM, [](int) { _exit(5); });
    ualarm(step.number(), 0);
}

static Steps process_steps()
{
    return {
        {"repeat",
         [](Step &step) {
             for (int round = 0; round < step.number(); round++)
                 run_script(step.block, step.choices);
         }},
        {"thread", [](Step &step) { threads.emplace_back(run_apart, step.block, step.choices); }},
        {"join", [](Step &) { join_threads(); }},
        {"fork", fork_child},
        {"spawn", spawn_child},
        {"exec", exec_self},
        {"exec-in-vain", exec_in_vain},
        {"atexit", run_at_exit},
        {"destructor", run_in_destructor},
        {"exit", [](Step &step) { std::exit(step.number(0)); }},
        {"quick_exit", [](Step &step) { std::quick_exit(step.number(0)); }},
        {"_exit", [](Step &step) { _exit(step.number(0)); }},
        {"_exit-in-handler", exit_in_handler},
        {"abort", [](Step &) { std::abort(); }},
        {"signal", [](Step &step) { kill(getpid(), step.number()); }},
    };
}

// The process's surroundings

// Gives the program's own file every descriptor that refers to a file of that suffix.
static void take_over_descriptors(Step &step)
{
    constexpr int DESCRIPTOR_LIMIT = 1024;
    const int own = open("own-file", O_WRONLY | O_CREAT | O_APPEND, 0600);
    int taken = 0;
    for (int descriptor = STDERR_FILENO + 1; descriptor < DESCRIPTOR_LIMIT; descriptor++) {
        char path[PATH_MAX] = "";
        const ssize_t length = readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), path, PATH_MAX - 1);
        if (length >= ssize_t(step.value.size()) && step.value == path + length - step.value.size())
            taken += dup2(own, descriptor) == descriptor;
    }
    say("took-over " + std::to_string(taken));
}

static void break_standard_error(Step &step)
{
    int ends[2];
    if (step.value == "pipe") {
        require(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0, "breaking a pipe");
        return;
    }
    close(STDERR_FILENO);
    if (step.value == "reused")
        dup2(open("own-file", O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
}

static void limit_file_size(Step &step)
{
    rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = step.number();
    require(setrlimit(RLIMIT_FSIZE, &limit) == 0, "limiting the size of files");
}

static std::string status_of(const std::filesystem::path &task, const std::string &field)
{
    std::ifstream status(task / "status");
    std::string word;
    while (status >> word && word != field + ":")
        continue;
    return status >> word ? word : "";
}

// Prints "thread NAME BLOCKED-SIGNALS" for each.
static void list_threads(Step &)
{
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task"))
        say("thread " + status_of(task, "Name") + " " + status_of(task, "SigBlk"));
}

// Prints "NAME VALUE" from /proc/self/status.
static void show_status(Step &step)
{
    say(step.value + " " + status_of("/proc/self", step.value));
}

// Waits until the main thread has slept or spun through many looks without a launch, and prints "held LAUNCHES".
static void await_hold_up(Step &step)
{
    constexpr int LOOKS = 200;
    const std::string task = "/proc/self/task/" + std::to_string(getpid());
    std::string ran_before;
    unsigned launches = 0;
    for (int looks = 0; looks < LOOKS; sleep_ms(1)) {
        std::string ran;
        std::ifstream(task + "/schedstat") >> ran;
        looks += status_of(task, "State") == "S" || ran != ran_before;
        if (launches != Shared::get().launches || launches < unsigned(step.number()))
            looks = 0;
        launches = Shared::get().launches;
        ran_before = ran;
    }
    say("held " + std::to_string(launches));
}

// Waits until the thread of that name has gone to sleep 200 times more, and prints "napped NAME".
static void await_naps(Step &step)
{
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
        if (status_of(task, "Name") != step.value)
            continue;
        auto naps = [&] { return std::stol(status_of(task, "voluntary_ctxt_switches")); };
        for (const long before = naps(); naps() < before + 200;)
            sleep_ms(1);
        say("napped " + step.value);
    }
}

// Leaves the process that many MiB of address space.
static void limit_address_space(Step &step)
{
    rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = (std::stoul(status_of("/proc/self", "VmSize")) + step.number() * 1024UL) * 1024;
    require(setrlimit(RLIMIT_AS, &limit) == 0, "limiting the address space");
}

static Steps surroundings_steps()
{
    return {
        {"unset", [](Step &step) { unsetenv(step.value.c_str()); }},
        {"start-hsa-privately", [](Step &) { reinterpret_cast<int (*)()>(dlsym(hip_library(), "hsa_init"))(); }},
        {"chdir", [](Step &step) { require(chdir(step.value.c_str()) == 0, "changing the directory"); }},
        {"take-over-descriptors", take_over_descriptors},
        {"break-stderr", break_standard_error},
        {"limit-file-size", limit_file_size},
        {"locale", [](Step &step) { require(std::setlocale(LC_ALL, step.value.c_str()), "setting the locale"); }},
        {"say", [](Step &step) { say(step.value); }},
        {"say-half", [](Step &) { say(std::to_string(0.5)); }},
        {"create", [](Step &step) { std::ofstream(step.value).flush(); }},
        {"await-file",
         [](Step &step) {
             while (access(step.value.c_str(), F_OK) != 0)
                 sleep_ms(1);
         }},
        {"await-hold-up", await_hold_up},
        {"await-naps", await_naps},
        {"limit-address-space", limit_address_space},
        {"threads", list_threads},
        {"status", show_status},
    };
}

static const Steps &all_steps()
{
    static const Steps *const steps = [] {
        auto *all = new Steps;
        for (auto part : {launching_steps, waiting_steps, roctx_steps, process_steps, surroundings_steps})
            all->merge(part());
        return all;
    }();
    return *steps;
}

static void run_script(const Words &words, Choices &choices)
{
    for (auto word = words.begin(); word != words.end();) {
        const size_t colon = word->find(':');
        const auto action = all_steps().find(word->substr(0, colon));
        require(action != all_steps().end(), "knowing the step " + *word);
        Step step{choices, colon == std::string::npos ? "" : word->substr(colon + 1), {}};
        if (++word != words.end() && *word == "[") {
            const auto first = ++word;
            for (int depth = 1; depth > 0; word++) {
                require(word != words.end(), "finding a closing bracket");
                depth += (*word == "[") - (*word == "]");
            }
            step.block.assign(first, word - 1);
        }
        action->second(step);
    }
}

int main(int argc, char **argv)
{
    return run_to_end(Words(argv + 1, argv + argc));
}
