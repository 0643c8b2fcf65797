"""Running one search by itself, with no heuristic and no other search to cover for it."""

import numpy as np

from hybridopt.api import solving
from hybridopt.core.fit import Fit
from hybridopt.core.settings import make_settings
from hybridopt.fitting.start import begin
from hybridopt.search.cells.driver import ModeCells, frame_for_modes
from hybridopt.search.engine.schedule import interleave
from hybridopt.search.engine.walk import Walk
from hybridopt.search.gates.driver import GateCells
from hybridopt.tracking.budget import LimitReached
from hybridopt.tracking.search import Search


def new_search(problem, **settings):
    return Search(problem, make_settings(**{"threads": 1} | settings), {"heuristic_start": False})


def run_alone(problem, make_activity, **settings):
    search, stop = new_search(problem, **settings), None
    try:
        interleave(search, [make_activity(search, begin(search))])
    except LimitReached as limit:
        stop = limit.status
    return solving._result(search, "alone", solving._judge(search, stop))


def cell_tree(search, design, few_rows=0):
    if design.gate is not None:
        return GateCells(search, design, few_rows=few_rows)
    return ModeCells(search, frame_for_modes(search, design), few_rows=few_rows)


def cells_alone(problem, few_rows=0, **settings):
    return run_alone(problem, lambda *state: Walk(cell_tree(*state, few_rows)), **settings)


def offer_theta(search, design, theta):
    search.offer(Fit(design.to_data(np.asarray(theta))))
