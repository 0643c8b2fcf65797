"""A decorated function as the compiler reads it."""

import ast
import builtins
import functools
import inspect
import linecache
import textwrap
from collections import ChainMap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast, get_type_hints

from hybridopt.kernels.compiler.types import CompileError, Record, Type, Unsupported, type_of


class Source:
    def __init__(self, function: Callable[..., Any], attribute: str, float_flags: str = "") -> None:
        self.function, self.name, self.code = function, function.__name__, function.__code__
        self.attribute, self.float_flags = attribute, float_flags
        self.namespace: Mapping[str, Any] = ChainMap(function.__globals__, vars(builtins))
        # Read now, as the file may be edited before the first call.
        linecache.checkcache(self.code.co_filename)
        self.lines = linecache.getlines(self.code.co_filename, function.__globals__)

    def place(self, line: int | None = None) -> str:
        """The file, from the top of its package so that installations can share code, and line."""
        parts = Path(self.code.co_filename).parts[-1 - self.function.__module__.count(".") :]
        return f"{'/'.join(parts)}:{line or self.code.co_firstlineno}"

    def tree(self) -> ast.FunctionDef:
        if not self.lines or self.code.co_freevars:
            raise CompileError(f"{self.place()}: a kernel needs a source file, and no closure")
        skipped = self.code.co_firstlineno - 1
        source = textwrap.dedent("".join(inspect.getblock(self.lines[skipped:])))
        return cast(ast.FunctionDef, ast.parse("\n" * skipped + source).body[0])

    @functools.cached_property
    def signature(self) -> tuple[Record, Type]:
        hints = get_type_hints(self.function, include_extras=True)
        names = self.code.co_varnames[: self.code.co_argcount]
        try:
            if {*hints} != {*names, "return"} or self.function.__defaults__:
                raise Unsupported("a kernel needs full annotations, and plain parameters")
            return Record(tuple(type_of(hints[n]) for n in names), names), type_of(hints["return"])
        except Unsupported as refusal:
            raise CompileError(f"{self.place()}: {refusal}") from None
