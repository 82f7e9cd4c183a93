"""cupyx.scipy.spatial: distances between points."""

from clearwing.array import _absent

from . import distance
from .distance import distance_matrix

__all__ = ["distance", "distance_matrix"]
__getattr__ = _absent.other_names(__name__)
