"""The search over the rows' labels under squared loss: its constants, and its news."""

import math

import numpy as np

from hybridopt.core.search import Search
from hybridopt.core.types import Floats, Ints
from hybridopt.kernels import stack as st
from hybridopt.kernels.assignment_bounds import Region
from hybridopt.kernels.assignment_tree import Blocks, search_assignments
from hybridopt.kernels.cell_state import REPORTED
from hybridopt.kernels.factors import COUNT
from hybridopt.trees.frame import Frame
from hybridopt.trees.incumbent import best_modes, offer_polished
from hybridopt.trees.walk import Tree, Walker, new_walker


class Assignments(Tree):
    def __init__(
        self,
        search: Search,
        frame: Frame,
        region: Region | None = None,
        blocks: tuple[Ints, Ints, Floats] | None = None,
    ) -> None:
        """Fits in `region` are left out. `blocks` is an order of the rows, edges and thresholds."""
        super().__init__(search, frame)
        modes, p, n = frame.design.modes, len(frame.origin), frame.values.shape[1]
        self._region = region or Region(np.zeros((modes, p)), np.zeros((modes, p, p)), 0.0)
        self._order, edges, thresholds = blocks or (None, np.array([0, n]), np.zeros(1))
        self._blocks = Blocks(edges, thresholds, frame.blur)
        self.has_escaped = False

    def start(self) -> Walker:
        frame, order = self.frame, self._order
        modes, size = frame.design.modes, len(frame.values) - 1
        if order is None:
            theta = frame.from_design(best_modes(self.search, frame.design))
            order = np.argsort(telling(frame, theta))
        walker = new_walker(
            frame.values.take(order, axis=1),
            modes,
            units=modes,
            cell=size * size,
            sums=size * size - COUNT,
            options=modes + 1,
            roots=len(self._blocks.thresholds),
        )
        walker.table.ids[:] = order
        walker.stack.cells[0] = 0.0
        walker.scratch = walker.scratch._replace(theta=np.zeros((modes, size - 1)))
        return walker

    def run(self, walker: Walker, cutoff: float, work: int, nodes: int) -> int:
        state = (walker.table, walker.stack, walker.scratch)
        return search_assignments(
            self.frame.data, self._blocks, self._region, *state, cutoff, work, nodes
        )

    def take_news(self, walker: Walker, outcome: int) -> float:
        theta = walker.scratch.theta
        if outcome == st.LEAF:
            offer_polished(self.search, self.frame.design, theta.copy())
            return float(walker.scratch.report[REPORTED])
        if outcome == st.ESCAPED:
            self.has_escaped = True
            offer_polished(self.search, self.frame.design, self.frame.to_design(theta))
            return 0.0
        return math.inf


def telling(frame: Frame, theta: Floats) -> Floats:
    """How much each row tells: most if it is far from the modes that do not hold it."""
    Z, y, w = frame.values[:-2], frame.values[-2], frame.values[-1]
    closest = np.abs(y - theta[0] @ Z)
    second = np.inf if len(theta) > 1 else closest
    for mode in theta[1:]:
        sizes = np.abs(y - mode @ Z)
        second = np.minimum(second, np.maximum(closest, sizes))
        closest = np.minimum(closest, sizes)
    return (np.sqrt(w) * second).astype(np.float32)
