"""Least squares on a set of rows: quick through a Gram matrix, or accurate by orthogonalising."""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.data import EPS, Data
from hybridopt.kernels.elimination import independent_columns
from hybridopt.kernels.vectors import add_scaled, dot, gather


@kernel
def gram_about(data: Data, rows: Ints, theta: Floats) -> Floats2D:
    """The Gram matrix of the columns and of the residuals at `theta`, as `box_qp` takes it."""
    A, y, w = data.A, data.y, data.w
    p, count = len(theta), len(rows)
    columns, weighted = np.empty((p + 1, count)), np.empty(count)
    for i in range(count):
        columns[p, i] = y[rows[i]]
    for j in range(p):
        for i in range(count):
            columns[j, i] = A[j, rows[i]]
        add_scaled(columns[p], -theta[j], columns[j])
    gram = np.empty((p + 1, p + 1))
    for j in range(p + 1):
        for i in range(count):
            weighted[i] = w[rows[i]] * columns[j, i]
        for k in range(j + 1):
            gram[j, k] = gram[k, j] = dot(weighted, columns[k])
    return gram


@entry
def least_squares(data: Data, rows: Ints, theta: Floats) -> float:
    """Fit `rows`, all of positive weight, with no box; return a lower bound on their cost.

    Dependent columns get coefficient 0. Modified Gram-Schmidt is backward stable, so the norm
    of the residuals is right to a small multiple of EPS times the size of the terms in them.
    Another theta has other terms. If moving the fit by t adds at most `doubt` t to that error, it
    wins back at most a share doubt^2 of the cost. That matters only when weights differ hugely.
    """
    p, count = len(theta), len(rows)
    columns = gather(data.A, rows)
    independent = independent_columns(columns, data.offset, data.noise)
    residual = np.empty(count)
    for i in range(count):
        root = math.sqrt(data.w[rows[i]])
        residual[i] = root * data.y[rows[i]]
        for j in range(p):
            columns[j, i] *= root
    size = math.sqrt(dot(residual, residual))
    norms, triangle = np.empty(p), np.zeros((p, p))
    growth, doubt = np.zeros(p), 0.0
    for j in range(p):
        norms[j] = math.sqrt(dot(columns[j], columns[j]))
    for j in range(p):
        theta[j] = 0.0
        square = dot(columns[j], columns[j])
        growth[j] += norms[j]
        if independent[j]:
            doubt += growth[j] ** 2 / square
        if independent[j] and square > 0.0:
            for k in range(j + 1, p):
                if independent[k]:
                    triangle[j, k] = dot(columns[j], columns[k]) / square
                    growth[k] += abs(triangle[j, k]) * growth[j]
                    add_scaled(columns[k], -triangle[j, k], columns[j])
            for _ in range(2):  # the second pass removes the rounding of a long sum
                share = dot(columns[j], residual) / square
                add_scaled(residual, -share, columns[j])
                theta[j] += share
    for j in range(p - 1, -1, -1):
        for k in range(j + 1, p):
            theta[j] -= triangle[j, k] * theta[k]
        size += abs(theta[j]) * norms[j]
    kept = 1.0 - doubt * ((p + 4) * EPS) ** 2
    norm = math.sqrt(dot(residual, residual) * kept) * (1.0 - count * EPS) if kept > 0.0 else 0.0
    return max(norm - (p + 4) * EPS * size, 0.0) ** 2
