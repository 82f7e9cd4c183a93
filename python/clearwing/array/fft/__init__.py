"""`cupy.fft`: NumPy's Fourier transforms, on the device. See docs/linear-algebra.md."""

from . import config
from ._frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from ._transforms import (
    fft,
    fft2,
    fftn,
    hfft,
    ifft,
    ifft2,
    ifftn,
    ihfft,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftn,
)

__all__ = [name for name in dir() if not name.startswith("_")]
