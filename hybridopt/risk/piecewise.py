"""Piecewise regression with a linear gate of dim columns, of which an offset is one.

y and the clipped pieces lie in [-1/2, 1/2], and the loss is |e|^p. Polynomial means that one
piece's fat(eps) <= alpha / eps^beta.
"""

from math import log, log1p, log2, sqrt

from hybridopt.risk import complexity
from hybridopt.risk._catalogue import formula
from hybridopt.risk.capacity import growth_of_linear_gate

_COMPLEXITY = "the complexity for gaps.of_models"


@formula("the complexity for gaps.of_losses", "not in the sources; proved in the manual")
def by_labelings(
    *, n: float, modes: float, dim: float, coef_norm: float, x_norm: float, p: float = 2
) -> float:
    """Linear or kernel pieces of norm at most coef_norm, where |x| <= x_norm."""
    growth = growth_of_linear_gate(n=n, modes=modes, dim=dim)
    return p * coef_norm * x_norm * sqrt(modes / n) + sqrt(growth / (2 * n))


@formula(_COMPLEXITY, "thesis, (6.9), with the corrected growth function")
def chained(
    *, n: float, modes: float, dim: float, alpha: float, beta: float, depth: float
) -> float:
    """Polynomial pieces."""
    growth = growth_of_linear_gate(n=n, modes=modes, dim=dim)
    return complexity.chaining(
        entropy=lambda eps: growth + 20 * modes * alpha * (96 / eps) ** beta * log(7 / eps),
        n=n,
        diameter=1,
        depth=depth,
    )


@formula(_COMPLEXITY, "thesis, (6.10)", "n >= 2")
def chained_quadratic_class(*, n: float, modes: float, dim: float, alpha: float) -> float:
    """Polynomial pieces with beta = 2."""
    return float(1 + 3 * _root(modes, dim, alpha) * log2(4 * n) ** 1.5) / sqrt(n)


@formula(_COMPLEXITY, "thesis, (6.9) and (6.12)", "beta > 2 and n >= 2")
def chained_large_class(*, n: float, modes: float, dim: float, alpha: float, beta: float) -> float:
    """Polynomial pieces."""
    size = sqrt(modes * (dim + 56 * 192**beta * alpha / beta) * (beta + log2(n)))
    return float(n ** (-1 / beta) * (1 + 6 * size * 2 ** (beta - 2) / (2 ** (beta / 2 - 1) - 1)))


@formula(_COMPLEXITY, "thesis, (6.15), first line", "n >= 2")
def chained_kernel(*, n: float, modes: float, dim: float, coef_norm: float, x_norm: float) -> float:
    """Linear or kernel pieces of norm at most coef_norm, where |x| <= x_norm."""
    root = _root(modes, dim, (coef_norm * x_norm) ** 2)
    return float(1 + 3 * root * log2(9 * n) ** 1.5) / sqrt(n)


@formula(_COMPLEXITY, "thesis, (6.15), second line", "n >= 2")
def chained_kernel_simple(
    *, n: float, modes: float, dim: float, coef_norm: float, x_norm: float
) -> float:
    """Linear or kernel pieces of norm at most coef_norm, where |x| <= x_norm."""
    return float(4 * log2(9 * n) ** 1.5 * _root(modes, dim, (coef_norm * x_norm) ** 2)) / sqrt(n)


@formula(_COMPLEXITY, "thesis, section 6.3.3, corrected", "n >= 2")
def chained_linear(*, n: float, modes: float, dim: float, coef_norm: float, x_norm: float) -> float:
    """Linear pieces of the gate's columns, of norm at most coef_norm, where |x| <= x_norm."""
    pieces = modes * dim * log1p(4 * coef_norm * x_norm * sqrt(n))
    return (1 + 6 * sqrt(growth_of_linear_gate(n=n, modes=modes, dim=dim) + pieces)) / sqrt(n)


def _root(modes: float, dim: float, alpha: float) -> float:
    return sqrt(modes * (dim + 112 * 96**2 * alpha))
