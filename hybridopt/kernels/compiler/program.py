"""A kernel with all that it calls, and the function through which Python calls it."""

from collections.abc import Iterator
from pathlib import Path

from hybridopt.kernels.compiler import arrays
from hybridopt.kernels.compiler.emitter import Emitter
from hybridopt.kernels.compiler.expressions import Translated, call
from hybridopt.kernels.compiler.native import PYTHON_OBJECTS
from hybridopt.kernels.compiler.scalars import cast
from hybridopt.kernels.compiler.source import Source
from hybridopt.kernels.compiler.statements import Statements
from hybridopt.kernels.compiler.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    SINGLE,
    WORD,
    Array,
    CompileError,
    Record,
    Scalar,
    Type,
    Unsupported,
    Value,
    record,
)

# For each scalar, the functions of Python's C interface that read it and that make it.
_CONVERTERS = {
    BOOL: ("PyObject_IsTrue", "PyBool_FromLong"),
    INT: ("PyLong_AsLongLong", "PyLong_FromLongLong"),
    WORD: ("PyLong_AsUnsignedLongLongMask", "PyLong_FromUnsignedLongLong"),
    FLOAT: ("PyFloat_AsDouble", "PyFloat_FromDouble"),
}
# NumPy's PyArrayObject: the object's header and type, then data, nd, dimensions, strides, base,
# descr and flags.
_NDARRAY = f"{{[{object.__basicsize__ - 8} x i8], ptr, ptr, i32, ptr, ptr, ptr, ptr, i32}}"
_TYPE, _DATA, _RANK, _SHAPE, _DTYPE, _FLAGS = 1, 2, 3, 4, 7, 8
_CONTIGUOUS_AND_ALIGNED, _WRITABLE = 0x101, 0x400
_RUNTIME = Path(__file__).with_name("runtime.ll").read_text("utf-8")


def module_text(kernel: Source, is_checked: bool) -> str:
    declarations = {name: f"@python.{name} = external global i8" for name in PYTHON_OBJECTS}
    translated: dict[Source, Translated | None] = {}

    def translate(callee: Source) -> Translated:
        if callee not in translated:
            translated[callee], name = None, f'@"{callee.name}.{len(translated)}"'
            out = Emitter(declarations, callee.float_flags)
            translated[callee] = Statements(callee, out, translate, is_checked).function(name)
        if (done := translated[callee]) is None:
            raise Unsupported("a kernel cannot be recursive")
        return done

    gateway = _gateway(Emitter(declarations), kernel, translate(kernel))
    functions = (translate(callee).text for callee in translated)
    return "\n".join([_RUNTIME, *declarations.values(), *functions, gateway, arrays.METADATA])


def _gateway(out: Emitter, kernel: Source, translated: Translated) -> str:
    """Check and unpack a tuple of arguments, and run the kernel without the GIL."""
    out.place, (parameters, result) = kernel.name, kernel.signature
    if "ptr" in result.leaves:
        raise CompileError(f"{kernel.place()}: only another kernel can receive an array")
    is_written = (n in translated.written for n in range(len(parameters.leaves)))
    arguments = _unpack(out, "%arguments", parameters, "", is_written)
    thread = out.call("ptr", "PyEval_SaveThread")
    returned = call(out, kernel, translated, arguments)
    out.do("call void @release(ptr %state, ptr null)")
    out.call("void", "PyEval_RestoreThread", f"ptr {thread}")
    out.pass_on_error()
    out.do(f"ret ptr {_pack(out, returned)}\nfail:\ncall void @report(ptr %state)\nret ptr null")
    start = "%state = alloca [3 x ptr]\nstore [3 x ptr] zeroinitializer, ptr %state"
    return f"define ptr @gateway(ptr %self, ptr %arguments) optsize {{\n{start}\n{out.body()}\n}}"


def _unpack(out: Emitter, thing: str, kind: Type, path: str, is_written: Iterator[bool]) -> Value:
    def require(test: str, wanted: str) -> None:
        out.require(out.value(BOOL, test), TypeError, f"{path or 'the arguments'} must be {wanted}")

    def field(position: int, llvm: str) -> str:
        address = out.word(f"getelementptr {_NDARRAY}, ptr {thing}, i32 0, i32 {position}")
        return f"{llvm} {out.word(f'load {llvm}, ptr {address}')}"

    if isinstance(kind, Record):
        size = out.call("i64", "PyTuple_Size", f"ptr {thing}")
        require(f"icmp eq i64 {size}, {len(kind.items)}", str(kind))
        items = []
        for n, item in enumerate(kind.items):
            part = out.call("ptr", "PyTuple_GetItem", f"ptr {thing}", f"i64 {n}")
            name = f"{path}.{kind.names[n] if kind.names else n}".lstrip(".")
            items.append(_unpack(out, part, item, name, is_written))
        return record(items, kind.names)
    must_write = any([next(is_written) for _ in kind.leaves])  # noqa: C419  (it must consume all)
    if kind == SINGLE:
        return cast(out, _unpack(out, thing, FLOAT, path, iter([False])), SINGLE)
    if isinstance(kind, Scalar):
        word = out.call("i32" if kind == BOOL else kind.llvm, _CONVERTERS[kind][0], f"ptr {thing}")
        require(f"icmp eq ptr {out.call('ptr', 'PyErr_Occurred')}, null", str(kind))
        return out.value(BOOL, f"icmp ne i32 {word}, 0") if kind == BOOL else Value(kind, (word,))
    wanted = f"a {'writable ' * must_write}C-contiguous {kind}"
    is_array = out.call("i32", "PyType_IsSubtype", field(_TYPE, "ptr"), "ptr @python.ndarray")
    require(f"icmp ne i32 {is_array}, 0", wanted)
    dtypes = field(_DTYPE, "ptr"), f"ptr @python.{kind.dtype}"
    is_equal = out.call("i32", "PyObject_RichCompareBool", *dtypes, "i32 2")  # Py_EQ
    flags = _CONTIGUOUS_AND_ALIGNED | _WRITABLE * must_write
    held = out.word(f"and {field(_FLAGS, 'i32')}, {flags}")
    tests = [f"{field(_RANK, 'i32')}, {kind.rank}", f"i32 {held}, {flags}", f"i32 {is_equal}, 1"]
    first, second, third = (out.word(f"icmp eq {test}") for test in tests)
    require(f"and i1 {out.word(f'and i1 {first}, {second}')}, {third}", wanted)
    shape = Value(Array("int64", 1), (field(_SHAPE, "ptr").split()[1], str(kind.rank)))
    axes = (arrays.at(out, shape, Value(INT, (str(axis),))) for axis in range(kind.rank))
    lengths = [arrays.read(out, axis).word for axis in axes]
    return Value(kind, (field(_DATA, "ptr").split()[1], *lengths))


def _pack(out: Emitter, value: Value) -> str:
    if value.type == NONE:
        out.call("void", "Py_IncRef", "ptr @python.None")
        return "@python.None"
    if value.type == SINGLE:
        return _pack(out, cast(out, value, FLOAT))
    if isinstance(value.type, Scalar):
        is_bool = value.type == BOOL
        word = f"i64 {out.word(f'zext {value} to i64')}" if is_bool else value
        return out.call("ptr", _CONVERTERS[value.type][1], word)
    packed = out.call("ptr", "PyTuple_New", f"i64 {len(value.items())}")
    out.require(out.value(BOOL, f"icmp ne ptr {packed}, null"), MemoryError, "out of memory")
    for n, item in enumerate(value.items()):
        out.call("i32", "PyTuple_SetItem", f"ptr {packed}", f"i64 {n}", f"ptr {_pack(out, item)}")
    return packed
