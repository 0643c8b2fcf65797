"""Least absolute deviations by the simplex method, with a lower bound from its dual.

For any multipliers with |u_i| <= w_i, the cost sum w_i |r_i - a_i.t| of a step t is at least
u.r - (A u).t. With A u = 0 that bounds every step; in a box, the last term has a known maximum.
With no box, nothing less than A u = 0 will do, and `kernels.balance` proves it.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.balance import balanced_product
from hybridopt.kernels.compiler import kernel, summing_loop
from hybridopt.kernels.data import EPS, Data
from hybridopt.kernels.elimination import independent_columns
from hybridopt.kernels.random import uniform
from hybridopt.kernels.vectors import add_scaled, dot, gather


@summing_loop
def _mass_below(values: Floats, masses: Floats, limit: float) -> float:
    total = 0.0
    for i in range(len(values)):
        mass = masses[i]
        total += mass if values[i] < limit else 0.0
    return total


@kernel
def weighted_quantile(values: Floats, masses: Floats, items: Ints, needed: float) -> int:
    """The item at which the mass of the lowest `values` reaches `needed`. Overwrites all three."""
    count, item = len(items), -1
    while count > 0:
        count, at = count - 1, count // 2
        pivot, own, item = values[at], masses[at], items[at]
        values[at], masses[at], items[at] = values[count], masses[count], items[count]
        below = _mass_below(values[:count], masses, pivot)
        is_lower, kept = below >= needed, 0
        if not is_lower:
            needed -= below + own
        for i in range(count if needed > 0.0 else 0):  # no branch on the data, which is random
            value, to = values[i], np.uint64(kept)
            values[to], masses[to], items[to] = value, masses[i], items[i]
            kept += (value < pivot) == is_lower
        count = kept
    return int(item)


@summing_loop
def pull_along(dual: Floats, edge: Floats) -> tuple[float, float]:
    """Their product, and the size of its terms."""
    total = size = 0.0
    for i in range(len(dual)):
        total += dual[i] * edge[i]
        size += abs(dual[i] * edge[i])
    return total, size


@kernel
def simplex(
    tableau: Floats2D, target: Floats, w: Floats, typical: float, step: Floats, dual: Floats
) -> tuple[Ints, Floats2D]:
    """Minimise sum w |target - step . tableau|. Overwrites `tableau`; `typical` sizes a target.

    Slot k of the basis holds a row with zero residual, or at first -1 for "step[k] is 0". Row k
    of `tableau` says how the fit moves along the edge that frees slot k. It returns the last
    basis, and those edges as steps.
    """
    p, count = tableau.shape
    basis, edges = np.empty(p, np.int64), np.zeros((p, p))
    for k in range(p):
        basis[k], edges[k, k] = -1, 1.0
    # Ties could make the method cycle. Nudging the targets changes no dual constraint.
    residual, state = np.empty(count), np.zeros(1, np.uint64)
    typical += 1e-100
    for i in range(count):
        residual[i] = target[i] + 1e-11 * (typical + abs(target[i])) * (uniform(state) - 0.5)
    lengths, masses, items = np.empty(count), np.empty(count), np.empty(count, np.int64)
    pulls = np.zeros(p)
    for iteration in range(200 * p + 1):
        for i in range(count):
            dual[i] = w[i] * (2 * (residual[i] >= 0.0) - 1)
        for k in range(p):
            if basis[k] >= 0:
                dual[basis[k]] = 0.0
        leaving, steepest, excess = -1, 1e-13, 0.0
        for k in range(p):
            pulls[k], length = pull_along(dual, tableau[k])
            gain = abs(pulls[k]) - (w[basis[k]] if basis[k] >= 0 else 0.0)
            if gain > steepest * length:
                leaving, steepest, excess = k, gain / length, gain
        if leaving < 0 or iteration == 200 * p:
            break
        crossings, edge, pull = 0, tableau[leaving], pulls[leaving]
        for i in range(count):
            items[np.uint64(crossings)] = i
            crossings += dual[i] * edge[i] * pull > 0.0
        for at in range(crossings):
            row = np.uint64(items[at])
            lengths[at], masses[at] = abs(residual[row] / edge[row]), 2.0 * abs(w[row] * edge[row])
        entering = weighted_quantile(lengths, masses, items[:crossings], excess)
        pivot = tableau[leaving, entering]
        for i in range(count):
            tableau[leaving, i] /= pivot
        for j in range(p):
            edges[leaving, j] /= pivot
        add_scaled(residual, -residual[entering], tableau[leaving])
        for k in range(p):
            if k != leaving:
                add_scaled(edges[k], -tableau[k, entering], edges[leaving])
                add_scaled(tableau[k], -tableau[k, entering], tableau[leaving])
        basis[leaving] = entering
    for k in range(p):
        if basis[k] >= 0:
            dual[basis[k]] = -pulls[k]
            add_scaled(step, target[basis[k]], edges[k])
    return basis, edges


@kernel
def least_absolute(
    data: Data, rows: Ints, lower: Floats, upper: Floats, theta: Floats, u: Floats
) -> float:
    """Move `theta`, which starts within [lower, upper], to the best fit of `rows` there.

    The limits are all finite or all infinite, and the rows have positive weight. `u` gets their
    multipliers. Returns a lower bound on their cost, which is 0 if the limits are infinite.
    """
    p, count = len(theta), len(rows)
    boxed = upper[0] < np.inf
    total = count + (2 * p if boxed else 0)
    columns = gather(data.A, rows)
    independent = independent_columns(columns, data.offset, data.noise)
    tableau, target, w = np.zeros((p, total)), np.empty(total), np.empty(total)
    size = 0.0
    for i in range(count):
        w[i], target[i] = data.w[rows[i]], data.y[rows[i]]
        size += w[i] * abs(target[i])
    masses = np.zeros(p)
    for j in range(p):
        for i in range(count):
            target[i] -= theta[j] * columns[j, i]
            masses[j] += w[i] * abs(columns[j, i])
            tableau[j, i] = columns[j, i] if boxed or independent[j] else 0.0
        size += masses[j] * abs(theta[j])
        if boxed:
            # |t - lower| + |t - upper| is flat inside the box and outweighs the data outside it.
            at = count + 2 * j
            tableau[j, at] = tableau[j, at + 1] = 1.0
            target[at], target[at + 1] = lower[j] - theta[j], upper[j] - theta[j]
            w[at] = w[at + 1] = masses[j]
    step, dual = np.zeros(p), np.empty(total)
    cost, weight = 0.0, 1e-300
    for i in range(count):
        cost += w[i] * abs(target[i])
        weight += w[i]
    simplex(tableau, target, w, cost / weight, step, dual)

    shrink = 1.0  # makes the multipliers feasible even if the method stopped early
    for i in range(count):
        u[i], shrink = dual[i], max(shrink, abs(dual[i]) / w[i])
    bound = dot(dual[:count], target)
    for j in range(p):
        if boxed:
            imbalance = dot(columns[j], dual)
            bound -= max(imbalance * (lower[j] - theta[j]), imbalance * (upper[j] - theta[j]))
            # The imbalance is a sum of `count` terms, whose sizes add up to at most this mass.
            bound -= (count + 2) * EPS / 2 * shrink * masses[j] * (upper[j] - lower[j])
        size += masses[j] * abs(step[j])
        theta[j] = min(max(theta[j] + step[j], lower[j]), upper[j])
    if not boxed:
        return 0.0
    return max((bound * (1.0 - count * EPS) - (p + 2) * EPS * size) / shrink, 0.0)


@kernel
def bound_without_box(data: Data, rows: Ints, theta: Floats, u: Floats) -> float:
    """What the multipliers `u` prove about the cost of `rows` under any fit.

    A balanced v with |v| <= shrink w gives every fit a cost of at least v . y / shrink. The last
    factor covers the rounding of the weights' scaling and of two divisions.
    """
    count, A = len(rows), gather(data.A, rows)
    y, room, sizes = np.empty(count), np.empty(count), np.empty(count)
    for i, row in enumerate(rows):
        y[i], room[i] = data.y[row], max(data.w[row] - abs(u[i]), 1e-3 * data.w[row])
    independent = independent_columns(A, data.offset, data.noise)
    product, shrink = balanced_product(A, independent, y, theta, u, room, sizes), 1.0
    if not product > 0.0:
        return 0.0
    for i, row in enumerate(rows):
        shrink = max(shrink, sizes[i] / data.w[row])
    return product / shrink * (1.0 - 3.0 * EPS)
