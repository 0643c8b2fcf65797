"""Classifiers with one score a class. A row's margin is half the lead of its own class's score.

Scores lie in [-reach, reach]. Polynomial means that one score's fat(eps) <= alpha / eps^beta.
"""

from math import ceil, log, log2, sqrt

from hybridopt.risk import complexity, entropy, gaps
from hybridopt.risk._catalogue import formula

_COMPLEXITY = "the complexity for gaps.of_margins"


@formula(_COMPLEXITY, "thesis, Theorem 8")
def quadratic_in_classes(*, n: float, classes: float, coef_norm: float, x_norm: float) -> float:
    """Linear or kernel scores of norm at most coef_norm, where |x| <= x_norm."""
    return classes**2 * coef_norm * x_norm / sqrt(n)


@formula(_COMPLEXITY, "thesis, Theorem 9 and (5.19); slides, Lemma 4 and Theorem 5")
def linear_in_classes(*, n: float, classes: float, coef_norm: float, x_norm: float) -> float:
    """Linear or kernel scores of norm at most coef_norm, where |x| <= x_norm; clipped margins."""
    return classes * coef_norm * x_norm / sqrt(n)


@formula(_COMPLEXITY, "thesis, (5.10) with (5.21)")
def chained_kernel(
    *, n: float, classes: float, coef_norm: float, x_norm: float, margin: float, depth: float
) -> float:
    """Linear or kernel scores of norm at most coef_norm, where |x| <= x_norm; clipped margins."""

    def of_all(eps: float) -> float:
        return classes * entropy.kernel(eps=eps, n=n, coef_norm=coef_norm, x_norm=x_norm)

    return complexity.chaining(entropy=of_all, n=n, diameter=margin, depth=depth)


@formula(gaps.GAP, "slides, Theorem 3", "margin <= 1 <= reach")
def covering_gap(
    *, n: float, classes: float, fat: float, reach: float, margin: float, delta: float = 0.05
) -> float:
    """Any scores, with fat at margin / 8. The empirical loss counts the rows below the margin."""
    size = 3 * classes * fat * log(128 * n * (reach / margin) ** 2) ** 2
    return gaps.of_covering(log_covering=size, n=n, delta=delta)


@formula(_COMPLEXITY, "slides, Theorem 8", "beta < 2 and margin <= 1 <= reach")
def chained_small_class(
    *, n: float, classes: float, alpha: float, beta: float, reach: float, margin: float
) -> float:
    """Polynomial scores."""
    rest = 2 - beta
    logarithm = log(2) + rest / 2 * log(14 * reach * sqrt(classes) / margin)
    constant = 8 * (1 + 2 ** (2 / rest)) / sqrt(2 * rest) * margin ** (rest / 2)
    size = sqrt(5 * 96**beta * alpha / n) * classes ** ((beta + 2) / 4)
    return float(constant * size * (sqrt(logarithm) + 1 / (2 * sqrt(logarithm))))


@formula(_COMPLEXITY, "slides, Theorem 8", "n > classes and margin <= 1 <= reach")
def chained_quadratic_class(
    *, n: float, classes: float, alpha: float, reach: float, margin: float
) -> float:
    """Polynomial scores with beta = 2."""
    logarithm = log(14 * reach * sqrt(n) / (margin * classes**0.25))
    chain = 1152 * sqrt(5 * alpha) * classes * ceil(log2(n / classes) / 2) * sqrt(logarithm)
    return float(margin * classes**0.75 + chain) / sqrt(n)


@formula(_COMPLEXITY, "slides, Theorem 8", "beta > 2, n > classes and margin <= 1 <= reach")
def chained_large_class(
    *, n: float, classes: float, alpha: float, beta: float, reach: float, margin: float
) -> float:
    """Polynomial scores."""
    finest = (classes / n) ** (1 / beta)
    size = sqrt(5 * 96**beta * alpha * log(14 * reach / (margin * finest)))
    chain = 8 * (1 + 2 ** (2 / (beta - 2))) * margin ** (-beta / 2) * size
    return float(margin * sqrt(classes) * finest * (1 + chain))
