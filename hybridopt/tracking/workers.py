"""What a search may ask of a cluster."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_SHORTEST_ERRAND = 0.2  # a round trip takes some 20 ms
_ERRANDS_A_SECOND = 40  # each takes the client and the scheduler some 10 ms


@dataclass(frozen=True, eq=False)
class Errand:
    """A worker calls `run(search, kit)`, where `kit` is `make_kit(search)` for a search of its own.

    It keeps both under `kit_name`, and the search has our best fit and choices. `run` must change
    nothing that it was sent, since a lost errand is run again.
    """

    kit_name: str
    make_kit: Callable[[Any], Any]
    run: Callable[[Any, Any], Any]


class Workers(ABC):
    """Call its methods only while holding `changed`, which is notified when an answer arrives."""

    changed: threading.Condition
    slots: int  # the workers' threads; it changes only in `collect`

    @property
    @abstractmethod
    def room(self) -> int:
        """How many slots have no errand."""

    @abstractmethod
    def send(self, search: Any, errand: Errand, on_answer: Callable[[Any], None]) -> None:
        """The answer is None if the errand was lost. Fits and nodes go to `search` before it."""

    @abstractmethod
    def collect(self) -> None:
        """Hand over the answers that have arrived. If no slot is left, all others are lost."""

    @property
    def reserve(self) -> int:
        """With this many pieces waiting, a slot that comes free need not wait for a split."""
        return 2 + self.slots // 4

    def seconds_for(self, seconds_done: float, waiting: int, seconds_left: float) -> float:
        """How long an errand should run.

        Only after that can its piece be split again, and a better fit reach its worker.
        """
        longest = max(1.0, self.slots / _ERRANDS_A_SECOND)
        usual = min(seconds_done / self.slots, longest, seconds_left - _SHORTEST_ERRAND)
        return max(usual * min(waiting / self.reserve, 1), _SHORTEST_ERRAND)
