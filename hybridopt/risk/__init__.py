"""What a model guarantees on new data: risk <= empirical risk + gap, with probability 1 - delta.

Every bound assumes independent rows, and a class that was fixed before they were seen.
"""

import os
from typing import TYPE_CHECKING, Any

from hybridopt.core import registry
from hybridopt.risk import capacity, complexity, entropy, gaps, margin, piecewise, switching
from hybridopt.risk._catalogue import FORMULAS as _FORMULAS
from hybridopt.risk._catalogue import Formula
from hybridopt.risk._choosing import Gap, all_gaps, tightest
from hybridopt.risk._components import Components, Custom, Kernel, Linear
from hybridopt.risk._estimates import Estimate, rademacher
from hybridopt.risk._everyday import grid_delta, margin_gap, pwa_gap, sample_size, switching_gap
from hybridopt.risk._fitted import RiskBound, for_result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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


def catalogue() -> dict[str, Formula]:
    """Every formula by its name in this package, with its source, assumptions and domain."""
    return dict(sorted(_FORMULAS.items(), key=lambda item: item[0].rpartition(".")[0]))


def plot(
    model: str,
    components: Components,
    *,
    path: str | os.PathLike[str] | None = None,
    **arguments: Any,
) -> "Figure":
    """Draw `all_gaps` against n and against the number of modes or classes."""
    figure: Figure = registry.load("risk", "_plots").plot(model, components, arguments, path)
    return figure
