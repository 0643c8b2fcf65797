"""`python docs/pictures.py [NAME ...]` draws the manual's diagrams into docs/images.

Each is computed from a tiny case. A search is shown with its simplest bound, written out here in a
few lines, so the numbers in a picture are not those that the real search would reach.
"""

import heapq
import itertools
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import linprog, lsq_linear

import hybridopt as ho

BLUE, ORANGE, GREEN, RED, GREY = "#0072b2", "#e69f00", "#009e73", "#c0392b", "#777777"
MODES = [{"color": BLUE, "marker": "o"}, {"color": ORANGE, "marker": "s"}]
UNDECIDED = {"facecolor": "white", "edgecolor": "black", "marker": "o", "zorder": 3}
OUTLIER = {"color": RED, "marker": "x"}
RING = {"s": 150, "facecolor": "none", "edgecolor": RED, "zorder": 4}
STYLE = {
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.markersize": 5,
    "svg.fonttype": "none",
    "svg.hashsalt": "hybridopt",
    "figure.constrained_layout.use": True,
}


def panels(count, height=3.4, **options):
    return plt.subplots(1, count, figsize=(8.4, height), **options)[1]


def legend(columns):
    """One legend under the figure, with each label once."""
    entries = {}
    for ax in plt.gcf().axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    plt.gcf().legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def least_squares(X, y):
    """The coefficients and their cost."""
    coef = np.linalg.lstsq(X, y)[0]
    return coef, float(np.square(y - X @ coef).sum())


def problems():
    rng = np.random.default_rng(3)
    x = np.linspace(0, 1, 24)
    noise, coin = rng.uniform(-0.08, 0.08, 24), rng.random(24) < 0.5
    two_lines = np.where(coin, 0.1 + x, 0.9 - 0.7 * x) + noise
    spoilt = 0.1 + x + noise
    spoilt[[3, 8, 19, 21]] = 0.9, 1.1, 0.2, 0.4
    cases = {
        "Switching": ho.SwitchingProblem(x, two_lines),
        "Piecewise-affine": ho.PWAProblem(x, np.where(x < 0.5, x, 1.5 - 0.8 * x) + noise),
        "Hinge": ho.HingeProblem(x, 0.1 + 1.8 * abs(x - 0.45) + noise),
        "Saturated loss": ho.SaturatedProblem(x, spoilt, epsilon=0.12),
        "Bounded error": ho.BoundedErrorProblem(x, two_lines, epsilon=0.09),
    }
    for ax, (title, problem) in zip(panels(5, 2.1, sharey=True), cases.items(), strict=True):
        result = ho.solve(problem, threads=1)
        fitted = result.predict(x).reshape(24, -1)
        ax.scatter(x[result.labels < 0], problem.y[result.labels < 0], s=14, **OUTLIER)
        for k in range(result.labels.max() + 1):
            own, line = result.labels == k, fitted[:, k % fitted.shape[1]]
            shown = own if problem.kind in ("pwa", "hinge") else slice(None)
            ax.scatter(x[own], problem.y[own], s=10, **MODES[k])
            ax.plot(x[shown], line[shown], color=MODES[k]["color"])
            if width := getattr(problem, "epsilon", 0):
                tube(ax, x, line, width, k)
        if problem.kind == "hinge":
            fine = np.linspace(0, 1, 101)
            ax.plot(fine, result.predict(fine), color=BLUE, zorder=0)
        ax.set(title=title, xticks=[], yticks=[], xlabel="x")
    plt.gcf().axes[0].set(ylabel="y")


def tube(ax, x, line, width, mode):
    ax.fill_between(x, line - width, line + width, color=MODES[mode]["color"], alpha=0.18, lw=0)


def assign():
    x = np.array([1.0, 0.95, 0.8, 0.7, 0.55, 0.2])
    y = np.array([1.95, 0.5, 1.7, 0.27, 1.05, 0.22])
    X = x[:, None]

    def cost(labels):
        rows = [np.flatnonzero(np.array(labels) == k) for k in (0, 1)]
        return sum(least_squares(X[own], y[own])[1] for own in rows)

    best = min(map(cost, itertools.product((0, 1), repeat=6)))
    left, right = panels(2, 3.8)
    grid = np.linspace(0, 1.1, 12)
    for k in (0, 1):  # the node that gives row 1 to the first mode and row 2 to the second
        line, leverage = y[k] / x[k] * grid, (grid / x[k]) ** 2
        left.plot(grid, line, color=MODES[k]["color"])
        tube(left, grid, line, np.sqrt(best * (1 + leverage)), k)
        left.scatter(x[k], y[k], s=45, label=f"given to mode {'AB'[k]}", **MODES[k])
    left.scatter(x[2:], y[2:], label="not yet labelled", **UNDECIDED)
    for row in range(6):
        left.annotate(row + 1, (x[row], y[row]), (-9, 4), textcoords="offset points")
    left.set(title="A row can join a mode only inside its band", xlabel="x", ylabel="y")

    def draw(labels, at):
        depth, is_cut = len(labels), cost(labels) > best
        colour = RED if is_cut else GREEN if depth == 6 else "black"
        frame = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour}
        text = f"{'AB'[labels[-1]]}: {cost(labels):.3f}"
        right.text(at, depth, text, ha="center", va="center", color=colour, bbox=frame, size=9)
        for k in () if is_cut or depth == 6 else (0, 1):
            right.plot([at, at + 2 * k - 1], [depth, depth + 1], color=GREY, lw=1)
            draw([*labels, k], at + 2 * k - 1)

    draw([0], 0)
    right.set(title=f"Red nodes cost more than U = {best:.3f}", xlim=(-2, 3), ylim=(6.5, 0.5))
    right.set(xticks=[], yticks=range(1, 7), yticklabels=[f"row {i}" for i in range(1, 7)])
    right.spines[:].set_visible(False)
    legend(3)


def localise():
    rng = np.random.default_rng(5)
    x, mode = rng.uniform(0.2, 1, 60), np.arange(60) % 2
    y = np.where(mode, 0.5, 2.0) * x + 0.1 * rng.normal(size=60)
    result = ho.solve(ho.SwitchingProblem(x, y, intercept=False), threads=1)
    centre, labels = result.coef[:, 0], result.labels
    root = np.sqrt(np.bincount(labels, x * x))  # of G, which is diagonal here
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 49))

    def ellipse(radius):
        return centre + radius * np.column_stack([circle.real, circle.imag]) / root

    def losses(slopes):
        return np.square(y[:, None] - x[:, None] * slopes[..., None, :])

    data, outside, inside = panels(3, 3.3)
    blocks, radius = np.arange(60) // 20, 2.5
    box = centre + np.stack(np.meshgrid(*[np.linspace(-0.8, 0.8, 161)] * 2), axis=-1)
    for block, colour in enumerate((BLUE, ORANGE, GREEN)):
        own = blocks == block
        data.scatter(x[own], y[own], s=12, color=colour, label=f"block {block + 1}")
        excess = (losses(box).min(-1) - losses(centre).min(-1))[..., own].sum(-1)
        outside.contourf(*box.T, excess.T, [-np.inf, 0], colors=colour, alpha=0.6)
    data.plot([0, 1], [[0, 0], centre], color="black", lw=1)
    data.set(title="60 rows in three blocks", xlabel="x", ylabel="y")
    outside.plot(*ellipse(radius).T, color="black", lw=1, label="the region")
    outside.set(title="Fits that beat ours on a block\nall lie in the region")
    counts = []
    while radius > 0 and len(counts) < 6:
        inside.plot(*ellipse(radius).T, color="black" if not counts else RED, lw=1)
        loss = losses(np.vstack([ellipse(share * radius) for share in np.linspace(0, 1, 20)]))
        gains = (loss[:, range(60), labels] - loss.min(-1)).max(axis=0)
        counts.append(str(np.count_nonzero(gains)))
        radius = np.sqrt(gains.sum())
    inside.set(title=f"It shrinks, and so do the rows\nin doubt: {', '.join(counts)}")
    for ax in (outside, inside):
        ax.plot(*centre, "k+", label="the best known fit")
        ax.set(xlabel="slope of mode A", ylabel="slope of mode B", aspect="equal")
        ax.set(xlim=centre[0] + [-0.8, 0.8], ylim=centre[1] + [-0.8, 0.8])
    legend(5)


# `cells` and `bnb` share one case: a line through the origin under the saturated loss.
SLOPE_X = np.array([0.3, 0.55, 0.75, 0.9, 0.08, 0.13, 0.17, 0.22, 0.27, 0.29])
SLOPE_Y = np.array([0.13, 0.38, 0.36, 0.62, 0.27, 0.36, 0.55, 0.63, 0.84, 0.9])
EPSILON = 0.15


def residual_range(low, high):
    """Each row's least and largest absolute residual over an interval of slopes."""
    ends = SLOPE_Y - np.outer([low, high], SLOPE_X)
    return np.where(ends[0] * ends[1] <= 0, 0, abs(ends).min(axis=0)), abs(ends).max(axis=0)


def pointwise_bound(low, high):
    return np.square(np.minimum(residual_range(low, high)[0], EPSILON)).sum()


def halve(ax, pieces, slope_at, span):
    """Halve the piece of least bound until the gap is 1%, and draw what is left over `span`."""

    def bound(low, high):
        return pointwise_bound(slope_at(low + 1e-9), slope_at(high - 1e-9))

    heap, best = sorted((bound(*piece), *piece) for piece in pieces), np.inf
    while heap[0][0] < 0.99 * best:
        _, low, high = heapq.heappop(heap)
        middle = (low + high) / 2
        best = min(best, bound(middle, middle))
        for half in ((low, middle), (middle, high)):
            heapq.heappush(heap, (bound(*half), *half))
    grid = np.linspace(*span, 300)
    ax.plot(grid, [bound(at, at) for at in grid], color="black", lw=1, label="true cost")
    heights, lows, highs = np.array(heap).T
    style = {"color": "#cfe3f0", "edgecolor": BLUE, "lw": 0.6, "align": "edge"}
    ax.bar(lows, heights, highs - lows, label="lower bound on an interval", **style)
    ax.axhline(best, color=RED, ls="--", lw=1, label="U, the best cost found")
    ax.set(xlabel="slope", ylabel="cost")


def bnb():
    ax = panels(1, 3.2)
    halve(ax, [(-2.0, 2.0)], lambda at: at, (-2.5, 4.5))
    ax.set(xticks=range(-2, 5), title="The box is [-2, 2]. A better fit lies outside it, near 3.")
    legend(3)


def cells():
    def slope_at(at):
        """Up the square's right side from -1 to 1, then along its top from 1 to 3."""
        return at if at <= 1 else 1 / (2 - at or 1e-9)

    left, right = panels(2, 3.8, width_ratios=[1, 1.25])
    least, most = residual_range(2, 4)
    left.plot([-1, -1, 1], [1, -1, -1], color=GREY, lw=0.6)
    left.plot([1, 1], [-1, 1], color=GREEN, lw=3)
    left.plot([-1, 1], [1, 1], color=ORANGE, lw=3)
    left.fill([0, 0.25, 0.5], [0, 1, 1], color=BLUE, alpha=0.2, lw=0)
    left.plot([0.25, 0.5], [1, 1], color=BLUE, lw=5, solid_capstyle="butt")
    left.text(0.375, 1.07, "a cell: slopes 2 to 4", ha="center", color=BLUE)
    left.text(0.93, -0.5, "slopes from -1 to 1", ha="right", color=GREEN)
    left.text(-0.95, 0.85, "all other slopes", color="#a06e00")
    inlier, outlier = most <= EPSILON, least > EPSILON
    for rows, label, style in (
        (inlier, "inlier across the cell", MODES[0]),
        (outlier, "outlier across the cell", OUTLIER),
        (~inlier & ~outlier, "undecided", UNDECIDED),
    ):
        left.scatter(SLOPE_X[rows], SLOPE_Y[rows], s=18, label=label, **style)
    left.plot(0, 0, "k+")
    left.set(title="Every line through 0 meets a coloured side", xlabel="x", ylabel="y")
    left.set(aspect="equal", ylim=(-1.1, 1.25), xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    halve(right, [(-1.0, 1.0), (1.0, 2.0), (2.0, 3.0)], slope_at, (-1, 3))
    right.hlines([0, 0], [-1, 1], [1, 3], [GREEN, ORANGE], lw=6)
    right.set_xticks([-1, 0, 1, 1.5, 1.75, 2, 2.5, 3], ["-1", "0", "1", "2", "4", "∞", "-2", "-1"])
    right.set(title="The two sides, laid end to end")
    legend(3)


def sieve():
    y = np.random.default_rng(0).normal(size=200)
    runs = np.sort(y)
    best = min(runs[:at].var() * at + runs[at:].var() * (200 - at) for at in range(1, 200))

    def pointwise(centre, radii):
        return np.square(np.maximum(np.abs(y[:, None] - centre) - radii, 0)).min(axis=1).sum()

    def at_centres(centre, radii):
        return np.square(y[:, None] - centre).min(axis=1).sum() - len(y) * radii @ radii

    rules = {"Each row's least loss": pointwise, "The centres, less a penalty": at_centres}
    for ax, (title, bound) in zip(panels(2, 4.2), rules.items(), strict=True):
        waiting, count = [(np.array([-1.0, 1.0]), np.ones(2))], 0
        while waiting:
            centre, radii = waiting.pop()
            if bound(centre, radii) >= 0.98 * best:
                count += 1
                continue
            step = np.eye(2)[radii.argmax()] * radii / 2
            waiting += [(centre + sign * step, radii - step) for sign in (-1, 1)]
            across = (radii - 2 * step)[:, None] * [-1, 1]
            ax.plot(*(centre[:, None] + across), color=BLUE, lw=0.4)
        ax.set(title=f"{title}: {count} nodes", xlim=(-2, 0), ylim=(0, 2))
        ax.set(xticks=[-2, -1, 0], yticks=[0, 1, 2])
        ax.set(aspect="equal", xlabel="the first constant", ylabel="the second constant")
        ax.spines[:].set(visible=True, color=BLUE)


def gates():
    rng = np.random.default_rng(2)
    X = np.stack(np.meshgrid(*[np.linspace(-0.85, 0.85, 5)] * 2), -1).reshape(-1, 2)
    X += rng.uniform(-0.13, 0.13, X.shape)
    y = np.where(X[:, 0] > 0.4 * X[:, 1] + 0.1, 2 - X[:, 1], X[:, 0]) + 0.1 * rng.normal(size=25)
    result = ho.solve(ho.PWAProblem(X, y), threads=1)
    near = np.array([1, 2, 6, 7, 12, 13, 17, 18, 22, 23])
    cases = {  # the rows that were given to mode A, and to mode B
        "branch again": ([0, 20], [4, 24]),
        "discard it": ([0, 20, 5], [2, 21, 4]),
        "solved exactly": [near[result.labels[near] == k] for k in range(2)],
    }
    grid = np.stack(np.meshgrid(*[np.linspace(-1.1, 1.1, 400)] * 2), -1)
    for ax, (verdict, given) in zip(panels(3, 3.5, sharey=True), cases.items(), strict=True):
        cuts = np.vstack([-with_ones(X[given[0]]), with_ones(X[given[1]])])
        lines = [np.cross(*pair) for pair in itertools.permutations(cuts, 2)]
        vertices = np.array([line for line in lines if (cuts @ line > -1e-9).all()]).T
        sides = with_ones(X) @ vertices
        known = [sides.max(axis=1) < 1e-9, sides.min(axis=1) > -1e-9]
        bound = sum(least_squares(with_ones(X[own]), y[own])[1] for own in known)
        values = with_ones(grid.reshape(-1, 2)) @ vertices
        swept = np.minimum(values.max(axis=1), -values.min(axis=1)).reshape(grid.shape[:2])
        ax.contourf(*grid.transpose(2, 0, 1), swept, [0, np.inf], colors=[GREY], alpha=0.3)
        for k, own in enumerate(known):
            ax.scatter(*X[own].T, label=f"mode {'AB'[k]}", **MODES[k])
        ax.scatter(*X[~known[0] & ~known[1]].T, label="undecided", **UNDECIDED)
        rings = {"s": 130, "facecolors": "none", "edgecolors": "k", "lw": 0.8}
        ax.scatter(*X[[*given[0], *given[1]]].T, label="branched on", **rings)
        ax.set(title=f"Bound {bound:.2f}, U = {result.objective:.2f}:\n{verdict}", xlabel="x1")
        ax.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), xticks=[], yticks=[])
    plt.gcf().axes[0].set(ylabel="x2")
    legend(4)


def segments():
    rng = np.random.default_rng(1)
    x = np.arange(1.0, 33)
    y = np.where(x <= 19, 0.1 * x, 6 - 0.12 * x) + 0.2 * rng.normal(size=32)
    X = with_ones(x)

    def bound(first, last):
        """For a break after any row from `first` to `last`."""
        return least_squares(X[:first], y[:first])[1] + least_squares(X[last:], y[last:])[1]

    left, right = panels(2)
    for k, own in enumerate((slice(8), slice(15, None))):
        left.scatter(x[own], y[own], s=18, **MODES[k])
        left.plot(x[own], X[own] @ least_squares(X[own], y[own])[0], color=MODES[k]["color"])
    left.scatter(x[8:15], y[8:15], s=18, label="left out of the bound", **UNDECIDED)
    left.axvspan(8.2, 15.8, color=GREY, alpha=0.2, lw=0)
    left.set(title=f"A break after row 8 to 15 costs at least {bound(8, 15):.1f}")
    left.set(xlabel="x", ylabel="y")
    right.plot(range(32), [bound(k, k) for k in range(32)], "k.", ms=4, zorder=3, label="true cost")
    best = min(bound(k, k) for k in range(32))
    right.axhline(best, color=RED, ls="--", lw=1, label="U")
    starts = range(0, 32, 8)
    for number, (size, colour) in enumerate(((8, BLUE), (4, GREEN), (2, ORANGE)), 1):
        bounds = {first: bound(first, first + size - 1) for first in starts}
        ends = np.array(starts) - 0.4, np.array(starts) + size - 0.6
        right.hlines([*bounds.values()], *ends, colour, lw=2.5, label=f"round {number}")
        alive = [first for first in starts if bounds[first] <= best]
        starts = [first + half for first in alive for half in (0, size // 2)]
    right.set(title="Only ranges with a bound below U are cut up")
    right.set(xlabel="rows before the break", ylabel="cost")
    legend(6)


def cones():
    x = np.linspace(-1.8, 1.8, 10)
    y = 0.5 - 0.4 * x + 1.8 * np.maximum(x - 0.8, 0) + 0.06 * np.sin(7 * x)
    best = ho.solve(ho.HingeProblem(x, y), threads=1)
    generators = np.array([[1, 0.8], [1, 0.0]])  # (a, b) of max(0, a x + b)
    values = with_ones(x) @ generators.T
    off, on = values.max(axis=1) <= 0, values.min(axis=1) >= 0
    known = off | on
    terms = np.column_stack([with_ones(x), values.clip(0)])
    fit = lsq_linear(terms[known], y[known], ([-np.inf, -np.inf, 0, 0], np.inf))

    left, right = panels(2, 3.6)
    for at, is_off, is_on in zip(x, off, on, strict=True):
        colour = BLUE if is_off else ORANGE if is_on else "black"
        left.plot([0, 2], [0, -2 * at], color=colour, lw=0.9)
    left.fill(*np.vstack([[0, 0], 2 * generators]).T, color=GREY, alpha=0.3, lw=0)
    for generator in generators:
        left.annotate(
            "", generator, (0, 0), arrowprops={"arrowstyle": "-|>", "color": RED, "lw": 2}
        )
    left.set(title="A cone, and each row's line a x + b = 0", xlabel="a", ylabel="b")
    left.set(xlim=(-0.05, 1.6), ylim=(-1.5, 1.5))
    grid = np.linspace(-1.8, 1.8, 91)
    hinge = (with_ones(grid) @ generators.T @ fit.x[2:]).clip(0)
    right.axvspan(*-generators[:, 1], color=GREY, alpha=0.3, lw=0)
    right.plot(grid, with_ones(grid) @ fit.x[:2] + hinge, color=RED, label="best fit in the cone")
    right.plot(grid, best.predict(grid), "k--", lw=0.8, label="best known fit")
    right.scatter(x[off], y[off], label="hinge off", **MODES[0])
    right.scatter(x[on], y[on], label="hinge on", **MODES[1])
    right.scatter(x[~known], y[~known], label="undecided", **UNDECIDED)
    right.set(title=f"Bound {2 * fit.cost:.2f}, U = {best.objective:.2f}: discard it")
    right.set(xlabel="x", ylabel="y")
    legend(5)


def cover():
    rng = np.random.default_rng(4)
    x, epsilon = np.linspace(0, 1, 30), 0.07
    y = np.where(rng.random(30) < 0.5, 0.1 + x, 0.9 - 0.7 * x) + rng.uniform(-0.06, 0.06, 30)
    X = with_ones(x)

    def minimax(rows):
        """The line whose largest residual on `rows` is least, at every x, and that residual."""
        if len(rows) == 1:
            return np.full(30, y[rows[0]]), 0.0
        sides = np.column_stack([np.vstack([X[rows], -X[rows]]), -np.ones(2 * len(rows))])
        found = linprog([0, 0, 1], sides, np.r_[y[rows], -y[rows]], bounds=(None, None))
        return X @ found.x[:2], found.fun

    def visit(given, count):
        """Each node, depth first, with its lines, its farthest row and how it ends."""
        lines, widths = zip(*map(minimax, given), strict=True)
        misses = abs(y - np.array(lines)).min(axis=0)
        end = "dead" if max(widths) > epsilon else "cover" if misses.max() <= epsilon else None
        row = int(misses.argmax())
        yield given, lines, row, end
        for k in () if end else range(min(len(given) + 1, count)):
            grown = [*given[:k], [*(given[k] if k < len(given) else []), row], *given[k + 1 :]]
            yield from visit(grown, count)

    nodes = [*visit([[0]], 2)]
    solved = next(node for node in nodes if node[3] == "cover")
    ancestors = (n for n in nodes if all(map(set.issubset, map(set, n[0]), solved[0])))
    midway = next(node for node in ancestors if sum(map(len, node[0])) == 6)
    dead = [*visit([[0]], 1)][-1]
    cases = {
        f"One mode: no tube holds\nthese {len(dead[0][0])} rows": dead,
        "Two modes: the farthest row\ngoes to each in turn": midway,
        f"A cover, after labelling\n{sum(map(len, solved[0]))} of the 30 rows": solved,
    }
    for ax, (title, node) in zip(panels(3, 3.2, sharey=True), cases.items(), strict=True):
        given, lines, row, end = node
        ax.scatter(x, y, s=14, label="not labelled", **UNDECIDED | {"zorder": 1})
        for k, (rows, line) in enumerate(zip(given, lines, strict=True)):
            tube(ax, x, line, epsilon, k)
            ax.scatter(x[rows], y[rows], s=45, label=f"given to mode {'AB'[k]}", **MODES[k])
        if not end:
            ax.scatter(x[row], y[row], label="the farthest row", **RING)
        ax.set(title=title, xlabel="x", xticks=[], yticks=[], ylim=(0, 1.2))
    plt.gcf().axes[0].set(ylabel="y")
    legend(4)


def enumeration():
    X = np.array([[1, 2], [2, 8], [4, 4], [3, 0.5], [6, 6.5], [7, 1.5], [9, 5], [6.5, 9.3]])
    pairs, pushes = [*itertools.combinations(range(8), 2)], [*itertools.product((1, -1), repeat=2)]

    def tilted(pair, push, size):
        """Two points of the line that passes `size` beside each of the pair, and its labels."""
        ends = X[[*pair]]
        along = ends[1] - ends[0]
        ends = ends + size * np.outer(push, [-along[1], along[0]]) / np.hypot(*along)
        along = ends[1] - ends[0]
        return ends, (X - ends[0]) @ [-along[1], along[0]] > 0

    found = (tilted(pair, push, 1e-6)[1] for pair in pairs for push in pushes)
    splits = {tuple(labels ^ labels[0]) for labels in found}
    axes = plt.subplot_mosaic("Lab\nLcd", figsize=(8.4, 3.8), width_ratios=[2, 1, 1])[1]
    for i, j in pairs:
        axes["L"].axline(X[i], X[j], color=GREY, lw=0.4)
    axes["L"].axline(X[2], X[4], color=RED)
    axes["L"].scatter(*X.T, color="black", zorder=3)
    title = f"{len(pairs)} lines through two rows give all {len(splits)} splits"
    axes["L"].set(title=f"{title}\nthat a gate can make, out of {2**7}", xlabel="x1", ylabel="x2")
    for name, push in zip("abcd", pushes, strict=True):
        ends, labels = tilted((2, 4), push, 0.4)
        axes[name].axline(*ends, color=RED, lw=1)
        axes[name].scatter(*X[[2, 4]].T, **RING | {"s": 90, "edgecolor": GREY})
        for k in (0, 1):
            axes[name].scatter(*X[labels == k].T, s=20, **MODES[k])
    axes["a"].set_title("Nudging the red line", loc="right")
    axes["b"].set_title("gives four of them", loc="left")
    for ax in axes.values():
        ax.set(xlim=(0, 10), ylim=(0, 10), xticks=[], yticks=[])
        ax.spines[:].set(visible=True, color=GREY)


PICTURES = (
    problems,
    assign,
    localise,
    cells,
    sieve,
    gates,
    segments,
    cones,
    cover,
    bnb,
    enumeration,
)

if __name__ == "__main__":
    plt.rcParams.update(STYLE)
    for picture in PICTURES:
        if picture.__name__ in sys.argv[1:] or not sys.argv[1:]:
            picture()
            path = Path(__file__).parent / "images" / f"{picture.__name__}.svg"
            plt.savefig(path, metadata={"Date": None, "Creator": None})
            plt.close()
