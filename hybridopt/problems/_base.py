"""The data that every problem has, and the questions that each kind answers for itself."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hybridopt.checker.claim import Statement
from hybridopt.core import Fit, InputError, Loss, compensated, exact, limits, validation
from hybridopt.core.fit import decode_fit, of_labels, runs_of_rows
from hybridopt.core.losses import LOSSES
from hybridopt.core.types import Bools, Floats, Ints

# What `check` tested, and why it does not hold if it does not.
Finding = tuple[str, str | None]

BY_LABEL = "each row is charged under the mode of its label"
_ROWS_JOINED = 64


class Problem:
    """What all problems share. Create one of the subclasses. A problem is read-only.

    Attributes:
        kind: the name that `--problem` takes.
        X: the data, with one row an observation. One axis means one column.
        y: the target of each row.
        weights: a factor of at least 0 on each row's loss; 1 by default.
        feature_names: a name for each column of X; by default a data frame's, or x0, x1 and so on.
        target_name: the name of y.
    """

    kind: ClassVar[str]
    X: Floats
    y: Floats
    weights: Floats
    loss: str
    modes: int
    intercept: bool
    feature_names: tuple[str, ...]
    target_name: str

    _title: ClassVar[str]
    _size_argument: ClassVar[str]  # the one that `sweep` varies
    _fit_parts: ClassVar[tuple[str, ...]] = ()  # the fields of `Fit` that it stores, beside modes
    _has_regions: ClassVar[bool] = False  # X alone gives a row's label
    _is_mixture: ClassVar[bool] = False  # only y picks a row's mode, so all of them predict
    _has_outliers: ClassVar[bool] = False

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
        for name in ("X", "y", "weights"):  # pickling makes them writable, and Dask unaligned
            vars(self)[name] = array = np.require(state[name], requirements="A")
            array.setflags(write=False)

    def __repr__(self) -> str:
        rows, columns = self.X.shape
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments().items())
        return f"{type(self).__name__}(<{rows} rows, {columns} columns>, {arguments})"

    # Arguments

    def _arguments(self) -> dict[str, Any]:
        """The keyword arguments, other than data and names, that define this problem."""
        raise NotImplementedError

    def _statement(self) -> Statement:
        """The problem, as the checker of certificates takes it."""
        edge = {"edge": self._edge} if self._edge < math.inf else {}
        return Statement(self.kind, self._arguments() | edge, self.X, self.y, self.weights)

    @classmethod
    def _parameters(cls) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(cls).parameters

    @classmethod
    def _example(cls, X: ArrayLike, y: ArrayLike, **arguments: Any) -> Self:
        """With those of `arguments` that this kind takes, and 1 for any other that it needs."""
        own = [p for p in cls._parameters().values() if p.kind is p.KEYWORD_ONLY]
        defaults = {p.name: 1 if p.default is p.empty else p.default for p in own}
        return cls(X, y, **{name: arguments.get(name, value) for name, value in defaults.items()})

    def _changed(self, rows: Ints | slice = slice(None), **arguments: Any) -> Self:
        """The same problem on some of the rows, or with other arguments."""
        own: type[Self] = next(cls for cls in type(self).__mro__ if "kind" in vars(cls))
        kept: dict[str, Any] = {name: vars(self)[name] for name in ("feature_names", "target_name")}
        if "weights" in own._parameters():
            kept["weights"] = self.weights[rows]
        return own(self.X[rows], self.y[rows], **self._arguments() | kept | arguments)

    def _with_one_fewer(self) -> "Problem":
        return self._changed(modes=self.modes - 1)

    def _as_modes(self, modes: int) -> int:
        checked = validation.as_integer("modes", modes, 1)
        limits.check_modes(checked, self.X.shape)
        return checked

    @functools.cached_property
    def _largest(self) -> tuple[Floats, float]:
        """The largest size in each column, and in y."""
        return _largest_sizes(self.X), float(_largest_sizes(self.y[:, None])[0])

    @functools.cached_property
    def _total_weight(self) -> float:
        return float(np.add.reduce(self.weights))

    @property
    def _loss(self) -> Loss:
        return LOSSES.get(self.loss) or LOSSES[validation.as_choice("loss", self.loss, [*LOSSES])]

    # What the searches and the models need to know

    @property
    def _edge(self) -> float:
        """The largest residual that lies in a tube."""
        return math.inf

    @property
    def _cap(self) -> float:
        """The residual beyond which a row's loss rises no more."""
        return math.inf

    @property
    def _gate(self) -> tuple[tuple[int, ...], int] | None:
        """If a gate picks the modes: the columns that it sees, and the fewest rows of a mode."""
        return None

    def _why_infeasible(self, radius: float | None) -> str | None:
        """A reason that takes no search. `radius` is that of the caller's box."""
        return None

    def _candidates(self) -> Iterable[Fit] | None:
        """Fits among which is an optimum. `auto` tries them all if no search knows the kind."""
        return None

    # Cost and labels

    def _residuals(self, fit: Fit) -> tuple[Ints, Floats] | None:
        """Each row's label and the size of its residual, or None if the fit is not allowed."""
        raise NotImplementedError

    def _precise_residuals(self, fit: Fit, labels: Ints) -> tuple[Ints, Floats]:
        """The same in twice the precision, given the labels from `_residuals`."""
        sizes = np.abs(compensated.residuals(fit.modes, self.X, self.y, labels.clip(0))[0])
        return labels, np.where(labels < 0, np.inf, sizes)

    def _total_loss(self, sizes: Floats) -> float:
        total = 0.0
        for rows in runs_of_rows(len(sizes)):
            total += self.weights[rows].dot(self._loss.of(sizes[rows], self._cap))
        return float(total)

    def _objective(
        self, fit: Fit, labels: Ints, sizes: Floats, total_loss: float
    ) -> tuple[float, Ints] | None:
        """The objective and the final labels, or None if these residuals are not allowed."""
        return total_loss, labels

    def _rounding_by_row(self, by_mode: Floats, labels: Ints) -> Floats:
        return of_labels(by_mode, labels.clip(0))

    def _in_stable_order(self, fit: Fit, labels: Ints) -> tuple[Fit, Ints]:
        """The same fit, numbered so that every method reports it alike."""
        return fit, labels

    # Exact rescoring, which shares only the tolerances with the methods above

    def _rescored(self, fit: Fit, labels: Ints, *, is_free: bool) -> tuple[Fraction, Finding]:
        """The cost, and a test of the labels. Side constraints make them other than free."""
        raise NotImplementedError

    def _label_range(self, fit: Fit) -> range:
        return range(-self._has_outliers, len(fit.modes.coef))

    def _findings(self, fit: Fit, labels: Ints) -> Iterator[Finding]:
        """Tests of whatever else this kind demands of a fit."""
        yield from ()

    def _exact_sizes(self, fit: Fit, rows: slice, labels: Ints) -> exact.Scaled:
        values = exact.evaluate(fit.modes, self.X[rows], labels[rows].clip(0))
        return exact.distance(values, exact.scaled(self.y[rows]))

    def _summed_exactly(
        self, claim: str, of_rows: Callable[[slice], tuple[exact.Scaled, Bools | bool]]
    ) -> tuple[Fraction, Finding]:
        """`of_rows` gives the sizes that some rows pay for, and which of them meet `claim`."""
        cost, is_right = Fraction(0), np.ones(len(self.y), bool)
        for rows in exact.parts(len(self.y)):
            sizes, is_right[rows] = of_rows(rows)
            cost += exact.weighted_sum(self.weights[rows], sizes, self._loss.power or 1)
        wrong = first_rows(~is_right)
        return cost, (claim, wrong and f"it is not true that {claim}: see {wrong}")

    # Prediction, which a result makes without its problem

    @classmethod
    def _predict(cls, fit: Fit, X: Floats) -> Floats:
        raise NotImplementedError

    @classmethod
    def _label_new_rows(
        cls, fit: Fit, X: Floats, y: Floats | None, arguments: Mapping[str, Any]
    ) -> Ints | None:
        """None if that takes the target, and there is none."""
        return None if y is None else np.asarray(np.abs(fit.modes(X) - y).argmin(axis=0))

    @classmethod
    def _label_name(cls, label: int) -> str:
        return f"mode {label + 1}"

    # Stored form

    def _read_fit(self, fields: Mapping[str, Any]) -> Fit:
        """A fit of this problem's shape."""
        modes = getattr(self, "modes", None)
        fit = decode_fit(fields, self._fit_parts, modes, self.X.shape[1])
        if fit.modes.intercept.any() and not self.intercept:
            raise ValueError("a fit has an intercept, but the problem has none")
        return fit

    def _grown(self, fit: Fit) -> Fit:
        """The same function as `fit` of a smaller problem, with spare modes that hold no row."""
        spare = np.zeros(max(getattr(self, "modes", 0) - len(fit.modes.coef), 0), np.int64)
        return Fit(fit.modes.joined(fit.modes.reordered(spare)))


def first_rows(is_wrong: Bools) -> str | None:
    if not (count := int(is_wrong.sum())):
        return None
    more = f" and {count - 1} more" if count > 1 else ""
    return f"row {is_wrong.argmax() + 1} (counting from 1){more}"


def _largest_sizes(table: Floats) -> Floats:
    """In each column. NumPy is slow along short rows, so those are joined into long ones."""
    rows, width = table.shape
    joined = rows - rows % _ROWS_JOINED if rows > 2 * _ROWS_JOINED else 0
    if joined:
        long = table[:joined].reshape(-1, _ROWS_JOINED * width)
        extremes = long.max(axis=0).reshape(-1, width), long.min(axis=0).reshape(-1, width)
        table = np.concatenate([*extremes, table[joined:]])
    return np.asarray(np.maximum.reduce(np.abs(table)))


def _as_weights(weights: ArrayLike | None, rows: int) -> Floats:
    checked = validation.as_vector("weights", np.ones(rows) if weights is None else weights, rows)
    if (checked < 0).any():
        row = int(np.argmax(checked < 0))
        raise InputError(f"weights must not be negative, but row {row} has {checked[row]:g}")
    if not checked.any():
        raise InputError("weights are all zero, so there is nothing to fit")
    return checked
