"""A live line on standard error while a method runs, on a terminal only."""

import math
import os
import sys
from contextlib import ExitStack
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from hybridopt.tracking import Observer, Search


class Progress:
    def __init__(self) -> None:
        self._exits = ExitStack()
        self._method = ""
        self._search: Search | None = None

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
        self._method, self._search = method, None
        return self._observe

    def _observe(self, search: Search) -> None:
        self._search = search

    def _line(self) -> Text:
        search, parts = self._search, [self._method]
        if search is not None:
            parts += [f"{search.budget.elapsed:.0f} s", f"{search.budget.nodes:,} nodes"]
            if math.isfinite(search.objective):
                parts += [f"best {search.objective:.7g}", f"bound {search.lower_bound:.7g}"]
                parts += [f"gap {search.gap:.2%}"]
        return Text("   ".join(parts), no_wrap=True)
