"""The measures by which solvers are compared."""

import math
from collections.abc import Iterable, Sequence
from statistics import geometric_mean

# Below this a time is noise, and a ratio to it would mean nothing.
SHORTEST_TIME = 1e-4

Trace = Sequence[tuple[float, float, float]]  # (seconds, objective, bound), in order of time


def shifted_geometric_mean(values: Iterable[float], shift: float) -> float | None:
    shifted = [value + shift for value in values]
    if not shifted:
        return None
    return max(geometric_mean(shifted) - shift, 0.0) if min(shifted) > 0 else 0.0


def performance_ratios(times: dict[str, list[float]]) -> dict[str, list[float]]:
    """Dolan and Moré: each time over the best for that problem. Unsolved is infinite in both."""
    floored = {name: [max(t, SHORTEST_TIME) for t in own] for name, own in times.items()}
    best = [min(column) for column in zip(*floored.values(), strict=True)]
    return {
        name: [t / b if t < math.inf else math.inf for t, b in zip(own, best, strict=True)]
        for name, own in floored.items()
    }


def relative_gap(upper: float, lower: float, zero: float) -> float:
    """From 0 to 1. It is 1 with no fit, and 0 if the fit's cost is no more than `zero`."""
    if math.isinf(upper):
        return 1.0
    return 0.0 if upper <= zero else max(upper - lower, 0.0) / upper


def primal_integral(trace: Trace, best: float, horizon: float, zero: float = 0.0) -> float:
    """Berthold's: the integral of the gap between the fit so far and the best known."""
    return _integral([(t, relative_gap(upper, best, zero)) for t, upper, _ in trace], horizon)


def primal_dual_integral(trace: Trace, horizon: float, zero: float = 0.0) -> float:
    """The same with the gap to the run's own bound."""
    return _integral([(t, relative_gap(upper, lower, zero)) for t, upper, lower in trace], horizon)


def _integral(steps: list[tuple[float, float]], horizon: float) -> float:
    total, since, gap = 0.0, 0.0, 1.0
    for seconds, next_gap in steps:
        until = min(seconds, horizon)
        total, since, gap = total + gap * (until - since), until, next_gap
    return total + gap * (horizon - since)
