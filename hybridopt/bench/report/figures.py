"""The figures of a report."""

import io
import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from hybridopt.bench.report import tables
from hybridopt.bench.report.formats import one_line
from hybridopt.bench.report.runs import PROVED_IN_BOX, Run, StudyResults, grouped
from hybridopt.bench.report.statistics import performance_ratios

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

ByMethod = dict[str, list[Run]]


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    note: str
    svg: bytes
    pdf: bytes


def pictures(results: StudyResults) -> list[Picture]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return [_saved(*parts) for parts in _drawn(results.supported)] if results.supported else []


def _drawn(methods: ByMethod) -> Iterator[tuple[str, str, str, Figure]]:
    note = (
        "The share of the pairs of instance and seed that a method solves within a factor of the "
        "fastest method's time (Dolan and Moré). One that it does not support counts as unsolved."
    )
    yield "profile", "Performance profile", note, _profile(methods)
    yield "solved", "Solved against time", "Runs solved within each time.", _solved(methods)
    note = f"Each dot is a run. Gaps below {_SMALLEST_GAP_DRAWN:g} are drawn at that value."
    yield "gaps", "Final gaps", note, _dots(methods, _gaps, "final gap")
    note = (
        "Geometric means over the runs of each size, whatever else differs between them. A hollow "
        "marker has unsolved runs, which count as the time limit."
    )
    yield "scaling", "Scaling", note, _scaling(methods)
    if any(map(tables.spreads, methods.values())):
        figure = _dots(methods, tables.spreads, "slowest seed's time over the fastest's")
        yield "seeds", "Spread over seeds", "Each dot is an instance.", figure


def _profile(methods: ByMethod) -> Figure:
    pairs = list(dict.fromkeys((r.instance, r.seed) for runs in methods.values() for r in runs))
    seconds = {}
    for method, runs in methods.items():
        solved = {(run.instance, run.seed): run.seconds for run in runs if run.is_solved}
        seconds[method] = [solved.get(pair, math.inf) for pair in pairs]
    ratios = [[r for r in own if r < math.inf] for own in performance_ratios(seconds).values()]
    figure = _steps(methods, ratios, 1.0, 2 * max(itertools.chain([1.0], *ratios)), 1 / len(pairs))
    figure.axes[0].set(xlabel="time over the fastest method's", ylabel="share solved")
    figure.axes[0].set_ylim(-0.02, 1.02)
    return figure


def _solved(methods: ByMethod) -> Figure:
    seconds = [[run.floored for run in runs if run.is_solved] for runs in methods.values()]
    end = max(run.time_limit for runs in methods.values() for run in runs)
    figure = _steps(methods, seconds, min(itertools.chain([end / 10], *seconds)) / 2, end, 1)
    figure.axes[0].set(xlabel="seconds", ylabel="runs solved")
    figure.axes[0].yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return figure


def _steps(
    methods: ByMethod, places: list[list[float]], start: float, end: float, rise: float
) -> Figure:
    figure = _figure(len(methods))
    axes = figure.subplots()
    for number, own in enumerate(places):
        heights = [rise * count for count in (*range(len(own) + 1), len(own))]
        axes.step([start, *sorted(own), end], heights, where="post", **_line(number))
    _logarithmic(axes.xaxis)
    _legend(figure, methods)
    return figure


def _gaps(runs: list[Run]) -> list[float]:
    return [max(tables.final_gap(run), _SMALLEST_GAP_DRAWN) for run in runs]


def _dots(methods: ByMethod, values_of: Callable[[list[Run]], list[float]], label: str) -> Figure:
    figure = Figure(figsize=(7.5, 0.9 + 0.28 * len(methods)), layout="constrained")
    axes = figure.subplots()
    for number, own in enumerate(map(values_of, methods.values())):
        rows = [number + 0.5 * (at * 0.618 % 1 - 0.5) * (len(own) > 1) for at in range(len(own))]
        colour = _line(number)["color"]
        axes.plot(own, rows, "o", ms=3.5, alpha=0.6, color=colour, rasterized=len(own) > 2000)
    axes.set_yticks(range(len(methods)), _labels(methods))
    axes.set(xlabel=label, ylim=(len(methods) - 0.4, -0.6))
    _logarithmic(axes.xaxis)
    return figure


def _scaling(methods: ByMethod) -> Figure:
    figure = _figure(len(methods))
    for axes, size in zip(figure.subplots(1, 2, sharey=True), ("rows", "columns"), strict=True):
        for number, runs in enumerate(methods.values()):
            groups = grouped(runs, lambda run: run.problem[size])  # noqa: B023
            means = {n: geometric_mean(run.floored for run in groups[n]) for n in sorted(groups)}
            style = _line(number)
            axes.plot(list(means), list(means.values()), marker="o", ms=4, **style)
            hollow = [n for n in means if not all(run.is_solved for run in groups[n])]
            axes.plot(hollow, [means[n] for n in hollow], "o", ms=4, mfc="w", mec=style["color"])
        axes.set_xlabel(size)
    rows, columns = figure.axes
    rows.set_ylabel("seconds")
    _logarithmic(rows.xaxis)
    _logarithmic(rows.yaxis)
    columns.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    _legend(figure, methods)
    return figure


def _figure(methods: int) -> Figure:
    return Figure(figsize=(7.5, max(3.4, 0.4 + 0.2 * methods)), layout="constrained")


def _line(number: int) -> dict[str, Any]:
    """Lines differ in their dashes too, for print and for readers who confuse colours."""
    dashes = ("-", "--", "-.", ":")[(number + number // 20) % 4]
    return {"color": f"C{number % 10}", "linestyle": dashes}


def _logarithmic(axis: Any) -> None:
    """The usual labels are formulas, which are switched off so that names stay text."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_major_formatter("{x:g}")
    low, high = sorted(axis.get_view_interval())
    axis.set_minor_formatter("{x:g}" if high < 6 * low else "")


def _labels(methods: ByMethod) -> list[str]:
    labels = []
    for method, runs in methods.items():
        name = one_line(method)
        name = name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 3]}..."
        labels.append(name + " (in a box)" * any(run.outcome == PROVED_IN_BOX for run in runs))
    return labels


def _legend(figure: Figure, methods: ByMethod) -> None:
    handles = [figure.axes[0].plot([], [], **_line(number))[0] for number in range(len(methods))]
    figure.legend(handles, _labels(methods), loc="outside right center", frameon=False)


def _saved(name: str, title: str, note: str, figure: Figure) -> Picture:
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, title, note, svg.getvalue(), pdf.getvalue())
