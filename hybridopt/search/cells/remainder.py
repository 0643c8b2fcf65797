"""What another search leaves for the cells to finish."""

from typing import NamedTuple

from hybridopt.core import Bools, Floats


class Remainder(NamedTuple):
    """The fits in the region that may beat the cutoff. None costs less than `bound`."""

    bound: float
    lower: Floats  # the box of their coefficients
    upper: Floats
    allowed: Bools  # (mode, row): the labels that they can give
