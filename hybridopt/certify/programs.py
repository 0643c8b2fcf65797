"""The convex problems of a node. Doubles say which terms matter, and rationals their factors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from gmpy2 import mpq

from hybridopt.certify.pivoting import least_quadratic, nonnegative_fit, simplex
from hybridopt.checker import duals
from hybridopt.checker.claim import Array
from hybridopt.checker.duals import RESIDUAL, Terms
from hybridopt.checker.setting import Setting

NOTHING = np.zeros(0, np.int64)
NO_TERMS = Terms(NOTHING, NOTHING, NOTHING)
_MOST_TERMS, _MOST_CONDITIONS = 3000, 60  # for which a whole program is solved in rationals


@dataclass(frozen=True, eq=False)
class Program:
    """Some residuals and conditions of a node's decided rows."""

    setting: Setting
    signs: Array | None  # None for a conflict
    labels: Array
    rows: Array
    conditions: Array

    @classmethod
    def of_node(cls, setting: Setting, signs: Array, labels: Array) -> "Program":
        """All the conditions."""
        rows = np.flatnonzero((labels >= 0) & (labels < len(setting.uses) - setting.has_outliers))
        each = np.arange(duals.condition_count(setting))
        return cls(setting, signs, labels, rows.repeat(len(each)), np.tile(each, len(rows)))

    def with_residuals(self, rows: Array) -> "Program":
        """A gate's conditions are left out, since they do not bind the modes."""
        kept = slice(None if self.setting.kind == "hinge" else 0)
        conditions = np.r_[np.full(len(rows), RESIDUAL), self.conditions[kept]]
        return replace(self, rows=np.r_[rows, self.rows[kept]], conditions=conditions)

    def best_coefficients(self) -> Array:
        """Of all functions, in rationals."""
        rows = np.flatnonzero(self.labels >= 0)
        whole = self.with_residuals(rows)
        forms = whole.exact(np.arange(len(whole.rows)))
        if self.setting.power == 2:
            return least_quadratic(duals.gram(self.setting, self.labels), -forms[len(rows) :])[1]
        return _maximised(forms, *whole.limits())[1]

    def limits(self) -> tuple[Array, Array]:
        """Of the multipliers, as `simplex` takes them."""
        is_residual = self.conditions == RESIDUAL
        return -1.0 * is_residual, 2.0 * is_residual - 1

    def rounded(self) -> Array:
        """The forms in doubles, in the certificate's coordinates."""
        setting, rows, is_residual = self.setting, self.rows, self.conditions == RESIDUAL
        factors = duals.patterns(setting, self.signs, self.labels[rows], self.conditions)
        columns, constants = setting.rows[rows, :-1], setting.rows[rows, -1] * is_residual
        if self.signs is None and setting.is_gated:
            columns, constants = setting.points[rows], -1.0 * (factors > 0).any(axis=1)
        elif setting.power == 0:
            constants = setting.radius[0] + setting.rows[rows, -1] * (2 * self.conditions - 1)
        spread = factors.repeat(columns.shape[1], axis=1) * np.tile(columns, factors.shape[1])
        return np.column_stack([spread, constants])

    def exact(self, chosen: Array) -> Array:
        """Weighted as the rules weigh them, up to one factor for all."""
        rows, conditions, data = self.rows[chosen], self.conditions[chosen], self.setting.data
        forms = duals.forms(self.setting, self.signs, self.labels, rows, conditions)
        factors = np.where(conditions == RESIDUAL, data.weights[rows][:, 0], -data.weights.unit)
        return np.asarray(forms * (factors * mpq(1, data.rows.unit * data.weights.unit))[:, None])

    def terms(self, chosen: Array, multipliers: Array) -> Terms:
        used = np.flatnonzero(multipliers)
        return Terms(self.rows[chosen[used]], self.conditions[chosen[used]], multipliers[used])

    def conflict(self, is_whole: bool) -> Terms | None:
        chosen = np.arange(len(self.rows))
        if not is_whole or len(chosen) > _MOST_TERMS:
            forms = self.rounded()
            weights, distance = nonnegative_fit(forms.T, -np.eye(forms.shape[1])[-1])
            if distance > 1e-6:
                return None
            chosen = np.flatnonzero(weights)
        if not (count := len(chosen)):
            return None
        return self.terms(chosen, _maximised(self.exact(chosen), [0] * count, [1] * count)[0])

    def squared(self, wanted: float, is_whole: bool) -> Terms | None:
        setting, chosen = self.setting, np.arange(len(self.rows))
        if not is_whole or len(chosen) > _MOST_CONDITIONS:
            rows = np.flatnonzero(self.labels >= 0)
            forms = self.with_residuals(rows).rounded()
            residuals, conditions = forms[: len(rows)], forms[len(rows) :, :-1]
            gram = (residuals.T * setting.weights[rows]) @ residuals
            ridge = (1e-11 * gram.trace() + 1e-100) * np.eye(len(gram))
            factor = np.linalg.cholesky(gram + ridge)
            columns = np.linalg.solve(factor[:-1, :-1], conditions.T)
            weights, _ = nonnegative_fit(columns, factor[-1, :-1])
            fitted = factor[-1, :-1] - columns @ weights
            if gram[-1, -1] + ridge[0, 0] - fitted @ fitted < wanted:
                return None
            chosen = np.flatnonzero(weights)
        gram = duals.gram(setting, self.labels)
        return self.terms(chosen, least_quadratic(gram, -self.exact(chosen))[0])


class Absolute:
    """The dual of a regression under absolute loss. `value` is its optimum, as doubles see it."""

    def __init__(self, program: Program) -> None:
        self._program, is_residual = program, program.conditions == RESIDUAL
        factors = np.where(is_residual, program.setting.weights[program.rows], -1.0)
        table = np.ascontiguousarray(program.rounded().T * factors)
        self._lows, self._highs = program.limits()
        self._u, basis, gains = np.zeros(len(factors)), np.full(len(table), -1), table[-1].copy()
        simplex(table, self._lows, self._highs, self._u, basis, 1e-10)
        self.value, self._basis = float(gains @ self._u) * (1 + 1e-9), basis[basis >= 0]
        self._known: dict[bool, Terms] = {}

    def terms(self, is_whole: bool) -> Terms:
        is_whole = is_whole and len(self._u) <= _MOST_TERMS // 10
        if is_whole not in self._known:
            self._known[is_whole] = self._solved(is_whole)
        return self._known[is_whole]

    def _solved(self, is_whole: bool) -> Terms:
        """The rows whose shares are -1 or 1 beside the basis count as one, which is their sum."""
        program, loose = self._program, np.arange(len(self._u)) if is_whole else self._basis
        fixed = np.setdiff1d(np.flatnonzero(np.abs(self._u * self._lows) > 0.5), loose)
        chosen, signs = np.r_[loose, fixed], np.sign(self._u[fixed]).astype(int)
        if not len(chosen):
            return NO_TERMS
        forms = program.exact(chosen)
        forms = np.vstack([forms[: len(loose)], signs @ forms[len(loose) :] + mpq(0)])
        u = _maximised(forms, [*self._lows[loose], -1], [*self._highs[loose], 1])[0]
        return program.terms(chosen, np.r_[u[:-1], signs * u[-1]])


def _maximised(forms: Array, lows: Iterable[float], highs: Iterable[float]) -> tuple[Array, Array]:
    """The factors for which the forms add up to the largest constant, and the dual point.

    That point appears under some further columns, whose own factors are held at 0.
    """
    used, point = np.flatnonzero(np.count_nonzero(forms[:, :-1], axis=0)), np.zeros_like(forms[0])
    table = np.column_stack([forms.T[[*used, -1]], np.eye(len(used) + 1, len(used), dtype=int)])
    limits = ([*map(mpq, map(int, ends)), *[0] * len(used)] for ends in (lows, highs))
    u = np.full(table.shape[1], mpq(0), object)
    simplex.function(table, *limits, u, [-1] * len(table), 0)  # type: ignore[attr-defined]
    point[used] = table[-1, len(forms) :]
    return u[: len(forms)], point[:-1]
