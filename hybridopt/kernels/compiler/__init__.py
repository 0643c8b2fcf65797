"""Compiles annotated Python to machine code. docs/internals/compiler.md describes the subset."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from hybridopt.kernels.compiler.kernels import Kernel

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compiled for size, which is quick to do. Its loops stay scalar."""
    return cast(F, Kernel(function, "noinline optsize"))


def inlined(function: F) -> F:
    """A few lines that become part of each caller."""
    return cast(F, Kernel(function, "alwaysinline"))


def hot_loop(function: F) -> F:
    """A kernel whose loops over the rows should vectorise."""
    return cast(F, Kernel(function, "noinline"))


def fused_loop(function: F) -> F:
    """A `hot_loop` that may round a * b + c once instead of twice."""
    return cast(F, Kernel(function, "noinline", "contract"))


def summing_loop(function: F) -> F:
    """A `fused_loop` whose sums may be reordered. LLVM may then turn x * (1 / y) into x / y."""
    return cast(F, Kernel(function, "noinline", "contract reassoc"))


def entry(function: F) -> F:
    """A `kernel`, or above another decorator that kind, which Python calls and `warm` compiles."""
    marked: Any = function if isinstance(function, Kernel) else kernel(function)
    marked.is_entry = True
    return cast(F, marked)
