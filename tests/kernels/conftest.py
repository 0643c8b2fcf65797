import importlib.util
import textwrap

import pytest

PRELUDE = """\
import math
from typing import NamedTuple
import numpy as np
from hybridopt.core.types import Bools, Floats, Floats2D, Floats3D, Ints, Levels, Shorts, Words
from hybridopt.kernels.intrinsics import add_lanes, lanes_at, least, least_lanes, short, sum_lanes
from hybridopt.kernels.intrinsics import trailing_zeros
{decorators}

class Pair(NamedTuple):
    values: Floats
    scale: float

LIMIT, SIGNS = 3, (1.0, -1.0)
"""
_COMPILING = "from hybridopt.kernels.compiler import fused_loop, hot_loop, kernel, summing_loop"
_INTERPRETING = "hot_loop = kernel = lambda function: function"


@pytest.fixture
def module_of(tmp_path, monkeypatch):
    """Import source text as the module `toy`, with its kernels compiled or left to Python."""
    monkeypatch.setenv("HYBRIDOPT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("HYBRIDOPT_BOUNDSCHECK", raising=False)

    def load(source, *, compiled=True):
        path = tmp_path / ("toy.py" if compiled else "plain.py")
        prelude = PRELUDE.format(decorators=_COMPILING if compiled else _INTERPRETING)
        path.write_text(prelude + textwrap.dedent(source))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module

    return load
