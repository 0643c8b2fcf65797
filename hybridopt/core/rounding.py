"""Every tolerance that decides a label or a status. All scale with the data."""

import numpy as np

from hybridopt.core.types import Floats

EPS = float(np.finfo(np.float64).eps)

# How far an entry is taken to lie from the number it stands for, relative to its size. Rows that
# are collinear, or columns that are dependent, to within this are treated as exactly so.
DATA_NOISE = 2 * EPS

# But never further than this share of its column's spread. A column whose offset leaves it fewer
# digits, or one of whole numbers, is taken to hold exactly what was meant.
COARSEST_NOISE = 1e-6

# An objective is the cost of its fit to within this, relatively.
SCORE_ACCURACY = 1e-9

# No residual is ever forgiven more than this times max|y|.
LARGEST_FORGIVEN = 1e-7

# Double precision cannot certify much less, so a smaller requested gap is raised to this.
SMALLEST_GAP = 1e-10


def middle(values: Floats) -> float:
    """The median, taken as one of the values so that subtracting it from integers is exact."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def typical_deviation(values: Floats) -> float:
    """A spread that gross outliers do not inflate; 0 only for constant values."""
    deviation = np.abs(values - middle(values))
    positive = deviation[deviation > 0]
    if len(positive) == 0:
        return 0.0
    return middle(deviation) or float(positive.min())


def edge_tolerance(X: Floats, y: Floats, epsilon: float) -> float:
    """How far past epsilon a residual may lie and still count as on the tube's edge."""
    spread = middle(np.abs(y - middle(y))) or epsilon or typical_deviation(y)
    width = np.ptp(X, axis=0)
    varying = width > 0
    # An offset in a column cancels against the intercept, and takes digits with it.
    cancellation = float((np.abs(X).max(axis=0)[varying] / width[varying]).sum())
    rounding = 16 * EPS * (middle(np.abs(y)) + spread * cancellation)
    return min(1e-9 * (epsilon + spread) + rounding, LARGEST_FORGIVEN * float(np.abs(y).max()))


def fold_tolerance(y: Floats) -> float:
    """A hinge below this is labelled as off. Optima often have rows on a fold, up to rounding."""
    return LARGEST_FORGIVEN * float(np.ptp(y))
