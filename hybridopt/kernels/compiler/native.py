"""From LLVM's text form to object code for this processor, and from that to a function."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from hybridopt.kernels.compiler.types import ELEMENTS

_CLASSES = IndexError, MemoryError, TypeError, ValueError, ZeroDivisionError, np.ndarray
# Compiled code knows each of these as @python.<name>.
PYTHON_OBJECTS = {
    "None": None,
    **{each.__name__: each for each in _CLASSES},
    **{name: np.dtype(name) for name in ELEMENTS},
}
_engines: list[object] = []  # each owns the memory of a function


@functools.cache
def host() -> tuple[str, str, str, str]:
    """The version of llvmlite, the platform, the processor and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name, thing in PYTHON_OBJECTS.items():
        llvm.add_symbol(f"python.{name}", id(thing))
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # on some platforms LLVM knows only the processor's name
        features = ""
    return llvmlite.__version__, llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _machine() -> Any:
    _, triple, processor, features = host()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(processor, features, opt=3, reloc=relocation, jit=True)


def optimised(text: str) -> Any:
    machine, module = _machine(), llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return module


def object_code(text: str) -> bytes:
    return bytes(_machine().emit_object(optimised(text)))


def load(code: bytes) -> Callable[[tuple[Any, ...]], Any]:
    llvm.check_jit_execution()
    machine, empty = _machine(), llvm.parse_assembly("")
    empty.triple = machine.triple
    _engines.append(engine := llvm.create_mcjit_compiler(empty, machine))
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    make = ctypes.PYFUNCTYPE(ctypes.py_object)(engine.get_function_address("make_function"))
    return make()  # type: ignore[no-any-return]
