"""Seeded multisets whose answer to Partition is chosen in advance."""

import numpy as np

from hybridopt.core import InputError, validation
from hybridopt.instances._subset_sum import LARGEST_SUM, best_split, is_within_reach

# By how much the best split is off; None for "by 2 or more".
ANSWERS = {"yes": 0, "no": None, "off-by-1": 1, "off-by-2": 2}

_TRIES = 200


def multiset(count: int, bits: int, answer: str = "yes", seed: int = 0) -> tuple[int, ...]:
    """Draw `count` positive whole numbers below 2**bits, to give to `partition`.

    Args:
        answer: "yes" plants an equal split. "no" has none although its sum is even. "off-by-1" and
            "off-by-2" plant a split that misses by that much, and have no better one.
    """
    count, bits = validation.as_integer("count", count, 2), validation.as_integer("bits", bits, 2)
    miss = ANSWERS[validation.as_choice("answer", answer, tuple(ANSWERS))]
    if bits > 52 or count << bits > LARGEST_SUM or not is_within_reach(count, count << bits):
        raise InputError(f"{count} entries of {bits} bits are too large to split exactly")
    generator = np.random.default_rng([validation.as_integer("seed", seed, 0), count, bits])
    # With more entries than bits, nearly every even sum can be halved. Then all entries but one
    # are made multiples of 3, so that the two parts differ modulo 3.
    is_crowded = miss in (None, 2) and count > bits + 2
    for step in (3,) if is_crowded else (1, 3):
        for _ in range(_TRIES):
            entries = _planted(generator, count, 1 << bits, step, miss)
            if entries is not None:
                imbalance = best_split(entries)[0]
                if imbalance == miss or (miss is None and imbalance > 0 and imbalance % 2 == 0):
                    return entries
    raise InputError(f"found no {answer!r} multiset of {count} entries of {bits} bits; allow more")


def _planted(
    generator: np.random.Generator, count: int, limit: int, step: int, miss: int | None
) -> tuple[int, ...] | None:
    """The last entry drawn closes the gap between two parts, all but `miss`."""
    entries = (step * generator.integers(1, -(-limit // step), count - 1)).tolist()
    if miss is None:
        last = int(generator.integers(1, limit))
        is_usable = (last + sum(entries)) % 2 == 0 and (step == 1 or last % step != 0)
    else:
        gap = 0
        for entry in entries:  # any side will do while the gap stays within one entry's reach
            sign = 1 if generator.random() < 0.5 else -1
            gap += sign * entry if abs(gap + sign * entry) < limit else -sign * entry
        last = abs(gap) + (miss if generator.random() < 0.5 else -miss)
        is_usable = 0 < last < limit
    return tuple(generator.permutation([*entries, last]).tolist()) if is_usable else None
