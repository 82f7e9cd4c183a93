"""`cupyx.scipy.fft`: SciPy's transforms, on the device, and a backend for `scipy.fft`."""

# ruff: noqa: F401, F403
from clearwing.array.cupyx.scipy.fftpack import get_fft_plan
from clearwing.array.fft._frequencies import fftfreq, fftshift, ifftshift, rfftfreq

from ._backend import __ua_convert__, __ua_domain__, __ua_function__
from ._fourier import *
from ._hankel import fht, ifht
from ._trigonometric import dct, dctn, dst, dstn, idct, idctn, idst, idstn
