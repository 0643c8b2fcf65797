"""How the risk bounds grow with the rows, and with the modes or classes."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np

from hybridopt.core import Floats
from hybridopt.risk._catalogue import FORMULAS
from hybridopt.risk._choosing import all_gaps
from hybridopt.risk._components import Components

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DASHES = ("-", "--")


def plot(
    model: str,
    components: Components,
    *,
    path: str | os.PathLike[str] | None = None,
    **arguments: Any,
) -> "Figure":
    """Draw `all_gaps`, given its arguments, against n and against the number of modes or classes.

    With a `path` that ends in .png, .svg or .pdf, the figure is saved there.
    """
    from hybridopt.results import canvas  # matplotlib is slow to import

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
    has_rate = np.array([[1.0 if name in FORMULAS else np.nan] for name in names])
    scaled, growth = by_rows * np.sqrt(rows) * has_rate, by_count / by_count[:, :1] * has_rate
    trivial = 1 - 1 / arguments["classes"] if model == "margin" else 0.5 ** arguments.get("p", 2)
    panels = [
        (rows, by_rows, f"With {arguments[counted]:g} {counted}", "rows", "gap"),
        (counts, by_count, f"With {arguments['n']:g} rows", counted, "gap"),
        (rows, scaled / scaled[:, :1], "Logarithmic factors in n", "rows", "gap √n, relative"),
        (counts, growth, f"Growth with the {counted}", counted, "gap, relative"),
    ]
    guides = [
        (0, rows, np.full(len(rows), trivial), "vacuous above"),
        (3, counts, counts / 2, "linear"),
        (3, counts, (counts / 2) ** 0.5, "square root"),
        (3, counts, np.log2(counts), "logarithmic"),
    ]
    with canvas.panels(4, path) as axes:
        for ax, (grid, lines, title, xlabel, ylabel) in zip(axes, panels, strict=True):
            for at, line in enumerate(lines):
                ax.loglog(grid, line, _DASHES[at // 7 % 2], color=canvas.colour(at), linewidth=1.4)
            ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
        axes[2].set_yscale("linear")
        style: dict[str, Any] = {"va": "center", "color": canvas.QUIET, "size": "small"}
        for at, grid, line, text in guides:
            axes[at].plot(grid, line, color=canvas.QUIET, linestyle=":", linewidth=1)
            end = (grid[-1], line[-1])
            axes[at].annotate(text, end, (3, 0), textcoords="offset points", **style)
        canvas.figure_of(axes).legend(axes[1].lines, names, loc="outside lower center", ncols=3)
    return canvas.figure_of(axes)
