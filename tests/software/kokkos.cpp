// Debian's Kokkos has no HIP back end, so the bodies of these loops launch, where that back end would.
//
//     kokkos MODULE [Kokkos's options]
//
// The program itself names the tool that is in TOOL_IN_CODE, and with CALLBACK_IN_CODE it is its own. SHOW_FENCES
// prints those that Kokkos adds for a tool.
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {
int hipModuleLoad(void **module, const char *path);
int hipModuleGetFunction(void **kernel, void *module, const char *name);
int hipHostMalloc(void **memory, size_t size, unsigned flags);
int hipModuleLaunchKernel(void *kernel, unsigned x, unsigned y, unsigned z, unsigned wide, unsigned high, unsigned deep,
                          unsigned lds, void *stream, void **values, void **extra);
int hipDeviceSynchronize();
}

static void *kernel, *total;
static int failures;

static void launch(unsigned grid)
{
    void *values[] = {&total, &grid};
    failures += hipModuleLaunchKernel(kernel, grid, 1, 1, 1, 1, 1, 0, nullptr, values, nullptr) != 0;
}

static void solve()
{
    const Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace> once(0, 1);
    Kokkos::Profiling::pushRegion("solve");
    for (unsigned grid = 1; grid <= 2; grid++)
        Kokkos::parallel_for("axpy", once, [=](int) { launch(grid); });
    Kokkos::Profiling::pushRegion("check");
    int sum;
    Kokkos::parallel_reduce(
        "dot, \"x\"", once, [](int, int &) { launch(3); }, sum);
    Kokkos::Profiling::popRegion();
    Kokkos::parallel_scan("offsets", once, [](int, int &, bool is_final) {
        if (is_final)
            launch(4);
    });
    Kokkos::Profiling::popRegion();
}

static void initialize(int argc, char **argv)
{
    namespace tools = Kokkos::Tools::Experimental;
    if (std::getenv("CALLBACK_IN_CODE"))
        tools::set_push_region_callback([](const char *name) { std::puts(name); });
    if (const char *tool = std::getenv("TOOL_IN_CODE")) {
#if KOKKOS_VERSION >= 30700
        Kokkos::initialize(Kokkos::InitializationSettings().set_tools_libs(tool));
#else
        Kokkos::InitArguments settings;
        settings.tool_lib = tool;
        Kokkos::initialize(settings);
#endif
    } else {
        Kokkos::initialize(argc, argv);
    }
#if KOKKOS_VERSION >= 30700
    if (std::getenv("SHOW_FENCES"))
        tools::set_begin_fence_callback([](const char *name, uint32_t, uint64_t *) {
            if (std::strstr(name, "Tool Fence"))
                std::puts("fence");
        });
#endif
}

int main(int argc, char **argv)
{
    initialize(argc, argv);
    void *module;
    if (hipModuleLoad(&module, argv[1]) || hipModuleGetFunction(&kernel, module, "module_a") ||
        hipHostMalloc(&total, sizeof(unsigned), 0))
        return 2;
    solve();
    launch(5);
    failures += hipDeviceSynchronize() != 0;
    Kokkos::finalize();
    std::printf("%d launches failed\n", failures);
}
