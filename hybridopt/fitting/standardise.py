"""Building a `Design` from a problem, and handing it to the kernels."""

from dataclasses import replace

import numpy as np

from hybridopt.core import DATA_NOISE, Basis, Box, Design, Floats, InputError, Ints, Loss
from hybridopt.core.box import box_in_data_units
from hybridopt.core.rounding import COARSEST_NOISE, middle, typical_deviation
from hybridopt.kernels.data import L0, L1, L2, Data
from hybridopt.kernels.elimination import mark_independent
from hybridopt.problems import Problem

KERNEL_LOSSES = {Loss.L0: L0, Loss.L1: L1, Loss.L2: L2}

_SMALLEST_COST = 1e-270


def make_design(problem: Problem, radius: float | None = None) -> Design:
    """Centre, scale and drop dependent columns.

    A caller's box, of `radius` in the data's units, stays a box only under scaling, so then
    nothing is centred or dropped. The units of y and of the cost are the same either way.
    """
    rows = np.arange(len(problem.y)) if problem._gate else np.flatnonzero(problem.weights)
    X, y, weights = problem.X, problem.y, problem.weights
    if len(rows) < len(y):
        X, y, weights = X[rows], y[rows], weights[rows]
    every_column = np.arange(X.shape[1])
    basis = _make_basis(X, every_column, problem.intercept, reduce=radius is None)
    y_centre = middle(y) if problem.intercept and radius is None else 0.0
    largest = float(np.abs(y).max())
    y_scale = max(typical_deviation(y), 1e-50 * largest) if np.ptp(y) else largest or 1.0
    limit = np.full(len(basis.matrix), np.inf)
    if radius is not None:
        limit = radius * np.r_[np.ones(int(problem.intercept)), basis.scale] / y_scale
    weight_scale = float(weights.sum() / np.count_nonzero(weights))
    if weight_scale * y_scale**problem._loss.power < _SMALLEST_COST:
        raise InputError("y and the weights are so small that costs underflow; use larger units")
    gate, min_size = None, 0
    if problem._gate:
        seen, min_size = problem._gate
        is_same = radius is None and len(seen) == X.shape[1]
        gate = basis if is_same else _make_basis(X, np.array(seen), True, reduce=True)
    return Design(
        basis=basis,
        y=(y - y_centre) / y_scale,
        weights=weights / weight_scale,
        rows=rows,
        y_centre=y_centre,
        y_scale=y_scale,
        y_offset=_inexact_part(y, y_centre) / y_scale,
        weight_scale=weight_scale,
        modes=problem.modes,
        loss=problem._loss,
        epsilon=problem._cap / y_scale,
        limit=limit,
        box=box_in_data_units(radius, X.shape[1]),
        gate=gate,
        min_size=min_size,
        is_hinged="signs" in problem._fit_parts,
    )


def box_of(design: Design, radius: float) -> Box:
    """The box |theta| <= radius in the working coordinates of `design`."""
    basis = design.basis
    dependent = np.setdiff1d(np.arange(len(basis.scale)), basis.columns)
    return Box(
        radius=radius,
        x_centre=tuple(basis.centre.tolist()),
        x_scale=tuple(basis.scale.tolist()),
        y_centre=design.y_centre,
        y_scale=design.y_scale,
        dependent=tuple(dependent.tolist()),
    )


def kernel_data(design: Design) -> Data:
    return Data(
        A=design.basis.matrix,
        y=design.y,
        w=design.weights,
        offset=design.basis.offset,
        noise=DATA_NOISE,
        lower=-design.limit,
        upper=design.limit,
        loss=KERNEL_LOSSES[design.loss],
        epsilon=float(design.epsilon),
    )


def on_rows(design: Design, chosen: Ints) -> Design:
    """The same coordinates for some of the rows, with `min_size` in proportion."""

    def part(basis: Basis) -> Basis:
        return replace(basis, matrix=np.ascontiguousarray(basis.matrix[:, chosen]))

    return replace(
        design,
        basis=part(design.basis),
        y=design.y[chosen],
        weights=design.weights[chosen],
        rows=design.rows[chosen],
        gate=None if design.gate is None else part(design.gate),
        min_size=-(-design.min_size * len(chosen) // len(design.y)),
    )


def _make_basis(X: Floats, columns: Ints, intercept: bool, *, reduce: bool) -> Basis:
    rows, width = X.shape
    centre, scale = np.zeros(width), np.ones(width)
    first = int(intercept)
    matrix, offset = np.ones((first + len(columns), rows)), np.zeros(first + len(columns))
    for at, j in enumerate(columns, first):
        values = matrix[at]
        values[:] = X[:, j]
        if intercept and reduce:
            centre[j] = middle(values)
            offset[at] = _inexact_part(values, centre[j])
            values -= centre[j]
            if len(columns) == 1 and _has_no_near_repeats(values, offset[at]):
                offset[at] = 0.0
        if largest := np.abs(values).max():
            values /= largest
            spread = np.sqrt(np.square(values).mean())
            values /= spread
            scale[j] = largest * spread
            offset[at] /= scale[j]
    if reduce:
        keep = np.empty(len(matrix), np.bool_)
        mark_independent(matrix.copy(), DATA_NOISE * (np.abs(matrix) + offset[:, None]), keep)
        keep[0] |= not keep.any()  # with X all zero, one column stays so that there is a theta
        if not keep.all():
            matrix, offset, columns = matrix[keep], offset[keep], columns[keep[first:]]
    return Basis(matrix, offset, columns, centre, scale, intercept)


def _inexact_part(values: Floats, centre: float) -> float:
    """The size of `centre` as a source of noise. Whole numbers, such as timestamps, have none."""
    are_whole = centre % 1 == 0 and abs(centre) < 2**52 and np.array_equal(values, np.rint(values))
    # Nor do numbers whose last 12 bits are all zero, which rounding would hardly have made.
    are_short = not (np.ascontiguousarray(values).view(np.int64) & 0xFFF).any()
    is_coarse = DATA_NOISE * abs(centre) > COARSEST_NOISE * np.ptp(values) > 0
    return 0.0 if are_whole or are_short or is_coarse else abs(centre)


def _has_no_near_repeats(centred: Floats, offset: float) -> bool:
    """In a single column, rows tie only by repeating. A small offset is not worth a sort."""
    if offset < 1e4 * np.abs(centred[:: len(centred) // 100 + 1]).max():
        return False
    return bool(np.diff(np.unique(centred)).min(initial=np.inf) > 100 * DATA_NOISE * offset)
