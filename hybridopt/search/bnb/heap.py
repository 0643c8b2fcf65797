"""A binary min-heap of slot numbers. `slots` is a permutation whose tail lists the free slots."""

from hybridopt.core.types import Floats, Ints
from hybridopt.kernels.compiler import kernel


@kernel
def push(keys: Floats, slots: Ints, size: int, key: float) -> None:
    """Add the first free slot, `slots[size]`, under `key`."""
    slot, at = slots[size], size
    while at > 0 and keys[(at - 1) // 2] > key:
        keys[at], slots[at] = keys[(at - 1) // 2], slots[(at - 1) // 2]
        at = (at - 1) // 2
    keys[at], slots[at] = key, slot


@kernel
def pop(keys: Floats, slots: Ints, size: int) -> int:
    """Remove and return the slot of least key; it becomes the first free one."""
    top, last = slots[0], size - 1
    key, slot, at = keys[last], slots[last], 0
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += child + 1 < last and keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[at], slots[at] = keys[child], slots[child]
        at = child
    keys[at], slots[at] = key, slot
    slots[last] = top
    return int(top)
