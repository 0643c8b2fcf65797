"""Answering Partition by solving its regression problem. No subset sum is ever searched for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hybridopt.api import solving
from hybridopt.core import Status
from hybridopt.instances._reductions import Reduction, reduce
from hybridopt.methods import _catalogue
from hybridopt.results.result import Result

# An equal split has a fit with coefficients of 0, 1 or -1, so a bound in this box is enough.
_BOX = 2.0

# A no-instance costs at least twice the threshold, so a bound within this gap settles it.
_GAP = 0.25


@dataclass(frozen=True, eq=False)
class Decision:
    """What `decide_partition` found.

    Attributes:
        answer: Whether there is an equal split, or None if the solve did not settle that.
        subset: With a True, the indices of one part.
        reason: Why the answer holds, or why there is none.
        result: The solve of the regression problem.
    """

    answer: bool | None
    subset: tuple[int, ...] | None
    reason: str
    result: Result = field(repr=False)

    @property
    def status(self) -> Status:
        """How the solve ended."""
        return self.result.status


def decide_partition(
    entries: Iterable[int],
    kind: str = "switching",
    method: str = "auto",
    *,
    noisy: bool = False,
    loss: str = "l2",
    time_limit: float | None = None,
    threads: int | None = None,
    seed: int = 0,
    node_limit: int | None = None,
    options: Mapping[str, Any] | None = None,
) -> Decision:
    """Whether the multiset has two parts of equal sum, found through `partition`'s problem.

    The answer is True only with a subset that was checked in integers, and False only from a
    lower bound that passed `solve`'s checks. Otherwise it is None, and `reason` says why.
    `kind`, `noisy` and `loss` are as in `partition`, and the rest as in `hybridopt.solve`.
    """
    reduction = reduce(entries, kind, noisy, loss)
    box = _BOX if _catalogue.load(method).PROVES == "box" else None
    result = solving.solve(
        reduction.problem, method, time_limit, _GAP, threads, seed, box, node_limit, None, options
    )
    if (subset := _equal_part(reduction, result)) is not None:
        return Decision(True, subset, "the fit gives two parts of equal sum", result)
    # Our own bounds allow for rounding. A solver that failed one check is not believed at all.
    is_trusted = ":" not in method or result.status is not Status.INACCURATE
    if is_trusted and result.lower_bound > reduction.threshold:
        reason = (
            f"no fit costs less than {result.lower_bound:.6g}, "
            f"and an equal split would give one of at most {reduction.threshold:.6g}"
        )
        return Decision(False, None, reason, result)
    cause = result.message or f"the solve ended as {result.status}"
    if result.status in (Status.OPTIMAL, Status.OPTIMAL_IN_BOX):
        cause = "at this scale, rounding hides a difference of 1 between the parts"
    reason = f"the fit gives no equal split, and the bound does not rule one out: {cause}"
    return Decision(None, None, reason, result)


def _equal_part(reduction: Reduction, result: Result) -> tuple[int, ...] | None:
    """A mode's coefficients are near 1 for one part, and near 0, or for PWA -1, for the other."""
    middle = 0.0 if reduction.problem.kind == "pwa" else 0.5
    for coef in () if result.coef is None else result.coef:
        subset = tuple(np.flatnonzero(coef > middle).tolist())
        if 2 * sum(reduction.multiset[at] for at in subset) == sum(reduction.multiset):
            return subset
    return None
