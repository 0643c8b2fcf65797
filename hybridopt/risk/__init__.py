"""What a model guarantees on new data: risk <= empirical risk + gap, with probability 1 - delta.

The risk is the mean loss on new rows, and the empirical risk that on the rows that were fitted.
Start with `for_result` for a fitted model, or `tightest` and `sample_size` before there are data.
Every bound assumes independent rows, and a class that was fixed before they were seen.
"""

from hybridopt.risk import capacity, complexity, entropy, gaps, margin, piecewise, switching
from hybridopt.risk._catalogue import Formula, catalogue
from hybridopt.risk._choosing import Gap, all_gaps, tightest
from hybridopt.risk._components import Components, Custom, Kernel, Linear
from hybridopt.risk._estimates import Estimate, rademacher
from hybridopt.risk._everyday import grid_delta, margin_gap, pwa_gap, sample_size, switching_gap
from hybridopt.risk._fitted import RiskBound, for_result
from hybridopt.risk._plots import plot

__all__ = [
    "Components",
    "Custom",
    "Estimate",
    "Formula",
    "Gap",
    "Kernel",
    "Linear",
    "RiskBound",
    "all_gaps",
    "capacity",
    "catalogue",
    "complexity",
    "entropy",
    "for_result",
    "gaps",
    "grid_delta",
    "margin",
    "margin_gap",
    "piecewise",
    "plot",
    "pwa_gap",
    "rademacher",
    "sample_size",
    "switching",
    "switching_gap",
    "tightest",
]
