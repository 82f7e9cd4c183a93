"""cupyx.scipy.ndimage: filters, morphology, resampling and measurements of n-D images."""

# ruff: noqa: F403
from clearwing.array import _absent

from ._binary import *
from ._derivatives import *
from ._grey import *
from ._interpolation import *
from ._linear import *
from ._measurements import *
from ._ranks import *

__getattr__ = _absent.other_names(__name__)
