"""The loops over the rows must compile to vector instructions."""

import importlib
import re

import numba
import pytest

F, K, M = numba.float64[::1], numba.int64[::1], numba.float64[:, ::1]
R, N = numba.float64, numba.int64

LOOPS = {
    "cells.spans": (M, N, F, F, F, F),
    "chords._add_weighted": (M, N, N, F, F),
    "chords._choose_shares": (K, F, M),
    "chords._note_losses": (K, N, R, R, M),
    "chords._weigh": (K, N, F, F, F),
    "doubtful_rows._lower_shares": (K, N, R, F, F, F),
    "factors._combine": (M, N, F, F),
    "gate_cell_bounds._apply_duel": (K, F, F, N, N),
    "gate_cell_bounds._settle": (K, N),
    "mode_cell_bounds._mark": (K, M, N, R),
    "mode_cell_bounds._sizes": (F, F, F, F, M),
    "mode_cell_bounds._tally": (K, F, M, N, R, F),
    "assignment_bounds.examine": (M, N, M, M, R, R, R, K, M),
    "sweep._bin_ranges": (F, F, F, R, R, R),
    "vectors.dot": (F, F),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loop_vectorises(name):
    module, function = name.split(".")
    cached = getattr(importlib.import_module(f"hybridopt.kernels.{module}"), function)
    # Code that comes from the cache cannot be inspected.
    fresh = type(cached)(cached.py_func, {}, cached.targetoptions, cached._compiler.pipeline_class)
    fresh.compile(LOOPS[name])
    own_body = fresh.inspect_llvm(LOOPS[name]).split("\ndefine ")[1].split("\n}")[0]
    assert re.search(r"(load|store) <(vscale x )?\d+ x (double|i64)>", own_body)
