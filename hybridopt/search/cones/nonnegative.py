"""Regression in which the coefficients from `free` on may not be negative, with lower bounds.

A column that rounding could have made, or made independent of the others, counts as dependent.
`noise[j]` is the size of column j's error.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import kernel
from hybridopt.kernels.data import EPS
from hybridopt.kernels.least_absolute import simplex
from hybridopt.kernels.vectors import add_scaled, dot

# In units of the cost, the most that a column may contribute. A bound never relies on it.
_LARGEST_TERM = 1e13
# Weights within this ratio widen a tie too little to need a check of their own.
EVEN_RATIO = 10.0


@kernel
def _project(work: Floats2D, errors: Floats, pivot: int, shares: Floats) -> None:
    """One step of modified Gram-Schmidt. A row of `work` with a negative error is done."""
    square, error = dot(work[pivot], work[pivot]), errors[pivot]
    errors[pivot] = -1.0
    for k in range(len(work)):
        shares[k] = 0.0
        if errors[k] >= 0.0:
            shares[k] = dot(work[pivot], work[k]) / square
            add_scaled(work[k], -shares[k], work[pivot])
            errors[k] += abs(shares[k]) * error


@kernel
def _fit_chosen(
    system: Floats2D, noise: Floats, chosen: Ints, work: Floats2D, errors: Floats, z: Floats
) -> None:
    """Least squares on the chosen columns. `work` gets what they leave of all the others."""
    last = len(system) - 1
    work[:], errors[:] = system, noise
    shares = np.zeros((len(chosen), last + 1))
    for at, j in enumerate(chosen):
        if dot(work[j], work[j]) > errors[j] ** 2:
            _project(work, errors, j, shares[at])
    z[:last] = 0.0
    for at in range(len(chosen) - 1, -1, -1):
        z[chosen[at]] = shares[at, last] - dot(z[:last], shares[at])


@kernel
def nonnegative_squares(system: Floats2D, noise: Floats, free: int, z: Floats) -> float:
    """Lawson and Hanson's method. `system` has one column a row, then the target.

    At the end the residual r is orthogonal to the chosen columns and has no positive product with
    another. So r . (target - fit) >= |r|^2 for every allowed fit, whose cost is then at least
    |r|^2 by Cauchy-Schwarz. The bound is that, less the errors in the terms of the residual.
    """
    last = len(system) - 1
    work, errors, trial = np.empty(system.shape), np.empty(last + 1), np.empty(last)
    chosen, count = np.empty(last, np.int64), free
    for j in range(last):
        chosen[j], z[j] = j, 0.0
    for _ in range(10 * last):
        _fit_chosen(system, noise, chosen[:count], work, errors, trial)
        length, blocker = 1.0, -1
        for at in range(free, count):
            j = chosen[at]
            if trial[j] <= 0.0 and z[j] <= length * (z[j] - trial[j]):
                length, blocker = z[j] / (z[j] - trial[j]) if z[j] > 0.0 else 0.0, at
        for j in range(last):
            z[j] += length * (trial[j] - z[j])
        if blocker >= 0:
            z[chosen[blocker]] = 0.0
            count -= 1
            chosen[blocker] = chosen[count]
            continue
        cost = dot(work[last], work[last])
        entering, most = -1, 1e-14 * cost + errors[last] ** 2
        for j in range(free, last):
            square, pull = dot(work[j], work[j]), dot(work[j], work[last])
            if errors[j] >= 0.0 and square > errors[j] ** 2 and pull * abs(pull) > most * square:
                entering, most = j, pull * pull / square
        if entering < 0:
            return max(math.sqrt(max(cost - last * most, 0.0)) - errors[last], 0.0) ** 2
        chosen[count] = entering
        count += 1
    return 0.0


@kernel
def independence(system: Floats2D, noise: Floats, free: int, z: Floats) -> Floats:
    """What the columns that `z` uses leave of each other column, as a multiple of its error.

    Up to 1, a column counts as dependent. It is infinite for those that the fit relies on.
    """
    last = len(system) - 1
    work, errors, left = np.empty(system.shape), np.empty(last + 1), np.empty(last)
    chosen, count = np.empty(last, np.int64), 0
    for j in range(last):
        if j < free or z[j] > 0.0:
            chosen[count], count = j, count + 1
    _fit_chosen(system, noise, chosen[:count], work, errors, left)
    for j in range(last):
        size = math.sqrt(dot(work[j], work[j]))
        left[j] = math.inf if errors[j] < 0.0 else size / (errors[j] + 1e-300)
    return left


@kernel
def nonnegative_absolute(
    system: Floats2D,
    w: Floats,
    sides: Floats,
    noise: Floats,
    rounded: float,
    margin: float,
    free: int,
    z: Floats,
) -> float:
    """The same for the loss sum w |residual|, with `noise` summed in the same way.

    Take multipliers |u| <= w whose product with each free column is 0, and with each other one at
    most 0. Then every allowed fit costs at least u . (target - fit) >= u . target. The share
    `rounded` of a column's noise is our own rounding; the rest only decides what is a tie.

    A row whose side is 1 or -1 pays only for a residual of that sign, which its multiplier must
    then have too. With a positive `margin` nothing is taken for a tie: each product that may be
    negative must be so by the column's noise and that part of its mass.
    """
    last, count = len(system) - 1, len(w)
    total = count + 2 * (last - free) + 1
    columns, target, weights = np.zeros((last, total)), np.zeros(total), np.ones(total)
    target[:count], tilts = system[last], np.empty(count)
    masses, weight = np.zeros(last + 1), 1e-300
    for i in range(count):
        weight += w[i]
        tilts[i] = 0.5 * sides[i] * w[i]  # max(0, r) is (|r| + r) / 2
        weights[i] = w[i] - abs(tilts[i])
        for j in range(last + 1):
            masses[j] += w[i] * abs(system[j, i])
    work, errors, shares = system[:free].copy(), np.empty(free), np.empty(free)
    for j in range(free):
        errors[j] = math.sqrt(dot(work[j], work[j])) * noise[j] / (masses[j] + 1e-300)
    for j in range(last):
        is_used = masses[j] > 4.0 * noise[j]
        if j < free:
            is_used = is_used and dot(work[j], work[j]) > errors[j] ** 2
            if is_used:
                _project(work, errors, j, shares)
        else:
            # |t| + |t - largest| is flat between the two, and outweighs the data outside.
            at = count + 2 * (j - free)
            columns[j, at] = columns[j, at + 1] = 1.0
            target[at + 1] = _LARGEST_TERM * masses[last]
        if is_used:
            add_scaled(columns[j, :count], 1.0 / masses[j], system[j])
        columns[j, -1] = dot(tilts, columns[j])
    target[-1] = 1e3 * _LARGEST_TERM * masses[last]  # too far to reach, so this row is linear

    best, tableau, trial = 0.0, np.empty((last, total)), np.empty(last)
    step, dual, counted = np.empty(last), np.empty(total), _counted_weights(w, np.zeros(count))
    spare = np.zeros(last)
    for j in range(free, last if margin > 0.0 else 0):
        spare[j] = margin * masses[j] + noise[j]
    for share in (rounded, 1.0):
        for j in range(last):
            step[j] = 0.0
            if j >= free:  # a slope as small as the noise keeps t from drifting along a tie
                slope = 2.0 * share * noise[j] / masses[j] if masses[j] > 4.0 * noise[j] else 0.0
                mass, part = _felt(system[j], w, counted)
                slope = 2e-12 * mass / (masses[j] + 1e-300) + slope * part
                slope = -2.0 * spare[j] / masses[j] if spare[j] > 0.0 else slope
                weights[count + 2 * (j - free) + 1] = 1.0 - slope
        tableau[:] = columns
        basis, edges = simplex(tableau, target, weights, masses[last] / weight, step, dual)
        for j in range(last):
            trial[j] = dot(columns[j], dual)
        for k in range(last):  # in a thin cone, the pivots leave the multipliers out of balance
            if basis[k] >= 0:
                dual[basis[k]] -= dot(edges[k], trial)
        for j in range(last):
            trial[j] = step[j] / masses[j] if step[j] > 0.0 or (j < free and step[j] < 0.0) else 0.0
        for i in range(count):
            dual[i] += tilts[i]
            dual[i] = dual[i] if dual[i] * sides[i] >= 0.0 else 0.0
        bound = _dual_bound(system, w, masses, noise, rounded, free, dual[:count], trial)
        for j in range(free, last):
            if spare[j] > 0.0 and not dot(system[j], dual) <= -spare[j]:
                bound = 0.0
        if bound >= best:
            best, z[:] = bound, trial
        if margin > 0.0 or bound >= dot(dual[:count], target) * (1.0 - 1e-8):
            break
    return best


@kernel
def _dual_bound(
    system: Floats2D,
    w: Floats,
    masses: Floats,
    noise: Floats,
    rounded: float,
    free: int,
    u: Floats,
    z: Floats,
) -> float:
    last = len(system) - 1
    shrink = 1.0  # makes the multipliers feasible even if the method stopped early
    for i in range(len(u)):
        shrink = max(shrink, abs(u[i]) / w[i])
    bound = dot(u, system[last]) - noise[last] - len(u) * EPS * masses[last]
    counted = _counted_weights(w, u)
    for j in range(last):
        imbalance = dot(system[j], u)
        mass, part = _felt(system[j], w, counted)
        allowed = 1e-11 * mass + 4.0 * noise[j] * part
        if not (abs(imbalance) if j < free else imbalance) <= allowed:
            return 0.0  # the condition on u fails by more than the noise
        bound -= max(imbalance * z[j], 0.0) + rounded * noise[j] * abs(z[j])
    return max(bound / shrink, 0.0)


@kernel
def _counted_weights(w: Floats, u: Floats) -> Floats:
    """The weights for the tolerances, with heavy rows counted as far as `u` uses them.

    An entry's error counts times its multiplier. A heavy row is usually fitted exactly, with a
    multiplier far below its weight, and counting the weight would hide the light rows' pull.
    """
    light, counted = math.inf, np.empty(len(w))
    for i in range(len(w)):
        light = min(light, EVEN_RATIO * w[i])
    for i in range(len(w)):
        counted[i] = min(w[i], max(abs(u[i]), light))
    return counted


@kernel
def _felt(column: Floats, w: Floats, counted: Floats) -> tuple[float, float]:
    """The column's mass, and the part of its noise, under the `counted` weights."""
    mass, felt, weight = 0.0, 0.0, 1e-300
    for i in range(len(w)):
        if column[i] != 0.0:
            mass += counted[i] * abs(column[i])
            felt, weight = felt + counted[i], weight + w[i]
    return mass, felt / weight
