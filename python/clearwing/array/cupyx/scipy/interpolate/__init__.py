"""cupyx.scipy.interpolate: splines and other functions through samples, in the widest float."""

# ruff: noqa: F403
from clearwing.array import _absent

from ._bsplines import *
from ._cubics import *
from ._fitting import *
from ._grids import *
from ._lines import *
from ._pieces import *
from ._polynomials import *
from ._scattered import *
from ._smoothing import *
from ._triangles import *

__getattr__ = _absent.other_names(__name__)
