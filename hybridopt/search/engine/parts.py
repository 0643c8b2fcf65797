"""A pass over many rows, in parts that share the threads and that a time limit can stop."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hybridopt.core import Ints, clock
from hybridopt.tracking import Search, linear_algebra

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")

_WORK_A_PART = 1e7  # in nanoseconds


def row_parts(rows: int, work_a_row: float) -> list[slice]:
    size = max(int(_WORK_A_PART / work_a_row), 256)
    return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]


def copy_of_rows(search: Search, table: NDArray[Any], order: Ints | None = None) -> NDArray[Any]:
    """A copy of an array whose last axis is the rows, or of the rows in `order`."""
    rows = table.shape[-1] if order is None else len(order)
    if len(parts := row_parts(rows, 20 * (1 + table[..., :1].size))) <= 1:
        return table.copy() if order is None else table.take(order, axis=-1)
    copy = np.empty((*table.shape[:-1], rows), table.dtype)

    def fill(part: slice) -> None:
        copy[..., part] = table[..., part] if order is None else table.take(order[part], axis=-1)

    for_each(search, fill, parts)
    return copy


def for_each(
    search: Search, task: Callable[[Part], Outcome], parts: Sequence[Part]
) -> list[Outcome]:
    """The outcomes come in the order of the parts, so their sum does not depend on the threads."""
    budget, threads, outcomes = search.budget, min(search.settings.threads, len(parts)), []
    if threads <= 1:
        for part in parts:
            budget.check_time()
            outcomes.append(task(part))
        return outcomes
    pool = ThreadPoolExecutor(threads, initializer=clock.adopt, initargs=(budget.clock,))
    with linear_algebra.held_to(1):  # its own threads would compete with these
        try:
            for outcome in pool.map(task, parts):
                budget.check_time()
                outcomes.append(outcome)
        finally:
            pool.shutdown(cancel_futures=True)
    return outcomes
