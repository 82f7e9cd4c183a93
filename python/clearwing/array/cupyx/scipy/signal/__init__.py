"""cupyx.scipy.signal: convolution, filtering, resampling, spectra and peaks."""

# ruff: noqa: F401, F403
from typing import Any as _Any

from clearwing.array import _absent

from . import _host, windows
from ._convolution import *
from ._design import *
from ._filtering import *
from ._peaks import *
from ._resampling import *
from ._responses import *
from ._simulation import *
from ._smoothing import *
from ._spectra import *
from ._splines import *
from ._systems import *
from ._transforms import *
from ._waveforms import *
from .windows import get_window


def __getattr__(name: str) -> _Any:
    if name == "BadCoefficients":
        return _host.scipy_signal().BadCoefficients
    return _absent.other_names(__name__)(name)
