"""A decorated function, which is compiled or loaded when Python first calls it."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from hybridopt.core import clock
from hybridopt.kernels.compiler import cache, native
from hybridopt.kernels.compiler.source import Source

_LOADING = threading.Lock()


class Kernel(Source):
    is_entry = False
    _loaded: Callable[[tuple[Any, ...]], Any] | None = None

    def __init__(self, function: Callable[..., Any], attribute: str, float_flags: str = "") -> None:
        super().__init__(function, attribute, float_flags)
        functools.update_wrapper(self, function)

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
            yield thing.lines, thing.signature, thing.attribute, thing.float_flags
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
