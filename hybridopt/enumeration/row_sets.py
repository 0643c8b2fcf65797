"""Batches of sets of rows: one set an array row, packed 64 rows to a word."""

from collections.abc import Iterable, Iterator

import numpy as np

from hybridopt.core import Bools, Floats, Ints, Words
from hybridopt.enumeration.set_costs import move_distinct_to_front

_BATCH_WORDS = 1 << 18


def words_for(rows: int) -> int:
    return -(-rows // 64)


def empty_batch(rows: int) -> Words:
    return np.empty((max(1, _BATCH_WORDS // words_for(rows)), words_for(rows)), np.uint64)


def pack(members: Bools) -> Words:
    padded = np.zeros(64 * words_for(len(members)), bool)
    padded[: len(members)] = members
    return np.packbits(padded, bitorder="little").view("<u8").astype(np.uint64)


def unpack(words: Words, rows: int) -> Bools:
    octets = words.astype("<u8").view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=rows, bitorder="little") > 0


def holding(sets: Words, row: int, universe: Words) -> Words:
    """Each set within `universe`, replaced by its complement there if it lacks `row`."""
    has_row = (sets[:, row // 64] >> np.uint64(row % 64)) & np.uint64(1)
    return np.where(has_row[:, None], sets, ~sets) & universe


def distinct(sets: Words) -> Words:
    """Overwrites `sets`."""
    return sets[: move_distinct_to_front(sets, np.empty(len(sets), np.int64))]


def distinct_columns(matrix: Floats) -> tuple[Ints, Ints]:
    """The first copy of each column, in order, and for each column the number of its first copy."""
    bits = np.add(matrix.T, 0.0, order="C").view(np.uint64)  # adding 0 turns -0.0 into 0.0
    position = np.empty(len(bits), np.int64)
    first = np.empty(move_distinct_to_front(bits, position), np.int64)
    first[position[::-1]] = np.arange(len(bits))[::-1]
    return first, position


def merged(batches: Iterable[Words]) -> Words:
    """The distinct sets of all batches, without ever holding many repeats."""
    held: list[Words] = []
    count = kept = 0
    for batch in batches:
        held.append(batch)
        count += len(batch)
        if count > 2 * kept + _BATCH_WORDS // batch.shape[1]:
            held = [distinct(np.concatenate(held))]
            count = kept = len(held[0])
    return distinct(np.concatenate(held))


def combined(operation: np.ufunc, batches: Iterable[Words], others: Words) -> Iterator[Words]:
    """`operation` of every set in `batches` with every one of `others`, in batches."""
    words = others.shape[1]
    size = max(1, _BATCH_WORDS // words)
    step = max(1, size // len(others))
    for batch in batches:
        for start in range(0, len(batch), step):
            for other in range(0, len(others), size):
                pairs = operation(batch[start : start + step, None], others[other : other + size])
                yield distinct(pairs.reshape(-1, words))


def subsets_holding(row: int, members: Bools) -> Iterator[Words]:
    """Every subset of `members` that holds `row`. There are at most 64 rows in all."""
    others = [int(i) for i in np.flatnonzero(members) if i != row]
    low = np.array([1 << row], np.uint64)
    for i in others[:16]:
        low = np.concatenate([low, low | np.uint64(1 << i)])
    for pattern in range(1 << len(others[16:])):
        high = sum(1 << i for bit, i in enumerate(others[16:]) if pattern >> bit & 1)
        yield (low | np.uint64(high))[:, None]
