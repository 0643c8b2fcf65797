"""The LP format of CPLEX, in the part of it that HiGHS, SCIP and Gurobi all read."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from hybridopt.mip.program import ALWAYS, Program, QuadraticRow


def lines(program: Program, names: list[str], comments: list[str]) -> Iterator[str]:
    """One term a line, since readers limit a line's length."""
    yield from (f"\\ {comment}" for comment in comments)
    yield from ("Minimize", "cost:")
    # Every variable is listed, or a reader might drop one that is in no constraint.
    yield from _terms(names, range(program.width), program.costs.tolist())
    if len(squared := np.flatnonzero(program.squares)):
        doubled = [(j, j, 2 * float(program.squares[j])) for j in squared.tolist()]
        yield from ("+ [", *_products(names, doubled), "] / 2")
    yield "Subject To"
    rows = (*(QuadraticRow([], row) for row in program.rows), *program.quadratic_rows)
    for number, (products, row) in enumerate(rows):
        yield f"c{number}:" + ("" if row.switch == ALWAYS else f" {names[row.switch]} = 1 ->")
        yield from _terms(names, row.columns, row.values)
        if products:
            yield from ("+ [" if row.columns else "[", *_products(names, products), "]")
        elif not row.columns:
            yield f"+0 {names[0]}"
        yield f"{'=' if row.is_equality else '<='} {row.bound + 0.0!r}"
    yield "Bounds"
    is_plain_binary = program.is_integer & (program.lower == 0) & (program.upper == 1)
    is_binary = is_plain_binary.copy()
    is_binary[program.rows.switches[program.rows.switches != ALWAYS]] = True
    for j in np.flatnonzero(~is_plain_binary):
        low, high = (_limit(float(ends[j])) for ends in (program.lower, program.upper))
        yield f"{low} <= {names[j]} <= {high}"
    for heading, chosen in (("Binaries", is_binary), ("Generals", program.is_integer & ~is_binary)):
        if chosen.any():
            yield from (heading, *(names[j] for j in np.flatnonzero(chosen)))
    if program.sets:
        yield "SOS"
    for number, (level, columns) in enumerate(program.sets):
        yield f"set{number}: S{level}::"
        yield from (f" {names[j]}:{weight}" for weight, j in enumerate(columns, 1))
    yield "End"


def _terms(names: list[str], columns: Iterable[int], values: list[float]) -> Iterator[str]:
    return (f"{value + 0.0:+} {names[j]}" for j, value in zip(columns, values, strict=True))


def _products(names: list[str], products: list[tuple[int, int, float]]) -> Iterator[str]:
    for i, j, weight in products:
        # SCIP rejects a space before the caret.
        yield f"{weight:+} {names[i]}" + ("^2" if i == j else f" * {names[j]}")


def _limit(value: float) -> str:
    return f"{value:+}" if math.isinf(value) else repr(value)
