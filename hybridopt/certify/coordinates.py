"""Coordinates in which the columns are uncorrelated, so that boxes of directions are small."""

import math

import gmpy2
import numpy as np

from hybridopt.checker.claim import Statement
from hybridopt.checker.setting import Data

_SAMPLE_ROWS, _BITS = 5000, 24


def header_for(statement: Statement, reading: str) -> dict[str, object]:
    data, X, y = Data(statement, reading), statement.X, statement.y
    spaced = np.arange(0, len(y), len(y) // _SAMPLE_ROWS + 1)
    rows = np.unique(np.r_[spaced, X.argmax(axis=0), X.argmin(axis=0), y.argmax(), y.argmin()])
    shares = np.ceil(statement.weights[rows] / statement.weights.max() * 2**30).clip(1)
    whole, scale = data.rows[rows], gmpy2.mpq(len(y), len(rows) * data.rows.unit**2)
    gram = whole.T @ (whole * shares.astype(np.int64).astype(object)[:, None]) * (scale / 2**30)
    header: dict[str, object] = {"reading": reading, "coordinates": _whitening(gram)}
    if statement.kind in ("pwa", "hinge"):
        header["gate_coordinates"] = _whitening(whole[:, data.gate].T @ whole[:, data.gate] * scale)
    return header


def _whitening(gram: np.ndarray) -> list[list[str]]:
    """By exact elimination, so that a column which depends on earlier ones becomes exactly 0."""
    size, lines = len(gram), []
    divisor = 1 << (_BITS + int(max(gram.diagonal())).bit_length() // 2)
    table = np.column_stack([gram, np.eye(size, dtype=int) * gmpy2.mpq(1)])
    for j in range(size):
        factors = table[j, size : size + j + 1]
        if variance := table[j, j]:
            table[j + 1 :] -= np.outer(table[j + 1 :, j] / variance, table[j])
            line = [divisor, *map(round, factors * gmpy2.mpq(gmpy2.rec_sqrt(variance)) * divisor)]
        else:
            common = math.lcm(*(factor.denominator for factor in factors))
            line = [common, *(factors * common)]
        lines.append([f"{int(number):x}" for number in line])
    return lines
