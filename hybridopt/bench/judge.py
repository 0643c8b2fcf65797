"""Whether a claimed bound or cost is false. The only facts are fits that were rescored."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from hybridopt.core import Box, Fit
from hybridopt.core.box import contains

# A MIP solver's bound is only as exact as its tolerances; our own allow for rounding.
_OWN_TOLERANCE, _SOLVER_TOLERANCE = 1e-9, 1e-6


@dataclass(frozen=True, eq=False)
class ScoredFit:
    found_by: str
    fit: Fit
    objective: float
    rounding: float


@dataclass(frozen=True)
class ClaimedBound:
    """No fit in `box`, or none at all if there is no box, is said to cost less than `value`."""

    value: float
    box: Box | None
    method: str | None  # its name in `solve`, or None for a user's own solver

    def is_refuted_by(self, found: ScoredFit) -> bool:
        is_own = self.method is not None and ":" not in self.method
        tolerance = _OWN_TOLERANCE if is_own else _SOLVER_TOLERANCE
        is_above = self.value > found.objective * (1 + tolerance) + found.rounding
        return is_above and (self.box is None or contains(self.box, found.fit))


def false_bound(
    bound: ClaimedBound, ranked: list[ScoredFit], optimum: float = math.inf, rounding: float = 0.0
) -> Iterator[str]:
    """At most one sentence. `ranked` starts with the cheapest fit; `optimum` was known before."""
    cheaper = itertools.takewhile(lambda found: found.objective < bound.value, ranked)
    if fit := next(filter(bound.is_refuted_by, cheaper), None):
        claim = "exists" if math.isinf(bound.value) else f"costs less than {bound.value:.9g}"
        refutation = f"one from {fit.found_by} costs {fit.objective:.9g}"
        yield f"It claimed that no fit {claim}, but {refutation}."
    elif bound.box is None and bound.value > optimum * (1 + _SOLVER_TOLERANCE) + rounding:
        yield f"It claimed a bound of {bound.value:.9g}, but the optimum is {optimum:.9g}."


def false_cost(claimed: float | None, found: ScoredFit | None) -> Iterator[str]:
    """At most one sentence, on what a solver said that its own fit costs."""
    if claimed is None:
        return
    if found is None:
        yield f"It claimed a cost of {claimed:.9g}, but gave no fit that is allowed."
    elif claimed < found.objective * (1 - _SOLVER_TOLERANCE) - found.rounding:
        yield f"It claimed a cost of {claimed:.9g}, but its fit costs {found.objective:.9g}."
