"""Bounds for a search that may not finish. A depth-first pass says little until its end."""

import functools
import math
from collections.abc import Callable, Generator

import numpy as np

from hybridopt.core import EPS, Floats, Loss
from hybridopt.search.assign.driver import Assignments, deal
from hybridopt.search.engine import Frame, Tree, Walk
from hybridopt.search.engine.schedule import (
    MILLISECOND,
    Activity,
    Job,
    Steps,
    threads_for,
    weighted,
)
from hybridopt.tracking import Search


def rising_bounds(tree: Tree, later: Callable[[], Tree] | None = None) -> list[Activity]:
    """Activities that begin once the search proves slow. `later` makes a better tree for them."""
    delay = 100 * MILLISECOND + 2000 * len(tree.frame.design.y)
    activities = [weighted(_RisingTargets(later or (lambda: tree)), 1 / 10, delay)]
    if tree.frame.design.loss is Loss.L2:
        activities.append(weighted(Steps(growing_groups(tree.search, tree.frame)), 1 / 25, delay))
    return activities


class _RisingTargets(Steps):
    """Its share grows after some seconds, when a proof may well be out of reach."""

    def __init__(self, make_tree: Callable[[], Tree]) -> None:
        def steps() -> Generator[Activity, None, bool]:
            return (yield from rising_targets(make_tree()))

        super().__init__(steps())
        self._work = 0

    def claim(self, work: int) -> Job | None:
        if job := super().claim(work):
            self._work += work
            self.share = min(max(self._work / (4000 * MILLISECOND), 1 / 10), 1 / 2)
        return job


def rising_targets(tree: Tree) -> Generator[Activity, None, bool]:
    """Passes that discard whatever reaches a target below the cutoff, and so prove the target."""
    proved, step, last_work = 0.0, 1 / 64, 0.0
    while math.isfinite(cutoff := tree.cutoff()) and cutoff - proved > 1e-3 * cutoff:
        target = min(proved + step * cutoff, (proved + cutoff) / 2)
        walk = Walk(tree, target=target, walkers=max(1, threads_for(tree.search) // 8))
        yield walk
        # Aim for three times the work of the last pass, so that all earlier ones cost little.
        growth = walk.work / max(last_work, MILLISECOND)
        step *= min(max(math.log(3) / math.log(max(growth, 1.01)), 0.5), 2.5)
        proved, last_work = target, walk.work
    return False


def growing_groups(search: Search, frame: Frame) -> Generator[Activity, None, bool]:
    """The optima of disjoint groups of rows add up to a bound, since one fit must serve them all.

    Small groups are quick to solve in any dimension. A gate is ignored, which only lowers them.
    """
    ranked, size = np.argsort(frame.values[-2]), frame.design.modes * len(frame.origin)
    while (count := len(ranked) // (size := size + 1 + size // 8)) > 1:
        if not math.isfinite(cutoff := frame.from_user(search.cutoff())):
            break
        thresholds = np.full(count, 2 * cutoff / count)
        tree = Assignments(search, frame, blocks=(*deal(ranked, count), thresholds))
        # One walker, because the kernel writes to the thresholds.
        yield Walk(tree, walkers=1, on_progress=functools.partial(_prove_sum, tree, thresholds))
    return False


def _prove_sum(tree: Tree, thresholds: Floats, walk: Walk) -> None:
    total = thresholds[walk.finished_roots(len(thresholds))].sum() * (1 - len(thresholds) * EPS)
    tree.search.prove(tree.frame.as_bound(float(total), "the optima of disjoint groups of rows"))
