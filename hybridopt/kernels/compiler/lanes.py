"""Vectors of 16-bit integers. LLVM cuts one into as many registers as the processor needs."""

from hybridopt.kernels.compiler.emitter import Emitter
from hybridopt.kernels.compiler.scalars import convert
from hybridopt.kernels.compiler.types import INT, Array, Scalar, Value
from hybridopt.kernels.intrinsics import LANES

_VECTOR = Scalar("lanes", f"<{LANES} x i16>")


def load(out: Emitter, array: Value, start: Value) -> Value:
    array, start = convert(out, array, Array("uint16", 1)), convert(out, start, INT)
    address = out.word(f"getelementptr inbounds i16, ptr {array.word}, {start}")
    return out.value(_VECTOR, f"load {_VECTOR.llvm}, ptr {address}, align 2")


def combine(name: str, out: Emitter, first: Value, second: Value) -> Value:
    both = convert(out, first, _VECTOR), convert(out, second, _VECTOR)
    return Value(_VECTOR, (out.call(_VECTOR.llvm, f"llvm.{name}.v{LANES}i16", *both),))


def total(out: Emitter, lanes: Value) -> Value:
    wide = f"<{LANES} x i32>"
    widened = out.word(f"zext {convert(out, lanes, _VECTOR)} to {wide}")
    added = out.call("i32", f"llvm.vector.reduce.add.v{LANES}i32", f"{wide} {widened}")
    return out.value(INT, f"zext i32 {added} to i64")
