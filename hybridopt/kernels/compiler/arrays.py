"""Entries, views and allocation of arrays."""

import ast
import functools

import numpy as np

from hybridopt.kernels.compiler.emitter import Emitter
from hybridopt.kernels.compiler.scalars import binary, cast, compare, convert, extreme, select
from hybridopt.kernels.compiler.types import (
    BOOL,
    ELEMENTS,
    FLOAT,
    INT,
    WORD,
    Array,
    Unsupported,
    Value,
    constant,
)

_ZERO = constant(0)
# These tell LLVM that a store to a float changes no integer, and so on.
_ALIAS_TAGS = {
    name: f"!tbaa !{n}" for n, name in enumerate(("i8", "i16", "i64", "float", "double"), 1)
}
METADATA = '!0 = !{!"entries"}\n' + "\n".join(
    f'!{n} = !{{!1{n}, !1{n}, i64 0}}\n!1{n} = !{{!"{name}", !0, i64 0}}'
    for n, name in enumerate(_ALIAS_TAGS, 1)
)


def type_of_array(value: Value) -> Array:
    if not isinstance(value.type, Array):
        raise Unsupported(f"expected an array, not {value.type}")
    return value.type


def shape(array: Value) -> list[Value]:
    return [Value(INT, (array.leaves[1 + axis],)) for axis in range(type_of_array(array).rank)]


def _product(out: Emitter, factors: list[Value]) -> Value:
    return functools.reduce(functools.partial(binary, out, ast.Mult), factors)


def _view(out: Emitter, array: Value, first: Value, lengths: list[Value]) -> Value:
    """The array with these `lengths` that starts at `array[first]`."""
    dtype, offset = type_of_array(array).dtype, _product(out, [first, *shape(array)[1:]])
    start = out.word(f"getelementptr inbounds {ELEMENTS[dtype][0]}, ptr {array.word}, {offset}")
    out.sources[start].add(array.word)
    return Value(Array(dtype, len(lengths)), (start, *(length.word for length in lengths)))


def _from_start(out: Emitter, index: Value, length: Value) -> Value:
    if index.type not in (INT, WORD):
        raise Unsupported(f"an index must be an integer, not {index.type}")
    if index.type == WORD or (index.literal is not None and index.literal >= 0):
        return cast(out, index, INT)
    is_negative = compare(out, ast.Lt, index, _ZERO)
    return select(out, is_negative, binary(out, ast.Add, index, length), index)


def at(out: Emitter, array: Value, index: Value, is_checked: bool = False) -> Value:
    """`array[index]` as a view, which for a single entry has rank 0."""
    if not shape(array):
        raise Unsupported("too many indices")
    length, *rest = shape(array)
    index = _from_start(out, index, length)
    if is_checked:
        is_inside = out.value(BOOL, f"icmp ult {index}, {length.word}")
        out.require(is_inside, IndexError, "index out of bounds")
    return _view(out, array, index, rest)


def between(out: Emitter, array: Value, start: Value | None, stop: Value | None) -> Value:
    if not shape(array):
        raise Unsupported("too many indices")
    length, *rest = shape(array)

    def clamped(end: Value, lowest: Value) -> Value:
        end = extreme(ast.Gt, out, _from_start(out, end, length), lowest)
        return extreme(ast.Lt, out, end, length)

    start = _ZERO if start is None else clamped(start, _ZERO)
    stop = length if stop is None else clamped(stop, start)
    return _view(out, array, start, [binary(out, ast.Sub, stop, start), *rest])


def read(out: Emitter, view: Value) -> Value:
    if shape(view):
        return view
    stored, kind = ELEMENTS[dtype := type_of_array(view).dtype]
    word = out.word(f"load {stored}, {view}, {_ALIAS_TAGS[stored]}")
    if stored == kind.llvm:
        return Value(kind, (word,))
    if kind == BOOL:
        return out.value(kind, f"icmp ne i8 {word}, 0")
    return out.value(kind, f"{'zext' if dtype == 'uint16' else 'sext'} i16 {word} to i64")


def write(out: Emitter, view: Value, value: Value) -> None:
    """Set an entry, fill a view with a number, or copy an array of the same shape into it."""
    out.written.add(view.word)
    dtype = type_of_array(view).dtype
    stored, kind = ELEMENTS[dtype]
    if not shape(view):
        value = convert(out, value, kind)
        word, how = value.word, "zext" if kind == BOOL else "trunc"
        word = word if stored == kind.llvm else out.word(f"{how} {value} to {stored}")
        out.do(f"store {stored} {word}, {view}, {_ALIAS_TAGS[stored]}")
    elif isinstance(value.type, Array):
        for lengths in zip(shape(view), shape(convert(out, value, view.type)), strict=True):
            out.require(compare(out, ast.Eq, *lengths), ValueError, "the shapes differ")
        size = _product(out, [constant(np.dtype(dtype).itemsize), *shape(view)])
        ends = f"ptr {view.word}", f"ptr {value.word}"
        out.call("void", "llvm.memmove.p0.p0.i64", *ends, size, constant(False))
    else:
        size = _product(out, shape(view))
        with out.counting(size) as (index, _):
            write(out, _view(out, Value(Array(dtype, 1), (view.word, size.word)), index, []), value)


def allocate(out: Emitter, lengths: list[Value], dtype: str) -> Value:
    if dtype not in ELEMENTS or not lengths:
        raise Unsupported(f"a {Array(dtype, len(lengths))} is not supported")
    factors = [constant(np.dtype(dtype).itemsize), *(convert(out, n, INT) for n in lengths)]
    is_valid = compare(out, ast.GtE, extreme(ast.Lt, out, *factors), _ZERO)
    out.require(is_valid, ValueError, "negative length")
    rough_size = _product(out, [cast(out, factor, FLOAT) for factor in factors])  # cannot overflow
    out.require(compare(out, ast.Lt, rough_size, constant(2.0**62)), MemoryError, "array too large")
    start = out.word(f"call ptr @allocate(ptr %state, {_product(out, factors)})")
    out.require(out.value(BOOL, f"icmp ne ptr {start}, null"), MemoryError, "out of memory")
    out.allocations += 1
    return Value(Array(dtype, len(lengths)), (start, *(length.word for length in factors[1:])))
