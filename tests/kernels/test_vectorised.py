"""The loops over the rows must compile to vector instructions."""

import importlib
import re

import pytest

from hybridopt.kernels.compiler import native

LOOPS = [
    "kernels.vectors.dot",
    "search.assign.bounds.examine",
    "search.assign.factors._combine",
    "search.cells.absolute._guess_signs",
    "search.cells.bounds._mark",
    "search.cells.bounds._sizes",
    "search.cells.bounds._tally",
    "search.cells.chords._add_weighted",
    "search.cells.chords._choose_shares",
    "search.cells.chords._note_losses",
    "search.cells.chords.weigh",
    "search.cells.flips._halve",
    "search.cells.row_losses.largest_squares",
    "search.cells.row_losses.measure",
    "search.cells.row_losses.stationary_sizes",
    "search.cells.row_losses.stationary_squares",
    "search.cells.row_losses.worst_case",
    "search.cells.sieve._descend",
    "search.cells.sieve._merge",
    "search.cells.stationary.stationary_bound",
    "search.cells.store._is_redundant",
    "search.cells.store._share_in_doubt",
    "search.cells.sweep._bin_ranges",
    "search.cells.unrounded._lower",
    "search.engine.cells.spans",
    "search.gates.classes._apply_duel",
    "search.gates.classes._clear_marks",
    "search.gates.classes._score",
    "search.gates.minorants.choose_multipliers",
    "search.gates.minorants.sum_products",
    "search.gates.sides.value_ranges",
]


@pytest.mark.parametrize("path", LOOPS)
def test_loop_vectorises(path, monkeypatch):
    monkeypatch.delenv("HYBRIDOPT_BOUNDSCHECK", raising=False)
    module, name = path.rsplit(".", 1)
    kernel = getattr(importlib.import_module(f"hybridopt.{module}"), name)
    functions = native.optimised(kernel.llvm_text()).functions
    [own_body] = [str(each) for each in functions if each.name.startswith(f"{name}.")]
    assert re.search(r"(load|store) <(vscale x )?\d+ x (double|float|i64|i16)>", own_body)
