"""Switching regression: each row belongs to whichever mode fits it best."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hybridopt.core import Affine, Bools, Fit, Floats, Ints, compensated, exact, validation
from hybridopt.core.fit import first_row_order, least_of, of_labels, runs_of_rows
from hybridopt.core.rounding import LARGEST_FORGIVEN
from hybridopt.problems._base import BY_LABEL, Finding, Problem
from hybridopt.problems._scoring import residual_rounding


class SwitchingProblem(Problem):
    """Minimise the weighted sum of each row's loss under its closest mode.

    Args:
        modes: how many affine functions to fit.
        loss: "l2" for squared residuals, or "l1" for absolute ones.
        intercept: whether each mode has a constant term.
    """

    kind = _title = "switching"
    _size_argument = "modes"
    _is_mixture = True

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

    def _residuals(self, fit: Fit) -> tuple[Ints, Floats]:
        if fit.labels is not None:
            return fit.labels, of_labels(fit.modes.distances(self.X, self.y), fit.labels)
        if len(runs := runs_of_rows(len(self.y))) == 1:
            return least_of(fit.modes.distances(self.X, self.y))
        labels, sizes = np.empty(len(self.y), np.int64), np.empty(len(self.y))
        for rows in runs:
            labels[rows], sizes[rows] = least_of(fit.modes.distances(self.X[rows], self.y[rows]))
        return labels, sizes

    def _precise_residuals(self, fit: Fit, labels: Ints) -> tuple[Ints, Floats]:
        if fit.labels is not None:
            return super()._precise_residuals(fit, labels)
        return least_of(np.abs(compensated.residuals(fit.modes, self.X, self.y)))

    def _in_stable_order(self, fit: Fit, labels: Ints) -> tuple[Fit, Ints]:
        """Rows that several modes fit equally well, to rounding, take the lowest number."""
        if self.modes == 1:
            return fit, labels
        holds = self._nearly_closest(fit.modes)
        if fit.labels is None and np.count_nonzero(holds) == len(labels):
            order = first_row_order(holds)
            return Fit(fit.modes.reordered(order)), order.argsort()[labels]
        # Copies of a mode tie on every row, and ties are slow to settle.
        keys = list(zip(map(bytes, fit.modes.coef), fit.modes.intercept.tolist(), strict=True))
        originals, copies = np.unique([keys.index(key) for key in keys], return_inverse=True)
        modes, holds = fit.modes.reordered(originals), holds[originals]
        if len(near := np.flatnonzero(~_is_alone(holds))):
            sizes = np.abs(compensated.residuals(modes, self.X[near], self.y[near]))
            holds[:, near] = sizes <= sizes.min(axis=0) + residual_rounding(self, modes, near)
        holds = holds[copies]
        order, labels = first_row_order(holds & _is_alone(holds)), np.empty_like(labels)
        for rows in runs_of_rows(len(labels)):
            labels[rows] = least_of(~holds[:, rows].take(order, axis=0))[0]
        return Fit(fit.modes.reordered(order)), labels

    def _nearly_closest(self, modes: Affine) -> Bools:
        """By mode and row."""
        holds = np.empty((len(modes.coef), len(self.y)), bool)
        for rows in runs_of_rows(len(self.y)):
            sizes = modes.distances(self.X[rows], self.y[rows])
            sizes -= np.minimum.reduce(sizes)
            np.less_equal(sizes, 2 * LARGEST_FORGIVEN * self._largest[1], out=holds[:, rows])
        return holds

    def _rescored(self, fit: Fit, labels: Ints, *, is_free: bool) -> tuple[Fraction, Finding]:
        if not is_free:
            return self._summed_exactly(
                BY_LABEL, lambda r: (self._exact_sizes(fit, r, labels), True)
            )
        # Modes tie within rounding. Results of format 1 allowed up to 16 times as much of it.
        ties = 16 * residual_rounding(self, fit.modes).max(axis=0)

        def of_rows(rows: slice) -> tuple[exact.Scaled, Bools]:
            values, own = exact.evaluate(fit.modes, self.X[rows]), labels[rows]
            every = exact.distance(values, exact.scaled(self.y[rows]))
            least = every.whole.min(axis=0)
            excess = exact.Scaled(every.whole[own, np.arange(len(own))] - least, every.bits)
            return exact.Scaled(least, every.bits), excess.rounded() <= ties[rows]

        return self._summed_exactly("each row's label is its closest mode", of_rows)

    @classmethod
    def _predict(cls, fit: Fit, X: Floats) -> Floats:
        return fit.modes(X).T


def _is_alone(holds: Bools) -> Bools:
    """For each row, whether just one mode holds it."""
    return np.asarray(holds.sum(axis=0, dtype=np.int16) == 1)
