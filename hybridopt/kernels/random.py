"""SplitMix64 on a state that the caller owns, so that no global generator is touched."""

import math

import numpy as np

from hybridopt.core.types import Words
from hybridopt.kernels.compiler import inlined, kernel


@inlined
def mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inlined
def uniform(state: Words) -> float:
    """A number in [0, 1)."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return float(mix(state[0]) >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: Words, count: int) -> int:
    return int(uniform(state) * count)


@kernel
def normal(state: Words) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(state)))
    return radius * math.cos(2.0 * math.pi * uniform(state))
