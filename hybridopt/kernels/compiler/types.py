"""The types of the subset. A value of any type is a flat list of machine words, its leaves."""

import functools
import struct
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray


class CompileError(Exception):
    """A kernel is outside the subset. The message starts with its file and line."""


class Unsupported(Exception):
    """A `CompileError` that has no place yet."""


@dataclass(frozen=True)
class Scalar:
    name: str
    llvm: str

    @property
    def leaves(self) -> list[str]:
        return [self.llvm]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Array:
    """Always C-contiguous, so an address and a shape describe it."""

    dtype: str
    rank: int

    @property
    def leaves(self) -> list[str]:
        return ["ptr"] + ["i64"] * self.rank

    def __str__(self) -> str:
        return f"{self.rank}-D {self.dtype} array"


@dataclass(frozen=True)
class Record:
    """A tuple, or with `names` a NamedTuple."""

    items: tuple["Type", ...]
    names: tuple[str, ...] = ()

    @property
    def leaves(self) -> list[str]:
        return [leaf for item in self.items for leaf in item.leaves]

    def __str__(self) -> str:
        return f"({', '.join(self.names or map(str, self.items))})" if self.items else "None"


Type = Scalar | Array | Record
NONE = Record(())
BOOL, INT = Scalar("bool", "i1"), Scalar("int", "i64")
WORD, FLOAT = Scalar("uint64", "i64"), Scalar("float", "double")
SINGLE = Scalar("float32", "float")
SCALARS: dict[object, Scalar] = {
    bool: BOOL,
    int: INT,
    np.uint64: WORD,
    np.float32: SINGLE,
    float: FLOAT,
}
# For each dtype: how an entry is stored, and what it is once read.
ELEMENTS = {
    "bool": ("i8", BOOL),
    "int16": ("i16", INT),
    "uint16": ("i16", INT),
    "int64": ("i64", INT),
    "uint64": ("i64", WORD),
    "float32": ("float", SINGLE),
    "float64": ("double", FLOAT),
}
_DTYPES = {NDArray[np.dtype(name).type]: name for name in ELEMENTS}  # type: ignore[misc]


class Value(NamedTuple):
    type: Type
    leaves: tuple[str, ...]

    def __str__(self) -> str:
        return ", ".join(map(" ".join, zip(self.type.leaves, self.leaves, strict=True)))

    @property
    def word(self) -> str:
        return self.leaves[0]

    @property
    def literal(self) -> int | None:
        return int(self.word) if self.type == INT and self.word[0] != "%" else None

    def items(self) -> list["Value"]:
        if not isinstance(self.type, Record):
            raise Unsupported(f"expected a tuple, not {self.type}")
        rest = iter(self.leaves)
        return [Value(item, tuple(next(rest) for _ in item.leaves)) for item in self.type.items]


def record(items: list[Value], names: tuple[str, ...] = ()) -> Value:
    leaves = tuple(leaf for item in items for leaf in item.leaves)
    return Value(Record(tuple(item.type for item in items), names), leaves)


def constant(thing: object) -> Value:
    if isinstance(thing, bool):
        return Value(BOOL, (str(thing).lower(),))
    if isinstance(thing, int) and -(2**63) <= thing < 2**64:
        return Value(INT if thing < 2**63 else WORD, (str(int(thing)),))
    if isinstance(thing, float):
        return Value(FLOAT, ("0x" + struct.pack(">d", thing).hex(),))
    if isinstance(thing, tuple):
        return record([*map(constant, thing)], getattr(thing, "_fields", ()))
    raise Unsupported(f"{thing!r} is no constant that a kernel can use")


@functools.cache
def type_of(annotation: Any) -> Type:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is type(None):
        return NONE
    if annotation in SCALARS:
        return SCALARS[annotation]
    if annotation in _DTYPES:
        return Array(_DTYPES[annotation], 1)
    if origin is Annotated and arguments[0] in _DTYPES:
        return Array(_DTYPES[arguments[0]], arguments[1])
    if origin is tuple:
        return Record(tuple(map(type_of, arguments)))
    if hasattr(annotation, "_fields"):
        hints = get_type_hints(annotation, include_extras=True)
        return Record(tuple(map(type_of, hints.values())), annotation._fields)
    raise Unsupported(f"{annotation} is no type that a kernel can use")
