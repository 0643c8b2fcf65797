"""A lower bound, with the rule that gives it and the fits that it speaks of."""

from dataclasses import dataclass

from hybridopt.core import Box


@dataclass(frozen=True)
class Bound:
    """No fit in the region costs less than `value`, in the user's units. Infinite if there is none.

    The region is the fits in `box`, or all if that is None, which meet the side constraints of a
    model if `constrained`.
    """

    value: float
    rule: str  # the argument, whose proof stands where the bound is made
    box: Box | None
    constrained: bool = False

    def covers(self, box: Box | None, constrained: bool) -> bool:
        """Whether its region includes this one."""
        return self.box in (None, box) and constrained >= self.constrained


NO_BOUND = Bound(0.0, "no loss is negative", None)
