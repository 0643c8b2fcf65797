"""A few rows that stand in for a large group, and so bound every fit in one step.

Whatever the K modes, the rows of a group cost at least `share` times what they would cost if all
took one of those modes. For rows can be close to K hyperplanes only if some polynomial of degree K
nearly vanishes on them, and an eigenvalue shows that none does.

Whiten the group's rows (columns and y) to v = L^-1 row. A mode's residual is then u . v, and the
group would cost |u|^2 under it alone. For a row, let j be its closest mode, P the product of the
K linear forms u . v, and R the product without j. In Bombieri's norm, R(v) <= [R] |v|^(K-1) by
Cauchy-Schwarz, and [R]^2 |u_j|^2 <= K [P]^2 by Bombieri's inequality. So the row costs

    (u_j . v)^2  =  P(v)^2 / R(v)^2  >=  min |u|^2 P(v)^2 / (K [P]^2 |v|^(2K-2)).

Summed over the rows, P(v)^2 / |v|^(2K-2) is a quadratic form in the coefficients of P, and so at
least [P]^2 times its least eigenvalue. The share is that over K. Since |u|^2 is the cost of L's
columns taken as rows, those columns, with the share as their weight, are the stand-ins.
"""

import functools
import itertools
import math

import numpy as np

from hybridopt.core import EPS, Floats, Floats2D, Ints, Ints2D
from hybridopt.kernels.compiler import entry, hot_loop
from hybridopt.kernels.vectors import add_scaled
from hybridopt.search.engine.parts import for_each, row_parts
from hybridopt.search.localise.anchor import Anchor

_MOST_MONOMIALS = 1000
_ENTRIES_IN_CACHE = 1 << 16


def stand_ins_for(anchor: Anchor) -> Floats:
    """One table, laid out as a frame's values, for each mode whose rows give a share above 0."""
    modes, p = anchor.theta.shape
    monomials, tables = math.comb(p + modes, modes), []
    for k in range(modes if monomials <= _MOST_MONOMIALS else 0):
        if anchor.counts[k] > monomials:
            root = _root(anchor.grams[k], anchor.theta[k])
            if (share := _share(anchor, k, root)) > 0:
                tables.append(np.concatenate([root, [[share] * (p + 1)]]))
    return np.array(tables).reshape(-1, p + 2, p + 1)


def _root(gram: Floats, theta: Floats) -> Floats:
    """L, from the Gram matrix of columns and residuals. The proof holds for any triangular L."""
    raised = gram.copy()
    raised[-1, -1] = 1.01 * gram[-1, -1] + 1e-30 * gram[0, 0]
    root = np.asarray(np.linalg.cholesky(raised), np.float64)
    root[-1] += theta @ root[:-1]
    return root


def _share(anchor: Anchor, mode: int, root: Floats) -> float:
    """The computed v is off by at most `slip` |v|, from the frame's error and the substitution.

    That moves the root of the group's cost by at most slip |u| times the root of the sum of all
    |v|^2, which is the trace. The eigenvalue is lowered for its own rounding, and that of the sums.
    """
    (modes, p), values = anchor.theta.shape, anchor.frame.values
    inverse = np.linalg.inv(root)
    condition = math.sqrt(np.vdot(root, root) * np.vdot(inverse, inverse))
    slip = 2 * condition * ((math.sqrt(p + 1) + 1) * anchor.frame.entry_error + (p + 8) * EPS)
    if not slip < 1e-3:
        return 0.0
    monomials, scales = _monomials(p + 1, modes)
    size, step = len(scales), max(_ENTRIES_IN_CACHE // len(scales), 256)
    moments = np.zeros((size, size))

    def moments_of(part: slice) -> Floats:
        rows = (anchor.labels[part] == mode).nonzero()[0] + part.start
        total = np.zeros((size, size))
        for first in range(0, len(rows), step):
            lifted = np.empty((size, len(some := rows[first : first + step])))
            lift(values, some, root, monomials, scales, lifted)
            total += lifted @ lifted.T
        return total

    parts = row_parts(len(anchor.labels), (30 + size + size * size / 30) / modes)
    at_once = max(10**7 // size**2, 1)  # so that the parts' matrices fit in memory
    for first in range(0, len(parts), at_once):
        moments += sum(for_each(anchor.search, moments_of, parts[first : first + at_once]))
    trace = float(moments.trace())
    rounding = (len(anchor.labels) + 10 * (size + modes)) * EPS * trace
    least = max(float(np.linalg.eigvalsh(moments)[0]) - rounding, 0.0)
    return max(math.sqrt(least / modes) - slip * math.sqrt(trace), 0.0) ** 2 * (1 - 1e-9)


@functools.cache
def _monomials(variables: int, degree: int) -> tuple[Ints, Floats]:
    """Each one's variables, and the root of the number of their orders, for Bombieri's norm."""
    table = list(itertools.combinations_with_replacement(range(variables), degree))
    repeats = (math.prod(math.factorial(row.count(j)) for j in set(row)) for row in table)
    return np.array(table), np.sqrt([float(math.factorial(degree) // each) for each in repeats])


@entry
@hot_loop
def lift(
    values: Floats2D, rows: Ints, root: Floats2D, monomials: Ints2D, scales: Floats, out: Floats2D
) -> None:
    """The scaled monomials of each row's v / |v|, times |v| and the root of its weight."""
    size, count = len(root), len(rows)
    v, factor = np.empty((size, count)), np.zeros(count)
    for j in range(size):
        column, source, pivot = v[j], values[j], root[j, j]
        for i in range(count):
            column[i] = source[np.uint64(rows[i])]
        for m in range(j):
            add_scaled(column, -root[j, m], v[m])
        for i in range(count):
            column[i] /= pivot
            factor[i] += column[i] * column[i]
    for i in range(count):
        factor[i] = 1.0 / math.sqrt(factor[i]) if factor[i] > 1e-200 else 0.0
    for column in v:
        for i in range(count):
            column[i] *= factor[i]
    for i in range(count):
        weight = values[size, np.uint64(rows[i])]
        factor[i] = math.sqrt(weight) / factor[i] if factor[i] > 0.0 else 0.0
    for at, product in enumerate(out):
        column, scale = v[monomials[at, 0]], scales[at]
        for i in range(count):
            product[i] = scale * factor[i] * column[i]
        for j in monomials[at, 1:]:
            column = v[j]
            for i in range(count):
                product[i] *= column[i]
