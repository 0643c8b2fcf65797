"""A quick gate for two PWA modes: fit the modes with no gate, then classify their rows."""

import numpy as np

from hybridopt.core import Design, Fit
from hybridopt.fitting.local_search import for_polishing
from hybridopt.fitting.refit import fit_modes
from hybridopt.fitting.standardise import kernel_data, on_rows
from hybridopt.kernels.alternation import try_starts
from hybridopt.kernels.classifier import classify
from hybridopt.kernels.data import L2
from hybridopt.tracking import Search

_STARTS, _ROUNDS = 6, 10
_ROWS_A_COEFFICIENT, _CLASSIFIED_ROWS = 40, 2000


def offer_first_gate(search: Search, design: Design) -> None:
    design = for_polishing(design)
    assert design.gate is not None
    rows, p = len(design.y), len(design.limit)
    generator = np.random.default_rng(search.settings.seed)
    sample = on_rows(design, generator.integers(rows, size=min(rows, _ROWS_A_COEFFICIENT * p)))
    theta, state = np.zeros((2, p)), generator.integers(2**64, size=1, dtype=np.uint64)
    data = kernel_data(sample)._replace(loss=L2)
    try_starts(data, 0, _STARTS, _ROUNDS, state, theta, np.full(2, np.inf))

    some = slice(None, None, rows // _CLASSIFIED_ROWS + 1)
    sample, duel = on_rows(design, np.arange(rows)[some]), np.empty(len(design.gate.matrix))
    classify(kernel_data(sample), design.gate.matrix[:, some].copy(), theta, duel)
    labels = (duel @ design.gate.matrix > 0).astype(np.int64)
    gate = design.gate.to_data(np.array([-duel, duel]))
    search.offer(Fit(design.to_data(fit_modes(design, labels)), gate))
