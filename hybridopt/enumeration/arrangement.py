"""The point sets whose splits by a hyperplane give the labelings of the thesis's chapter 3."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from hybridopt.core import DATA_NOISE, EPS, Basis, Design, Floats, Ints, Loss, Words
from hybridopt.enumeration import row_sets
from hybridopt.enumeration.flags import Flags
from hybridopt.enumeration.splits import FINISHED, FOUND, STEPS, Splitter, collect_splits
from hybridopt.kernels.elimination import mark_independent
from hybridopt.tracking import Search


@dataclass(frozen=True, eq=False)
class Arrangement:
    """Distinct points that span their space, one a column, and the points of each row."""

    points: Floats
    errors: Floats
    first_point: Ints
    second_point: Ints
    is_tube: bool = False

    @property
    def rank(self) -> int:
        return len(self.points)

    @property
    def subsets(self) -> int:
        """How many subsets of points define a hyperplane, at most."""
        return math.comb(self.points.shape[1], self.rank - 1)

    @property
    def splits(self) -> int:
        """How many splits there are at most, mirror images counting once (Cover, 1965)."""
        return sum(math.comb(self.points.shape[1] - 1, k) for k in range(self.rank))


def of_columns(basis: Basis) -> Arrangement:
    """Splits by the sign of a linear function of the columns."""
    points, errors, point_of_row = _distinct_spanning(basis.matrix, basis.noise())
    return Arrangement(points, errors, point_of_row, point_of_row)


def of_columns_and_target(design: Design) -> Arrangement:
    """Splits into the rows above and below a linear model."""
    basis = design.basis
    errors = np.vstack([basis.noise(), DATA_NOISE * (np.abs(design.y) + design.y_offset)])
    points, errors, point_of_row = _distinct_spanning(np.vstack([basis.matrix, design.y]), errors)
    return Arrangement(points, errors, point_of_row, point_of_row)


def of_tube_edges(design: Design) -> Arrangement:
    """(3.4): a row is an inlier when (1, theta) is positive on (epsilon -+ y, +-x).

    Point 0 is (1, 0), whose sign is that of the leading 1.
    """
    A, y, noise = design.basis.matrix, design.y, design.basis.noise()
    y_noise = DATA_NOISE * (np.abs(y) + design.y_offset + design.epsilon)
    edges = np.block([[design.epsilon - y, design.epsilon + y], [A, -A]])
    anchor = np.eye(len(edges), 1)
    errors = np.block([[y_noise, y_noise], [noise, noise]])
    points, errors, index = _distinct_spanning(
        np.hstack([anchor, edges]), np.hstack([0 * anchor, errors])
    )
    return Arrangement(points, errors, index[1 : len(y) + 1], index[len(y) + 1 :], is_tube=True)


def row_moments(design: Design) -> tuple[Floats, Floats]:
    """Each row's moment vector (see `kernels.moments`), and the slack for sums of them.

    A sum of n of these is off by less than 4 n EPS sqrt(T_jj T_kk) in entry (j, k), with T the
    total over all rows, even if it is taken as a difference. So the error matrix lies below
    diag(T) times that factor and the dimension.
    """
    columns = np.vstack([design.basis.matrix, design.y])
    size, rows = columns.shape
    slack = 4 * size * (rows + size) * EPS * (np.square(columns) @ design.weights)
    if design.loss is not Loss.L2:
        return np.empty((rows, 0)), slack
    left, right = np.tril_indices(size)
    return np.ascontiguousarray((columns[left] * columns[right] * design.weights).T), slack


def splits(
    search: Search, arrangement: Arrangement, design: Design, cutoff: Callable[[], float] | None
) -> Iterator[Words]:
    """Batches of the sets of rows on one side of a hyperplane, one of each mirror pair.

    With `cutoff`, a set is the first of two modes, or the inliers, and those proved to cost at
    least the cutoff may be left out.
    """
    flags = _first_flag(arrangement)
    splitter = _splitter(arrangement, design, with_costs=cutoff is not None)
    rows = len(design.y)
    operations = 200 + 3 * rows + len(flags.level) * (3 * arrangement.rank + len(splitter.totals))
    cursor, out = np.zeros(4, np.int64), row_sets.empty_batch(rows)
    while not cursor[FINISHED]:
        steps = search.budget.next_slice(operations)
        collect_splits(flags, splitter, np.inf if cutoff is None else cutoff(), steps, cursor, out)
        search.budget.count(cursor[STEPS])
        yield row_sets.distinct(out[: cursor[FOUND]].copy())


def _distinct_spanning(points: Floats, errors: Floats) -> tuple[Floats, Floats, Ints]:
    points = np.where(np.abs(points) > errors, points, 0.0)
    first, position = row_sets.distinct_columns(points)
    points, errors = points.take(first, axis=1), errors.take(first, axis=1)
    spanning = np.empty(len(points), bool)
    mark_independent(points.copy(), errors.copy(), spanning)
    spanning[0] |= not spanning.any()
    return points[spanning], errors[spanning], position


def _first_flag(arrangement: Arrangement) -> Flags:
    rank, count = arrangement.points.shape
    reduced, errors = np.empty((rank, rank, count)), np.empty((rank, rank, count))
    reduced[0], errors[0] = arrangement.points, arrangement.errors
    level = np.where(arrangement.points.any(axis=0), 0, -1)
    picks = np.full(rank, -1, np.int64)
    return Flags(reduced, errors, picks, np.zeros(1, np.int64), level, np.ones(count, np.int64))


def _splitter(arrangement: Arrangement, design: Design, *, with_costs: bool) -> Splitter:
    first, second, is_tube = arrangement.first_point, arrangement.second_point, arrangement.is_tube

    def per_point(per_row: Floats) -> Floats:
        sides = (first, second) if is_tube else (first,)
        count = arrangement.points.shape[1]
        return np.sum([np.bincount(side, per_row, count) for side in sides], axis=0)  # type: ignore[no-any-return]

    moments, slack = row_moments(design) if with_costs else (np.empty((0, 0)), np.empty(0))
    by_point = np.empty((moments.shape[1], arrangement.points.shape[1]))
    for entry, values in enumerate(moments.T):
        by_point[entry] = per_point(values)
    outlier_loss = design.epsilon**design.loss.power
    return Splitter(
        first_point=first,
        second_point=second,
        tube=is_tube,
        ties_are_in=design.loss is Loss.L0,
        moments=by_point,
        totals=moments.sum(axis=0),
        slack=slack,
        outlier_cost=per_point(design.weights * outlier_loss) if is_tube else np.empty(0),
    )
