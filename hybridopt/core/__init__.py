"""Internal: the data types and the one definition of cost. Needs NumPy alone.

The types, errors and constants that the packages above share are named here. A function is taken
from its own module, whose name says what it works on.
"""

from hybridopt.core.box import Box
from hybridopt.core.design import Basis, Design
from hybridopt.core.errors import InputError, RefusedError, unknown
from hybridopt.core.fit import OUTLIER, Affine, Fit
from hybridopt.core.formulation import BuiltModel, ModelRequest, Point
from hybridopt.core.losses import Loss
from hybridopt.core.rounding import DATA_NOISE, EPS, SCORE_ACCURACY
from hybridopt.core.settings import Settings
from hybridopt.core.status import Status
from hybridopt.core.types import Bools, Floats, Floats2D, Floats3D, Ints, Ints2D, Words, Words2D
from hybridopt.core.version import VERSION

__all__ = [
    "DATA_NOISE",
    "EPS",
    "OUTLIER",
    "SCORE_ACCURACY",
    "VERSION",
    "Affine",
    "Basis",
    "Bools",
    "Box",
    "BuiltModel",
    "Design",
    "Fit",
    "Floats",
    "Floats2D",
    "Floats3D",
    "InputError",
    "Ints",
    "Ints2D",
    "Loss",
    "ModelRequest",
    "Point",
    "RefusedError",
    "Settings",
    "Status",
    "Words",
    "Words2D",
    "unknown",
]
