"""Coordinates in which the columns are uncorrelated, so that boxes of directions are small."""

import math
from collections.abc import Iterator

import gmpy2
import numpy as np

from hybridopt.checker.claim import Array, Statement
from hybridopt.checker.setting import Data

_SAMPLE_ROWS, _BITS = 5000, 24


def header_for(statement: Statement, reading: str) -> dict[str, object]:
    data, rows = Data(statement, reading), _sample(statement)
    shares = np.ceil(statement.weights[rows] / statement.weights.max() * 2**30).clip(1)
    whole, scale = data.rows[rows], gmpy2.mpq(data.count, len(rows) * data.rows.unit**2)
    gram = whole.T @ (whole * shares.astype(np.int64).astype(object)[:, None]) * (scale / 2**30)
    header: dict[str, object] = {"reading": reading, "coordinates": _whitening(gram)}
    if statement.kind in ("pwa", "hinge"):
        header["gate_coordinates"] = _whitening(whole[:, data.gate].T @ whole[:, data.gate] * scale)
    return header


def rank_of(statement: Statement, reading: str) -> int:
    """Of the columns, on some rows."""
    whole = Data(statement, reading).rows[_sample(statement)][:, :-1]
    return sum(bool(variance) for variance, _ in _eliminated(whole.T @ whole * gmpy2.mpq(1)))


def _sample(statement: Statement) -> Array:
    X, y = statement.X, statement.y
    spaced = np.arange(0, len(y), len(y) // _SAMPLE_ROWS + 1)
    return np.unique(np.r_[spaced, X.argmax(axis=0), X.argmin(axis=0), y.argmax(), y.argmin()])


def _eliminated(gram: Array) -> Iterator[tuple[gmpy2.mpq, Array]]:
    """Each column less its regression on the earlier ones: its sum of squares, and its factors."""
    size = len(gram)
    table = np.column_stack([gram, np.eye(size, dtype=int) * gmpy2.mpq(1)])
    for j in range(size):
        yield table[j, j], table[j, size : size + j + 1]
        if table[j, j]:
            table[j + 1 :] -= np.outer(table[j + 1 :, j] / table[j, j], table[j])


def _whitening(gram: Array) -> list[list[str]]:
    """By exact elimination, so that a column which depends on earlier ones becomes exactly 0."""
    lines, divisor = [], 1 << (_BITS + int(max(gram.diagonal())).bit_length() // 2)
    for variance, factors in _eliminated(gram):
        if variance:
            line = [divisor, *map(round, factors * gmpy2.mpq(gmpy2.rec_sqrt(variance)) * divisor)]
        else:
            common = math.lcm(*(factor.denominator for factor in factors))
            line = [common, *(factors * common)]
        lines.append([f"{int(number):x}" for number in line])
    return lines
