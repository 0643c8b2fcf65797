"""Functions that the compiler turns into one instruction."""


def least(first: float, second: float) -> float:
    """min without NaNs. LLVM makes `a[i] = min(a[i], x)` a masked store, which is often slow."""
    return min(first, second)


def trailing_zeros(bits: int) -> int:
    return (bits & -bits).bit_length() - 1 if bits else 64
