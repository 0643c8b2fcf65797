"""The Rademacher complexity of a ball, and of any class from its entropy by chaining.

`entropy(eps)` bounds the class's metric entropy in the L2 norm on any n points. One in the sup norm
does too. It may be infinite.
"""

import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from hybridopt.core import InputError
from hybridopt.risk._catalogue import formula

Entropy = Callable[[float], float]

_COMPLEXITY = "the Rademacher complexity"
# The integral is taken over this many factors of e. What is left must be negligible.
_E_FOLDS, _DEEPEST = 150, 70


@formula(_COMPLEXITY, "thesis, Lemma 9; slides, Theorem 10")
def of_ball(*, n: float, coef_norm: float, x_norm: float) -> float:
    """Linear or kernel functions of norm at most coef_norm, where |x| <= x_norm."""
    return coef_norm * x_norm / math.sqrt(n)


@formula("the empirical Rademacher complexity", "thesis, footnote 11")
def of_ball_on_sample(*, n: float, coef_norm: float, trace: float) -> float:
    """The same functions on a sample whose Gram matrix has this trace."""
    return coef_norm * math.sqrt(trace) / n


@formula(_COMPLEXITY, "thesis, (5.7)")
def chaining(*, entropy: Entropy, n: float, diameter: float, depth: float) -> float:
    """Any class of at most that diameter, at scales that halve depth times."""
    return at_scales(entropy=entropy, n=n, scales=[diameter / 2**j for j in range(int(depth) + 1)])


@formula(_COMPLEXITY, "thesis, (5.7), at its best depth")
def best_chaining(*, entropy: Entropy, n: float, diameter: float) -> float:
    """Any class of at most that diameter."""
    best, total = diameter, 0.0
    for scale in (diameter / 2**j for j in range(1, _DEEPEST)):
        total += 6 * scale * math.sqrt(evaluated("entropy", entropy, scale) / n)
        if total >= best:
            break
        best = min(best, scale + total)
    return best


@formula(_COMPLEXITY, "slides, Theorem 7")
def at_scales(*, entropy: Entropy, n: float, scales: Sequence[float]) -> float:
    """Any class whose diameter is at most the first of these decreasing scales."""
    steps = list(scales) if isinstance(scales, Iterable) else []
    are_sizes = all(isinstance(step, numbers.Real) and 0 < step < math.inf for step in steps)
    if len(steps) < 2 or not are_sizes or any(coarse <= fine for coarse, fine in pairwise(steps)):
        raise InputError(f"scales must list two or more decreasing numbers above 0, not {scales!r}")
    terms = ((a + b) * math.sqrt(evaluated("entropy", entropy, b) / n) for a, b in pairwise(steps))
    return float(steps[-1] + 2 * sum(terms))


@formula(_COMPLEXITY, "thesis, (5.8)")
def entropy_integral(*, entropy: Entropy, n: float, diameter: float) -> float:
    """Any class of at most that diameter. The integral is numerical; infinite if it diverges."""
    from scipy.integrate import quad

    def integrand(folds: float) -> float:
        scale = diameter / 2 * math.exp(-folds)
        return scale * math.sqrt(evaluated("entropy", entropy, scale))

    if math.isinf(tail := integrand(_E_FOLDS)):
        return math.inf
    points = (1, 2, 4, 8, 16, 32, 64)
    area, error, *_ = quad(
        integrand, 0, _E_FOLDS, points=points, epsabs=0, epsrel=1e-11, limit=400, full_output=True
    )
    return 12 * float(area + error) / math.sqrt(n) if tail <= 1e-12 * area else math.inf


def evaluated(name: str, function: Callable[..., float], *arguments: float) -> float:
    """A caller's own function, whose value is checked like any argument."""
    if not callable(function):
        raise InputError(f"{name} must be a function, not {function!r}")
    try:
        value = function(*arguments)
    except OverflowError:
        return math.inf
    if not isinstance(value, numbers.Real) or not float(value) >= 0:
        raise InputError(
            f"{name} must give a number of at least 0, but at {arguments[0]:g} gave {value!r}"
        )
    return float(value)
