"""What is known of the class that one mode, piece or score comes from."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hybridopt.core import InputError
from hybridopt.risk import entropy as entropies
from hybridopt.risk._arguments import checked
from hybridopt.risk._catalogue import OutsideDomain
from hybridopt.risk.complexity import evaluated


class Components:
    """The functions that one mode or score may be. Create a `Linear`, `Kernel` or `Custom`."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                checked(name, value)

    def _facts(self) -> dict[str, float]:
        """The arguments that it can supply to the catalogue's formulas."""
        return {}

    def _fat(self, eps: float) -> float:
        return math.inf

    def _sup_entropy(self, eps: float, n: float, reach: float) -> float:
        """Entropies are of the class with values in [-reach, reach]."""
        if (fat := self._fat(eps / 4)) <= n:
            with suppress(OutsideDomain):
                return entropies.sup_by_fat_sharp(eps=eps, fat=fat, reach=reach, n=n)
        return math.inf

    def _l2_entropy(self, eps: float, n: float, reach: float) -> float:
        """A cover in the sup norm is one in the L2 norm."""
        best = self._sup_entropy(eps, n, reach)
        if (fat := self._fat(eps / 96)) < math.inf and eps <= 2 * reach:
            best = min(best, entropies.l2_by_fat_sharp(eps=eps, fat=fat, reach=reach))
        return best


@dataclass(frozen=True, kw_only=True)
class Kernel(Components):
    """Functions of norm at most `coef_norm` in a Hilbert space, where K(x, x) <= `x_norm`²."""

    coef_norm: float
    x_norm: float

    def _facts(self) -> dict[str, float]:
        size = self.coef_norm * self.x_norm
        norms = {"coef_norm": self.coef_norm, "x_norm": self.x_norm, "reach": max(size, 1.0)}
        return norms | ({"alpha": size * size, "beta": 2} if 0 < size * size < math.inf else {})

    def _fat(self, eps: float) -> float:
        return (ratio := self.coef_norm * self.x_norm / eps) * ratio

    def _sup_entropy(self, eps: float, n: float, reach: float) -> float:
        sizes = {"eps": eps, "n": n, "coef_norm": self.coef_norm, "x_norm": self.x_norm}
        return min(entropies.kernel(**sizes), entropies.kernel_sharp(**sizes))


@dataclass(frozen=True, kw_only=True)
class Linear(Kernel):
    """Linear functions of `dim` columns, of norm at most `coef_norm`, where |x| <= `x_norm`."""

    dim: int

    def _facts(self) -> dict[str, float]:
        return super()._facts() | {"dim": self.dim}

    def _sup_entropy(self, eps: float, n: float, reach: float) -> float:
        own = entropies.linear(eps=eps, dim=self.dim, coef_norm=self.coef_norm, x_norm=self.x_norm)
        return min(own, super()._sup_entropy(eps, n, reach))


@dataclass(frozen=True, kw_only=True)
class Custom(Components):
    """A class of your own. Give whatever you can prove about it.

    Args:
        fat: `fat(eps)` bounds its fat-shattering dimension.
        alpha: Or that dimension is at most alpha / eps^beta.
        sup_entropy: `f(eps, n)` bounds its metric entropy in the sup norm on any n points or fewer.
        l2_entropy: The same in the L2 norm.
        reach: For a classifier, the largest size of a score.
    """

    fat: Callable[[float], float] | None = None
    alpha: float | None = None
    beta: float | None = None
    sup_entropy: Callable[[float, float], float] | None = None
    l2_entropy: Callable[[float, float], float] | None = None
    reach: float | None = None

    def __post_init__(self) -> None:
        self._facts()
        if (self.alpha is None) != (self.beta is None):
            raise InputError("alpha and beta go together; give both or neither")
        if not (self.fat or self.alpha or self.sup_entropy or self.l2_entropy):
            raise InputError("give fat, alpha and beta, sup_entropy or l2_entropy")

    def _facts(self) -> dict[str, float]:
        given = {"alpha": self.alpha, "beta": self.beta, "reach": self.reach}
        facts = {name: checked(name, value) for name, value in given.items() if value is not None}
        return facts | ({"reach": max(facts["reach"], 1.0)} if "reach" in facts else {})

    def _fat(self, eps: float) -> float:
        best = self._given("fat", eps)
        if self.alpha is not None and self.beta is not None:
            with suppress(OverflowError):
                best = min(best, self.alpha * (1 / eps) ** self.beta)
        return best

    def _sup_entropy(self, eps: float, n: float, reach: float) -> float:
        return min(super()._sup_entropy(eps, n, reach), self._given("sup_entropy", eps, n))

    def _l2_entropy(self, eps: float, n: float, reach: float) -> float:
        return min(super()._l2_entropy(eps, n, reach), self._given("l2_entropy", eps, n))

    def _given(self, name: str, *arguments: float) -> float:
        function = getattr(self, name)
        return math.inf if function is None else evaluated(name, function, *arguments)
