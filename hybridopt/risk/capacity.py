"""How rich a class is: its fat-shattering dimension, or the logarithm of its growth function."""

import math

import numpy as np

from hybridopt.risk._catalogue import formula

_GROWTH = "the logarithm of the growth function"
_MOST_TERMS = 1_000_000


@formula("the fat-shattering dimension at eps", "thesis, sections 5.4 and 6.3.2")
def fat_of_ball(*, coef_norm: float, x_norm: float, eps: float) -> float:
    """Linear or kernel functions of norm at most coef_norm, on points of norm at most x_norm."""
    return (coef_norm * x_norm / eps) ** 2


@formula(_GROWTH, "thesis, section 3.1", "n > dim")
def growth_of_hyperplanes(*, n: float, dim: float) -> float:
    """Two classes, split by an affine function of dim columns."""
    return (dim + 1) * (1 + math.log(n / (dim + 1)))


@formula(_GROWTH, "thesis, Lemma 12, with the term for i = 0")
def growth_by_natarajan_sum(*, n: float, modes: float, natarajan: float) -> float:
    """Any classifier into that many modes, of at most that Natarajan dimension."""
    pairs, last = modes * (modes - 1) / 2, min(natarajan, n)
    if pairs == 0:
        return 0.0
    if last <= _MOST_TERMS:
        steps = np.arange(last)
        terms = np.cumsum(np.log((n - steps) / (steps + 1) * pairs))
        return float(np.logaddexp.reduce(terms, initial=0.0))
    # Too many to add. The sum is at most that of all n terms, and of a geometric series.
    from scipy.special import betaln

    whole, ratio = n * math.log1p(pairs), last / ((n - last + 1) * pairs)
    if ratio >= 1:
        return whole
    top = last * math.log(pairs) - math.log1p(n) - float(betaln(n - last + 1, last + 1))
    return min(whole, top - math.log1p(-ratio))


@formula(_GROWTH, "thesis, Lemma 12, corrected", "n >= natarajan and modes >= 2")
def growth_by_natarajan(*, n: float, modes: float, natarajan: float) -> float:
    """The closed form of growth_by_natarajan_sum, for the same classifiers."""
    return natarajan * (1 + math.log(n * modes * (modes - 1) / (2 * natarajan)))


@formula(_GROWTH, "replaces the thesis's (6.6)")
def growth_of_linear_gate(*, n: float, modes: float, dim: float) -> float:
    """The argmax of linear functions of dim columns. An offset counts as a column."""
    every_labeling = n * math.log(modes)
    if n * modes < 2 * dim:
        return every_labeling
    return min(every_labeling, (modes - 1) * dim * (1 + math.log(n * modes / (2 * dim))))
