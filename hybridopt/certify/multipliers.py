"""Terms for the exact leaf rules. Doubles say which terms matter, and rationals their factors."""

import functools
from collections.abc import Iterator

import numpy as np
from gmpy2 import mpq
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from hybridopt.certify.pivoting import best_multipliers, simplex
from hybridopt.checker import duals
from hybridopt.checker.claim import Array
from hybridopt.checker.duals import RESIDUAL, Terms
from hybridopt.checker.setting import Setting
from hybridopt.checker.tree import CONFLICT, DUAL

_NONE = np.zeros(0, np.int64)
NO_TERMS = Terms(_NONE, _NONE, _NONE)
Leaf = tuple[int, Terms]  # a rule and its terms
_MOST_TERMS, _MOST_CONDITIONS = 3000, 60  # for which a whole program is solved in rationals


class Multipliers:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._of_mode = functools.lru_cache(4096)(self._absolute_of_mode)

    def found(
        self, signs: Array, labels: Array, wanted: float, may_conflict: bool, is_last: bool
    ) -> Iterator[Leaf]:
        """Leaves that seem to reach `wanted`. If the node is the last of its branch, the best too."""
        setting = self._setting
        rows = np.flatnonzero((labels >= 0) & (labels < len(setting.uses) - setting.has_outliers))
        conditions = np.arange(duals.condition_count(setting))
        listed = rows.repeat(len(conditions)), np.tile(conditions, len(rows))
        program = _Program(setting, signs, labels, *listed)
        may_conflict &= setting.kind != "hinge" and len(listed[0]) > 0
        for is_whole in (False, True)[: 1 + is_last]:
            if may_conflict and (terms := program.conflict(is_whole)):
                yield CONFLICT, terms
            if setting.power == 0:
                continue
            if setting.kind == "hinge" and setting.power == 2:
                terms = program.squared(wanted, is_whole)
            elif setting.kind == "hinge":
                solution = _Absolute(program.with_residuals(rows))
                terms = solution.terms(is_whole) if is_last or solution.value >= wanted else None
            elif setting.power == 2:
                terms = NO_TERMS if is_last or wanted <= 0 else None
            else:
                modes = [
                    self._of_mode(np.packbits(labels == k).tobytes()) for k in range(setting.count)
                ]
                terms = None
                if is_last or sum(mode.value for mode in modes) >= wanted:
                    parts = zip(*(mode.terms(is_whole) for mode in modes), strict=True)
                    terms = Terms(*map(np.concatenate, parts))
            if terms:
                yield DUAL, terms

    def _absolute_of_mode(self, members: bytes) -> "_Absolute":
        """A mode's shares do not depend on its number, or on the other modes."""
        count = self._setting.data.count
        rows = np.flatnonzero(np.unpackbits(np.frombuffer(members, np.uint8)))
        empty = _Program(self._setting, _NONE, np.broadcast_to(0, count), _NONE, _NONE)
        return _Absolute(empty.with_residuals(rows))


class _Program:
    """Some residuals and conditions of a node's decided rows."""

    def __init__(
        self, setting: Setting, signs: Array, labels: Array, rows: Array, conditions: Array
    ) -> None:
        self.setting, self._signs, self._labels = setting, signs, labels
        self.rows, self.conditions = rows, conditions

    def with_residuals(self, rows: Array) -> "_Program":
        listed = np.r_[rows, self.rows], np.r_[np.full(len(rows), RESIDUAL), self.conditions]
        return _Program(self.setting, self._signs, self._labels, *listed)

    def rounded(self) -> Array:
        """The forms in doubles, in the certificate's coordinates."""
        setting, rows, is_residual = self.setting, self.rows, self.conditions == RESIDUAL
        factors = duals.patterns(setting, self._signs, self._labels[rows], self.conditions)
        columns, constants = setting.rows[rows, :-1], setting.rows[rows, -1] * is_residual
        if setting.kind == "pwa" and not is_residual.any():
            columns, constants = setting.points[rows], -1.0 * factors.any(axis=1)
        elif setting.power == 0:
            constants = setting.radius[0] + setting.rows[rows, -1] * (2 * self.conditions - 1)
        spread = factors.repeat(columns.shape[1], axis=1) * np.tile(columns, factors.shape[1])
        return np.column_stack([spread, constants])

    def exact(self, chosen: Array) -> Array:
        """Weighted as the rules weigh them, up to one factor for all."""
        rows, conditions, data = self.rows[chosen], self.conditions[chosen], self.setting.data
        forms = duals.forms(self.setting, self._signs, self._labels, rows, conditions)
        factors = np.where(conditions == RESIDUAL, data.weights[rows][:, 0], -data.weights.unit)
        return np.asarray(forms * (factors * mpq(1, data.rows.unit * data.weights.unit))[:, None])

    def terms(self, chosen: Array, multipliers: Array) -> Terms:
        used = np.flatnonzero(multipliers)
        return Terms(self.rows[chosen[used]], self.conditions[chosen[used]], multipliers[used])

    def conflict(self, is_whole: bool) -> Terms | None:
        chosen = np.arange(len(self.rows))
        if not is_whole or len(chosen) > _MOST_TERMS:
            forms = self.rounded()
            weights, distance = _nonnegative(forms.T, -np.eye(forms.shape[1])[-1])
            if distance > 1e-6:
                return None
            chosen = np.flatnonzero(weights)
        count = len(chosen)
        return self.terms(chosen, _maximised(self.exact(chosen), [0] * count, [1] * count))

    def squared(self, wanted: float, is_whole: bool) -> Terms | None:
        setting, chosen = self.setting, np.arange(len(self.rows))
        if not is_whole or len(chosen) > _MOST_CONDITIONS:
            rows = np.flatnonzero(self._labels >= 0)
            forms = self.with_residuals(rows).rounded()
            residuals, conditions = forms[: len(rows)], forms[len(rows) :, :-1]
            gram = (residuals.T * setting.weights[rows]) @ residuals
            ridge = (1e-11 * gram.trace() + 1e-100) * np.eye(len(gram))
            factor = np.linalg.cholesky(gram + ridge)
            columns = solve_triangular(
                factor[:-1, :-1], conditions.T, lower=True, check_finite=False
            )
            weights, _ = _nonnegative(columns, factor[-1, :-1])
            fitted = factor[-1, :-1] - columns @ weights
            if not is_whole and gram[-1, -1] + ridge[0, 0] - fitted @ fitted < wanted:
                return None
            chosen = np.flatnonzero(weights)
        gram = duals.gram(setting, self._labels)
        return self.terms(chosen, best_multipliers(gram, -self.exact(chosen)))


class _Absolute:
    """The dual of a regression under absolute loss. `value` is its optimum, as doubles see it."""

    def __init__(self, program: _Program) -> None:
        self._program, is_residual = program, program.conditions == RESIDUAL
        factors = np.where(is_residual, program.setting.weights[program.rows], -1.0)
        table = np.ascontiguousarray(program.rounded().T * factors)
        self._lows, self._highs = -1.0 * is_residual, 2.0 * is_residual - 1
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
        u = _maximised(forms, [*self._lows[loose], -1], [*self._highs[loose], 1])
        return program.terms(chosen, np.r_[u[:-1], signs * u[-1]])


def _maximised(forms: Array, lows: list[float], highs: list[float]) -> Array:
    """The factors for which the forms add up to the largest constant."""
    table = forms.T[np.r_[forms.any(axis=0)[:-1].astype(bool), True]].copy()
    limits = (np.array([mpq(int(each)) for each in ends], object) for ends in (lows, highs))
    u = np.full(len(forms), mpq(0), object)
    simplex.function(table, *limits, u, [-1] * len(table), 0)  # type: ignore[attr-defined]
    return u


def _nonnegative(columns: Array, target: Array) -> tuple[Array, float]:
    try:
        weights, distance = nnls(columns, target, maxiter=30 * len(target))
    except RuntimeError:  # it has cycled
        return np.zeros(columns.shape[1]), np.inf
    return weights, float(distance)
