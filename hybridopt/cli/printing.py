"""Results as text. Names from the user's data are never read as markup."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hybridopt.bench.compare import Comparison
from hybridopt.cli.loaded import Loaded
from hybridopt.core import OUTLIER, Ints, storage
from hybridopt.core.box import is_in_data_units
from hybridopt.problems import Problem
from hybridopt.results import equations
from hybridopt.results.result import Result
from hybridopt.results.summary import row_count

_MOST_ROWS_LISTED = 40


def printable(text: str) -> str:
    """One line, with control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def print_json(record: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(record, allow_nan=False) + "\n")


def report(
    loaded: Loaded,
    result: Result,
    *,
    as_json: bool,
    save: Path | None,
    more: dict[str, Any] | None = None,
) -> None:
    """`more` goes into the JSON that is printed."""
    result = replace(result, preparation=loaded.preparation)
    if save is not None:  # first, so that a closed pipe loses nothing
        result.save(save)
    if as_json:
        print_json(result.to_dict() | storage.plain(more or {}))
    else:
        print_result(loaded, result)


def print_result(loaded: Loaded, result: Result) -> None:
    lines = fit_lines(loaded.problem, result, loaded.rows.positions)
    say(heading(loaded.source, loaded.problem), "", *lines, "")
    facts = {
        "status": str(result.status),
        "objective": cost(result.objective),
        "bound": cost(result.lower_bound),
        "gap": gap_text(result.gap),
        "scope": _scope(result),
        "method": f"{result.method}, {result.runtime:.3f} s, {result.nodes:,} nodes",
        "model": _model_facts(result),
        "note": result.message,
    }
    say(*(f"{name:<10} {value}" for name, value in facts.items() if value))
    say(*(f"{'warning':<10} {text}" for text in result.warnings))


def print_comparison(loaded: Loaded, comparison: Comparison) -> None:
    results, problem = list(comparison.results.values()), loaded.problem
    say(heading(loaded.source, problem), "")
    header = ("method", "status", "objective", "bound", "gap", "time (s)", "nodes")
    print_table(header, map(_compared, results), text_columns=2)
    say("", *(f"note on {r.method}: {r.message}" for r in results if r.message))
    say(*(f"skipped {name}: {reason}" for name, reason in comparison.skipped.items()))
    say(*([f"CONFLICT: {conflict}" for conflict in comparison.conflicts] or ["No conflict."]))
    least = min((r.objective for r in results), default=math.inf)
    if math.isfinite(least):
        best = next(r for r in results if r.objective <= least * (1 + 1e-9))
        say("", f"Best fit, from {best.method}:", *fit_lines(problem, best, loaded.rows.positions))
        say(*(f"warning: {text}" for text in best.warnings))


def _compared(result: Result) -> tuple[str, ...]:
    proof = cost(result.objective), cost(result.lower_bound), gap_text(result.gap)
    return result.method, str(result.status), *proof, f"{result.runtime:.3f}", f"{result.nodes:,}"


def print_methods(listing: dict[str, Any]) -> None:
    rows = (
        (m["name"], ", ".join(m["solves"]), m["proves"] or "nothing", m["summary"])
        for m in listing["methods"]
    )
    print_table(("method", "solves", "proves", "what it is"), rows, text_columns=4)
    say("", *(f"{solver['name']:<7} {solver['details']}" for solver in listing["solvers"]))


def heading(source: str, problem: Problem) -> str:
    names = (problem._size_argument, "loss")
    shown = {k: v for k, v in problem._arguments().items() if k in names}
    arguments = ", ".join(
        f"{k} {v:g}" if type(v) is float else f"{k} {v}" for k, v in shown.items()
    )
    return f"{source}: {problem._title} regression on {row_count(len(problem.y))}; {arguments}"


def fit_lines(problem: Problem, result: Result, positions: Ints | None = None) -> list[str]:
    """`positions` are the rows' in their table, if some were left out."""
    if result.coef is None or result.intercept is None or result.labels is None:
        return ["No fit."]
    if result.signs is not None:
        return _hinge_lines(problem, result, result.signs, result.labels)
    lines, writer = [], equations.writer_for(result, problem)
    for mode, (coef, constant) in enumerate(zip(result.coef, result.intercept, strict=True)):
        name = problem._label_name(mode)
        count = row_count(int((result.labels == mode).sum()))
        lines.append(f"{name} ({count}): {problem.target_name} = {writer.sum(coef, constant)}")
    if problem._has_outliers:
        outliers = np.flatnonzero(result.labels == OUTLIER)
        rows = ((outliers if positions is None else positions[outliers]) + 1).tolist()
        listed = ", ".join(map(str, rows[:_MOST_ROWS_LISTED]))
        more = " ... (--json has all)" if len(rows) > _MOST_ROWS_LISTED else ""
        noun = "row" if len(rows) == 1 else "rows"
        lines.append(f"outliers ({len(rows)}): {noun} {listed}{more}" if rows else "outliers: none")
    if result.gate_coef is not None and result.gate_intercept is not None and problem.modes > 1:
        regions = enumerate(equations.regions(result, writer), 1)
        lines += [
            f"gate: mode {k} {'' if r.endswith('where') else 'where '}{r}" for k, r in regions
        ]
    return lines


def _hinge_lines(problem: Problem, result: Result, signs: Ints, labels: Ints) -> list[str]:
    writer, modes = equations.writer_for(result, problem), result._fit().modes
    sums = [writer.sum(*mode) for mode in zip(modes.coef, modes.intercept, strict=True)]
    return [
        f"{problem.target_name} = {sums[0]}",
        *(
            f"    {'+' if sign > 0 else '-'} max(0, {sums[j + 1]})"
            f"   (on at {row_count(int(((labels >> j) & 1).sum()))})"
            for j, sign in enumerate(signs)
        ),
    ]


def _model_facts(result: Result) -> str:
    if not result.build_time:
        return ""
    root = "" if result.root_bound is None else f", root bound {cost(result.root_bound)}"
    return f"{result.build_time:.3f} s to build, {result.solver_time:.3f} s in the solver{root}"


def _scope(result: Result) -> str:
    if result.box is None:
        return "global"
    units = "the data's units" if is_in_data_units(result.box) else "centred and scaled data"
    return f"box: coefficients of at most {result.box.radius:g} on {units}"


def cost(value: float) -> str:
    return f"{value:.6f}" if value == 0 or 1e-2 <= value < 1e12 else f"{value:.6e}"


def gap_text(gap: float) -> str:
    return f"{gap:.1e}" if 0 < gap < 1e-3 else f"{gap:.3g}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> None:
    table = Table(box=None, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*map(Text, row))
    # A narrow terminal may wrap a line, but must never cut a digit.
    Console(width=1000).print(table)


def say(*lines: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        encoded = printable(line).encode(encoding, "backslashreplace")
        sys.stdout.write(encoded.decode(encoding) + "\n")


def note(*lines: str) -> None:
    """On standard error, so that JSON and CSV stay whole."""
    for line in dict.fromkeys(lines):
        sys.stderr.write(f"note: {printable(line)}\n")
