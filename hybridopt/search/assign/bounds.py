"""What the assigned rows say about the others, under squared loss and with no box.

With S their least cost, a fit that gives them their labels costs S + q on them, where q is its
squared distance from their fit in the metric of their Gram matrices. To beat a cutoff it needs
q < D = cutoff - S. That is an ellipsoid for each FIRM mode.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats2D, Floats3D, Ints
from hybridopt.kernels.compiler import fused_loop, kernel
from hybridopt.kernels.intrinsics import least
from hybridopt.search.assign.factors import DOUBT, FIRM, SLIP, STATE, residuals_and_leverages

# Rows are examined this many at a time; most nodes end at their first window.
WINDOW = 32


class Region(NamedTuple):
    """The fits with sum_k |root_k (theta_k - centre_k)|^2 <= radius^2, in any order of modes."""

    centre: Floats2D
    root: Floats3D  # upper triangular
    radius: float  # 0 for no region


@fused_loop
def examine(
    values: Floats2D,
    start: int,
    records: Floats2D,
    inverses: Floats2D,
    radius: float,
    outlier_room: float,
    epsilon: float,
    masks: Ints,
    lanes: Floats2D,
) -> None:
    """Mask the labels that rows from `start` on can have; lanes[0] gets their least added cost.

    `radius` is sqrt(D). A row of weight w, residual e and leverage h adds e^2 / (1/w + h) to a
    mode, which must be less than D. Within the ellipsoid its residual is within sqrt(D h) of e,
    and its label is the closest mode, so a mode whose range lies above another's is out too.
    """
    size, count, modes = len(values) - 1, len(masks), len(records)
    w, cheapest, ceiling = values[size][start:], lanes[0], lanes[1]
    residual, leverage = lanes[2][:count], lanes[3]
    cheapest[:count] = ceiling[:count] = np.inf
    for k in range(modes):
        near, record = lanes[4 + k], records[k]
        if record[STATE] != FIRM:
            near[:count] = 0.0
            continue
        residuals_and_leverages(record, inverses[k], size, values, start, residual, leverage)
        reach = (radius + record[SLIP]) * (1.0 + 8.0 * record[DOUBT])
        low, high = 1.0 - 2.0 * record[DOUBT], 1.0 + 2.0 * record[DOUBT]
        for i in range(count):
            added = w[i] * residual[i] * residual[i] / (1.0 + w[i] * leverage[i])
            swing = reach * math.sqrt(leverage[i])
            cheapest[i] = least(cheapest[i], added)
            ceiling[i] = least(ceiling[i], abs(residual[i]) * high + swing)
            near[i] = np.inf if added >= reach * reach else abs(residual[i]) * low - swing
    for i in range(count):
        may_be_outlier = (ceiling[i] >= epsilon) & (w[i] * epsilon * epsilon < outlier_room)
        masks[i] = 1 << modes if may_be_outlier else 0
    for k in range(modes):
        near = lanes[4 + k]
        for i in range(count):
            is_possible = (near[i] <= min(ceiling[i], epsilon)) & (near[i] < np.inf)
            masks[i] |= 1 << k if is_possible else 0


@kernel
def is_inside(
    region: Region, records: Floats2D, inverses: Floats2D, radius: float, work: Floats2D
) -> bool:
    """Whether the ellipsoid of FIRM modes lies in the region, by the triangle inequality.

    Gershgorin's theorem bounds how much the region's metric can exceed a mode's own.
    """
    modes, p = region.centre.shape
    size, offset, taken, stretch = p + 1, 0.0, 0, 0.0
    for k in range(modes):
        nearest, shortest = 0, np.inf
        for other in range(modes):
            distance = 0.0
            for j in range(p):
                total = 0.0
                for m in range(j, p):
                    shift = inverses[k, p * size + m] + region.centre[other, m]
                    total += region.root[other, j, m] * shift
                distance += total * total
            if distance < shortest:
                nearest, shortest = other, distance
        offset += shortest
        if (taken >> nearest) & 1 or offset >= region.radius**2:
            return False
        taken |= 1 << nearest
        work[p, k] = nearest
    for k in range(modes):
        root, record = region.root[int(work[p, k])], records[k]
        for j in range(p):
            scale = 1.0 / math.sqrt(record[j * size + j])
            for row in range(p):
                total = 0.0
                for m in range(row, j + 1):
                    total += root[row, m] * inverses[k, j * size + m]
                work[j, row] = total * scale
        reach = (radius + record[SLIP]) * (1.0 + 8.0 * record[DOUBT])
        for j in range(p):
            row_sum = 0.0
            for other in range(p):
                total = 0.0
                for m in range(p):
                    total += work[j, m] * work[other, m]
                row_sum += abs(total)
            stretch = max(stretch, row_sum * reach * reach)
    return math.sqrt(offset) + math.sqrt(stretch) < region.radius
