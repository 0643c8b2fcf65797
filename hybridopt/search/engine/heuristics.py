"""The best fit as the searches see it, and the heuristics that run beside them."""

import numpy as np

from hybridopt.core import Design, Fit, Floats
from hybridopt.fitting.attempts import is_large, make_attempts
from hybridopt.fitting.first_gate import offer_first_gate
from hybridopt.fitting.local_search import fit_operations, for_polishing, make_starts
from hybridopt.fitting.small_start import small_start
from hybridopt.fitting.standardise import kernel_data
from hybridopt.fitting.start import begin
from hybridopt.kernels.alternation import alternate
from hybridopt.search.engine.frame import Frame
from hybridopt.search.engine.restarts import Restarts
from hybridopt.tracking import SLICE_OPERATIONS, Search

__all__ = ["Restarts", "best_modes", "offer_polished", "quick_start"]


def best_modes(search: Search, design: Design) -> Floats:
    if search.best is None:
        return np.zeros((design.modes, len(design.limit)))
    return design.from_data(search.best[0].modes)


def offer_polished(search: Search, frame: Frame, theta: Floats) -> None:
    """Offer switching or saturated modes, after some alternation. Overwrites `theta`."""
    design = for_polishing(frame.design)
    if len(design.y) > 0:
        rounds = search.budget.next_slice(fit_operations(design), are_nodes=False)
        alternate(kernel_data(design), theta, rounds)
    search.offer(Fit(design.to_data(theta)))


def quick_start(search: Search) -> Design:
    """Make the design and offer a fit, in about the time that an easy proof takes."""
    if (design := small_start(search)) is not None:
        return design
    design = begin(search)
    if not search.options["heuristic_start"] or search.is_exact_fit:
        return design
    if not is_large(design):
        _offer_starts(search, design)
    elif not _has_clear_start(search, design):
        make_attempts(search, design).settle()
    return design


def _has_clear_start(search: Search, design: Design) -> bool:
    """Just past the size that they suit, random starts often find clear modes, and sooner."""
    is_saturated, before = design.epsilon < np.inf, search.objective
    size = design.modes * len(design.limit)
    if design.gate is not None or size > (10 if is_saturated else 24):
        return False
    _offer_starts(search, design)
    return search.objective < (0.75 if is_saturated else 0.01) * before


def _offer_starts(search: Search, design: Design) -> None:
    modes, size = design.modes, design.modes * len(design.limit)
    if design.gate is not None and modes == 2:
        offer_first_gate(search, design)
        return
    starts = make_starts(search, design, rows=60 + 16 * size)
    wanted = modes**2 if design.gate is not None else 4 * modes**2 if modes > 1 else 20 * size
    count = min(wanted, 1 + 10 * SLICE_OPERATIONS // starts.operations)
    starts.explore(count, polish=design.gate is None)  # a search polishes its first gate itself
