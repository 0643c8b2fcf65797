"""What a solve may still spend: time and nodes."""

from collections.abc import Callable

from hybridopt.core import Status, clock

# Some tens of milliseconds: enough to hide the cost of a call, while limits and Ctrl-C feel
# prompt. Counting work, and not time, makes a search repeat exactly.
SLICE_OPERATIONS = 3e7


class LimitReached(Exception):
    """Unwinds a method that ends without a proof, as when the time or the nodes are used up."""

    def __init__(self, status: Status) -> None:
        super().__init__(status)
        self.status = status


class Budget:
    def __init__(
        self,
        seconds: float,
        nodes: float,
        on_check: Callable[[], object],
        charged_to: "Budget | None" = None,
    ) -> None:
        """Nodes count in `charged_to` as well."""
        self._seconds, self._most_nodes, self._nodes = seconds, nodes, 0
        self._on_check, self._charged_to = on_check, charged_to
        self.clock = clock.of_this_thread()
        self._began = self.clock.now()

    @property
    def elapsed(self) -> float:
        return self.clock.now() - self._began

    @property
    def seconds_left(self) -> float:
        return self._seconds - self.elapsed

    @property
    def nodes(self) -> int:
        return self._nodes

    @property
    def nodes_left(self) -> float:
        return self._most_nodes - self._nodes

    def carry_on(self, seconds: float, nodes: int) -> None:
        """What earlier calls spent counts in the totals, but not against the limits."""
        self._began, self._seconds = self._began - seconds, self._seconds + seconds
        self._nodes, self._most_nodes = self._nodes + nodes, self._most_nodes + nodes

    def count(self, nodes: int) -> None:
        self._nodes += int(nodes)
        if self._charged_to is not None:
            self._charged_to.count(nodes)

    def check_time(self) -> None:
        self._on_check()
        if self.seconds_left <= 0:
            raise LimitReached(Status.TIME_LIMIT)

    def check_limits(self) -> None:
        self.check_time()
        if self.nodes_left <= 0:
            raise LimitReached(Status.NODE_LIMIT)

    def next_slice(self, operations: float, *, are_nodes: bool = True) -> int:
        """How many steps of about `operations` each a kernel may take now; raises at a limit."""
        steps = max(1, int(SLICE_OPERATIONS / operations))
        if not are_nodes:
            self.check_time()
            return steps
        self.check_limits()
        return int(min(steps, self.nodes_left))
