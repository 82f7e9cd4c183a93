"""cupyx.scipy.signal: convolution, filtering, resampling, spectra and peaks."""

# ruff: noqa: F401, F403
from clearwing.array import _absent

from . import windows
from ._convolution import *
from ._design import *
from ._filtering import *
from ._peaks import *
from ._resampling import *
from ._responses import *
from ._smoothing import *
from ._spectra import *
from ._transforms import *
from ._waveforms import *
from .windows import get_window

__getattr__ = _absent.other_names(__name__)
