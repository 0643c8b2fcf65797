"""The search over a PWA gate's cells: its constants, and the fits that it finds."""

import math
from collections import deque

import numpy as np

from hybridopt.core import Design, Ints
from hybridopt.fitting.refit import offer_labels
from hybridopt.search.engine import REPORTED, Rules, Tree, Walker, new_walker
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import OWN_CUTOFF
from hybridopt.search.engine.frame import entry_error_of, make_frame, mixed_like, whitening
from hybridopt.search.engine.row_table import WATCHED
from hybridopt.search.gates.descent import search_gate_cells
from hybridopt.tracking import Search

_MOST_CONFLICTS = 256


class GateCells(Tree):
    rule = "cells of the gate"
    collecting_work = 2000

    def __init__(self, search: Search, design: Design, few_rows: int | None = None) -> None:
        """At `few_rows` undecided rows it branches on rows. If that is all, it opens no cell."""
        super().__init__(search, make_frame(design))
        assert design.gate is not None
        frame, self._basis = self.frame, design.gate
        rank = len(self._basis.matrix)
        self._mixing, inverse = whitening(self._basis.matrix)
        self._values, self._points = frame.values, slice(rank)
        if self._basis is not design.basis:
            self._values = np.vstack([frame.values, self._mixing @ self._basis.matrix])
            self._points = slice(len(frame.values), None)
        self._gate = frame.data._replace(A=self._basis.matrix, offset=self._basis.offset)
        self._high, self._low = np.tri(design.modes, k=-1, dtype=bool).nonzero()
        self._rules = Rules(
            loss=frame.data.loss,
            epsilon=math.inf,
            # Rows that tie to within the data's noise must stay undecided too.
            entry_error=entry_error_of(self._mixing, inverse)
            * (1 + float(self._basis.offset.max())),
            moment_error=frame.moment_error,
            few_rows=(2 * rank - 1) * len(self._high) if few_rows is None else few_rows,
            min_size=design.min_size,
            closing=search.closing_fraction(),
            totals=frame.sums_between(np.array([0, len(design.y)]))[0],
            reach=np.ones(rank),
            guide=np.ones((len(self._high), rank)),
        )
        self._guided_by = math.inf
        self._conflicts: deque[tuple[Ints, bytes]] = deque(maxlen=_MOST_CONFLICTS)

    def start(self) -> Walker:
        duels, rank = self._rules.guide.shape
        modes = self.frame.design.modes
        walker = new_walker(
            self._values.copy(),
            modes,
            p=len(self.frame.origin),
            units=duels,
            cell=2 * rank,
            sums=self.frame.sums_width,
            options=2 * rank + modes,
        )
        self._follow_best_fit()
        return walker

    def run(self, walker: Walker, cutoff: float, work: int, nodes: int) -> int:
        state = (walker.table, walker.table.values[self._points], walker.stack, walker.scratch)
        return search_gate_cells(
            self.frame.data, self._gate, self._rules, *state, cutoff, self._to_beat, work, nodes
        )

    def collect_fits(self, walker: Walker, outcome: int) -> float:
        report, design = walker.scratch.report, self.frame.design
        dropped = float(report[OWN_CUTOFF])
        if dropped < self.cutoff():
            duel = walker.scratch.found @ self._mixing
            labels = (duel @ self._basis.matrix > 0).astype(np.int64)
            offer_labels(self.search, design, labels, np.array([-duel, duel]))
        if outcome == st.LEAF:
            labels = np.empty(len(design.y), np.int64)
            labels[walker.table.ids] = np.log2(walker.table.masks & ~WATCHED).round()
            if (conflict := self._conflict_in(labels)) is None:
                dropped = min(dropped, float(report[REPORTED]))
            else:
                _backjump(walker, conflict)
        self._follow_best_fit()
        return dropped

    def _conflict_in(self, labels: Ints) -> Ints | None:
        """Rows whose labels no gate gives, or else offer the labels. Conflicts tend to recur."""
        for rows, theirs in self._conflicts:
            if labels[rows].tobytes() == theirs:
                return rows
        conflict = offer_labels(self.search, self.frame.design, labels)
        if conflict is not None:
            self._conflicts.appendleft((conflict, labels[conflict].tobytes()))
        return conflict

    def _follow_best_fit(self) -> None:
        self._to_beat, best = self.cutoff(), self.search.best
        if best and best[0].gate is not None and self.search.objective < self._guided_by:
            self._guided_by = self.search.objective
            gate = mixed_like(self._basis.from_data(best[0].gate), self._mixing)
            gate = gate[np.argsort(gate[:, 0])]
            self._rules.guide[:] = gate[self._high] - gate[self._low]


def _backjump(walker: Walker, conflict: Ints) -> None:
    """Leave the first node on the path that had retired all these rows: no gate lies below it."""
    stack, ids = walker.stack, walker.table.ids
    is_in_conflict = np.zeros(len(ids), bool)
    is_in_conflict[conflict] = True
    last_retired = is_in_conflict[ids].argmax()
    alive = np.count_nonzero(stack.marks[: stack.cursor[st.DEPTH] + 1, st.ACTIVE] > last_retired)
    stack.cursor[st.DEPTH] = alive - 1
