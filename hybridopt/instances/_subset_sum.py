"""The most even split of a multiset, in integer arithmetic."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from hybridopt.core import InputError, Ints

# Up to here, every partial sum and its half is a double exactly.
LARGEST_SUM = 2**53 - 1
_SUM_RULE = "their sum must be below 2**53, for double precision to hold the data exactly"

_MOST_ENTRIES = 1000
_MOST_ENTRIES_LISTED, _MOST_BITS = 44, 4 * 10**9


def as_multiset(entries: Any) -> tuple[int, ...]:
    if isinstance(entries, str | bytes | dict) or not isinstance(entries, Iterable):
        raise InputError(f"the multiset must be a list of whole numbers, not {entries!r}")
    checked = []
    for at, entry in enumerate(entries):
        is_real = isinstance(entry, numbers.Real) and not isinstance(entry, bool)
        if not is_real or entry in (np.inf, -np.inf) or entry % 1 != 0:
            raise InputError(f"entry {at} of the multiset is {entry!r}, not a whole number")
        if entry <= 0:
            raise InputError(f"entry {at} of the multiset is {entry}, but entries must be positive")
        if entry > LARGEST_SUM:
            raise InputError(f"entry {at} of the multiset is too large: {_SUM_RULE}")
        checked.append(int(entry))
        if at == _MOST_ENTRIES:
            raise InputError(f"the multiset has more than {_MOST_ENTRIES} entries")
    if not checked:
        raise InputError("the multiset is empty")
    if sum(checked) > LARGEST_SUM:
        raise InputError(f"the entries of the multiset are too large: {_SUM_RULE}")
    return tuple(checked)


def is_within_reach(count: int, total: int) -> bool:
    return count <= _MOST_ENTRIES_LISTED or count * total <= _MOST_BITS


def best_split(entries: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
    """The least difference between two parts' sums, and the indices of the larger part."""
    count, total = len(entries), sum(entries)
    if not is_within_reach(count, total):
        raise InputError(
            f"the multiset is too large to split exactly: beyond {_MOST_ENTRIES_LISTED} entries, "
            f"their number times their sum must be at most {_MOST_BITS:.0e}"
        )
    by_sums = count > _MOST_ENTRIES_LISTED or count * total < min(_MOST_BITS, 1000 << count // 2)
    smaller = _by_reachable_sums(entries) if by_sums else _by_halves(entries)
    larger = tuple(at for at in range(count) if at not in smaller)
    return 2 * sum(entries[at] for at in larger) - total, larger


def _by_reachable_sums(entries: tuple[int, ...]) -> set[int]:
    """Bit t of `reachable[k]` says that some of the first k entries add up to t."""
    up_to_half, reachable = (2 << sum(entries) // 2) - 1, [1]
    for entry in entries:
        reachable.append((reachable[-1] | reachable[-1] << entry) & up_to_half)
    left, chosen = reachable[-1].bit_length() - 1, set()
    for at in reversed(range(len(entries))):
        if not reachable[at] >> left & 1:
            chosen.add(at)
            left -= entries[at]
    return chosen


def _by_halves(entries: tuple[int, ...]) -> set[int]:
    """Horowitz and Sahni: match each sum of one half with the best sum of the other."""
    middle, half = len(entries) // 2, sum(entries) // 2
    first, second = _all_sums(entries[:middle]), _all_sums(entries[middle:])
    order = np.argsort(second)
    partners = order[np.searchsorted(second[order], half - first, side="right") - 1]
    best = int(np.where(first <= half, first + second[partners], -1).argmax())
    bits = best | int(partners[best]) << middle
    return {at for at in range(len(entries)) if bits >> at & 1}


def _all_sums(entries: tuple[int, ...]) -> Ints:
    sums = np.zeros(1, np.int64)
    for entry in entries:
        sums = np.concatenate([sums, sums + entry])
    return sums
