"""The figures of one result."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hybridopt.core import OUTLIER, Floats, InputError, Ints, unknown
from hybridopt.problems import Problem
from hybridopt.results import canvas, equations
from hybridopt.results.canvas import ALERT, QUIET, FilePath, colour, literal, marker
from hybridopt.results.record import Record
from hybridopt.results.rows import data_of, fitted, label_new_rows

KINDS = ("overview", "fit", "regions", "modes", "residuals", "bounds")

_MOST_POINTS, _MOST_NAMED, _GRID = 5000, 10, 400


@dataclass(frozen=True, eq=False)
class _Scene:
    result: Record
    problem: Problem
    labels: Ints
    values: Floats
    shown: Ints  # the rows that are drawn

    def scatter(self, ax: Axes, x: Floats, y: Floats) -> None:
        present = np.unique(self.labels[self.shown])
        for label in present.tolist():
            rows = self.shown[self.labels[self.shown] == label]
            ax.scatter(
                *(x[rows], y[rows]),
                s=22 if len(self.shown) < 300 else 6,
                color=ALERT if label == OUTLIER else colour(label),
                marker="x" if label == OUTLIER else marker(label),
                linewidths=1.2 if label == OUTLIER else 0,
                alpha=0.8,
                label=self.problem._label_name(label) if len(present) <= _MOST_NAMED else None,
            )


def plot(
    result: Record, kind: str, problem: Problem | None, path: FilePath | None, ax: Axes | None
) -> Figure:
    shape = result._kind, len(result.feature_names)
    check_kind(kind, *shape)
    if kind == "overview" and ax is not None:
        raise InputError("the overview has several axes; choose one kind of plot for ax")
    scene = None if kind == "bounds" else _scene(result, data_of(result, problem))
    kinds = [kind]
    if scene is not None and kind == "overview":
        kinds = ["fit", *["regions"] * _has_regions(*shape), "modes", "residuals", "bounds"]
    drawings = {"fit": _fit, "regions": _regions, "modes": _modes, "residuals": _residuals}
    with canvas.panels(len(kinds), path, ax) as axes:
        for name, own in zip(kinds, axes, strict=True):
            if scene is None or name == "bounds":
                _bounds(own, result)
            else:
                drawings[name](own, scene)
        if scene is not None and axes[0].get_legend_handles_labels()[0]:
            axes[0].legend()
        if kind == "overview":
            thinned = scene is not None and len(scene.shown) < len(scene.labels)
            canvas.figure_of(axes).suptitle(
                f"{result.status}: cost {result.objective:.6g}, gap {result.gap:.2g}"
                + f"; {_MOST_POINTS:,} rows are shown" * thinned
            )
    return canvas.figure_of(axes)


def check_kind(kind: str, problem_kind: type[Problem], columns: int) -> None:
    if kind not in KINDS:
        raise unknown("plot", kind, KINDS)
    if kind == "regions" and not _has_regions(problem_kind, columns):
        raise InputError("regions are drawn for a PWA or hinge fit with at least two columns")


def _has_regions(problem_kind: type[Problem], columns: int) -> bool:
    return problem_kind._has_regions and columns > 1


def _scene(result: Record, problem: Problem) -> _Scene:
    rows = len(problem.y)
    shown = np.sort(np.random.default_rng(0).choice(rows, min(rows, _MOST_POINTS), replace=False))
    return _Scene(result, problem, np.asarray(result.labels), fitted(result, problem), shown)


def _fit(ax: Axes, scene: _Scene) -> None:
    problem, target = scene.problem, literal(scene.problem.target_name)
    if problem.X.shape[1] > 1:
        scene.scatter(ax, scene.values, problem.y)
        ends = np.array([scene.values.min(), scene.values.max()])
        _line(ax, problem, ends, ends, QUIET)
        ax.set(title="Data against fit", xlabel=f"fitted {target}", ylabel=target)
        return
    x, result = problem.X[:, 0], scene.result
    scene.scatter(ax, x, problem.y)
    breaks = equations.breakpoints(result)
    breaks = np.empty(0) if breaks is None else breaks[(x.min() < breaks) & (breaks < x.max())]
    edges, fit = np.r_[x.min(), breaks, x.max()], result._fit()
    ax.set_ylim(ax.get_ylim())  # a steep mode must not flatten the data
    for piece in np.lib.stride_tricks.sliding_window_view(edges, 2):
        own = label_new_rows(result, piece.mean().reshape(1, 1), None)
        for label in np.unique(scene.labels.clip(0))[:100] if own is None else own:
            values = (
                fit.modes(piece[:, None])[label] if fit.signs is None else result.predict(piece)
            )
            _line(ax, problem, piece, values, colour(label))
    for place in breaks:
        ax.axvline(place, color=QUIET, linestyle=":", linewidth=1)
    ax.set(title="The fit", xlabel=literal(problem.feature_names[0]), ylabel=target)


def _line(ax: Axes, problem: Problem, x: Floats, y: Floats, shade: str) -> None:
    ax.plot(x, y, color=shade, linewidth=1.8)
    if epsilon := getattr(problem, "epsilon", 0):
        ax.fill_between(x, y - epsilon, y + epsilon, color=shade, alpha=0.12, linewidth=0)


def _regions(ax: Axes, scene: _Scene) -> None:
    """With more than two columns in play, it shows the two that matter most, through the mean."""
    X, fit = scene.problem.X, scene.result._fit()
    sides = fit.modes.coef[1:] if fit.gate is None else fit.gate.coef - fit.gate.coef[0]
    pull = np.abs(sides).sum(axis=0) * X.std(axis=0)
    pair = sorted(np.argsort(-pull, stable=True)[:2].tolist())
    scene.scatter(ax, X[:, pair[0]], X[:, pair[1]])
    limits = ax.get_xlim(), ax.get_ylim()
    points = np.tile(X.mean(axis=0), (_GRID**2, 1))
    grid = np.meshgrid(*(np.linspace(*ends, _GRID) for ends in limits))
    points[:, pair] = np.column_stack([axis.ravel() for axis in grid])
    labels = np.asarray(label_new_rows(scene.result, points, None))
    present, image = np.unique(labels, return_inverse=True)
    ax.imshow(
        image.reshape(_GRID, _GRID),
        cmap=ListedColormap([colour(label) for label in present]),
        extent=(*limits[0], *limits[1]),
        alpha=0.15,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    names = [literal(scene.problem.feature_names[j]) for j in pair]
    is_slice = np.count_nonzero(pull) > 2
    title = "Regions" + ", with the other columns at their means" * bool(is_slice)
    ax.set(title=title, xlabel=names[0], ylabel=names[1])


def _modes(ax: Axes, scene: _Scene) -> None:
    present, levels = np.unique(scene.labels, return_inverse=True)
    rows = np.arange(1.0, len(levels) + 1)
    if len(rows) <= 1500:
        ax.step(rows, levels, where="mid", color=QUIET, linewidth=0.5, alpha=0.4)
    scene.scatter(ax, rows, levels.astype(np.float64))
    if len(present) <= 2 * _MOST_NAMED:
        ax.set_yticks(range(len(present)), [*map(scene.problem._label_name, present.tolist())])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(title="Modes over time", xlabel="row", ylim=(-0.5, len(present) - 0.5))


def _residuals(ax: Axes, scene: _Scene) -> None:
    scene.scatter(ax, scene.values, scene.problem.y - scene.values)
    _line(ax, scene.problem, np.array([scene.values.min(), scene.values.max()]), np.zeros(2), QUIET)
    target = literal(scene.problem.target_name)
    ax.set(title="Residuals", xlabel=f"fitted {target}", ylabel="residual")


def _bounds(ax: Axes, result: Record) -> None:
    trace = np.array([*result.trace, (result.runtime, result.objective, result.lower_bound)])
    seconds, costs, bounds = np.where(np.isfinite(trace), trace, np.nan).T
    ax.step(seconds, costs, where="post", color=colour(0), label="best fit")
    ax.step(seconds, bounds, where="post", color=colour(1), linestyle="--", label="lower bound")
    ax.fill_between(seconds, bounds, costs, step="post", color=QUIET, alpha=0.1, linewidth=0)
    if 0 < result.objective < math.inf:  # the first fits would dwarf the gap that matters
        ax.set_ylim(-0.03 * result.objective, min(1.1 * np.nanmax(costs), 3 * result.objective))
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.set(title="The gap over time", xlabel="seconds", ylabel="cost", xlim=(0, None))
    ax.legend(loc="best")
