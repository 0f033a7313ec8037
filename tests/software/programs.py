"""Programs and libraries from Debian's packages, and how to run each on the virtual GPU.

QUICK needs the packages in quick.packages, and SLOW those in slow.packages too."""
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROCM = Path("/usr/libexec/rocm")
ROCBLAS_BENCH = ROCM / "librocblas5-bench/rocblas-bench"
BACKEND_OPS = "/usr/libexec/x86_64-linux-gnu/llama.cpp-tests/test-backend-ops"
# RCCL's ranks meet through sockets, which stay on this machine.
LOOPBACK = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_NET_PLUGIN": "none", "NCCL_RAS_ENABLE": "0"}

GTEST_TIMES = r"\(\d+ ms( total)?\)"
NUMBER = r" *[-+.\de]+"
# Rates and times stand between the arguments and the errors. A slow start brings a further line.
ROCBLAS_TIMES = r"\d+ milliseconds\.$|\nrocBLAS info: average time.*\n|(?<=, 3,)(%s,){4,5}(?=%s)" % (NUMBER, NUMBER)


@dataclass
class Program:
    name: str
    command: list
    verdict: str  # a pattern in its output, which says that its results were right
    kernels: dict  # a part of a kernel's name, and how often the command launches it; None if only the program knows
    build: list = field(default_factory=list)  # makes ./program
    arch: str = "gfx90a"
    gpus: int = 1
    skip_kernels: bool = False
    env: dict = field(default_factory=dict)
    varying: str = ""  # a pattern for what differs from run to run
    site: str = ""  # how the line of its source begins that launches, three times and each in a range
    copies: dict = field(default_factory=dict)  # how many it asks for, by direction and bytes


def rocblas_bench(arguments):
    """One launch to verify, one to warm up and three to time."""
    return [ROCBLAS_BENCH, *arguments.split(), "--precision", "f32_r", "--verify", "1", "--cold_iters", "1",
            "--iters", "3"]


def backend_ops(operation, parameters):
    return [BACKEND_OPS, "test", "-b", "ROCm0", "-o", operation, "-p", parameters]


def compiled(compiler, source, flags):
    return [compiler, "-O2", "-g", HERE / source, *flags.split(), "-o", "program"]


QUICK = [
    Program("rocblas-axpy", rocblas_bench("--function axpy -n 65536 --alpha 2"), arch="gfx942",
            verdict=r"norm_error_2\n65536,.*,0,0\n", kernels={"rocblas_saxpy_2_kernel": 6}, varying=ROCBLAS_TIMES),
    Program("rccl-all-reduce", ["./program"], gpus=2, env=LOOPBACK,
            build=compiled("gcc", "all_reduce.c", "-D__HIP_PLATFORM_AMD__ -lrccl -lamdhip64"),
            verdict="^0 of 2048 elements are wrong", kernels={"ncclDevKernel": 6}),
    Program("rocrand-graphs", [ROCM / "librocrand1-tests/test_rocrand_hipgraphs"], arch="gfx942", skip_kernels=True,
            verdict=r"\[  PASSED  \] [1-9]", kernels={"rocrand_impl::": None}, varying=GTEST_TIMES),
    Program("rocfft", [ROCM / "librocfft0-tests/rocfft-test", "--gtest_filter=manual.vs_fftw", "--length", "64",
                       "--seed", "1"],
            verdict="Number of successful tests: 1", kernels={"fft_rtc_fwd_len": 1},
            varying=GTEST_TIMES + "|Host memory limit.*|Test suite took.*"),
    Program("openmp-gcc", ["./program"], site="#pragma omp target",
            build=compiled("gcc", "openmp.c", "-fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx90a"),
            verdict="^0 of 4096 elements are wrong", kernels={"main._omp_fn.0": 3},
            # It sends both arrays and their two addresses as one.
            copies={("host-to-device", "32784"): 3, ("device-to-host", "16384"): 3}),
    # Debian's LLVM 22 has no OpenMP runtime for the GPU.
    Program("openmp-llvm", ["./program"], arch="gfx942", site="#pragma omp target",
            build=compiled("clang-21", "openmp.c", "-fopenmp --offload-arch=gfx942"),
            verdict="^0 of 4096 elements are wrong", kernels={"__omp_offloading_": 3},
            copies={("host-to-device", "16384"): 6, ("device-to-host", "16384"): 3}),
    Program("opencl", ["./program"], arch="gfx942", site="check(clEnqueueNDRangeKernel",
            build=compiled("gcc", "opencl.c", "-lOpenCL"),
            verdict="^0 of 3072 elements are wrong; 3 launches were timed", kernels={"add_index": 3},
            copies={("host-to-device", "12288"): 1, ("device-to-host", "12288"): 1}),
]

SLOW = [
    Program("rocblas-gemm", rocblas_bench("--function gemm -m 128 -n 128 -k 128"),
            verdict=r"norm_error_1\nN,N,128,.*,(0|[.\d]+e-0[6-9])\n", kernels={"Cijk_": 6}, varying=ROCBLAS_TIMES),
    # Debian builds ggml on HIP 6.4, and not for gfx942.
    Program("llama.cpp-add", backend_ops("ADD", r"ne=\[10,5,4,3\]"),
            verdict=r" ([1-9]\d*)/\1 tests passed", kernels={"k_bin_bcast": None}),
    # Its CPU back end brings HIP 7 into the process first, and its product goes through the rocBLAS of HIP 6.
    Program("llama.cpp-mul-mat",
            backend_ops("MUL_MAT", r"type_a=f16,type_b=f16,m=16,n=1,k=256,bs=.1,1.,nr=.1,1.,per=.0,1"),
            verdict=r" ([1-9]\d*)/\1 tests passed", kernels={"Cijk_": None}),
    # A row as long as these is shared among workgroups, in a cooperative launch.
    Program("llama.cpp-soft-max", backend_ops("SOFT_MAX", r"ne=\[(15,15|200000,1),1,1\]"),
            verdict=r" ([1-9]\d*)/\1 tests passed", kernels={"soft_max_f32_parallelize_cols": 1}),
]
