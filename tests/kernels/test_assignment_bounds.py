import numpy as np
import pytest

from hybridopt.search.assign import factors
from hybridopt.search.assign.bounds import examine

KNOWN, OTHERS, SIZE = 8, 30, 3


def possible_labels(values, radius):
    """The first rows take the two modes in turn."""
    records, inverses = np.zeros((2, SIZE * SIZE - factors.COUNT)), np.zeros((2, SIZE * SIZE))
    for row in range(KNOWN):
        factors.add_row(records[row % 2], values, row, np.zeros(SIZE))
    for mode in range(2):
        factors.refresh(records[mode], inverses[mode], SIZE, 0.0)
    masks, lanes = np.zeros(OTHERS, np.int64), np.zeros((6, OTHERS))
    examine(values, KNOWN, records, inverses, radius, 0.0, np.inf, masks, lanes)
    return masks


@pytest.mark.parametrize("seed", range(10))
def test_no_fit_within_the_budget_gives_a_row_a_label_that_was_ruled_out(seed):
    rng, radius = np.random.default_rng(seed), 0.6
    A, y = rng.normal(size=(KNOWN + OTHERS, 2)), rng.normal(size=KNOWN + OTHERS)
    weights = np.r_[np.ones(KNOWN), rng.choice([0.01, 1], OTHERS)]
    masks = possible_labels(np.vstack([A.T, y, weights]).copy(), radius)
    moves = rng.normal(size=(20_000, 2, 2))
    moves *= (
        radius * rng.random((len(moves), 1, 1)) / np.linalg.norm(moves, axis=(1, 2), keepdims=True)
    )
    losses = []
    for mode in range(2):
        own, root = slice(mode, KNOWN, 2), np.linalg.qr(A[mode:KNOWN:2], mode="r")
        theta = np.linalg.lstsq(A[own], y[own])[0] + np.linalg.solve(root, moves[:, mode].T).T
        losses.append(weights[KNOWN:] * (y[KNOWN:] - theta @ A[KNOWN:].T) ** 2)
    is_within = np.square(moves).sum(axis=(1, 2))[:, None] + np.min(losses, axis=0) < radius**2
    assert ((masks >> np.argmin(losses, axis=0)) & 1)[is_within].all()
    assert (masks != 3).any()
