"""A result's equations, regions and standard errors, for a terminal and for a notebook."""

import html
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hybridopt.core import OUTLIER, Floats
from hybridopt.problems import Problem
from hybridopt.results import equations
from hybridopt.results.record import Record
from hybridopt.results.rows import data_of
from hybridopt.results.standard_errors import StandardErrors, standard_errors, why_none

if TYPE_CHECKING:
    import pandas as pd

CONDITIONAL = (
    "Standard errors are conditional on the assignment of rows: they leave out the doubt about it."
)
_MOST_PARTS_SHOWN = 40


@dataclass(frozen=True)
class _Part:
    title: str
    equation: str
    terms: list[tuple[str, float, float]]  # name, estimate, standard error
    digits: int

    def cells(self) -> list[tuple[str, str, str]]:
        shown = [
            (name, f"{value:.{self.digits}g}", "-" if math.isnan(error) else f"{error:.3g}")
            for name, value, error in self.terms
        ]
        return [("", "estimate", "std. error"), *shown]


class Summary:
    """Print it, or leave it last in a notebook's cell. `Result.summary` makes one.

    `equations` and `regions` have one text a mode, `breakpoints` is None unless the pieces depend
    on one column, and `table` is a data frame of the coefficients and their standard errors.
    """

    def __init__(self, result: Record, problem: Problem | None = None) -> None:
        self._result, self._parts, self._notes = result, list[_Part](), [*result.warnings]
        self.equations: list[str] = []
        self.regions: list[str] = []
        self.breakpoints: Floats | None = None
        self._errors: StandardErrors | None = None
        if result.message:
            self._notes.insert(0, result.message)
        if result.coef is not None:
            has_data = problem is not None or result._problem is not None
            self._describe(data_of(result, problem) if has_data else None)

    @property
    def table(self) -> "pd.DataFrame":
        """`mode` counts from 0, as labels do."""
        import pandas as pd

        rows = [(k, *term) for k, part in enumerate(self._parts) for term in part.terms]
        return pd.DataFrame(rows, columns=["mode", "term", "estimate", "std_error"])

    def __repr__(self) -> str:
        return "\n".join([self._headline(), *self._details(), *self._notes])

    def _repr_html_(self) -> str:
        blocks = [f"<p><strong>{html.escape(self._headline())}</strong></p>"]
        for part in self._parts[:_MOST_PARTS_SHOWN]:
            blocks.append(
                f"<p>{html.escape(part.title)}<br><code>{html.escape(part.equation)}</code></p>"
            )
            if self._errors is not None:
                rows = (
                    "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells)
                    for at, cells in enumerate(part.cells())
                    for tag in ["td" if at else "th"]
                )
                blocks.append(f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>")
        blocks += [f"<p>{html.escape(line)}</p>" for line in (*self._footer, *self._notes)]
        # A notebook would read a name with dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'

    def _headline(self) -> str:
        result = self._result
        return (
            f"{result._kind._title} regression of {result.target_name}: {result.status}; "
            f"cost {result.objective:.7g}, bound {result.lower_bound:.7g}, gap {result.gap:.2g}"
        )

    def _details(self) -> Iterator[str]:
        for part in self._parts[:_MOST_PARTS_SHOWN]:
            yield from ("", part.title, f"  {part.equation}")
            if self._errors is not None:
                widths = [max(map(len, column)) for column in zip(*part.cells(), strict=True)]
                for name, value, error in part.cells():
                    yield f"    {name:<{widths[0]}}  {value:>{widths[1]}}  {error:>{widths[2]}}"
        yield from ("", *self._footer) if self._parts else ()

    _footer: tuple[str, ...] = ()

    def _describe(self, problem: Problem | None) -> None:
        result, writer = self._result, equations.writer_for(self._result, problem)
        modes = result._fit().modes
        reason = why_none(result) or (None if problem else "they need the problem's data")
        if problem is not None and reason is None:
            self._errors = standard_errors(result, problem)
        self.breakpoints = equations.breakpoints(result)
        self.regions = [] if result.gate_coef is None else equations.regions(result, writer)
        has_intercept = result.problem_arguments.get("intercept", True)
        names = [*result.feature_names, *["intercept"] * has_intercept]
        for k, title in enumerate(self._titles()):
            text = writer.sum(modes.coef[k], modes.intercept[k])
            if k and result.signs is not None:
                self.equations.append(f"{'+' if result.signs[k - 1] > 0 else '-'} max(0, {text})")
            else:
                self.equations.append(f"{result.target_name} = {text}")
            errors = [math.nan] * len(names)
            if self._errors is not None:
                errors = [*self._errors.coef[k], self._errors.intercept[k]]
            terms = list(zip(names, [*modes.coef[k], modes.intercept[k]], errors, strict=False))
            digits = writer.digits(modes.coef[k])
            self._parts.append(_Part(title, self.equations[-1], terms, digits))
        hidden = len(self._parts) - _MOST_PARTS_SHOWN
        self._footer = (
            *[f"{hidden} more modes are in `equations` and `table`."] * (hidden > 0),
            *self._breaks(writer, problem),
            CONDITIONAL if reason is None else f"There are no standard errors: {reason}.",
        )

    def _titles(self) -> list[str]:
        result, labels = self._result, np.asarray(self._result.labels)
        if result.signs is not None:
            counts = (int(((labels >> k) & 1).sum()) for k in range(len(result.signs)))
            hinges = [f"hinge {k}, on at {row_count(n)}" for k, n in enumerate(counts, 1)]
            return ["affine part", *hinges]
        if result._kind._has_outliers:
            outliers = int((labels == OUTLIER).sum())
            inliers = len(labels) - outliers
            return [f"inliers: {row_count(inliers)}; outliers: {row_count(outliers)}"]
        sizes = np.bincount(labels, minlength=len(result._fit().modes.coef))
        places = [f", {r}" if r.endswith("where") else f", where {r}" for r in self.regions]
        places = places or [""] * len(sizes)
        return [f"mode {k + 1}: {row_count(n)}{places[k]}" for k, n in enumerate(sizes.tolist())]

    def _breaks(self, writer: equations.Writer, problem: Problem | None) -> Iterator[str]:
        column, modes = equations.gate_column(self._result), self._result._fit().modes
        if column is None or self.breakpoints is None:
            return
        for place in self.breakpoints:
            text = f"break at {writer.names[column]} = {writer.position(column, place)}"
            if self._errors is not None and self._errors.folds is not None:
                values = np.abs(modes.coef[1:, 0] * place + modes.intercept[1:])
                own = np.where(modes.coef[1:, 0] != 0, values, np.inf).argmin()
                text += f", with standard error {self._errors.folds[own]:.3g}"
            elif problem is not None and self._result.signs is None:
                x = problem.X[:, column]
                ends = x[x < place].max(initial=-np.inf), x[x > place].min(initial=np.inf)
                low, high = (writer.position(column, end) for end in ends)
                text += f"; anywhere between {low} and {high} fits as well"
            yield text


def row_count(rows: int) -> str:
    return "1 row" if rows == 1 else f"{rows} rows"
