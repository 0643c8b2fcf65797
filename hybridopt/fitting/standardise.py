"""Building a `Design` from a problem, and handing it to the kernels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hybridopt.core import DATA_NOISE, Basis, Box, Design, Floats, InputError, Ints, Loss
from hybridopt.core.box import box_in_data_units
from hybridopt.kernels.data import L0, L1, L2, Data
from hybridopt.kernels.scaling import find_independent, scale_columns, scale_target
from hybridopt.problems import Problem

KERNEL_LOSSES = {Loss.L0: L0, Loss.L1: L1, Loss.L2: L2}

_SMALLEST_COST = 1e-270
_ENTRIES_AT_ONCE = 1_000_000


def make_design(
    problem: Problem,
    radius: float | None = None,
    *,
    step: int = 1,
    check_time: Callable[[], None] = lambda: None,
) -> Design:
    """Centre, scale and drop dependent columns. A `step` takes a sample of the weighted rows.

    A caller's box, of `radius` in the data's units, stays a box only under scaling, so then
    nothing is centred or dropped. The units of y and of the cost are the same either way.
    """
    check_time()
    X, y, weights = problem.X, problem.y, problem.weights
    counted = np.count_nonzero(weights)
    takes_all = counted == len(y) or (problem._gate and step == 1)
    rows = np.arange(0, len(y), step) if takes_all else np.flatnonzero(weights)[::step]
    if len(rows) < len(y):
        X, y, weights = X[rows], y[rows], weights[rows]
    every_column = np.arange(X.shape[1])
    basis = _make_basis(X, every_column, problem.intercept, radius is None, check_time)
    check_time()
    target = np.empty(len(y))
    y_centre, y_scale, y_offset = scale_target(y, problem.intercept and radius is None, target)
    limit = np.array([np.inf] * len(basis.matrix))
    if radius is not None:
        limit = radius * np.r_[np.ones(int(problem.intercept)), basis.scale] / y_scale
    weight_scale = problem._total_weight / int(counted)
    if weight_scale * y_scale**problem._loss.power < _SMALLEST_COST:
        raise InputError("y and the weights are so small that costs underflow; use larger units")
    gate, min_size = None, 0
    if problem._gate:
        seen, min_size = problem._gate
        is_same = radius is None and len(seen) == X.shape[1]
        gate = basis if is_same else _make_basis(X, np.array(seen), True, True, check_time)
    return Design(
        basis=basis,
        y=target,
        weights=weights if weight_scale == 1 else weights / weight_scale,
        rows=rows,
        y_centre=y_centre,
        y_scale=y_scale,
        y_offset=y_offset,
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
        return replace(basis, matrix=basis.matrix.take(chosen, axis=1))

    basis = part(design.basis)
    return replace(
        design,
        basis=basis,
        y=design.y[chosen],
        weights=design.weights[chosen],
        rows=design.rows[chosen],
        gate=design.gate and (basis if design.gate is design.basis else part(design.gate)),
        min_size=-(-design.min_size * len(chosen) // len(design.y)),
    )


def _make_basis(
    X: Floats, columns: Ints, intercept: bool, reduce: bool, check_time: Callable[[], None]
) -> Basis:
    rows, width = X.shape
    units, first = np.array([[0.0] * width, [1.0] * width]), int(intercept)
    matrix, offset = np.empty((first + len(columns), rows)), np.zeros(first + len(columns))
    if intercept:
        matrix[0] = 1.0
    step, is_centred = _ENTRIES_AT_ONCE // rows + 1, intercept and reduce
    for at in range(0, len(columns), step):
        check_time()
        some, to = columns[at : at + step], first + at
        scale_columns(X, some, is_centred, matrix[to:], offset[to:], units)
    centre, scale, j = units[0], units[1], columns[0]
    if len(columns) == 1 and _has_no_near_repeats(X[:, j], centre[j], offset[-1] * scale[j]):
        offset[-1] = 0.0
    keep = np.empty(len(matrix), np.bool_)
    if reduce and find_independent(matrix, offset, keep) < len(matrix):
        keep[0] |= not keep.any()  # with X all zero, one column stays so that there is a theta
        matrix, offset, columns = matrix[keep], offset[keep], columns[keep[first:]]
    return Basis(matrix, offset, columns, centre, scale, intercept)


def _has_no_near_repeats(values: Floats, centre: float, offset: float) -> bool:
    """In a single column, rows tie only by repeating. A small offset is not worth a sort."""
    if offset == 0 or offset < 1e4 * np.abs(values[:: len(values) // 100 + 1] - centre).max():
        return False
    return bool(np.diff(np.unique(values - centre)).min(initial=np.inf) > 100 * DATA_NOISE * offset)
