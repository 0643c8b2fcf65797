"""What a formulation in `models` hands to the code that solves it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hybridopt.core.types import Floats, Ints


@dataclass(frozen=True)
class ModelSize:
    """Upper bounds on a model's size before any cuts, known without building it."""

    variables: int
    constraints: int
    is_quadratic: bool


def _no_cuts(_rows: Ints, _labels: Ints) -> list[Any]:
    return []


@dataclass(frozen=True, eq=False)
class Built:
    """A Pyomo model of a `Design`, with the ways into and out of its variables.

    `model.cost` is `linear_cost` plus weight * variable**2 for each entry of `squares`. That list
    is empty, or has one non-negative variable a row.
    """

    model: Any
    linear_cost: Any
    squares: list[tuple[float, Any]]
    largest_m: float
    labels: Callable[[], Ints]  # of the loaded solution, rounded
    theta: Callable[[], Floats]
    start_from: Callable[[Ints, Floats | None], None]  # sets the binaries from labels and a gate
    forbid: Callable[[Ints, Ints], list[Any]] = _no_cuts  # rows and labels that no gate gives
