"""Rounding several numbers together, so that their errors cancel where they would cost most."""

import numpy as np
from gmpy2 import mpq

from hybridopt.checker.claim import Array


def nearest_whole(gram: Array, point: Array) -> Array:
    """Whole numbers m for which (m - point)' gram (m - point) is nearly least, after Babai."""
    basis, mu = _reduced(gram)
    whole = np.array([round(each) for each in point], object)
    for row, direction in zip(basis[::-1], _orthogonal(basis, mu)[::-1], strict=True):
        whole += round((point - whole) @ gram @ direction / (direction @ gram @ direction)) * row
    return whole


def _orthogonal(basis: Array, mu: Array) -> Array:
    directions = basis * mpq(1)
    for j in range(1, len(basis)):
        directions[j] -= mu[j, :j] @ directions[:j]
    return np.asarray(directions)


def _reduced(gram: Array) -> tuple[Array, Array]:
    """Short and nearly orthogonal rows that generate all whole vectors, by the method LLL.

    It also returns the factors mu of their orthogonalisation.
    """
    size, left = len(gram), gram.copy()
    basis, mu = (np.eye(size, dtype=int).astype(object) for _ in range(2))
    for j in range(size):
        mu[j:, j] = left[j:, j] / left[j, j]
        left[j + 1 :] -= np.outer(mu[j + 1 :, j], left[j])
    squares, k = left.diagonal().copy(), 1
    while k < size:
        for j in reversed(range(k)):
            if steps := round(mu[k, j]):
                basis[k] -= steps * basis[j]
                mu[k] -= steps * mu[j]
        old = mu[k, k - 1]
        swapped = squares[k] + old * old * squares[k - 1]
        if 2 * swapped >= squares[k - 1]:
            k += 1
            continue
        basis[[k - 1, k]], mu[[k - 1, k], : k - 1] = basis[[k, k - 1]], mu[[k, k - 1], : k - 1]
        mu[k, k - 1] = new = old * squares[k - 1] / swapped
        squares[k - 1], squares[k] = swapped, squares[k - 1] * squares[k] / swapped
        later = mu[k + 1 :, k - 1] - old * mu[k + 1 :, k]
        mu[k + 1 :, k - 1], mu[k + 1 :, k] = mu[k + 1 :, k] + new * later, later
        k = max(k - 1, 1)
    return basis, mu
