"""Arithmetic on single numbers, with Python's rules for integers and IEEE's for floats."""

import ast
import functools
from collections.abc import Callable

from hybridopt.kernels.compiler.emitter import Emitter
from hybridopt.kernels.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    SINGLE,
    WORD,
    Record,
    Scalar,
    Type,
    Unsupported,
    Value,
    constant,
    record,
)

_WIDENING: list[Type] = [BOOL, INT, WORD, SINGLE, FLOAT]
FLOATS = SINGLE, FLOAT
_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_BITWISE = {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"}
_ORDERS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"}


def widest(*kinds: Type) -> Type:
    for kind in kinds:
        if kind not in _WIDENING:
            raise Unsupported(f"expected a number, not {kind}")
    return max(kinds, key=_WIDENING.index)


def cast(out: Emitter, value: Value, kind: Type) -> Value:
    """What `kind(value)` gives."""
    if widest(value.type) == kind or {value.type, kind} == {INT, WORD}:
        return Value(kind, value.leaves)
    if kind == BOOL:
        return compare(out, ast.NotEq, value, constant(0))
    sign = "s" if INT in (value.type, kind) else "u"
    if value.type not in FLOATS:
        how = f"{sign}itofp" if kind in FLOATS else "zext"
    else:
        how = "fpext" if kind == FLOAT else "fptrunc" if kind == SINGLE else f"fpto{sign}i"
    result = out.value(kind, f"{how} {value} to {kind.leaves[0]}")
    # Out of range, the integer is arbitrary, but the rest of the kernel keeps its meaning.
    return out.value(kind, f"freeze {result}") if how.startswith("fpto") else result


def convert(out: Emitter, value: Value, kind: Type) -> Value:
    """The same where the source does not ask for it, so that nothing may be cut off."""
    given = value.type
    if given == kind:
        return value
    if isinstance(given, Record) and isinstance(kind, Record):
        if len(given.items) == len(kind.items) and kind.names in ((), given.names):
            pairs = zip(value.items(), kind.items, strict=True)
            return record([convert(out, *pair) for pair in pairs], kind.names)
    elif isinstance(given, Scalar) and isinstance(kind, Scalar) and widest(given, kind) == kind:
        may_be_negative = given == INT and (value.literal is None or value.literal < 0)
        if not (kind == WORD and may_be_negative):
            return cast(out, value, kind)
    raise Unsupported(f"expected {kind}, not {given}")


def select(out: Emitter, condition: Value, chosen: Value, other: Value) -> Value:
    return out.value(chosen.type, f"select {condition}, {chosen}, {other}")


def choose(
    out: Emitter, condition: Value, chosen: Callable[[], Value], other: Callable[[], Value]
) -> Value:
    """A conditional expression, which evaluates only one of its branches."""
    otherwise, resumed, end = out.fresh(), out.fresh(), out.fresh()
    out.leave_unless(condition, otherwise)
    first = chosen()
    out.jump(resumed, otherwise)  # its conversion must wait for the other's type
    second = other()
    kind = widest(first.type, second.type) if isinstance(first.type, Scalar) else first.type
    result = out.variable(kind)
    for value, then in ((second, resumed), (first, end)):
        out.store(result, convert(out, value, kind))
        out.jump(end, then)
    return out.load(result)


def compare(out: Emitter, operator: type[ast.cmpop], left: Value, right: Value) -> Value:
    if operator not in _ORDERS:
        raise Unsupported(f"the comparison {operator.__name__} is not supported")
    kind, order = widest(left.type, right.type, INT), _ORDERS[operator]
    if kind in FLOATS:
        test = "fcmp une" if order == "ne" else f"fcmp o{order}"
    else:
        test = "icmp " + ("" if order in ("eq", "ne") else "s" if kind == INT else "u") + order
    return out.value(BOOL, f"{test} {convert(out, left, kind)}, {convert(out, right, kind).word}")


def binary(out: Emitter, operator: type[ast.operator], left: Value, right: Value) -> Value:
    narrowest = BOOL if operator in _BITWISE else FLOAT if operator is ast.Div else INT
    kind = widest(left.type, right.type, narrowest)
    if operator is ast.Pow:
        return _power(out, convert(out, left, kind), right)
    left, right = convert(out, left, kind), convert(out, right, kind)
    if operator in _ARITHMETIC:
        name = _ARITHMETIC[operator]
        name = f"f{name} {out.float_flags}" if kind in FLOATS else name + " nsw" * (kind == INT)
        return out.value(kind, f"{name} {left}, {right.word}")
    if kind in FLOATS or operator is ast.MatMult:
        raise Unsupported(f"{operator.__name__} is not supported for {kind}")
    if operator in _BITWISE:
        return out.value(kind, f"{_BITWISE[operator]} {left}, {right.word}")
    if operator in (ast.FloorDiv, ast.Mod):
        return divide(out, left, right).items()[operator is ast.Mod]
    # LLVM leaves a shift by 64 or more undefined.
    is_short = out.value(BOOL, f"icmp ult {right}, 64")
    if operator is ast.RShift and kind == INT:
        return out.value(INT, f"ashr {left}, {select(out, is_short, right, constant(63)).word}")
    shifted = out.value(kind, f"{'shl' if operator is ast.LShift else 'lshr'} {left}, {right.word}")
    return select(out, is_short, shifted, constant(0))


def divide(out: Emitter, left: Value, right: Value) -> Value:
    """divmod, which rounds down where the processor rounds towards zero."""
    kind = WORD if WORD in (left.type, right.type) else INT
    left, right = convert(out, left, kind), convert(out, right, kind)
    if not right.literal:
        out.require(cast(out, right, BOOL), ZeroDivisionError, "integer division by zero")
    if kind == WORD:
        return record([out.value(WORD, f"{how} {left}, {right.word}") for how in ("udiv", "urem")])
    if (size := right.literal or 0) > 0 and size.bit_count() == 1:
        quotient = out.value(INT, f"ashr {left}, {size.bit_length() - 1}")
    else:
        quotient, rest = (out.value(INT, f"{how} {left}, {right.word}") for how in ("sdiv", "srem"))
        signs_differ = compare(out, ast.Lt, binary(out, ast.BitXor, rest, right), constant(0))
        is_high = binary(out, ast.BitAnd, signs_differ, cast(out, rest, BOOL))
        quotient = binary(out, ast.Sub, quotient, is_high)
    return record([quotient, binary(out, ast.Sub, left, binary(out, ast.Mult, quotient, right))])


def _power(out: Emitter, base: Value, exponent: Value) -> Value:
    times = exponent.literal
    if times == 2 or (base.type != FLOAT and times is not None and 0 < times < 64):
        return functools.reduce(functools.partial(binary, out, ast.Mult), [base] * times)
    if base.type != FLOAT:
        raise Unsupported("the exponent of an integer must be a constant from 1 to 63")
    return Value(FLOAT, (out.call("double", "llvm.pow.f64", base, convert(out, exponent, FLOAT)),))


def negate(out: Emitter, value: Value) -> Value:
    if value.literal is not None:
        return constant(-value.literal)
    if value.type in FLOATS:
        return out.value(value.type, f"fneg {out.float_flags} {value}")
    return binary(out, ast.Sub, constant(0), value)


def extreme(order: type[ast.cmpop], out: Emitter, best: Value, rival: Value, *rest: Value) -> Value:
    """min or max. As in Python, a NaN wins only from the first place."""
    kind = widest(best.type, rival.type)
    best, rival = convert(out, best, kind), convert(out, rival, kind)
    best = select(out, compare(out, order, rival, best), rival, best)
    return extreme(order, out, best, *rest) if rest else best
