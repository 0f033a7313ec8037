#include "intercept/hsa/replay/refusal.h"

#define USE_REPLAY "; --passes replay gets all its counters"

static const char *const explanations[] = {
    [REFUSAL_COOPERATIVE] = "it is a cooperative launch, which runs only on the runtime's own queue" USE_REPLAY,
    [REFUSAL_OTHER_TOOL] = "another profiler watches its queue, and would see every run; run one profiler at a time",
    [REFUSAL_UNKNOWN_CODE] = "its code or its arguments cannot be read, so nothing tells what it writes" USE_REPLAY,
    [REFUSAL_OVERLAPS] = "other work that could not be held back may run beside it and write to its memory" USE_REPLAY,
    [REFUSAL_TALKS_TO_HOST] = "it may talk to the host, as printf, assert and malloc on the device do: it reaches "
                              "the host's memory, and has fences, calls, volatile loads or atomics" USE_REPLAY,
    [REFUSAL_TALKS_TO_PEER] = "it may talk to a peer GPU or the host: it reaches a peer's or fine-grained memory, and "
                              "has fences, calls, volatile loads or atomics" USE_REPLAY,
    [REFUSAL_UNWATCHED_PEER] = "a peer GPU whose kernels pmctap cannot hold back may write to its memory; count on "
                               "that GPU too",
    [REFUSAL_SHARED_MEMORY] =
        "it reaches memory that is shared with another process or device, or that MPI has been given" USE_REPLAY,
    [REFUSAL_SYSTEM_MEMORY] =
        "XNACK lets it write to any system memory, which pmctap cannot watch; set HSA_XNACK=0 if the "
        "program allows, or use --passes replay",
    [REFUSAL_APU] = "on an APU the CPU may work in its memory meanwhile, which a restore would undo" USE_REPLAY,
    [REFUSAL_RUNTIMES_MEMORY] =
        "it reaches a signal or other memory of the runtime, with which it may talk to the host "
        "or another queue" USE_REPLAY,
    [REFUSAL_NO_ROOM] = "there is no room for a copy of its memory, on the GPU or on the host; profile a smaller "
                        "problem, or use --passes replay",
    [REFUSAL_ROOM_WANTED] = "the program needed the room that the copy of its memory took; profile a smaller problem, "
                            "or use --passes replay",
    [REFUSAL_HOST_CHANGED] =
        "host memory changed while it ran, and no copy can stand in for that, since it reads a clock, reaches that "
        "through a stored pointer into its middle, or uses it as the base of other memory" USE_REPLAY,
    [REFUSAL_FINE_GRAINED] = "fine-grained memory of the GPU changed while it ran, which a CPU may use at any time, so "
                             "pmctap never restores it" USE_REPLAY,
    [REFUSAL_CHANGED_ELSEWHERE] = "memory that none of its pointers lead to changed while it ran, so it computes its "
                                  "addresses, or a CPU or network card wrote there" USE_REPLAY,
    [REFUSAL_HOST_CHANGED_ELSEWHERE] = "pinned or managed memory that none of its pointers lead to changed while it "
                                       "ran, so a CPU wrote there, or it computes its addresses" USE_REPLAY,
    [REFUSAL_TOO_MUCH_TO_CHECK] = "the program has more other memory than --replay-check lets pmctap read, to see that "
                                  "the kernel leaves it alone; raise that, at the cost of time, or use --passes replay",
    [REFUSAL_OTHERS_WRITE] =
        "a CPU or network card wrote to the GPU's memory beside it, in an allocation that it uses" USE_REPLAY,
    [REFUSAL_NEVER_QUIET] = "copies, or kernels on a peer GPU, did not end while it waited for them" USE_REPLAY,
    [REFUSAL_WAITS] = "it kept other work waiting for too long, and may wait for that work" USE_REPLAY,
    [REFUSAL_NO_END] = "it did not end when it was run again, so it waits for something outside the GPU" USE_REPLAY,
    [REFUSAL_ENDING] = "the process was ending, or destroying its queue; have it wait, with hipDeviceSynchronize",
    [REFUSAL_RUNTIME_FAILED] = "the runtime refused a queue, signal or copy that a replay needs; see pmctap doctor",
};

const char *refusal_explain(enum refusal refusal)
{
    return explanations[refusal];
}
