"""Live lines on standard error while a method runs, on a terminal only."""

import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

import rich.progress
from rich.console import Console
from rich.live import Live
from rich.text import Text

from hybridopt.tracking import Observer, Search
from hybridopt.tracking.forecast import Forecast

_ROUND_TIMES = (2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 18_000, 36_000, 86_400)


class Progress:
    def __init__(self) -> None:
        self._exits = ExitStack()
        self._method = ""
        self._search: Search | None = None
        self._forecast = Forecast()

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            # A copy of the descriptor, because Pyomo redirects the original during a solve.
            terminal = self._exits.enter_context(os.fdopen(os.dup(sys.stderr.fileno()), "w"))
            live = Live(
                console=Console(file=terminal),
                get_renderable=self._line,
                transient=True,
                redirect_stdout=False,
            )
            self._exits.enter_context(live)
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def watch(self, method: str) -> Observer:
        self._method, self._search, self._forecast = method, None, Forecast()
        return self._observe

    def _observe(self, search: Search) -> None:
        self._search = search

    def _line(self) -> Text:
        search, forecast, parts = self._search, self._forecast, [self._method]
        if search is None:
            return Text(self._method, no_wrap=True)
        parts += [f"{search.budget.elapsed:.0f} s", f"{search.budget.nodes:,} nodes"]
        if not math.isfinite(objective := search.objective):
            return Text("   ".join(parts), no_wrap=True)
        parts += [f"best {objective:.7g}", f"bound {search.lower_bound:.7g}"]
        parts += [f"gap {search.gap:.2%}"]
        goal, shares = objective * search.closing_fraction(), search.finished_shares.copy()
        forecast.update(search.budget.elapsed, search.lower_bound, goal, shares)
        return Text(f"{'   '.join(parts)}\n{outlook(forecast.seconds_left)}", no_wrap=True)


@contextmanager
def share_bar(title: str, *, is_shown: bool) -> Iterator[Callable[[float], None]]:
    """A bar with the time that is left, and the function that moves it."""
    is_hidden = not (is_shown and sys.stderr.isatty())
    with rich.progress.Progress(
        console=Console(stderr=True), transient=True, disable=is_hidden
    ) as bar:
        task = bar.add_task(title, total=1.0)
        yield lambda share: bar.update(task, completed=share)


def outlook(seconds: float | None) -> str:
    """In round figures, since the estimate has no more digits than these."""
    if seconds is None:
        return "time to a proof: no basis for an estimate yet"
    if seconds > _ROUND_TIMES[-1]:
        return "time to a proof: more than a day (rough estimate)"
    nearest = min(_ROUND_TIMES, key=lambda time: abs(math.log(time / max(seconds, 1))))
    size, unit = next(each for each in ((3600, "h"), (60, "min"), (1, "s")) if nearest >= each[0])
    return f"time to a proof: about {nearest // size} {unit} more (rough estimate)"
