"""Rows in whitened coordinates, and the weighted least squares that every attempt ends with."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from hybridopt.core import Design, Floats, Ints, Loss
from hybridopt.core.fit import least_of, of_labels

Reals: TypeAlias = NDArray[np.floating[Any]]  # in single precision where that is enough

# A computation that pauses now and then, to say about how many nanoseconds it has just worked.
Outcome = TypeVar("Outcome")
Work: TypeAlias = Generator[float, None, Outcome]

_RIDGE = 1e-11


@dataclass(frozen=True, eq=False)
class Columns:
    """Uncorrelated columns of unit size, one row of the data a row. A constant one stays first."""

    values: Floats
    mixing: Floats  # coefficients here, times this, are those of the design

    def from_design(self, theta: Floats) -> Floats:
        return np.asarray(np.linalg.solve(self.mixing.T, theta.T).T, np.float64)


def whitening(matrix: Floats, ridge: float = _RIDGE) -> Floats:
    """A lower triangular matrix that makes the rows of `matrix` uncorrelated and of unit size."""
    gram = ridged(matrix @ matrix.T / matrix.shape[1], ridge)
    return np.tril(np.linalg.inv(np.linalg.cholesky(gram)))


def whitened(matrix: Floats) -> Columns:
    return Columns(matrix.T @ (mixing := whitening(matrix)).T, mixing)


def ridged(gram: Reals, ridge: float = _RIDGE) -> Floats:
    return np.asarray(gram + (ridge * np.trace(gram) / len(gram) + 1e-100) * np.eye(len(gram)))


@dataclass(frozen=True, eq=False)
class Table:
    columns: Columns
    gate: Columns  # the same, unless a gate sees other columns
    y: Floats
    weights: Floats
    loss: Loss
    epsilon: float
    min_size: int
    is_gated: bool

    @classmethod
    def of(cls, design: Design) -> "Table":
        columns = gate = whitened(design.basis.matrix)
        if design.gate is not None and design.gate is not design.basis:
            gate = whitened(design.gate.matrix)
        rest = design.y, design.weights, design.loss, design.epsilon, design.min_size
        return cls(columns, gate, *rest, is_gated=design.gate is not None)

    @property
    def width(self) -> int:
        return len(self.columns.mixing)

    def under_squares(self) -> "Table":
        return replace(self, loss=Loss.L2, epsilon=np.inf)

    def residuals(self, theta: Floats) -> Floats:
        return self.y - theta @ self.columns.values.T

    def closest(self, theta: Floats) -> tuple[Ints, Floats]:
        """Each row's closest mode, and its residual there."""
        residuals = self.residuals(theta)
        labels = least_of(np.abs(residuals))[0]
        return labels, of_labels(residuals, labels)

    def losses(self, residuals: Floats) -> Floats:
        return self.weights * self.loss.of(np.abs(residuals), self.epsilon)

    def pass_work(self, modes: int) -> float:
        """Of a product of all rows with some modes, and a few operations on the result."""
        return 3e4 + len(self.y) * (self.width + 8.0 * modes)

    def refit_work(self, modes: int) -> float:
        p = self.width
        return self.pass_work(modes) + len(self.y) * p * (3 + p / 30) + modes * (4e4 + p**3 / 20)


def fitted(rows: Floats, target: Floats, weights: Floats) -> Floats:
    """Weighted least squares. Use it for steps, so that its ridge and its rounding do no harm."""
    roots = np.sqrt(weights)
    scaled = rows * roots[:, None]
    return np.asarray(np.linalg.solve(ridged(scaled.T @ scaled), (target * roots) @ scaled))


def refitted(
    table: Table, theta: Floats, labels: Ints, residuals: Floats, rounding: float
) -> Floats:
    """Each mode after one step on the rows with its label.

    The absolute loss is taken for a parabola within `rounding` typical residuals of zero.
    """
    weights, theta = table.weights, theta.copy()
    if table.loss is Loss.L1 and (is_held := labels >= 0).any():
        sizes = np.abs(residuals)
        weights = weights / np.maximum(sizes, rounding * np.median(sizes[is_held]) + 1e-15)
    for mode in range(len(theta)):
        rows = np.flatnonzero(labels == mode)
        theta[mode] += fitted(table.columns.values[rows], residuals[rows], weights[rows])
    return theta


def alternated(
    table: Table, theta: Floats, tolerance: float, labels: Ints | None = None
) -> Work[tuple[float, Floats]]:
    """Assign and refit until the cost falls by less than `tolerance`. Given labels are kept."""
    best, rounding = (np.inf, theta), 1.0
    for done in range(100):
        if labels is None:
            own, residuals = table.closest(theta)
        else:
            own, residuals = labels, of_labels(table.residuals(theta), labels)
        cost, before = float(table.losses(residuals).sum()), best[0]
        best = (cost, theta) if cost < before else best
        # The first steps under the absolute loss are too rounded to be sure to help.
        if not cost < before * (1 - tolerance) and (table.loss is not Loss.L1 or done > 3):
            break
        own = np.where(np.abs(residuals) > table.epsilon, -1, own)
        theta = refitted(table, theta, own, residuals, rounding)
        rounding = max(rounding / 3, tolerance)
        yield table.refit_work(len(theta))
    return best
