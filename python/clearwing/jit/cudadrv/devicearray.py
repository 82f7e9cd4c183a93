"""Where Numba's documentation has `DeviceNDArray`."""

from clearwing.jit.devicearray import DeviceNDArray, auto_device, is_cuda_ndarray

__all__ = ["DeviceNDArray", "auto_device", "is_cuda_ndarray"]
