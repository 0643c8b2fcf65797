"""Hinge regression: a continuous piecewise-affine function, as a sum of hinges.

A row's label has a bit for each hinge, which is set where the hinge is on.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hybridopt.core import EPS, Affine, Fit, InputError, compensated, exact, limits, validation
from hybridopt.core.fit import first_row_order, sum_of_hinges
from hybridopt.core.rounding import fold_tolerance
from hybridopt.core.types import Bools, Floats, Ints
from hybridopt.problems._base import Finding, Problem
from hybridopt.problems.switching import SwitchingProblem


class HingeProblem(Problem):
    """Minimise the summed loss of an affine function plus `hinges` terms +-max(0, affine).

    The signs are chosen too. `modes` counts the affine functions: the hinges and one more.

    Args:
        hinges: how many hinges to fit. In one column, each is a break in the slope.
        loss: "l2" for squared residuals, or "l1" for absolute ones.
    """

    kind = _title = "hinge"
    _size_argument = "hinges"
    _fit_parts = ("signs",)
    _has_regions = True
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

    def _with_one_fewer(self) -> Problem:
        if self.hinges > 1:
            return self._changed(hinges=self.hinges - 1)
        return SwitchingProblem(self.X, self.y, modes=1, loss=self.loss, weights=self.weights)

    def _residuals(self, fit: Fit) -> tuple[Ints, Floats] | None:
        if fit.signs is None:
            return None
        values = fit.modes(self.X)
        labels = _packed(values[1:] > fold_tolerance(self.y))
        return labels, np.abs(sum_of_hinges(values, fit.signs) - self.y)

    def _precise_residuals(self, fit: Fit, labels: Ints) -> tuple[Ints, Floats]:
        return labels, np.abs(compensated.residuals(fit.modes, self.X, self.y, signs=fit.signs)[0])

    def _rounding_by_row(self, by_mode: Floats, labels: Ints) -> Floats:
        return np.asarray(by_mode.sum(axis=0))

    def _in_stable_order(self, fit: Fit, labels: Ints) -> tuple[Fit, Ints]:
        assert fit.signs is not None
        order = first_row_order(is_on := self._unpacked(labels))
        modes = fit.modes.reordered(np.r_[0, order + 1])
        return Fit(modes, signs=fit.signs[order]), _packed(is_on[order])

    def _rescored(self, fit: Fit, labels: Ints, *, is_free: bool) -> tuple[Fraction, Finding]:
        signs, tolerance = np.asarray(fit.signs, object), 2 * fold_tolerance(self.y)

        def of_rows(rows: slice) -> tuple[exact.Scaled, Bools]:
            values = exact.evaluate(fit.modes, self.X[rows])
            total = values.whole[0] + signs @ np.maximum(values.whole[1:], 0)
            sizes = exact.distance(exact.Scaled(total, values.bits), exact.scaled(self.y[rows]))
            sides = 2 * self._unpacked(labels[rows]) - 1
            near = tolerance + 8 * EPS * fit.modes.magnitude(self.X[rows])[1:]
            return sizes, np.asarray((sides * values.rounded()[1:] >= -near).all(axis=0))

        return self._summed_exactly("each row's label says which hinges are on", of_rows)

    def _label_range(self, fit: Fit) -> range:
        return range(1 << self.hinges)

    def _unpacked(self, labels: Ints) -> Bools:
        return np.asarray((labels >> np.arange(self.hinges)[:, None]) & 1, bool)

    @classmethod
    def _predict(cls, fit: Fit, X: Floats) -> Floats:
        assert fit.signs is not None
        return sum_of_hinges(fit.modes(X), fit.signs)

    @classmethod
    def _label_new_rows(
        cls, fit: Fit, X: Floats, y: Floats | None, arguments: Mapping[str, Any]
    ) -> Ints:
        return _packed(fit.modes(X)[1:] > 0)

    @classmethod
    def _label_name(cls, label: int) -> str:
        on = [str(k + 1) for k in range(label.bit_length()) if label >> k & 1]
        return f"hinge {', '.join(on)} on" if on else "no hinge on"

    def _grown(self, fit: Fit) -> Fit:
        extra = self.modes - len(fit.modes.coef)
        flat = Affine(np.zeros((extra, self.X.shape[1])), np.zeros(extra))
        return Fit(fit.modes.joined(flat), signs=np.r_[fit.signs, np.ones(extra, np.int64)])


def _packed(is_on: Bools) -> Ints:
    return np.asarray((1 << np.arange(len(is_on))) @ is_on)
