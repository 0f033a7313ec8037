"""Launches the kernel of fill.hip through ctypes, within roctx ranges."""
import contextlib
import ctypes
from collections.abc import Iterator

hip = ctypes.CDLL("libamdhip64.so")
try:
    roctx = ctypes.CDLL("libroctx64.so")
except OSError:
    roctx = ctypes.CDLL(None)  # Under pmctap the process has these functions anyway.


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"HIP error {status}")


@contextlib.contextmanager
def region(name: str) -> Iterator[None]:
    roctx.roctxRangePushA(name.encode())
    try:
        yield
    finally:
        roctx.roctxRangePop()


module, fill, data = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
check(hip.hipModuleLoad(ctypes.byref(module), b"fill.co"))
check(hip.hipModuleGetFunction(ctypes.byref(fill), module, b"fill"))
check(hip.hipMalloc(ctypes.byref(data), ctypes.c_size_t(4 * 16 * 256)))
arguments = (ctypes.c_void_p * 1)(ctypes.addressof(data))


def coarse() -> None:
    check(hip.hipModuleLaunchKernel(fill, 4, 1, 1, 256, 1, 1, 0, None, arguments, None))


def fine() -> None:
    check(hip.hipModuleLaunchKernel(fill, 16, 1, 1, 256, 1, 1, 0, None, arguments, None))


for _ in range(6):
    with region("step"):
        coarse()
        coarse()
        fine()
        check(hip.hipDeviceSynchronize())
