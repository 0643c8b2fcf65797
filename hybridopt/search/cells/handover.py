"""When the full bounds take over from the sieve under absolute loss. Only the speed depends on it.

They solve a linear program for each mode, which loses little once few rows can change their mode.
If the modes are distinct, that is so long before the sieve's penalties are small.
"""

import numpy as np

from hybridopt.core import Floats
from hybridopt.search.engine import Frame

# They suit a cell with at most this many rows of doubtful mode for each row of doubtful sign.
_FEW = 0.15


def handover_width(frame: Frame, theta: Floats) -> float:
    """The `width` of a stored cell below which they take over; 0 if the modes `theta` overlap."""
    closest, second = np.sort(np.abs(frame.values[-2] - theta @ frame.values[:-2]), axis=0)[:2]
    for share in (1.0, 0.75, 0.5):
        swing = np.quantile(second - closest, _FEW * share) / 2
        if np.mean(closest < swing) >= 0.99 * share:
            # A swing adds up the coordinates' sizes, and a width their squares.
            return float(swing**2 / (0.64 * theta.shape[1]) * np.square(frame.values[-1]).sum())
    return 0.0
