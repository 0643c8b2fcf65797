"""How the risk bounds grow with the rows, and with the modes or classes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hybridopt.core.types import Floats
from hybridopt.results import canvas
from hybridopt.results.canvas import QUIET, FilePath, colour
from hybridopt.risk import Components, all_gaps, catalogue

_DASHES = ("-", "--")


def plot(
    model: str, components: Components, arguments: dict[str, Any], path: FilePath | None
) -> Figure:
    names = [gap.name for gap in all_gaps(model, components, **arguments)]
    counted = "classes" if model == "margin" else "modes"
    rows, counts = np.geomspace(1e2, 1e12, 41).round(), np.unique(np.geomspace(2, 1000, 30).round())

    def curves(name: str, grid: Floats) -> Floats:
        found = [all_gaps(model, components, **arguments | {name: value}) for value in grid]
        tables = [{gap.name: gap.value for gap in gaps} for gaps in found]
        values = np.array([[table.get(one, np.nan) for table in tables] for one in names])
        return np.where(np.isfinite(values), values, np.nan)

    by_rows, by_count = curves("n", rows), curves(counted, counts)
    # Chaining at its best depth levels off once it is trivial, which is no rate of growth.
    has_rate = np.array([[1.0 if name in catalogue() else np.nan] for name in names])
    scaled, growth = by_rows * np.sqrt(rows) * has_rate, by_count / by_count[:, :1] * has_rate
    trivial = 1 - 1 / arguments["classes"] if model == "margin" else 0.5 ** arguments.get("p", 2)
    with canvas.panels(4, path) as axes:
        _draw(axes[0], rows, by_rows, f"With {arguments[counted]:g} {counted}", "rows", "gap")
        _draw(axes[1], counts, by_count, f"With {arguments['n']:g} rows", counted, "gap")
        _draw(
            axes[2],
            rows,
            scaled / scaled[:, :1],
            "Logarithmic factors in n",
            "rows",
            "gap √n, relative",
        )
        _draw(
            axes[3],
            counts,
            growth,
            f"Growth with the {counted}",
            counted,
            "gap, relative",
        )
        axes[2].set_yscale("linear")
        _guide(axes[0], rows, np.full(len(rows), trivial), "vacuous above")
        halves = counts / 2
        for text, guide in (
            ("linear", halves),
            ("square root", halves**0.5),
            ("logarithmic", np.log2(counts)),
        ):
            _guide(axes[3], counts, guide, text)
        canvas.figure_of(axes).legend(axes[1].lines, names, loc="outside lower center", ncols=3)
    return canvas.figure_of(axes)


def _draw(ax: Axes, grid: Floats, curves: Floats, title: str, xlabel: str, ylabel: str) -> None:
    for at, curve in enumerate(curves):
        ax.loglog(grid, curve, color=colour(at), linestyle=_DASHES[at // 7 % 2], linewidth=1.4)
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel)


def _guide(ax: Axes, grid: Floats, values: Floats, text: str) -> None:
    ax.plot(grid, values, color=QUIET, linestyle=":", linewidth=1)
    ax.annotate(
        text,
        (grid[-1], values[-1]),
        (3, 0),
        textcoords="offset points",
        va="center",
        color=QUIET,
        size="small",
    )
