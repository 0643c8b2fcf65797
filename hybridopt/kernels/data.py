"""The regression data as kernels take them."""

from typing import NamedTuple

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import inlined

# A loss is named by its power of the residual.
L0, L1, L2 = 0, 1, 2

EPS = 2.0**-52


class Data(NamedTuple):
    A: Floats2D  # (p, n): one working column a row
    y: Floats
    w: Floats
    offset: Floats  # entry (j, i) of A is uncertain by noise * (|A[j, i]| + offset[j])
    noise: float
    lower: Floats  # the box of each mode; all finite or all infinite
    upper: Floats
    loss: int
    epsilon: float  # infinite unless saturated


@inlined
def row_loss(size: float, loss: int, epsilon: float) -> float:
    """The loss of a residual whose absolute value is `size`."""
    if loss == L0:
        return 1.0 if size > epsilon else 0.0
    capped = min(size, epsilon)
    return capped * capped if loss == L2 else capped
