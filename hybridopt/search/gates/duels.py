"""A polytope for each duel of a PWA node, and how the known rows cut it.

A duel is the hyperplane between two modes k < l, positive where l beats k. A row's mode wins all
its duels.
"""

from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Floats3D, Ints, Ints2D, Ints3D
from hybridopt.kernels.compiler import inlined, kernel
from hybridopt.kernels.data import Data
from hybridopt.kernels.elimination import independent_columns
from hybridopt.kernels.vectors import gather
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.row_table import RowTable
from hybridopt.search.gates.polytopes import (
    COUNT,
    CUTS,
    DONE,
    EMPTY,
    LARGEST_OFFSET,
    NO_ROOM,
    OWED,
    UNSEEN,
    VERTICES,
    cut,
    open_polytope,
    value_at,
)


class Duels(NamedTuple):
    """The polytopes on the path, and scratch for working on them."""

    points: Floats3D  # (depth, duel, entry)
    labels: Ints3D
    pairs: Ints2D  # each duel's lower and higher mode; none if polytopes would be too large
    rows: Floats2D  # the gate's whitened columns in the table
    scales: Floats  # one over the length of each of those rows
    margin: float  # covers the rounding of a vertex, and of a row of length 1
    vertices: Floats3D  # (duel, vertex, coordinate), of length 1
    normal: Floats
    values: Floats  # these two have an entry for each vertex that there is room for
    order: Ints


@inlined
def both_modes(duels: Duels, duel: int) -> int:
    return int(1 << duels.pairs[duel, 0] | 1 << duels.pairs[duel, 1])


@inlined
def _set_normal(duels: Duels, duel: int, masks: Ints, at: int, normal: Floats) -> None:
    scale = duels.scales[at] if (masks[at] >> duels.pairs[duel, 1]) & 1 else -duels.scales[at]
    for j in range(len(normal)):
        normal[j] = scale * duels.rows[j, at]


@kernel
def cut_by_row(duels: Duels, depth: int, duel: int, table: RowTable, at: int) -> int:
    """Cut by the row at `at`, which has one of the duel's modes."""
    points, labels = duels.points[depth, duel], duels.labels[depth, duel]
    if labels[CUTS] == 0:
        return NO_ROOM
    _set_normal(duels, duel, table.masks, at, duels.normal)
    return cut(points, labels, duels.normal, table.ids[at], duels.margin, duels.values, duels.order)


@kernel
def _catch_up(duels: Duels, depth: int, duel: int, table: RowTable, marks: Ints2D) -> bool:
    """Cut by the branches that remove most, while there is room. False if no gate is left."""
    points, labels = duels.points[depth, duel], duels.labels[depth, duel]
    outcome, both = DONE, both_modes(duels, duel)
    for _ in range(depth if labels[CUTS] > 0 else 0):
        best, most = 0, 0
        for above in range(depth - 1, 0, -1):
            at, lost = marks[above, st.ACTIVE] - 1, 0
            _set_normal(duels, duel, table.masks, at, duels.normal)
            for vertex in range(labels[COUNT] if table.masks[at] & both else 0):
                lost += value_at(points, vertex, duels.normal) < -3 * (
                    duels.margin + LARGEST_OFFSET
                )
            if lost > most:
                best, most = at, lost
        labels[OWED] = most > 0
        is_crowded = 2 * labels[COUNT] > len(duels.values) and 4 * most < labels[COUNT]
        if most == 0 or is_crowded or outcome != DONE:
            break
        outcome = cut_by_row(duels, depth, duel, table, best)
    return outcome != EMPTY


@kernel
def _reopen(duels: Duels, depth: int, duel: int, table: RowTable, active: int) -> None:
    """Start a polytope afresh from the retired rows."""
    n, both, labels = len(table.ids), both_modes(duels, duel), duels.labels[depth, duel]
    places, own = np.empty(n + 1, np.int64), 0
    for at in range(active, n):
        places[own] = at
        own += table.masks[at] & both != 0
    count = own + n if labels[UNSEEN] > 0 else own
    normals, ids = np.empty((count, len(duels.rows))), np.empty(count, np.int64)
    for i in range(count):
        at = places[i] if i < own else i - own
        ids[i] = table.ids[at]
        _set_normal(duels, duel, table.masks, at, normals[i])
    open_polytope(duels.points[depth, duel], labels, normals, ids, own, duels.margin)
    labels[OWED] = True


@kernel
def follow_branch(duels: Duels, depth: int, table: RowTable, marks: Ints2D) -> bool:
    """Take the parent's polytopes, cut by the row that it branched on. False if no gate is left."""
    at, p = marks[depth - 1, st.ACTIVE] - 1, len(duels.rows)
    for duel in range(len(duels.pairs)):
        count = duels.labels[depth - 1, duel, COUNT]
        points, labels = duels.points[depth - 1, duel], duels.labels[depth - 1, duel]
        duels.points[depth, duel, : count * p] = points[: count * p]
        duels.labels[depth, duel, : VERTICES + count] = labels[: VERTICES + count]
        outcome = DONE if labels[CUTS] > 0 else NO_ROOM
        if depth > 1 and table.masks[at] & both_modes(duels, duel):
            outcome = cut_by_row(duels, depth, duel, table, at)
        if outcome == NO_ROOM:
            _reopen(duels, depth, duel, table, marks[depth, st.ACTIVE])
        is_owed = duels.labels[depth, duel, OWED] != 0
        if outcome == EMPTY or (is_owed and not _catch_up(duels, depth, duel, table, marks)):
            return False
    return True


@kernel
def note_flat_duels(gate: Data, duels: Duels, depth: int, table: RowTable) -> None:
    """For each closed polytope, count the dimensions that no row of its modes can ever span."""
    for duel in range(len(duels.pairs)):
        labels, both = duels.labels[depth, duel], both_modes(duels, duel)
        if labels[CUTS] > 0:
            continue
        rows, count = np.empty(len(table.ids) + 1, np.int64), 0
        for at in range(len(table.ids)):
            rows[count] = table.ids[at]
            count += table.masks[at] & both != 0
        unseen, tried = len(gate.A), 0
        while unseen > 0 and tried < count:
            tried = min(max(8 * tried, 2 * len(gate.A)), count)  # a few usually show full rank
            unseen = len(gate.A)
            for flag in independent_columns(gather(gate.A, rows[:tried]), gate.offset, gate.noise):
                unseen -= flag
        labels[UNSEEN] = max(labels[UNSEEN], unseen)


@kernel
def centre_of(duels: Duels, depth: int, table: RowTable, marks: Ints2D, found: Floats) -> bool:
    """With two modes, write a duel that clearly gives the branches their labels, if one shows.

    Every other known row is a positive combination of those, so it gets its label as clearly.
    """
    centre, count = np.zeros(len(found)), duels.labels[depth, 0, COUNT]
    for vertex in duels.vertices[0, :count]:
        for j in range(len(centre)):
            centre[j] += vertex[j] / count
    for above in range(1, depth):
        _set_normal(duels, 0, table.masks, marks[above, st.ACTIVE] - 1, duels.normal)
        if not value_at(centre, 0, duels.normal) > 1e3 * duels.margin:
            return False
    found[:] = centre
    return True
