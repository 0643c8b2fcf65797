"""A decorated function, which is compiled or loaded when Python first calls it."""

import ast
import builtins
import functools
import inspect
import linecache
import os
import textwrap
import threading
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, cast, get_type_hints

from hybridopt.core import clock
from hybridopt.kernels.compiler import cache, native
from hybridopt.kernels.compiler.types import CompileError, Record, Type, Unsupported, type_of

_LOADING = threading.Lock()


class Kernel:
    def __init__(self, function: Callable[..., Any], attribute: str, float_flags: str = "") -> None:
        functools.update_wrapper(self, function)
        self.function, self.name, self.code = function, function.__name__, function.__code__
        self.attribute, self.float_flags, self.is_entry = attribute, float_flags, False
        self.namespace: Mapping[str, Any] = ChainMap(function.__globals__, vars(builtins))
        # Read now, as the file may be edited before the first call.
        linecache.checkcache(self.code.co_filename)
        self._lines = linecache.getlines(self.code.co_filename, function.__globals__)
        self._loaded: Callable[[tuple[Any, ...]], Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        return (self._loaded or self._load())(arguments)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    def _load(self) -> Callable[[tuple[Any, ...]], Any]:
        with clock.paused(), _LOADING:
            if self._loaded is None:
                file = self.cache_file()
                if (code := cache.read(file)) is None:
                    cache.announce_compilation()
                    code = native.object_code(self.llvm_text())
                    with suppress(OSError):
                        cache.write(file, code)
                self._loaded = native.load(code)
            return self._loaded

    def cache_file(self) -> Path:
        ingredients = [native.host(), _checks_bounds(), *_ingredients(self, (), set())]
        return cache.file_for(self.name, repr(ingredients))

    def llvm_text(self) -> str:
        from hybridopt.kernels.compiler.program import module_text

        return module_text(self, _checks_bounds())

    def place(self, line: int | None = None) -> str:
        """The file, from the top of its package so that installations can share code, and line."""
        parts = Path(self.code.co_filename).parts[-1 - self.function.__module__.count(".") :]
        return f"{'/'.join(parts)}:{line or self.code.co_firstlineno}"

    def tree(self) -> ast.FunctionDef:
        if not self._lines or self.code.co_freevars:
            raise CompileError(f"{self.place()}: a kernel needs a source file, and no closure")
        skipped = self.code.co_firstlineno - 1
        source = textwrap.dedent("".join(inspect.getblock(self._lines[skipped:])))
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


def _checks_bounds() -> bool:
    return os.environ.get("HYBRIDOPT_BOUNDSCHECK", "0") not in ("", "0")


def _ingredients(thing: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """The source and types of each kernel within reach, and each value that their `names` find."""
    namespace: Mapping[str, Any] = {}
    if isinstance(thing, Kernel):
        yield thing.place()
        names = thing.code.co_names
        if thing not in seen:
            seen.add(thing)
            namespace = thing.namespace
            yield thing._lines, thing.signature, thing.attribute, thing.float_flags
    elif isinstance(thing, ModuleType):
        namespace = {} if (thing, names) in seen else vars(thing)
        seen.add((thing, names))
    elif isinstance(thing, int | float | tuple):
        yield thing
    else:
        yield getattr(thing, "__module__", None), getattr(thing, "__name__", None)
    for name in names:
        if name in namespace:
            yield name
            yield from _ingredients(namespace[name], names, seen)
