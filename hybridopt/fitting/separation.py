"""Finding a gate for a labeling, or the rows that show there is none.

A gate W must give (W[label] - W[rival]) . point > 0 for every row and rival mode: M w > 0 for
short. Either the origin lies in the convex hull of M's rows, and no such w exists, or the hull's
nearest point is the w of widest margin. An origin within the data's rounding of the hull counts
as inside it, like any other tie.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hybridopt.core import DATA_NOISE, EPS, Basis, Floats, Ints
from hybridopt.fitting.corral import Corral, approach, empty_corral
from hybridopt.fitting.nearest_point import nearest_point
from hybridopt.tracking import SLICE_OPERATIONS

_FIRST_BATCH, _LATER_BATCHES = 300, 40


@dataclass(frozen=True, eq=False)
class Separation:
    """A gate in working coordinates, or rows whose labels no gate gives. Neither: undecided."""

    gate: Floats | None = None
    conflict: Ints | None = None


def separate(
    basis: Basis,
    labels: Ints,
    modes: int,
    hint: Floats | None = None,
    tick: Callable[[], object] = lambda: None,
) -> Separation:
    """`hint` is a gate with nearly these labels, which shows the rows that are likely to matter.

    `tick` is called now and then in a long search, so that a limit can stop it.
    """
    present = np.flatnonzero(np.bincount(labels, minlength=modes))
    points, count = basis.matrix, len(labels)
    own = labels if len(present) == modes else np.searchsorted(present, labels)
    gate = np.zeros((len(present), len(points)))
    # A constraint is numbered rival * count + row. Few are binding, so they are added as needed.
    if hint is None or len(present) == 1:
        candidates = np.flatnonzero(own != np.arange(len(present))[:, None])
        active = candidates[:: -(-len(candidates) // _FIRST_BATCH) or 1]
    else:
        leads = _leads(hint[present], points, own)
        active = _closest(leads, np.flatnonzero(leads < np.inf), gate.size)
    corral = empty_corral(gate.size + 1)
    while len(active):
        rivals, members = np.divmod(active, count)
        signs = np.zeros((len(active), len(present), 1))
        signs[np.arange(len(active)), own[members]] = 1.0
        signs[np.arange(len(active)), rivals] = -1.0
        chosen = points[:, members].T[:, None, :]
        noise = np.abs(signs) * DATA_NOISE * (np.abs(chosen) + basis.offset)
        direction, weights = _widest_direction(
            (signs * chosen).reshape(len(active), -1),
            noise.reshape(len(active), -1),
            np.tile(1.0 + basis.offset, len(present)),
            corral,
            tick,
        )
        if direction is None:
            return Separation(conflict=np.unique(members[weights > 0]))
        gate = direction.reshape(gate.shape) / np.abs(direction).max()
        leads = _leads(gate, points, own)
        margin = leads[active].min()
        if not margin > 0:
            return Separation()
        close = np.flatnonzero(leads < 0.9 * margin)
        if len(close) == 0:
            break
        if count * gate.size > SLICE_OPERATIONS / 100:
            tick()
        active = np.concatenate([active, _closest(leads, close, gate.size)])
    # An empty mode trails a present one by a constant, so it wins nowhere, even on new rows.
    full = np.tile(gate[0], (modes, 1))
    full[:, 0] -= 1.0
    full[present] = gate
    return Separation(gate=full)


def _leads(gate: Floats, points: Floats, own: Ints) -> Floats:
    """By how much each row's own mode beats each rival, by the number of the constraint."""
    values, at_own = gate @ points, own * len(own) + np.arange(len(own))
    leads = np.subtract(values.take(at_own), values, out=values).reshape(-1)
    leads[at_own] = np.inf
    return leads


def _closest(leads: Floats, among: Ints, coefficients: int) -> Ints:
    batch = max(_LATER_BATCHES, coefficients // 2)
    return among if len(among) <= batch else among[np.argpartition(leads[among], batch)[:batch]]


def _nearest_weights(M: Floats, corral: Corral, tick: Callable[[], object]) -> Floats:
    """`corral` is where the search stood for the first rows of M."""
    points = np.column_stack([M, np.ones(len(M))])
    steps = 1 + int(SLICE_OPERATIONS / (points.size + 10 * corral.Q.size))
    allowed = 100 + 10 * points.shape[1]  # in case rounding makes it go round in a circle
    while not approach(points, corral, min(steps, allowed)) and (allowed := allowed - steps) > 0:
        tick()
    size = corral.size[0]
    weights = np.bincount(corral.members[:size], corral.weights[:size], len(M))
    return np.asarray(weights / weights.sum(), np.float64)


def _widest_direction(
    M: Floats, noise: Floats, column_noise: Floats, corral: Corral, tick: Callable[[], object]
) -> tuple[Floats | None, Floats]:
    """A w with M w > 0 or None, and the convex weights of the hull's nearest point."""
    weights = _nearest_weights(M, corral, tick)
    point = weights @ M
    if (np.abs(point) <= weights @ noise + 2 * EPS).all():
        return None, weights
    if (M @ point > 4 * noise @ np.abs(point)).all():
        return point, weights
    # Too thin for floating point. Dividing by `column_noise` gives all columns the same noise.
    point, weights = nearest_point(M / column_noise, int(weights.argmax()), tick)
    if np.linalg.norm(point) <= np.linalg.norm(weights @ noise / column_noise):
        return None, weights
    return point / column_noise, weights
