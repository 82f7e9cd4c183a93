"""cupyx.scipy.spatial: distances between points, their neighbours and their triangles."""

from clearwing.array import _absent

from . import distance
from ._delaunay import Delaunay
from ._neighbors import KDTree
from .distance import distance_matrix

__all__ = ["Delaunay", "KDTree", "distance", "distance_matrix"]
__getattr__ = _absent.other_names(__name__)
