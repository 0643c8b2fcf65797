"""numba pipelines that tag each function for LLVM, which keeps the first run's compilation short.

numba links every callee into its caller and optimises it again there. Left alone, LLVM also
inlines and unrolls each copy, and compiling a search takes more than twice as long.
"""

import functools
from typing import Any

from numba.core import compiler, compiler_machinery, lowering, typed_passes


@functools.cache
def pipeline_with(*attributes: str) -> Any:
    """numba's usual pipeline, with these LLVM function attributes on what it compiles."""

    class Lower(lowering.Lower):  # type: ignore[misc]
        def pre_lower(self) -> None:
            super().pre_lower()
            for attribute in attributes:
                self.function.attributes.add(attribute)

    class Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
        _name = "hybridopt_lowering_" + "_".join(attributes)
        lowering_class = Lower

    compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)(Lowering)

    class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            manager.passes = [
                (Lowering if step is typed_passes.NativeLowering else step, description)
                for step, description in manager.passes
            ]
            manager.finalize()
            return [manager]

    return Pipeline
