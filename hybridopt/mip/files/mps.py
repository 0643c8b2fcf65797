"""Free-format MPS, with the usual sections for squares, special ordered sets and indicators."""

import math
from collections.abc import Iterator

import numpy as np

from hybridopt.mip.program import ALWAYS, Program, SparseRows


def lines(program: Program, names: list[str], comments: list[str]) -> Iterator[str]:
    rows = program.rows + SparseRows.of(row.linear for row in program.quadratic_rows)
    yield from (f"* {comment}" for comment in comments)
    yield from ("NAME hybridopt FREE", "ROWS", " N cost")
    yield from (f" {'E' if is_equal else 'L'} c{i}" for i, is_equal in enumerate(rows.is_equality))
    yield "COLUMNS"
    yield from _columns(program, rows, names)
    yield "RHS"
    yield from (f"    RHS c{i} {bound!r}" for i, bound in enumerate(rows.bounds.tolist()) if bound)
    yield "BOUNDS"
    for name, low, high in zip(names, program.lower.tolist(), program.upper.tolist(), strict=True):
        yield from _limits(name, low, high)
    if program.sets:
        yield "SOS"  # once: a second heading is an error to SCIP and Gurobi
        for number, (level, columns) in enumerate(program.sets):
            yield f" S{level} set{number}"
            yield from (f"    {names[j]} {weight}" for weight, j in enumerate(columns, 1))
    if len(squared := np.flatnonzero(program.squares)):
        yield "QUADOBJ"  # readers halve these
        yield from (f"    {names[j]} {names[j]} {2 * float(program.squares[j])!r}" for j in squared)
    for number, (products, _) in enumerate(program.quadratic_rows, len(program.rows)):
        yield f"QCMATRIX c{number}"
        for i, j, weight in products:
            pairs = sorted({(i, j), (j, i)})
            yield from (f"    {names[a]} {names[b]} {weight / len(pairs)!r}" for a, b in pairs)
    if len(switched := np.flatnonzero(rows.switches != ALWAYS)):
        yield "INDICATORS"
        yield from (f" IF c{i} {names[rows.switches[i]]} 1" for i in switched)
    yield "ENDATA"


def _columns(program: Program, rows: SparseRows, names: list[str]) -> Iterator[str]:
    matrix = rows.matrix(program.width).tocsc()
    starts, members, values = (a.tolist() for a in (matrix.indptr, matrix.indices, matrix.data))
    is_marked = False
    for j, (name, cost) in enumerate(zip(names, program.costs.tolist(), strict=True)):
        if program.is_integer[j] != is_marked:
            is_marked = not is_marked
            yield f"    MARKER 'MARKER' '{'INTORG' if is_marked else 'INTEND'}'"
        if cost or starts[j] == starts[j + 1]:
            yield f"    {name} cost {cost!r}"
        yield from (f"    {name} c{members[at]} {values[at]!r}" for at in range(*starts[j : j + 2]))
    if is_marked:
        yield "    MARKER 'MARKER' 'INTEND'"


def _limits(name: str, low: float, high: float) -> Iterator[str]:
    """Both ends are stated, because readers differ in their defaults for an integer."""
    if math.isinf(low) and math.isinf(high):
        yield f" FR BND {name}"
        return
    if low:
        yield f" MI BND {name}" if math.isinf(low) else f" LO BND {name} {low!r}"
    yield f" PL BND {name}" if math.isinf(high) else f" UP BND {name} {high!r}"
