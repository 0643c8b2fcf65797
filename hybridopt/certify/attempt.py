"""One attempt at a tree for one bound, grown a record at a time."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hybridopt.certify import dividing
from hybridopt.certify.looks import Look, look
from hybridopt.certify.multipliers import Multipliers
from hybridopt.certify.writing import Draft, line_of
from hybridopt.checker import cells, duals, tree
from hybridopt.checker.claim import Array
from hybridopt.checker.setting import Setting
from hybridopt.search.engine.parts import for_each
from hybridopt.tracking import Search

_OPEN, _ROWS_A_PART, _SAMPLE_ROWS = 255, 1 << 19, 1000
_EXACT_WORK = 3e4  # of an exact leaf, counted in rows that are surveyed
import os
K = lambda name, default: float(os.environ.get(name, default))


class Attempt:
    """A leaf that cannot be divided, and falls short, lowers `bound` to what it reaches."""

    def __init__(
        self, search: Search, setting: Setting, bound: float, by_labels: bool, draft: Draft | None
    ) -> None:
        self._search, self.setting, self._by_labels, self.draft = search, setting, by_labels, draft
        self._stack, self._multipliers = tree.Stack(setting), Multipliers(setting)
        self.work, self._size, self.counts = 0.0, 16, np.zeros(7, int)
        self.cheaper: Array | None = None  # the labels of the leaf that has lowered the bound
        self.lower_to(bound)

    def lower_to(self, bound: float) -> None:
        """The margin is for a checker on another machine, which may round differently."""
        self.bound = bound
        self._needed = self.setting.needed(bound) * (1 + min(self._search.settings.gap / 100, 1e-8))

    @property
    def is_complete(self) -> bool:
        return not self._stack.size

    def advance(self) -> None:
        budget, stack, before = self._search.budget, self._stack, self.work
        budget.check_limits()
        room = max((stack.most - stack.size) // 16, 1)
        nodes = stack.pop(int(min(self._size, stack.size, room, budget.nodes_left)))
        steps = np.zeros(len(nodes), tree.STEP)
        steps["rule"] = _OPEN
        seen = self._end_by_cells(nodes, steps)
        lines = self._end_exactly(nodes, steps, seen)
        self._divide(nodes, steps, seen)
        stack.push(tree.children(self.setting, nodes, steps))
        if self.draft:
            self.draft.add(steps, lines)
        budget.count(len(nodes))
        self.counts += np.bincount(steps["rule"], minlength=7)
        each = (self.work - before) / len(nodes)
        self._size = int(np.clip(1e7 / each, 16, min(2 * self._size, tree.MOST_AT_ONCE)))
        self.work += 2e4

    def _in_parts(self, task: Callable[[Array], Any], at: Array, rows: int) -> list[Array]:
        """The arrays that `task` gives for these nodes."""
        self.work += len(at) * (rows + 200)
        parts = np.array_split(at, min(len(at), math.ceil(len(at) * rows / _ROWS_A_PART)))
        outcomes = for_each(self._search, np.errstate(all="ignore")(task), parts)
        return [*map(np.concatenate, zip(*outcomes, strict=True))]

    def _end_by_cells(self, nodes: Array, steps: Array) -> Look:
        """Many rows are seen in samples first, which end most nodes or show that nothing will."""
        setting, count, needed = self.setting, self.setting.data.count, self._needed
        stride, at, seen = count // _SAMPLE_ROWS if count > 4000 else 1, np.arange(len(nodes)), None
        while len(at):
            stride |= 1
            task = functools.partial(lambda by, part: look(setting, nodes[part], by), stride)
            new = Look(*self._in_parts(task, at, count // stride))
            seen = seen or new
            for known, values in zip(seen, new, strict=True):
                known[at] = values
            steps[at[new.proved >= needed]] = tree.ROWS, 0, stride
            if stride == 1:
                self._end_as_stationary(nodes, steps, at[new.proved < needed])
                break
            stride = max(stride // 6, 1)
            is_near = (new.likely > 0.8 * needed) & (new.doubt < count * K("NEAR", 0.5))
            is_near |= (new.likely > needed * stride) | (new.doubt < 0.01 * count)
            at = at[(new.proved < needed) & is_near]
            seen.base[np.setdiff1d(np.arange(len(nodes)), at)] -= 0.0
        assert seen is not None
        return seen

    def _end_as_stationary(self, nodes: Array, steps: Array, at: Array) -> None:
        setting, needed = self.setting, self._needed
        if setting.power != 2 or setting.is_gated or not len(at := at[dividing.on_faces(nodes[at]).all(axis=1)]):
            return
        penalties = np.square(dividing.widths(nodes) / 2).sum(axis=2).max(axis=1)
        values = np.rint(100 - np.log2(K("CAP", 0.6) * np.cbrt(penalties))).clip(0, 500)

        def bounds(part: Array) -> tuple[Array]:
            return (cells.stationary_bounds(setting, nodes[part], values[part]),)

        at = at[self._in_parts(bounds, at, setting.data.count // 3 + 1)[0] >= needed]
        steps["rule"][at], steps["value"][at] = tree.STATIONARY, values[at]

    def _end_exactly(self, nodes: Array, steps: Array, seen: Look) -> list[bytes]:
        setting, lines = self.setting, []
        is_open, is_last = steps["rule"] == _OPEN, (seen.doubt == 0) | (nodes["depth"] >= tree.MOST_DEPTH)
        is_labelled = np.array([sum(map(len, each)) >= len(each) + 1 for each in nodes["barred"]]) if setting.kind == "pwa" or setting.power < 2 else is_last
        is_likely = (seen.likely >= self._needed) & (setting.power == 2)
        is_due = is_last | is_likely | is_labelled
        if setting.kind == "hinge" or (setting.is_gated and setting.power == 1):
            is_due |= self._by_labels | (seen.doubt < K("DUE", 0.3) * setting.data.count)
        if setting.kind == "hinge":
            is_unsigned = is_open & is_due & ~is_likely & (nodes["signs"] == 0).any(axis=1)
            steps["rule"][is_unsigned] = tree.SIGN
            steps["index"][is_unsigned] = (nodes["signs"][is_unsigned] == 0).argmax(axis=1)
            is_due &= ~is_unsigned
        due = np.flatnonzero(is_open & is_due)
        for part in np.array_split(due, len(due) * setting.data.count // _ROWS_A_PART + 1):
            with np.errstate(all="ignore"):
                for j, labels, rest in zip(part, *duals.decided(setting, nodes[part]), strict=True):
                    self._search.budget.check_time()
                    wanted = 0.0 if is_likely[j] else self._needed - rest
                    if leaf := self._exact_leaf(nodes["signs"][j], labels, rest, wanted, is_labelled[j] or is_last[j], is_last[j]):
                        steps["rule"][j] = leaf[0]
                        lines.append(line_of(leaf[1]))
        return lines

    def _exact_leaf(
        self, signs: Array, labels: Array, rest: float, wanted: float, may_conflict: bool, is_last: bool
    ) -> tuple[int, duals.Terms] | None:
        best, reached = None, -math.inf
        self.work += _EXACT_WORK / 4
        for rule, terms in self._multipliers.candidates(signs, labels, wanted, may_conflict, is_last):
            self.work += _EXACT_WORK
            bound = duals.exact_bound(self.setting, rule == tree.DUAL, signs, labels, rest, terms)
            if bound >= self._needed:
                return rule, terms
            if bound > reached:
                best, reached = (rule, terms), bound
        if is_last:
            raise RuntimeError(("short", reached, self._needed, labels))
        return None

    def _divide(self, nodes: Array, steps: Array, seen: Look) -> None:
        setting = self.setting
        if not len(at := np.flatnonzero(steps["rule"] == _OPEN)):
            return
        nodes, seen = nodes[at], Look(*(values[at] for values in seen))
        widest = dividing.widths(nodes).max(axis=(1, 2), initial=1e-30)
        dimensions = setting.cells * (setting.points.shape[1] - 1)
        is_labelled = (seen.doubt <= K("DIM", 1) * dimensions - K("LOG", 0.5) * np.log2(widest)) | (widest < 1e-7)
        with np.errstate(all="ignore"):
            if self._by_labels:
                is_free = np.ones(len(at), bool)
                if setting.power == 2 and not setting.is_gated and setting.data.count > 40:
                    pivots = np.einsum("nkjj->nkj", seen.factors)[:, :, :-1]
                    swing = (self._needed - seen.base) * (pivots**-2.0).sum(axis=2).max(axis=1)
                    is_free = ~(swing < K("SWING", 0.1)) & (np.abs(nodes["box"][:, :, 1]) == 1).all(axis=(1, 2)) & ~dividing.on_faces(nodes).any(axis=1)
                is_labelled |= is_free
            if len(part := np.flatnonzero(~is_labelled)):
                seen = Look(*(values[part] for values in seen))
                index, value = dividing.cuts(setting, nodes[part], seen, self._needed)
                for name, values in zip(tree.STEP.names or (), (tree.CUT, index, value), strict=True):
                    steps[name][at[part]] = values
        if len(part := np.flatnonzero(is_labelled)):
            def task(some: Array) -> tuple[Array, Array]:
                return dividing.labellings(setting, nodes[some], self._needed)
            index, value = self._in_parts(task, part, 4 * setting.data.count)
            for name, values in zip(tree.STEP.names or (), (tree.LABEL, index, value), strict=True):
                steps[name][at[part]] = values
