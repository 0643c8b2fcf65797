"""The figures of a report."""

import io
import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from hybridopt.bench.report import statistics, tables
from hybridopt.bench.report.formats import one_line
from hybridopt.bench.report.runs import PROVED_IN_BOX, UNSUPPORTED, Results, Run

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "font.size": 9,
    "pdf.fonttype": 42,
    "svg.hashsalt": "hybridopt",
}
_LONGEST_LABEL = 40
_SMALLEST_GAP_DRAWN = 1e-8


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    note: str
    svg: bytes
    pdf: bytes


def pictures(results: Results) -> list[Picture]:
    methods = {
        method: supported
        for method, runs in results.by_method().items()
        if (supported := [run for run in runs if run.outcome != UNSUPPORTED])
    }
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return [_saved(*parts) for parts in _drawn(methods)] if methods else []


def _drawn(methods: dict[str, list[Run]]) -> Iterator[tuple[str, str, str, Figure]]:
    note = (
        "The share of the pairs of instance and seed that a method solves within a factor of the "
        "fastest method's time (Dolan and Moré). One that it does not support counts as unsolved."
    )
    yield "profile", "Performance profile", note, _profile(methods)
    yield "solved", "Solved against time", "Runs solved within each time.", _solved(methods)
    note = f"Each dot is a run. Gaps below {_SMALLEST_GAP_DRAWN:g} are drawn at that value."
    gaps = {
        m: [max(tables.final_gap(r), _SMALLEST_GAP_DRAWN) for r in runs]
        for m, runs in methods.items()
    }
    yield "gaps", "Final gaps", note, _dots(methods, gaps, "final gap")
    note = (
        "Geometric means over the runs of each size, whatever else differs between them. A hollow "
        "marker has unsolved runs, which count as the time limit."
    )
    yield "scaling", "Scaling", note, _scaling(methods)
    if any(
        (spreads := {method: tables.spreads(runs) for method, runs in methods.items()}).values()
    ):
        figure = _dots(methods, spreads, "slowest seed's time over the fastest's")
        yield "seeds", "Spread over seeds", "Each dot is an instance.", figure


def _profile(methods: dict[str, list[Run]]) -> Figure:
    pairs = list(dict.fromkeys((r.instance, r.seed) for runs in methods.values() for r in runs))
    solved = {
        method: {(run.instance, run.seed): run.seconds for run in runs if run.is_solved}
        for method, runs in methods.items()
    }
    ratios = statistics.performance_ratios(
        {method: [own.get(pair, math.inf) for pair in pairs] for method, own in solved.items()}
    )
    finite = {method: [r for r in own if r < math.inf] for method, own in ratios.items()}
    end = 2 * max(itertools.chain([1.0], *finite.values()))
    figure = _steps(methods, finite, (1.0, end), 1 / len(pairs))
    figure.axes[0].set(xlabel="time over the fastest method's", ylabel="share solved")
    figure.axes[0].set_ylim(-0.02, 1.02)
    return figure


def _solved(methods: dict[str, list[Run]]) -> Figure:
    seconds = {
        method: [max(run.seconds, statistics.SHORTEST_TIME) for run in runs if run.is_solved]
        for method, runs in methods.items()
    }
    end = max(run.time_limit for runs in methods.values() for run in runs)
    figure = _steps(
        methods, seconds, (min(itertools.chain([end / 10], *seconds.values())) / 2, end), 1
    )
    figure.axes[0].set(xlabel="seconds", ylabel="runs solved")
    figure.axes[0].yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return figure


def _steps(
    methods: dict[str, list[Run]],
    places: dict[str, list[float]],
    span: tuple[float, float],
    rise: float,
) -> Figure:
    figure = _figure(len(methods))
    axes = figure.subplots()
    for number, own in enumerate(places.values()):
        heights = [rise * count for count in (*range(len(own) + 1), len(own))]
        axes.step([span[0], *sorted(own), span[1]], heights, where="post", **_line(number))
    _logarithmic(axes.xaxis)
    _legend(figure, methods)
    return figure


def _dots(methods: dict[str, list[Run]], values: dict[str, list[float]], label: str) -> Figure:
    figure = Figure(figsize=(7.5, 0.9 + 0.28 * len(methods)), layout="constrained")
    axes = figure.subplots()
    for number, own in enumerate(values.values()):
        rows = [number + 0.5 * (at * 0.618 % 1 - 0.5) * (len(own) > 1) for at in range(len(own))]
        colour = _line(number)["color"]
        axes.plot(own, rows, "o", ms=3.5, alpha=0.6, color=colour, rasterized=len(own) > 2000)
    axes.set_yticks(range(len(methods)), _labels(methods))
    axes.set(xlabel=label, ylim=(len(methods) - 0.4, -0.6))
    _logarithmic(axes.xaxis)
    return figure


def _scaling(methods: dict[str, list[Run]]) -> Figure:
    figure = _figure(len(methods))
    for axes, size in zip(figure.subplots(1, 2, sharey=True), ("rows", "columns"), strict=True):
        for number, runs in enumerate(methods.values()):
            groups = defaultdict(list)
            for run in runs:
                groups[run.record["problem"][size]].append(run)
            points = {n: _mean_time(groups[n]) for n in sorted(groups)}
            style = _line(number)
            axes.plot(list(points), list(points.values()), marker="o", ms=4, **style)
            hollow = [n for n in points if not all(run.is_solved for run in groups[n])]
            axes.plot(
                hollow, [points[n] for n in hollow], "o", ms=4, mfc="white", mec=style["color"]
            )
        axes.set_xlabel(size)
    rows, columns = figure.axes
    rows.set_ylabel("seconds")
    _logarithmic(rows.xaxis)
    _logarithmic(rows.yaxis)
    columns.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    _legend(figure, methods)
    return figure


def _mean_time(runs: list[Run]) -> float:
    floored = (max(run.charged, statistics.SHORTEST_TIME) for run in runs)
    return statistics.shifted_geometric_mean(floored, 0.0) or statistics.SHORTEST_TIME


def _figure(methods: int) -> Figure:
    return Figure(figsize=(7.5, max(3.4, 0.4 + 0.2 * methods)), layout="constrained")


def _line(number: int) -> dict[str, Any]:
    """Lines differ in their dashes too, for print and for readers who confuse colours."""
    return {
        "color": f"C{number % 10}",
        "linestyle": ("-", "--", "-.", ":")[(number + number // 20) % 4],
    }


def _logarithmic(axis: Any) -> None:
    """The usual labels are formulas, which are switched off so that names stay text."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_major_formatter("{x:g}")
    low, high = sorted(axis.get_view_interval())
    axis.set_minor_formatter("{x:g}" if high < 6 * low else "")


def _labels(methods: dict[str, list[Run]]) -> list[str]:
    labels = []
    for method, runs in methods.items():
        name = one_line(method)
        name = name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 3]}..."
        labels.append(name + " (in a box)" * any(run.outcome == PROVED_IN_BOX for run in runs))
    return labels


def _legend(figure: Figure, methods: dict[str, list[Run]]) -> None:
    handles = [figure.axes[0].plot([], [], **_line(number))[0] for number in range(len(methods))]
    figure.legend(handles, _labels(methods), loc="outside right center", frameon=False)


def _saved(name: str, title: str, note: str, figure: Figure) -> Picture:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, title, note, svg.getvalue(), pdf.getvalue())
