"""The two leaf rules that bound a cell, in doubles that are rounded outwards.

Arrays have an axis for the labels or cells, then one for the nodes, then one for the rows.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from hybridopt.checker.claim import Array
from hybridopt.checker.setting import BLOCK, HUGE, SLACK, TINY, Setting


class Boxes(NamedTuple):
    """Half widths are widened by more than the rounding of a row's product with a box."""

    centres: Array
    halves: Array
    lowest: Array  # of the last coordinate, which divides a mode's residuals
    highest: Array

    @classmethod
    def of(cls, nodes: Array) -> "Boxes":
        low, high = np.ascontiguousarray(nodes["box"].transpose(2, 1, 0, 3))
        highest = np.maximum(high[..., -1:], 1 / HUGE)
        return cls((low + high) / 2, (high - low) / 2 + SLACK, low[..., -1:], highest)


class Survey(NamedTuple):
    """Some rows at some nodes. A row is decided if only one label is left for it."""

    nodes: slice
    rows: slice
    values: Array  # at the centres of the boxes
    radii: Array
    least: Array  # of a residual's size under each label, if the cells are those of modes
    allowed: Array
    choices: Array


def _blocks(setting: Setting, nodes: int, stride: int) -> Iterator[tuple[slice, slice]]:
    """Each fits in the processor's cache."""
    count, step = setting.data.count, BLOCK * stride
    width = min(BLOCK, -(-count // stride)) * max(setting.cells, len(setting.uses))
    together = max(1, (1 << 16) // width)
    for node in range(0, nodes, together):
        for row in range(0, count, step):
            yield slice(node, node + together), slice(row, min(row + step, count), stride)


def surveys(setting: Setting, nodes: Array, stride: int = 1) -> Iterator[Survey]:
    """Which labels the rows 0, stride, 2 stride and so on can have."""
    boxes = Boxes.of(nodes)
    for part, rows in _blocks(setting, len(nodes), stride):
        values = boxes.centres[:, part] @ setting.points[rows].T
        radii = boxes.halves[:, part] @ setting.sizes[rows].T
        if setting.is_gated:
            sides, least = (values > radii, values < -radii), np.empty(0)
            allowed = np.ones((len(setting.uses), *values.shape[1:]), bool)
            for cell, side, label in np.argwhere(setting.bars):
                allowed[label] &= ~sides[side][cell]
        else:
            sizes = np.abs(values)
            least = np.maximum(sizes - radii, 0.0) / boxes.highest[:, part]
            most = ((sizes + radii) / boxes.lowest[:, part]).min(axis=0)
            if setting.has_outliers:
                least = np.concatenate([least, np.full_like(least[:1], setting.radius[0])])
                most = np.minimum(most, setting.radius[1])
            allowed = least <= most
        _bar(allowed, nodes["barred"][part].T.ravel(), rows)
        choices = allowed.view(np.uint8).sum(axis=0, dtype=np.uint8)
        yield Survey(part, rows, values, radii, least, allowed, choices)


def _bar(allowed: Array, barred: Array, rows: slice) -> None:
    if len(named := np.fromiter(chain.from_iterable(barred), np.int64)):
        owners = np.repeat(np.arange(len(barred)), [*map(len, barred)])
        is_here = (rows.start <= named) & (named < rows.stop) & (named % rows.step == 0)
        places = (named[is_here] - rows.start) // rows.step
        allowed.reshape(len(barred), -1)[owners[is_here], places] = False


class Tally:
    """The rule ROWS: decided rows cost what their label's function must, and others their least."""

    def __init__(self, setting: Setting, nodes: Array, stride: int) -> None:
        self._setting, self._boxes, shape = (
            setting,
            Boxes.of(nodes),
            (len(setting.uses), len(nodes)),
        )
        self._fewest = setting.arguments.get("min_size", 0) if stride == 1 else 0
        self._room, self._own, self._rest = np.zeros(shape), np.zeros(shape), np.zeros(len(nodes))
        self._slopes = np.zeros(self._boxes.centres.shape)
        self._mass = 0.0
        self._sums = np.zeros((*shape, setting.products.shape[1]))
        # The followed direction has a coordinate of size 1, so it lies in no box that has none.
        self._is_empty = (np.abs(nodes["box"]).max(axis=(2, 3)) < 1).any(axis=1)

    def add(self, survey: Survey) -> None:
        setting, part, rows = self._setting, survey.nodes, survey.rows
        decided = (survey.allowed & (survey.choices == 1)).astype(float)
        self._is_empty[part] |= survey.choices.min(axis=1) == 0
        if self._fewest:
            self._room[:, part] += survey.allowed.sum(axis=2)
        if setting.power == 2:
            self._sums[:, part] += decided @ setting.products[rows]
        if setting.is_gated:
            return
        weights, losses = setting.weights[rows], survey.least**setting.power
        if setting.power == 0:
            losses[:-1] = 0.0
        self._own[:, part] += (decided * losses) @ weights
        self._rest[part] += (losses.min(axis=0) * (survey.choices > 1)) @ weights
        if setting.power == 1:
            signed = np.copysign(decided[: setting.count] * weights, survey.values)
            self._slopes[:, part] += signed @ setting.rows[rows]
            self._mass += float((weights @ setting.sizes[rows]).sum()) * (part.start == 0)

    def bounds(self) -> Array:
        setting, own = self._setting, self._own.copy()
        if setting.power:
            fitted = self._squares() if setting.power == 2 else self._tangents()
            own[: len(fitted)] = np.fmax(own[: len(fitted)], fitted)
        is_empty = self._is_empty | (self._room < self._fewest).any(axis=0)
        return np.where(is_empty, np.inf, self._lowered(own.sum(axis=0) + self._rest))

    def beside_the_fit(self) -> Array:
        """What the outliers and the undecided rows cost."""
        return self._lowered(self._rest + self._own[-1] * self._setting.has_outliers)

    def _lowered(self, total: Array) -> Array:
        return np.asarray(total * (1 - self._setting.error) - TINY)

    def grams(self) -> Array:
        """Of each mode's decided rows, or for hinges of all functions together."""
        setting, size = self._setting, self._setting.rows.shape[1]
        grams = np.empty((size, size, *self._sums.shape[:2]))
        grams[setting.pairs] = grams[setting.pairs[::-1]] = self._sums.transpose(2, 0, 1)
        if setting.kind != "hinge":
            return grams[:, :, : setting.count]
        columns = np.r_[np.tile(np.arange(size - 1), setting.count + 1), size - 1]
        used = np.pad(setting.uses.repeat(size - 1, axis=1), ((0, 0), (0, 1)), constant_values=1)
        joint: Array = np.einsum("ki,kj,ijkn->ijn", used, used, grams[np.ix_(columns, columns)])
        return joint[:, :, None]

    def _squares(self) -> Array:
        """The rows of a Gram matrix's factor cost no more than its own rows, under any mode."""
        factors, boxes = factored(self.grams(), -self._setting.error), self._boxes
        bounds: Array = factors[-1, -1] ** 2
        if not self._setting.is_gated:
            values = np.einsum("ijkn,knj->kni", factors[:-1], boxes.centres)
            radii = np.einsum("ijkn,knj->kni", np.abs(factors[:-1]), boxes.halves)
            bounds += ((np.maximum(np.abs(values) - radii, 0.0) / boxes.highest) ** 2).sum(axis=2)
        return bounds

    def _tangents(self) -> Array:
        """A sum of sizes is at least the sum with any fixed signs, which is linear."""
        if self._setting.is_gated:
            return np.zeros((0, len(self._rest)))
        slopes, boxes = self._slopes, self._boxes
        least = (slopes * boxes.centres - np.abs(slopes) * boxes.halves)[..., :-1].sum(axis=2)
        least -= 2 * self._setting.error * self._mass + TINY
        divisors = np.where(least > 0, boxes.highest[..., 0], boxes.lowest[..., 0])
        return np.asarray(least / divisors + slopes[..., -1])


def factored(grams: Array, shift: float) -> Array:
    """Cholesky's factors, after adding `shift` times the trace to the diagonal.

    The first two axes are those of a matrix. If one has no factor, its last entry is NaN.
    """
    left, factors, added = (
        grams.copy(),
        np.zeros(grams.shape),
        shift * (np.trace(grams) + 2.0**-400),
    )
    for j in range(len(grams)):
        left[j, j] += added
    for j in range(len(grams)):
        factors[j, j:] = left[j, j:] / np.sqrt(np.where(left[j, j] > 0, left[j, j], np.nan))
        left[j + 1 :, j + 1 :] -= factors[j, j + 1 :, None] * factors[j, None, j + 1 :]
    return factors


def tallied(setting: Setting, nodes: Array, stride: int) -> Tally:
    tally = Tally(setting, nodes, stride)
    for survey in surveys(setting, nodes, stride):
        tally.add(survey)
    return tally


def stationary_bounds(setting: Setting, nodes: Array, values: Array) -> Array:
    """The rule STATIONARY: the cost at the centres, less a penalty in the boxes' squared widths."""
    boxes, totals = Boxes.of(nodes), np.zeros(len(nodes))
    # The allowance covers the rounding of the Gram matrix, and of the values at the centres.
    error = setting.data.count * 2.0**-52 + 4 * SLACK
    allowance = 2 * len(setting.gram) * error * setting.gram.trace() + TINY
    penalties = ((boxes.halves @ np.abs(setting.gram)) * boxes.halves).sum(axis=2) + allowance
    largest = (np.maximum(boxes.centres[..., -1], 1 / HUGE) * (1 + SLACK)) ** -2.0
    factors = np.minimum(largest, np.ldexp(1.0, 100 - values.clip(max=500).astype(int)) / penalties)
    for part, rows in _blocks(setting, len(nodes), 1):
        losses = np.square(boxes.centres[:, part] @ setting.rows[rows].T)
        losses *= factors[:, part, None]
        ceiling = setting.radius[0] ** 2 if setting.has_outliers else np.inf
        totals[part] += losses.min(axis=0, initial=ceiling) @ setting.weights[rows]
    lost = (factors * penalties).sum(axis=0) * (1 + setting.error)
    return np.asarray(totals * (1 - setting.error) - lost - TINY)
