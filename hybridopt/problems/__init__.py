"""The problems: validated, read-only data and a loss. `scoring` defines what a fit costs."""

import functools
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from hybridopt.core import limits, validation
from hybridopt.core.errors import InputError, unknown
from hybridopt.core.rounding import edge_tolerance
from hybridopt.core.types import Floats, Ints


class Problem:
    """What all problems share. Create one of the subclasses."""

    kind: ClassVar[str]
    X: Floats
    y: Floats
    weights: Floats
    loss: str
    modes: int
    intercept: bool
    feature_names: tuple[str, ...]
    target_name: str

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        weights: ArrayLike | None,
        feature_names: Sequence[str] | None,
        target_name: str | None,
    ) -> None:
        matrix = validation.as_matrix("X", X)
        rows, columns = matrix.shape
        if rows == 0 or columns == 0:
            raise InputError(f"X is empty: it has {rows} rows and {columns} columns")
        if feature_names is None:
            feature_names = validation.column_names(X) or [f"x{j}" for j in range(columns)]
        if isinstance(feature_names, str) or len(feature_names) != columns:
            raise InputError(f"feature_names must list one name for each of X's {columns} columns")
        vars(self).update(
            X=matrix,
            y=validation.as_vector("y", y, rows),
            weights=_as_weights(weights, rows),
            feature_names=tuple(str(name) for name in feature_names),
            target_name=str(target_name or (validation.column_names(y) or ("y",))[0]),
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a problem is read-only; create a new one to change {name}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for array in (self.X, self.y, self.weights):  # pickling makes them writable
            array.setflags(write=False)

    def __repr__(self) -> str:
        rows, columns = self.X.shape
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments().items())
        return f"{type(self).__name__}(<{rows} rows, {columns} columns>, {arguments})"

    def _arguments(self) -> dict[str, Any]:
        """The keyword arguments, other than data and names, that define this problem."""
        raise NotImplementedError

    def _changed(self, rows: Ints | slice = slice(None), **arguments: Any) -> "Problem":
        """The same problem on some of the rows, or with other arguments."""
        kept = {"feature_names": self.feature_names, "target_name": self.target_name}
        weights = {} if self.kind == "bounded_error" else {"weights": self.weights[rows]}
        arguments = self._arguments() | kept | weights | arguments
        return PROBLEM_CLASSES[self.kind](self.X[rows], self.y[rows], **arguments)

    def _as_modes(self, modes: int) -> int:
        checked = validation.as_integer("modes", modes, 1)
        limits.check_modes(checked, self.X.shape)
        return checked

    @functools.cached_property
    def _largest(self) -> tuple[Floats, float]:
        """The largest size in each column, and in y."""
        columns = [np.abs(column).max() for column in self.X.T]  # NumPy is slow along the rows
        return np.array(columns), float(np.abs(self.y).max())


class SwitchingProblem(Problem):
    """Minimise the weighted sum of each row's loss under its closest mode."""

    kind = "switching"

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        modes: int = 2,
        loss: str = "l2",
        intercept: bool = True,
        weights: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
        target_name: str | None = None,
    ) -> None:
        super().__init__(X, y, weights, feature_names, target_name)
        vars(self).update(
            modes=self._as_modes(modes),
            loss=validation.as_choice("loss", loss, ("l2", "l1")),
            intercept=validation.as_flag("intercept", intercept),
        )

    def _arguments(self) -> dict[str, Any]:
        return {"modes": self.modes, "loss": self.loss, "intercept": self.intercept}


class PWAProblem(Problem):
    """Minimise the weighted sum of each row's loss under the mode that a linear gate picks.

    The gate is argmax_k (w_k.x + b_k) over the columns in `split_on`, with no row on a boundary.
    Each mode holds at least `min_size` rows, whatever their weight.
    """

    kind = "pwa"
    min_size: int
    split_on: tuple[int, ...]

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        modes: int = 2,
        loss: str = "l2",
        weights: ArrayLike | None = None,
        min_size: int = 0,
        split_on: Iterable[int | str] | int | str | None = None,
        feature_names: Sequence[str] | None = None,
        target_name: str | None = None,
    ) -> None:
        super().__init__(X, y, weights, feature_names, target_name)
        vars(self).update(
            modes=self._as_modes(modes),
            loss=validation.as_choice("loss", loss, ("l2", "l1")),
            intercept=True,
            min_size=validation.as_integer("min_size", min_size, 0),
            split_on=_as_columns(split_on, self.feature_names),
        )

    def _arguments(self) -> dict[str, Any]:
        return {
            "modes": self.modes,
            "loss": self.loss,
            "min_size": self.min_size,
            "split_on": list(self.split_on),
        }


class HingeProblem(Problem):
    """Minimise the summed loss of an affine function plus `hinges` terms +-max(0, affine).

    The signs are chosen too. `modes` counts the affine functions: the hinges and one more.
    """

    kind = "hinge"
    hinges: int

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        hinges: int = 1,
        loss: str = "l2",
        weights: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
        target_name: str | None = None,
    ) -> None:
        super().__init__(X, y, weights, feature_names, target_name)
        count = validation.as_integer("hinges", hinges, 1)
        if count > limits.MOST_HINGES:
            raise InputError(f"hinges must be at most {limits.MOST_HINGES}, not {count}")
        vars(self).update(
            hinges=count,
            modes=self._as_modes(count + 1),
            loss=validation.as_choice("loss", loss, ("l2", "l1")),
            intercept=True,
        )

    def _arguments(self) -> dict[str, Any]:
        return {"hinges": self.hinges, "loss": self.loss}


class SaturatedProblem(Problem):
    """Minimise the weighted sum of loss(min(|residual|, epsilon)) for one affine function.

    The loss "l0" counts outliers, which is maximum consensus. A row is an outlier when its
    residual exceeds `epsilon + edge_tolerance`.
    """

    kind = "saturated"
    epsilon: float
    edge_tolerance: float

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        epsilon: float,
        loss: str = "l2",
        intercept: bool = True,
        weights: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
        target_name: str | None = None,
    ) -> None:
        super().__init__(X, y, weights, feature_names, target_name)
        vars(self).update(
            modes=1,
            epsilon=_as_epsilon(epsilon),
            loss=validation.as_choice("loss", loss, ("l2", "l1", "l0")),
            intercept=validation.as_flag("intercept", intercept),
        )
        if self.epsilon == 0 and loss != "l0":
            raise InputError(f"epsilon must be above 0 for loss {loss!r}, or every fit costs 0")
        counted = self.weights > 0
        vars(self).update(
            edge_tolerance=edge_tolerance(self.X[counted], self.y[counted], self.epsilon)
        )

    def _arguments(self) -> dict[str, Any]:
        return {"epsilon": self.epsilon, "loss": self.loss, "intercept": self.intercept}


class BoundedErrorProblem(Problem):
    """Minimise the number of modes that put every row within `epsilon` of one of them.

    A mode holds a row whose residual is at most `epsilon + edge_tolerance`. The number of modes
    is the objective, so there is no attribute `modes`.
    """

    kind = "bounded_error"
    epsilon: float
    edge_tolerance: float

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        epsilon: float,
        intercept: bool = True,
        feature_names: Sequence[str] | None = None,
        target_name: str | None = None,
    ) -> None:
        super().__init__(X, y, None, feature_names, target_name)
        vars(self).update(
            epsilon=_as_epsilon(epsilon),
            loss="l0",  # a row is in a tube or it is not
            intercept=validation.as_flag("intercept", intercept),
        )
        vars(self).update(edge_tolerance=edge_tolerance(self.X, self.y, self.epsilon))

    def _arguments(self) -> dict[str, Any]:
        return {"epsilon": self.epsilon, "intercept": self.intercept}

    def _consensus(self, rows: Ints | slice = slice(None)) -> SaturatedProblem:
        """The problem of holding most of `rows` in one tube, with the same edge."""
        part = SaturatedProblem(self.X[rows], self.y[rows], loss="l0", **self._arguments())
        vars(part).update(edge_tolerance=self.edge_tolerance)
        return part


PROBLEM_CLASSES: dict[str, Callable[..., Problem]] = {
    "switching": SwitchingProblem,
    "pwa": PWAProblem,
    "hinge": HingeProblem,
    "saturated": SaturatedProblem,
    "bounded_error": BoundedErrorProblem,
}


def _as_epsilon(epsilon: float) -> float:
    if validation.as_number("epsilon", epsilon) > validation.LARGEST_VALUE:
        raise InputError(f"epsilon must be at most {validation.LARGEST_VALUE:g}")
    return float(epsilon)


def _as_weights(weights: ArrayLike | None, rows: int) -> Floats:
    checked = validation.as_vector("weights", np.ones(rows) if weights is None else weights, rows)
    if (checked < 0).any():
        row = int(np.argmax(checked < 0))
        raise InputError(f"weights must not be negative, but row {row} has {checked[row]:g}")
    if not checked.any():
        raise InputError("weights are all zero, so there is nothing to fit")
    return checked


def _as_columns(
    split_on: Iterable[int | str] | int | str | None, names: tuple[str, ...]
) -> tuple[int, ...]:
    if split_on is None:
        return tuple(range(len(names)))
    is_single = isinstance(split_on, str) or not isinstance(split_on, Iterable)
    entries: list[Any] = [split_on] if is_single else list(split_on)  # type: ignore[arg-type]
    if not entries:
        raise InputError("split_on is empty; name at least one column, or pass None for all")
    return tuple(sorted({_as_column(entry, names) for entry in entries}))


def _as_column(entry: Any, names: tuple[str, ...]) -> int:
    if isinstance(entry, str):
        if entry not in names:
            raise unknown("split_on column", entry, names)
        if names.count(entry) > 1:
            raise InputError(f"split_on names {entry!r}, but several columns have that name")
        return names.index(entry)
    is_index = isinstance(entry, numbers.Integral) and not isinstance(entry, bool)
    if not is_index or not 0 <= entry < len(names):
        raise InputError(f"split_on has {entry!r}; column indices run from 0 to {len(names) - 1}")
    return int(entry)
