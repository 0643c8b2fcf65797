"""Regressions under homogeneous inequalities. They only propose: no bound relies on them.

`system` has one column a row, then the target. `walls` has one inequality a column, whose product
with x may not be negative. The first `held` of them say just that of the last `held` entries of x,
which start at 0. The others hold at the x that is passed in, or nearly.

Each method gives a multiplier to every line of the system, and then one >= 0 to every wall. It aims
for their products with each column to add up to 0, or for a held column to `-margin` (times the
residual's norm, under squared loss). Where that is impossible, it does without the margin. It does
not follow a direction that a relative error of `blur` in the columns could explain.

Slot k holds a line or wall that is kept at zero, or else -1. Row k of the tableau says how the
lines, the walls and x move along the edge that frees slot k.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import hot_loop, kernel, summing_loop
from hybridopt.kernels.least_absolute import pull_along, weighted_quantile
from hybridopt.kernels.vectors import add_scaled, dot

_NO_LIMIT = 1e200


@kernel
def _start(system: Floats2D, walls: Floats2D, held: int, x: Floats) -> tuple[Floats2D, Ints]:
    """The tableau and the slots. Its last row has the residuals, then -walls and -x."""
    q, count, end = len(x), system.shape[1], system.shape[1] + walls.shape[1]
    tableau, slots = np.zeros((q + 1, end + q)), np.empty(q, np.int64)
    tableau[q, :count] = system[q]
    for k in range(q):
        tableau[k, :count], tableau[k, count:end], tableau[k, end + k] = system[k], walls[k], 1.0
        slots[k] = count + k - (q - held) if k >= q - held else -1
        if x[k] != 0.0:
            add_scaled(tableau[q], -x[k], tableau[k])
    return tableau, slots


@hot_loop
def _fill_nudges(nudges: Floats, size: float) -> None:
    """Ties could make a method cycle. Moving targets and walls changes no condition on the dual."""
    for i in range(len(nudges)):
        nudges[i] = size * (1.0 + ((i * i * 40503 + i * 30011) & 65535) / 65536.0)


@kernel
def _exchange(tableau: Floats2D, slots: Ints, slot: int, line: int) -> None:
    _scale(tableau[slot], 1.0 / tableau[slot, line])
    for k in range(len(slots)):
        if k != slot and tableau[k, line] != 0.0:
            add_scaled(tableau[k], -tableau[k, line], tableau[slot])
            tableau[k, line] = 0.0
    slots[slot] = line


@hot_loop
def _scale(values: Floats, factor: float) -> None:
    for i in range(len(values)):
        values[i] *= factor


@summing_loop
def _sums(values: Floats) -> tuple[float, float]:
    """Of the values, and of their sizes."""
    total = size = 0.0
    for i in range(len(values)):
        total, size = total + values[i], size + abs(values[i])
    return total, size


@kernel
def fit_squares(
    system: Floats2D,
    walls: Floats2D,
    held: int,
    margin: float,
    blur: float,
    x: Floats,
    dual: Floats,
) -> None:
    """An active-set method. The multipliers of the lines are their residuals."""
    q, count, end = len(x), system.shape[1], len(dual)
    tableau, slots = _start(system, walls, held, x)
    now, nudges, largest = tableau[q], np.zeros(end), 1e-300
    for k in range(q):
        largest = max(largest, dot(system[k], system[k]))
    _fill_nudges(nudges[count + held :], 1e-12 * math.sqrt(dot(system[q], system[q]) / largest))
    for i in range(count + held, end):
        now[i] = min(now[i], 0.0) - nudges[i]
    flat = max(max(blur, 1e-14) * math.sqrt(largest), 4.0 * margin)
    work, move, is_last = np.empty((q + 1, count + q)), np.empty(end + q), False
    steps, squares = np.empty(q), np.empty(q)
    for _ in range(20 * q + 20):
        is_ray, push = _newton_step(tableau, slots, margin, flat, work, squares, steps)
        move[:] = 0.0
        for k in range(q):
            if steps[k] != 0.0:
                add_scaled(move, steps[k], tableau[k])
        length, wall = np.inf if is_ray else 1.0, -1
        least = max(1e-8 if is_ray else 1e-14, blur) * _sums(move[end:])[1]
        for i in range(count, count if is_last else end):
            if move[i] < -least and now[i] > length * move[i]:
                length, wall = max(now[i] / move[i], 0.0), i
        if is_ray and wall < 0:
            margin = 0.0
            continue
        add_scaled(now, -length, move)
        slot, most = -1, 0.0
        if wall >= 0:
            for k in range(q):
                if slots[k] < 0 and abs(tableau[k, wall]) > most:
                    slot, most = k, abs(tableau[k, wall])
            _exchange(tableau, slots, slot, wall)
            continue
        dual[:count], dual[count:] = work[q, :count], 0.0
        floor = max(blur, 1e-15) * math.sqrt(largest * dot(dual[:count], dual))
        for k in range(q):
            if slots[k] >= 0:
                total, size = _sums(tableau[k, end:])
                gain = dot(dual[:count], tableau[k]) + push * total
                dual[slots[k]] = max(-gain, 0.0)
                if gain > (floor + 0.1 * push) * size and gain > most * size:
                    slot, most = k, gain / size
        if is_last or (slot < 0 and end == count + held):
            break
        if slot >= 0:
            slots[slot] = -1
            continue
        is_last = True
        for k in range(q):
            if slots[k] >= 0:
                add_scaled(now, -nudges[slots[k]], tableau[k])
    for k in range(q):
        x[k] = -now[end + k]


@kernel
def _newton_step(
    tableau: Floats2D,
    slots: Ints,
    margin: float,
    flat: float,
    work: Floats2D,
    squares: Floats,
    steps: Floats,
) -> tuple[bool, float]:
    """Gram-Schmidt on the free slots. The last row of `work` gets the residuals after the step.

    Returns whether the step is a ray that gains only by the margin, and the margin's full size.
    """
    q = len(slots)
    count, end = work.shape[1] - q, tableau.shape[1] - q
    totals, sizes, residual, ray = np.empty(q), np.empty(q), work[q, :count], -1
    residual[:] = tableau[q, :count]
    for k in range(q):
        squares[k] = steps[k] = 0.0
        if slots[k] < 0:
            line, shares = work[k, :count], work[k, count:]
            line[:], shares[:] = tableau[k, :count], 0.0
            totals[k], sizes[k] = _sums(tableau[k, end:])
            for m in range(k):
                if squares[m] > 0.0:
                    shares[m] = dot(line, work[m]) / squares[m]
                    add_scaled(line, -shares[m], work[m])
                    totals[k] -= shares[m] * totals[m]
                    sizes[k] += abs(shares[m]) * sizes[m]
            if dot(line, line) > (flat * sizes[k]) ** 2:
                squares[k] = dot(line, line)
                steps[k] = dot(line, residual) / squares[k]
                add_scaled(residual, -steps[k], line)
            elif margin > 0.0 and abs(totals[k]) > 1e-3 * sizes[k]:
                ray = k
    push = margin * math.sqrt(dot(residual, residual))
    for k in range(q - 1, -1, -1):
        if ray >= 0:
            steps[k] = totals[k] if k == ray else 0.0
        elif squares[k] > 0.0:
            more = (dot(residual, work[k]) + push * totals[k]) / squares[k]
            add_scaled(residual, -more, work[k])
            steps[k] += more
        for m in range(k + 1, q if slots[k] < 0 else 0):
            if steps[m] != 0.0:
                steps[k] -= steps[m] * work[m, count + k]
    return ray >= 0, push


@hot_loop
def _take_sides(residuals: Floats, low: Floats, high: Floats, dual: Floats) -> None:
    for i in range(len(low)):
        below, above = low[i], high[i]
        dual[i] = above if residuals[i] >= 0.0 else below


@kernel
def fit_absolute(
    system: Floats2D,
    low: Floats,
    high: Floats,
    walls: Floats2D,
    held: int,
    margin: float,
    blur: float,
    x: Floats,
    dual: Floats,
) -> None:
    """The simplex method. A line costs its residual times `high` if positive, or else `low`.

    Its multiplier lies between those two, whatever becomes of the method.
    """
    q, count, end = len(x), len(low), len(dual)
    tableau, slots = _start(system, walls, held, x)
    now, nudges, widths = tableau[q], np.empty(end), np.empty(end)
    widths[:count], widths[count:] = high, _NO_LIMIT
    add_scaled(widths[:count], -1.0, low)
    _fill_nudges(nudges, -1e-11 * _sums(now[:count])[1] / (count + 1) - 1e-100)
    nudges[count : count + held] = 0.0
    for i in range(count, end):
        now[i] = min(now[i], 0.0)
    add_scaled(now[:end], 1.0, nudges)
    lengths, masses, items = np.empty(end), np.empty(end), np.empty(end, np.int64)
    pulls, is_stuck, asked = np.zeros(q), np.zeros(q, np.bool_), margin
    for rounds_left in range(100 * q, -1, -1):
        _take_sides(now, low, high, dual)
        dual[count:] = 0.0
        for line in slots:
            if line >= 0:
                dual[line] = 0.0
        slot, steepest, excess, way = -1, 1e-13, 0.0, 0.0
        flat = max(max(blur, 1e-14) * _sums(dual[:count])[1], asked / 8.0)
        for k, line in enumerate(slots):
            pull, length = pull_along(dual[:count], tableau[k])
            pulls[k] = pull + margin * _sums(tableau[k, end + q - held :])[0]
            floor = flat * _sums(tableau[k, end:])[1]
            up = pulls[k] + (low[line] if 0 <= line < count else 0.0)
            down = -up - (widths[line] if line >= 0 else 0.0)
            if max(up, down) > max(steepest * (length + floor), floor) and not is_stuck[k]:
                slot, excess, way = k, max(up, down), 1.0 if up > down else -1.0
                steepest = excess / (length + floor)
        if slot < 0 or rounds_left == 0:
            break
        crossings, edge, size = 0, tableau[slot], _sums(tableau[slot, end:])[1]
        least = max(1e-8 if excess < 2.0 * margin * size else 1e-13, blur) * size
        for i in range(count, end):
            now[i] = min(now[i], -1e-300)
        if slots[slot] >= 0:
            edge[slots[slot]] = 0.0
        for i in range(end):
            items[np.uint64(crossings)] = i
            crossings += edge[i] * (way if now[i] >= 0.0 else -way) > least
        for at in range(crossings):
            row = np.uint64(items[at])
            lengths[at], masses[at] = abs(now[row] / edge[row]), abs(widths[row] * edge[row])
        if slots[slot] >= 0:
            edge[slots[slot]] = 1.0
        if _sums(masses[:crossings])[0] < excess * (1.0 - 1e-3):  # the edge has no end
            is_stuck[slot], margin = margin == 0.0, 0.0
            continue
        line = weighted_quantile(lengths, masses, items[:crossings], excess)
        _exchange(tableau, slots, slot, line)
        add_scaled(now, -now[line], edge)
        is_stuck[:] = False
    for k, line in enumerate(slots):
        if line >= 0:
            dual[line] = -pulls[k]
            add_scaled(now[end:], nudges[line], tableau[k, end:])
    for k in range(q):  # in a thin cone, the pivots leave the multipliers out of balance
        x[k], pulls[k] = -now[end + k], dot(system[k], dual) + dot(walls[k], dual[count:])
        pulls[k] += margin if k >= q - held else 0.0
    for k, line in enumerate(slots):
        if line >= 0:
            value = dual[line] - dot(pulls, tableau[k, end:])
            dual[line] = min(max(value, low[line]), high[line]) if line < count else max(value, 0.0)
