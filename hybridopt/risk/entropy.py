"""Metric entropies: the logarithm of the number of functions that cover a class within eps.

Functions have values in [-reach, reach]. `fat` is the fat-shattering dimension at the scale that
each formula names; below 1 it is 0, and so is the entropy.
"""

from math import ceil, e, log, log1p, log2, sqrt

from hybridopt.risk._catalogue import formula
from hybridopt.risk.capacity import growth_by_natarajan

_SUP, _L2, _LQ = (f"the metric entropy in the {norm} norm" for norm in ("sup", "L2", "Lq"))


def _log2_of_ceiled_power(base: float, power: float) -> float:
    return power * log2(base) if power * log2(base) > 50 else log2(ceil(base**power))


@formula(_SUP, "thesis, (6.17) and (6.18), corrected")
def linear(*, eps: float, dim: float, coef_norm: float, x_norm: float) -> float:
    """Linear functions of dim columns, of norm at most coef_norm, where |x| <= x_norm."""
    return 0.0 if eps > coef_norm * x_norm else dim * log1p(2 * coef_norm * x_norm / eps)


@formula(_SUP, "thesis, (5.21)")
def kernel(*, eps: float, n: float, coef_norm: float, x_norm: float) -> float:
    """Linear or kernel functions of norm at most coef_norm on n points, covered from outside."""
    ratio = coef_norm * x_norm / eps
    return 0.0 if ratio < 1 else 36 * ratio**2 * log(15 * ratio * n)


@formula(_SUP, "slides, Theorem 11, after Zhang")
def kernel_sharp(*, eps: float, n: float, coef_norm: float, x_norm: float) -> float:
    """The same class, with the constants that (5.21) rounds up."""
    ratio = coef_norm * x_norm / eps
    return 36 * ratio**2 * log(2 * ceil(4 * ratio + 2) * n + 1)


@formula(_L2, "thesis, Lemma 6", "eps <= 2 reach")
def l2_by_fat(*, eps: float, fat: float, reach: float) -> float:
    """Any class, on any number of points, with fat at eps / 96."""
    return 0.0 if fat < 1 else 20 * fat * log(13 * reach / eps)


@formula(_L2, "slides, Lemma 6", "eps <= 2 reach")
def l2_by_fat_sharp(*, eps: float, fat: float, reach: float) -> float:
    """Any class, on any number of points, with fat at eps / 96."""
    return 0.0 if fat < 1 else 4 * fat * (log(3584 * e) + 5 * log(2 * reach / eps))


@formula(_SUP, "thesis, Lemma 7", "eps <= reach and n >= fat")
def sup_by_fat(*, eps: float, fat: float, reach: float, n: float) -> float:
    """Any class on n points, with fat at eps / 4."""
    if fat < 1:
        return 0.0
    return 2 * fat * log2(4 * reach * e * n / (fat * eps)) * log(16 * n * (reach / eps) ** 2)


@formula(_SUP, "slides, Lemma 3, corrected", "eps <= 2 reach and n >= fat")
def sup_by_fat_sharp(*, eps: float, fat: float, reach: float, n: float) -> float:
    """Any class on n points, with fat at eps / 4."""
    if fat < 1:
        return 0.0
    power = ceil(fat * log2(4 * reach * e * n / (fat * eps)))
    return log(2) + power * log(16 * n * (reach / eps) ** 2)


@formula(_LQ, "thesis, (5.14)", "a whole q >= 3, eps <= reach and n >= fat")
def lq_by_fat(*, eps: float, fat: float, reach: float, q: float, n: float) -> float:
    """Any class on n points, with fat at eps / (15 q)."""
    return 0.0 if fat < 1 else 2 * fat * log(39 * reach * q * n / (fat * eps))


@formula(_LQ, "thesis, (5.15), as far as its proof goes", "a whole q >= 3 and eps <= reach")
def lq_by_fat_for_any_n(*, eps: float, fat: float, reach: float, q: float) -> float:
    """Any class, on any number of points, with fat at eps / (36 q)."""
    return 0.0 if fat < 1 else 10 * q * fat * log(7 * reach * q / eps)


@formula(_LQ, "slides, Lemma 9", "eps <= 2 reach")
def lq_by_fat_for_any_q(*, eps: float, fat: float, reach: float, q: float) -> float:
    """Any class, on any number of points, with fat at eps / 45."""
    if fat < 1:
        return 0.0
    bits = _log2_of_ceiled_power(ceil(112 * reach / eps), q + 2)
    inner = log(6272 * e * bits / 3) + (2 * q + 1) * log(2 * reach / eps)
    return (bits + 1) * log(4) + 2 * bits * fat * inner


@formula(_LQ, "slides, Lemma 10", "levels >= 4 and n >= fat")
def lq_of_discrete_class(*, fat: float, levels: float, q: float, n: float) -> float:
    """A class with levels + 1 evenly spaced values, with fat at eps / 2 - 3 reach / levels.

    It holds for 6 reach / levels < eps <= 2 reach.
    """
    if fat < 1:
        return 0.0
    bits = _log2_of_ceiled_power(levels, q + 2)
    return (bits + 1) * log(2) + fat * bits * log(e * (levels - 1) * n / fat)


@formula("a number of points", "slides, Lemma 8", "eps <= 2 reach")
def subsample_size(*, eps: float, log_size: float, reach: float) -> float:
    """So many of the points keep apart a finite class that is eps-separated in the L2 norm."""
    return 112 * (2 * reach / eps) ** 4 * log_size / 3


@formula(_L2, "slides, Lemma 7", "eps <= 1 <= reach")
def of_margins(*, eps: float, fat: float, reach: float, classes: float) -> float:
    """Margins clipped at eps or more, with one score's fat at eps / (96 sqrt(classes))."""
    return 0.0 if fat < 1 else 20 * classes * fat * log(14 * reach * sqrt(classes) / eps)


@formula(_L2, "slides, Lemma 11", "eps <= margin <= 1 <= reach and fine_fat >= fat")
def of_margins_by_subsample(
    *, eps: float, fat: float, fine_fat: float, reach: float, classes: float, margin: float
) -> float:
    """Clipped margins, with one score's fat at eps / 16, fine_fat at eps / (192 sqrt(classes))."""
    if fat < 1:
        return 0.0
    size = 143360 / 3 * (2 * reach) ** 3 * margin**2 * classes**1.5 * fine_fat
    return 3 * classes * fat * (log(size) - 5 * log(eps)) ** 2


@formula(_L2, "thesis, Proposition 2, corrected", "eps <= 1, n >= natarajan and modes >= 2")
def of_pieces(*, eps: float, fat: float, modes: float, natarajan: float, n: float) -> float:
    """Piecewise functions in [-1/2, 1/2], with one piece's fat at eps / 96."""
    pieces = 0.0 if fat < 1 else 20 * modes * fat * log(7 / eps)
    return growth_by_natarajan(n=n, modes=modes, natarajan=natarajan) + pieces
