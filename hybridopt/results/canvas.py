"""What all figures share: where they are drawn, their colours, and text that stays text."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from hybridopt.core import InputError, storage

FilePath = str | os.PathLike[str]

# Okabe and Ito's colours, which most colour-blind readers can tell apart, and a marker for each.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#8C6D31", "#7A5195")
_MARKERS = "os^DvP"
ALERT, QUIET = "#D55E00", "#666666"

_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.fontsize": "small",
    "legend.framealpha": 0.85,
}


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def literal(text: str) -> str:
    """Matplotlib would read what is between dollar signs as mathematics."""
    return "".join(c if c.isprintable() else " " for c in text).replace("$", r"\$")


def check_format(path: FilePath) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}:
        raise InputError(f"cannot draw {os.fspath(path)}: end its name in .png, .svg or .pdf")
    return suffix


@contextmanager
def panels(count: int, path: FilePath | None, ax: Axes | None = None) -> Iterator[list[Axes]]:
    """A figure for a file needs no display. Any other is pyplot's, which a notebook shows."""
    suffix = None if path is None else check_format(path)
    with mpl.rc_context(_STYLE):
        axes = [ax] if ax is not None else _new_axes(count, is_shown=path is None)
        yield axes
        if path is not None:
            figure_of(axes).savefig(content := BytesIO(), format=suffix, dpi=130)
            storage.write_bytes(path, content.getvalue())


def figure_of(axes: list[Axes]) -> Figure:
    figure = axes[0].get_figure(root=True)
    assert figure is not None
    return figure


def _new_axes(count: int, *, is_shown: bool) -> list[Axes]:
    across = min(count, 2 if count in (2, 4) else 3)
    down = -(-count // across)
    size = (6.4, 4.0) if count == 1 else (5.2 * across, 3.7 * down)
    if is_shown:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=size, layout="constrained")
    else:
        figure = Figure(size, layout="constrained")
    return [figure.add_subplot(down, across, at + 1) for at in range(count)]
