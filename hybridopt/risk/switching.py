"""Switching regression: a row's loss is |e|^p under its closest mode.

y and the clipped modes lie in [-1/2, 1/2]. Polynomial means that one mode's
fat(eps) <= alpha / eps^beta.
"""

from math import log, log1p, log2, sqrt

from hybridopt.risk import complexity, gaps
from hybridopt.risk._catalogue import formula

_COMPLEXITY = "the complexity for gaps.of_losses"


@formula(gaps.GAP, "not in the sources; proved in the manual")
def covering_gap(
    *,
    n: float,
    modes: float,
    dim: float,
    coef_norm: float,
    x_norm: float,
    p: float = 2,
    delta: float = 0.05,
) -> float:
    """Linear modes of dim columns, of norm at most coef_norm, where |x| <= x_norm."""
    log_models = modes * dim * log1p(4 * p * coef_norm * x_norm * sqrt(n))
    return 1 / sqrt(n) + sqrt((log_models - log(delta)) / (2 * n))


@formula(_COMPLEXITY, "thesis, Theorem 13 and (7.6)")
def linear_in_modes(
    *, n: float, modes: float, coef_norm: float, x_norm: float, p: float = 2
) -> float:
    """Linear or kernel modes of norm at most coef_norm, where |x| <= x_norm."""
    return modes * p * coef_norm * x_norm / sqrt(n)


@formula(_COMPLEXITY, "thesis, (7.9)", "2 <= modes < n")
def chained_quadratic_class(*, n: float, modes: float, alpha: float, p: float = 2) -> float:
    """Polynomial modes with beta = 2."""
    size = sqrt(2 * alpha * modes * (log(78 * p) + 2.5 * log(n)))
    return (1 + 90 * p * log2(2 * modes) * size * log2(4 * n)) / sqrt(n)


@formula(_COMPLEXITY, "thesis, after (7.9), corrected", "beta > 2 and 2 <= modes < n")
def chained_large_class(
    *, n: float, modes: float, alpha: float, beta: float, p: float = 2
) -> float:
    """Polynomial modes."""
    constant = 3 * 2 ** (beta - 0.5) / (2 ** (beta / 2 - 1) - 1)
    logarithm = log(78 * p) + (2 + 1 / beta) * log(n)
    size = sqrt(alpha * modes * (30 * p * log2(2 * modes)) ** beta * logarithm)
    return float(n ** (-1 / beta) * (1 + constant * size))


@formula(_COMPLEXITY, "thesis, (7.10)")
def chained_kernel_to_depth(
    *, n: float, modes: float, coef_norm: float, x_norm: float, depth: float, p: float = 2
) -> float:
    """Linear or kernel modes of norm at most coef_norm, where |x| <= x_norm."""
    size = p * coef_norm * x_norm
    return 2**-depth + 36 * size * depth * sqrt(modes / n * _log_plus(15 * 2**depth * size * n))


@formula(_COMPLEXITY, "thesis, after (7.10), corrected", "n >= 2")
def chained_kernel(
    *, n: float, modes: float, coef_norm: float, x_norm: float, p: float = 2
) -> float:
    """Linear or kernel modes of norm at most coef_norm, where |x| <= x_norm."""
    return _kernel_chain(n, modes, p * coef_norm * x_norm, finest=1 / sqrt(n))


@formula(_COMPLEXITY, "thesis, section 7.2.2", "n > sqrt(modes)")
def chained_kernel_for_many_modes(
    *, n: float, modes: float, coef_norm: float, x_norm: float, p: float = 2
) -> float:
    """Linear or kernel modes of norm at most coef_norm, where |x| <= x_norm."""
    return _kernel_chain(n, modes, p * coef_norm * x_norm, finest=modes**0.25 / sqrt(n))


@formula(_COMPLEXITY, "thesis, (7.11), corrected")
def chained_linear(
    *, n: float, modes: float, dim: float, coef_norm: float, x_norm: float, p: float = 2
) -> float:
    """Linear modes of dim columns, of norm at most coef_norm, where |x| <= x_norm."""
    if (size := p * coef_norm * x_norm) == 0:
        return 0.0
    return complexity.entropy_integral(
        entropy=lambda eps: modes * dim * log1p(2 * size / eps), n=n, diameter=min(1, 2 * size)
    )


@formula(_COMPLEXITY, "thesis, (7.11), corrected, and Jensen's inequality")
def chained_linear_simple(
    *, n: float, modes: float, dim: float, coef_norm: float, x_norm: float, p: float = 2
) -> float:
    """Linear modes of dim columns, of norm at most coef_norm, where |x| <= x_norm."""
    if (size := p * coef_norm * x_norm) == 0:
        return 0.0
    top = min(0.5, size)
    area = top * log1p(2 * size / top) + 2 * size * log1p(top / (2 * size))
    return 12 * sqrt(modes * dim / n * top * area)


def _kernel_chain(n: float, modes: float, size: float, finest: float) -> float:
    root = sqrt(modes / n * _log_plus(30 * size * n / finest))
    return finest + 36 * size * log2(2 / finest) * root


def _log_plus(value: float) -> float:
    return log(max(value, 1.0))
