"""min for loops that update an array in place.

LLVM turns `a[i] = min(a[i], x)` into a masked store, which is slow on many processors.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types


def _lower_least(_: Any, first: Any, second: Any) -> tuple[Any, Any]:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        double = ir.DoubleType()
        kind = ir.FunctionType(double, [double, double])
        minimum = builder.module.declare_intrinsic("llvm.minnum", [double], kind)
        return builder.call(minimum, arguments, fastmath=("nnan", "nsz"))

    return types.float64(types.float64, types.float64), emit


# Neither argument may be NaN.
least: Callable[[float, float], float] = extending.intrinsic(_lower_least)
