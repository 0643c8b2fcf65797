"""A fit's functions and regions as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hybridopt.core import Affine, Floats
from hybridopt.problems import Problem
from hybridopt.results.record import Record


@dataclass(frozen=True, eq=False)
class Writer:
    """With the data's sizes and ranges, it prints the digits that a column's offset calls for."""

    names: Sequence[str]
    sizes: Floats | None = None
    ranges: Floats | None = None

    def sum(self, coef: Floats, constant: float) -> str:
        digits, parts = self.digits(coef), []
        for value, name in [*zip(coef, self.names, strict=True), (constant, None)]:
            number = f"{abs(value):.{digits}g}"
            term = number if name is None else name if number == "1" else f"{number} * {name}"
            parts += [f"{'-' if value < 0 else '+'} {term}"] if value else []
        text = " ".join(parts) or "+ 0"
        return text[2:] if text[0] == "+" else f"-{text[2:]}"

    def digits(self, coef: Floats) -> int:
        if self.sizes is None or self.ranges is None:
            return 15
        size, spread = np.abs(coef) @ self.sizes, np.abs(coef) @ self.ranges
        return min(17, 6 + int(math.log10(max(float(size / spread), 1)))) if spread else 6

    def position(self, column: int, value: float) -> str:
        return f"{value:.{self.digits(np.eye(1, len(self.names), column)[0])}g}"


def writer_for(result: Record, problem: Problem | None) -> Writer:
    if problem is None:
        return Writer(result.feature_names)
    return Writer(result.feature_names, problem._largest[0], np.ptp(problem.X, axis=0))


def gate_column(result: Record) -> int | None:
    """The one column on which the pieces depend, if there is just one."""
    fit = result._fit()
    if fit.signs is not None:
        return 0 if len(result.feature_names) == 1 else None
    if fit.gate is None:
        return None
    used = np.flatnonzero(fit.gate.coef.any(axis=0)).tolist()
    seen = result.problem_arguments.get("split_on", [])
    return int(used[0]) if len(used) == 1 else int(seen[0]) if len(seen) == 1 else None


def intervals(gate: Affine, column: int) -> list[tuple[float, float]]:
    """Where each mode wins. One that wins nowhere has its ends the wrong way round."""
    found, slopes = [], gate.coef[:, column]
    for k in range(len(slopes)):
        rise, lead = slopes[k] - slopes, gate.intercept[k] - gate.intercept
        low = (-lead[rise > 0] / rise[rise > 0]).max(initial=-math.inf)
        high = (-lead[rise < 0] / rise[rise < 0]).min(initial=math.inf)
        is_beaten = (lead[rise == 0] < 0).any()
        found.append((math.inf, -math.inf) if is_beaten else (float(low), float(high)))
    return found


def breakpoints(result: Record) -> Floats | None:
    fit, column = result._fit(), gate_column(result)
    if column is None:
        return None
    if fit.gate is not None:
        return np.sort([low for low, high in intervals(fit.gate, column) if -math.inf < low < high])
    slopes, constants = fit.modes.coef[1:, 0], fit.modes.intercept[1:]
    return np.sort(-constants[slopes != 0] / slopes[slopes != 0])


def regions(result: Record, writer: Writer) -> list[str]:
    """For each mode of a PWA fit, where it holds."""
    gate, column = result._fit().gate, gate_column(result)
    assert gate is not None
    if column is None:
        return [_polyhedron(gate, k, writer) for k in range(len(gate.coef))]
    texts = []
    for low, high in intervals(gate, column):
        ends = [writer.position(column, end) if math.isfinite(end) else "" for end in (low, high)]
        text = " < ".join(filter(None, [ends[0], writer.names[column], ends[1]]))
        text = f"{writer.names[column]} > {ends[0]}" if ends[0] and not ends[1] else text
        texts.append("nowhere" if low >= high else text if any(ends) else "everywhere")
    return texts


def _polyhedron(gate: Affine, mode: int, writer: Writer) -> str:
    """Each side is scaled so that its largest coefficient is 1."""
    sides = []
    rises, leads = gate.coef[mode] - gate.coef, gate.intercept[mode] - gate.intercept
    for coef, constant in zip(rises, leads, strict=True):
        if not coef.any() and constant < 0:
            return "nowhere"
        if coef.any():
            size = coef[np.abs(coef).argmax()]
            limit = f"{-constant / size + 0.0:.{writer.digits(coef)}g}"
            sides.append(f"{writer.sum(coef / size, 0)} {'>' if size > 0 else '<'} {limit}")
    return " and ".join(dict.fromkeys(sides)) or "everywhere"
