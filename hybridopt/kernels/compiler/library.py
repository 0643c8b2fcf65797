"""The functions of Python, `math` and NumPy that a kernel may call."""

import ast
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from hybridopt.kernels import intrinsics
from hybridopt.kernels.compiler import arrays, lanes, scalars
from hybridopt.kernels.compiler.emitter import Emitter
from hybridopt.kernels.compiler.scalars import compare, convert, select
from hybridopt.kernels.compiler.types import FLOAT, INT, SCALARS, SINGLE, Record, Value, constant


def _of_float(name: str, out: Emitter, value: Value) -> Value:
    return _call(name, out, convert(out, value, FLOAT))


def _call(name: str, out: Emitter, *values: Value, flags: str = "") -> Value:
    kind = values[0].type
    name = f"llvm.{name}.f{32 if kind == SINGLE else 64}"
    return Value(kind, (out.call(kind.leaves[0], name, *values, flags=flags),))


def _abs(out: Emitter, value: Value) -> Value:
    if value.type in scalars.FLOATS:
        return _call("fabs", out, value)
    return scalars.extreme(ast.Gt, out, scalars.negate(out, convert(out, value, INT)), value)


def _sign(out: Emitter, value: Value) -> Value:
    for order, sign in ((ast.Gt, 1), (ast.Lt, -1)):
        has_sign = compare(out, order, value, constant(0))
        value = select(out, has_sign, convert(out, constant(sign), value.type), value)
    return value


def _least(out: Emitter, first: Value, second: Value) -> Value:
    both = convert(out, first, FLOAT), convert(out, second, FLOAT)
    return _call("minnum", out, *both, flags="nnan nsz")


def _short(out: Emitter, value: Value) -> Value:
    top = constant(intrinsics.LARGEST_SHORT)
    capped = scalars.extreme(ast.Gt, out, constant(0), scalars.extreme(ast.Lt, out, value, top))
    # Through 32 bits, because AVX2 has no vector conversion to 64.
    return out.value(INT, f"zext i32 {out.word(f'fptosi {capped} to i32')} to i64")


def _trailing_zeros(out: Emitter, bits: Value) -> Value:
    return Value(INT, (out.call("i64", "llvm.cttz.i64", convert(out, bits, INT), constant(False)),))


def _len(out: Emitter, value: Value) -> Value:
    is_tuple = isinstance(value.type, Record)
    return constant(len(value.items())) if is_tuple else arrays.shape(value)[0]


FUNCTIONS: dict[object, Callable[..., Value]] = {
    abs: _abs,
    divmod: scalars.divide,
    len: _len,
    max: partial(scalars.extreme, ast.Gt),
    min: partial(scalars.extreme, ast.Lt),
    np.int64: partial(scalars.cast, kind=INT),
    np.sign: _sign,
    intrinsics.least: _least,
    intrinsics.short: _short,
    intrinsics.lanes_at: lanes.load,
    intrinsics.least_lanes: partial(lanes.combine, "umin"),
    intrinsics.add_lanes: partial(lanes.combine, "uadd.sat"),
    intrinsics.sum_lanes: lanes.total,
    intrinsics.trailing_zeros: _trailing_zeros,
    **{name: partial(scalars.cast, kind=kind) for name, kind in SCALARS.items()},
    **{
        getattr(math, name): partial(_of_float, name)
        for name in ("sqrt", "exp", "log", "log2", "sin", "cos")
    },
}
# What each way to make an array fills it with.
FILLINGS: dict[object, Value | None] = {
    np.empty: None,
    np.zeros: constant(False),
    np.ones: constant(True),
}
