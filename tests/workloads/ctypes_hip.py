"""Launches module.hip's kernel as Triton and ctypes do: through dlsym on HIP's library. For any Python from 3.6 on."""
import ctypes
import os

hip = ctypes.CDLL(os.environ["HIP_LIBRARY"])
module, kernel, total = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
amount = ctypes.c_uint(1)
assert hip.hipModuleLoad(ctypes.byref(module), os.environb[b"HIP_MODULE"]) == 0
assert hip.hipModuleGetFunction(ctypes.byref(kernel), module, b"module_a") == 0
assert hip.hipHostMalloc(ctypes.byref(total), ctypes.c_size_t(4), 0) == 0
arguments = (ctypes.c_void_p * 2)(ctypes.addressof(total), ctypes.addressof(amount))
call = hip.hipModuleLaunchKernel


def sized(grid):
    return kernel, grid, 1, 1, 1, 1, 1, 0, None, arguments, None


def launch(grid):
    assert call(*sized(grid)) == 0
