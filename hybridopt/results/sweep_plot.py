"""The figure of a sweep."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hybridopt.results import canvas
from hybridopt.results.canvas import ALERT, QUIET, FilePath, colour


def plot(
    rows: list[dict[str, Any]], parameter: str, criterion: str, chosen: Any, path: FilePath | None
) -> Figure:
    names = (parameter, "objective", "lower_bound", criterion)
    table = np.array([[row.get(name, np.nan) for name in names] for row in rows], float)
    values, costs, bounds, ratings = np.where(np.isfinite(table), table, np.nan).T
    is_proved = np.array([row["status"].startswith("optimal") for row in rows])
    is_open = ~is_proved & np.isfinite(costs)
    with canvas.panels(2, path) as axes:
        left, right = axes
        left.plot(values, costs, color=colour(0), linewidth=1)
        left.plot(values[is_proved], costs[is_proved], "o", color=colour(0), label="proved")
        if is_open.any():
            left.vlines(values[is_open], bounds[is_open], costs[is_open], ALERT, label="gap")
            left.plot(
                values[is_open], costs[is_open], "o", color=ALERT, mfc="w", label="not proved"
            )
        left.set(title="Cost", ylabel="objective", ylim=(0, None))
        left.legend()
        right.plot(values, ratings, "o-", color=colour(2), label=criterion.replace("_", " "))
        for at, part in enumerate(("empirical_risk", "risk_gap") * (criterion == "risk")):
            heights = [row.get(part, np.nan) for row in rows]
            right.plot(values, heights, ".--", color=colour(at), label=part.replace("_", " "))
        if chosen is not None:
            right.axvline(chosen, color=QUIET, linestyle=":", label=f"chosen: {chosen:g}")
            right.legend()
        right.set(title="Criterion: lower is better", ylabel=criterion.replace("_", " "))
        for ax in axes:
            ax.set_xlabel(parameter)
            if parameter != "epsilon":
                ax.xaxis.set_major_locator(MaxNLocator(integer=True))
            elif values.max() > 30 * values.min() > 0:
                ax.set_xscale("log")
    return canvas.figure_of(axes)
