"""The gaps to use, and the rows that they need."""

import math
from collections.abc import Callable
from typing import Any

from hybridopt.core import InputError
from hybridopt.risk import gaps, piecewise, switching
from hybridopt.risk import margin as margins
from hybridopt.risk._arguments import LARGEST_COUNT, checked
from hybridopt.risk._catalogue import OutsideDomain, formula


@formula(gaps.GAP, "the least of switching.covering_gap and switching.linear_in_modes")
def switching_gap(
    *,
    n: float,
    modes: float,
    dim: float,
    coef_norm: float,
    x_norm: float,
    p: float = 2,
    delta: float = 0.05,
) -> float:
    """Linear modes of norm at most coef_norm, where |x| <= x_norm. An intercept counts in dim.

    y and the clipped modes lie in [-1/2, 1/2], and the loss is |e|^p under the closest mode.
    """
    sizes = {"n": n, "modes": modes, "coef_norm": coef_norm, "x_norm": x_norm, "p": p}
    by_norms = gaps.of_losses(complexity=switching.linear_in_modes(**sizes), n=n, delta=delta)
    return min(switching.covering_gap(**sizes, dim=dim, delta=delta), by_norms)


@formula(gaps.GAP, "piecewise.by_labelings")
def pwa_gap(
    *,
    n: float,
    modes: float,
    dim: float,
    coef_norm: float,
    x_norm: float,
    p: float = 2,
    delta: float = 0.05,
) -> float:
    """Linear or kernel modes of norm at most coef_norm, where |x| <= x_norm, and any linear gate.

    dim is the gate's, with its offset. y and the clipped modes lie in [-1/2, 1/2].
    """
    size = piecewise.by_labelings(
        n=n, modes=modes, dim=dim, coef_norm=coef_norm, x_norm=x_norm, p=p
    )
    return gaps.of_losses(complexity=size, n=n, delta=delta)


@formula(gaps.GAP, "margin.linear_in_classes")
def margin_gap(
    *, n: float, classes: float, coef_norm: float, x_norm: float, margin: float, delta: float = 0.05
) -> float:
    """Linear or kernel scores of norm at most coef_norm, where |x| <= x_norm.

    The error rate is at most the mean ramp loss at this margin, half a score difference, plus this.
    """
    size = margins.linear_in_classes(n=n, classes=classes, coef_norm=coef_norm, x_norm=x_norm)
    return gaps.of_margins(complexity=size, n=n, margin=margin, delta=delta)


@formula("the share of delta for one cell of the grid", "a union bound")
def grid_delta(*, modes: float, step: float, delta: float = 0.05) -> float:
    """The shares add up to delta over all numbers of modes and all norms first_norm * 2^step."""
    return delta / (modes * (modes + 1) * (step + 1) * (step + 2))


def sample_size(bound: Callable[..., Any], gap: float, **arguments: Any) -> int:
    """The least n at which `bound(n=n, **arguments)` is at most `gap`.

    Some chained bounds rise here and there, so n goes up by 2% at a time before it is bisected.

    Args:
        bound: A function such as `switching_gap`.
        gap: The gap to reach.
        **arguments: All of the bound's arguments but `n`.
    """
    wanted = checked("gap", gap)
    if not callable(bound) or "n" in arguments:
        raise InputError("sample_size takes a function such as switching_gap, and all but its n")
    refusals = []

    def is_enough(n: int) -> bool:
        try:
            return bool(float(bound(n=n, **arguments)) <= wanted)
        except OutsideDomain as refusal:
            refusals.append(refusal)
            return False

    low, high = 0, 1
    while not is_enough(high):
        low, high = high, math.ceil(high * 1.02)
        if high > LARGEST_COUNT:
            refusals.clear()
            is_enough(low)
            raise next(iter(refusals), InputError(f"no n up to 1e30 gives a gap of {wanted:g}"))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high
