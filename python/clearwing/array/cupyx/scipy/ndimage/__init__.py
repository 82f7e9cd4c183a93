"""cupyx.scipy.ndimage: filters, morphology, resampling and measurements of n-D images."""

# ruff: noqa: F403

from ._binary import *
from ._derivatives import *
from ._distances import *
from ._fourier import *
from ._generic import *
from ._grey import *
from ._interpolation import *
from ._linear import *
from ._measurements import *
from ._ranks import *
