"""Seeded hinge problems whose optimum depends on which side of a fold a row lies, by a hair."""

import numpy as np

import hybridopt as ho

# How far a row is from a tie, as a share of its column's range.
GAPS = [1e-9, 1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15]
STYLES = ["in line", "on the hull", "heavy", "cancelling", "heavy cancelling"]


def near_fold(seed, style, gap, loss):
    """Seven rows of whole numbers, of which one is moved off a tie. With `gap` 0 it is not."""
    rng = np.random.default_rng([seed, STYLES.index(style)])
    X, y = rng.integers(-32, 33, (7, 2)).astype(float), rng.integers(-99, 100, 7).astype(float)
    hinges, weights = 1, np.ones(7)
    if "cancelling" in style:  # two hinges can make a step between two close rows
        X, hinges = X[:, :1], 2
        X[0] = X[1]
    elif style == "on the hull":  # a hinge can be on at the middle row alone
        X[3:] = np.abs(X[3:])
        X[:3], y[0] = [[-8, -8], [-16, 0], [0, -16]], 999
    else:
        on_line = int(rng.integers(3, 6))
        X[:on_line, 0] = X[:on_line, 1]
    if "heavy" in style:
        weights[rng.choice(7, rng.integers(1, 4), replace=False)] = 1e3 ** rng.integers(1, 5)
    X[0, 0] += rng.choice([-64, 64]) * gap
    return ho.HingeProblem(X, y, hinges=hinges, loss=loss, weights=weights)
