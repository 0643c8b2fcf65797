"""Modes from a mixture of regressions, in which a row belongs a little to each mode.

Plain expectation-maximisation stalls when there are few rows for each coefficient, because a mode
attracts the very rows that it was fitted to. So each row is judged by its residuals as they would
be had it been left out of the fit, which is approximate message passing. On whitened columns a
round needs two matrix products, and a solve as small as the number of modes.
"""

import numpy as np

from hybridopt.core import Floats, Ints
from hybridopt.fitting.attempts.table import Reals, Table, Work, whitened

# A mode is sharp if its deviation is below this share of that of a single fit.
_SHARP = 0.08
_GATE_PRIOR = 0.15  # one over the expected square of a gate's value
_GROSS = 20.0  # typical deviations of y
_MOST_ROUNDS, _LEAST_GAIN = 400, 2e-3


def mixture(
    table: Table, rows: Ints, count: int, generator: np.random.Generator
) -> Work[tuple[Floats, Floats, float]]:
    """`count` modes for these rows, the deviation of each, and that of a single fit."""
    most = 500 + int(generator.uniform(1.2, 2.5) * (count + 3) * count * table.width)
    if len(rows) > most:
        rows = generator.choice(rows, most, replace=False)
    columns, y = whitened(table.columns.values[rows].T), table.y[rows]
    middle = np.median(y)
    reach = _GROSS * np.median(np.abs(y - middle)) or np.inf
    y = y.clip(middle - reach, middle + reach)
    centre = y @ columns.values / len(rows)
    y = y - columns.values @ centre
    unit = float(np.sqrt(y @ y / len(y))) + 1e-100
    yield 2e5 + len(rows) * table.width * (6 + table.width / 12)
    single = columns.values.astype(np.float32), (y / unit).astype(np.float32)
    theta, variances = yield from _pass_messages(*single, count, table.is_gated, generator)
    return (centre + unit * theta) @ columns.mixing, unit * np.sqrt(variances, dtype=float), unit


def _pass_messages(
    Z: Reals, y: Reals, count: int, is_gated: bool, generator: np.random.Generator
) -> Work[tuple[Reals, Reals]]:
    """The modes and their variances, for uncorrelated columns and a target of unit size.

    With a gate, the functions after the first `count` are the logarithms of the modes' shares.
    """
    (n, p), size = Z.shape, count * (1 + is_gated)
    leverage = np.einsum("ij,ij->i", Z, Z)
    damping, patience = generator.uniform(0.25, 0.45), generator.integers(12, 40)
    theta = generator.standard_normal((size, p), np.float32) * (0.3 / p**0.5)
    # The prior gives each mode the size of the target.
    prior = np.where(np.arange(size) < count, p, _GATE_PRIOR * p).astype(np.float32)
    variances, shares = np.ones((2, count, 1), np.float32)
    # Moving averages of the functions, of each row's pull on each, and of the curvature.
    mean, pulls, curvature = theta, np.zeros((size, n), np.float32), np.zeros((size, size))
    doubt, centres = np.zeros((size, size), np.float32), np.zeros_like(theta)
    record, record_round = -np.inf, 0
    for done in range(_MOST_ROUNDS):
        values = doubt @ pulls
        values *= leverage
        np.subtract((Z @ theta.T).T, values, out=values)  # as if each row were left out
        residuals, gate = np.subtract(y, values[:count], out=values[:count]), values[count:]
        squares = np.square(residuals)
        parts = squares * (-0.5 / variances)
        parts += (gate if is_gated else np.log(shares)) - 0.5 * np.log(variances)
        likelihood = normalise(parts).mean()
        likelihood -= normalise(gate).mean() if is_gated else np.log(shares.sum())
        shares = parts.sum(axis=1, keepdims=True)
        variances = (np.einsum("ij,ij->i", parts, squares)[:, None] + 1e-6) / shares + 1e-9
        if likelihood > record + _LEAST_GAIN or done < 5:
            record, record_round = likelihood, done
        is_sharp = shares[variances > _SHARP**2].sum() < 1
        if done > record_round + (3 if is_sharp else patience) or (is_sharp and is_gated):
            break
        residuals *= parts
        residuals /= variances
        if is_gated:
            np.subtract(parts, gate, out=gate)
            if done % 4 == 3:  # a region lies off centre, which ties its slopes to its intercept
                centres[:count, 1:] = (parts @ Z / shares)[:, 1:]
        rate = damping if done else 1.0
        curvature += rate * (values @ values.T - curvature)
        values -= pulls
        values *= rate
        pulls += values
        mean = mean + rate * (theta - mean)
        doubt = np.linalg.inv(curvature + np.diag(prior)).astype(np.float32)
        gradient = pulls @ Z - prior[:, None] * mean
        step = doubt @ (gradient - centres * gradient[:, :1])
        step[:, 0] -= (centres * step).sum(axis=1)
        theta = mean + step
        yield 9e4 + n * (1.5 * p + 10.0 * size)
    return theta[:count], variances[:, 0]


def normalise(logs: Reals) -> Reals:
    """Turn each column's logarithms into shares, in place; return the logarithms of the totals."""
    top = logs.max(axis=0)
    logs -= top
    np.exp(np.maximum(logs, -20.0, out=logs), out=logs)  # tiny numbers are slow to multiply
    totals = logs.sum(axis=0)
    logs /= totals
    return np.asarray(top + np.log(totals))


def peeled(table: Table, rows: Ints, count: int, generator: np.random.Generator) -> Work[Floats]:
    """Candidates for `count` modes. Sharp ones are set aside, and the other rows mixed again."""
    found: list[Floats] = []
    while True:
        wanted = max(count - len(found), 2) + int(generator.integers(1 + count // 3))
        wanted = min(wanted, max(len(rows) // table.width, 1))
        theta, deviations, unit = yield from mixture(table, rows, wanted, generator)
        is_sharp = deviations < _SHARP * unit
        sizes = np.abs(table.residuals(theta[is_sharp])[:, rows])
        left = rows[(sizes > 4 * deviations[is_sharp, None]).all(axis=0)]
        yield table.pass_work(len(sizes))
        if len(rows) - len(left) < table.width or len(left) == 0 or len(found) > 2 * count:
            return np.vstack([*found, theta])
        found += list(theta[is_sharp])
        rows = left


def thinned(losses: Floats, count: int, most_rise: float = np.inf) -> Ints:
    """Drop the mode that is missed least, down to `count`, or until that adds over `most_rise`."""
    kept, rows = np.arange(len(losses)), np.arange(losses.shape[1])
    while len(kept) > count:
        left = losses[kept]
        first = left.argmin(axis=0)
        least, left[first, rows] = left[first, rows], np.inf
        rises = np.bincount(first, left.min(axis=0) - least, len(kept))
        if rises.min() > most_rise:
            break
        kept = np.delete(kept, rises.argmin())
    return kept
