"""The fewest tubes that cover the rows, chosen among all sets of rows that a tube can hold.

Each such set lies within the set held at a vertex of the tubes' edges, as in the thesis's
Algorithm 2. What is left is a set-cover problem. Its data are zeros and ones, so HiGHS's tolerances
cannot change the answer.
"""

import math

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from hybridopt.core import Design, Floats, Ints
from hybridopt.enumeration import arrangement, row_sets
from hybridopt.fitting.covers import offer_cover
from hybridopt.fitting.standardise import on_rows
from hybridopt.mip.program import Program, SparseRows
from hybridopt.mip.solvers import _session, highs
from hybridopt.tracking import Bound, LimitReached, Search

# The sets are held in memory, with an entry for each of their rows.
_MOST_VERTICES, _MOST_ENTRIES = 2_500_000, 300_000_000
_SETS_AT_ONCE, _SETS_A_ROUND = 50_000, 100


def fits_in_memory(rows: int, width: int) -> bool:
    vertices = math.comb(2 * rows + 1, min(width, rows))
    return vertices <= _MOST_VERTICES and vertices * rows <= _MOST_ENTRIES


def bound_by_sample(search: Search, design: Design, rows: int) -> None:
    """A cover of all rows is one of any sample too."""
    chosen = np.random.default_rng(search.settings.seed).permutation(len(design.y))[:rows]
    _prices(search, _largest_sets(search, on_rows(design, chosen)))


def cover_by_sets(search: Search, design: Design) -> None:
    sets = _largest_sets(search, design)
    prices, useful = _prices(search, sets)
    if not search.is_closed:
        _choose(search, design, sets[useful], is_complete=False)
    # A cover's size is the sum of the prices, plus at least 1 - price(s) for each of its sets s.
    room = search.objective - 1 - prices.sum()
    if not search.is_closed:
        _choose(search, design, sets[1 - sets @ prices <= room + 1e-6], is_complete=True)


def _prices(search: Search, sets: sparse.csr_array) -> tuple[Floats, Ints]:
    """Prices on the rows that no set holds more than 1 of, so a cover is at least their sum.

    They come from the LP over some sets, to which the dearest are added until none is too dear.
    """
    useful = np.unique(sets.multiply(np.diff(sets.indptr)[:, None]).argmax(axis=0))
    while True:
        search.budget.check_time()
        ones = np.ones(len(useful))
        answer = linprog(-np.ones(sets.shape[1]), sets[useful], ones, bounds=(0, 1))
        prices = np.zeros(sets.shape[1]) if answer.x is None else answer.x.clip(0)
        totals = sets @ prices
        prices /= max(totals.max(), 1.0)
        search.prove(Bound(float(prices.sum()), "prices on the rows", None))
        dear = np.setdiff1d(np.flatnonzero(totals > 1 + 1e-7), useful)
        if search.is_closed or len(dear) == 0:
            return prices, useful
        useful = np.r_[useful, dear[np.argsort(-totals[dear])[:_SETS_A_ROUND]]]


def _choose(search: Search, design: Design, sets: sparse.csr_array, *, is_complete: bool) -> None:
    """Look for a smaller cover. `is_complete` says that any would use only these sets."""
    count, rows = sets.shape
    known = search.objective
    matrix = sparse.vstack([-sets.T, np.ones((1, count))], format="csr")
    bounds = np.r_[-np.ones(rows), min(known - 1, rows)]
    program = Program(
        lower=np.zeros(count),
        upper=np.ones(count),
        is_integer=np.ones(count, bool),
        costs=np.ones(count),
        squares=np.zeros(count),
        constant=0.0,
        rows=SparseRows.of_matrix(matrix, bounds, np.zeros(rows + 1, bool)),
    )
    few_nodes = {} if is_complete else {"mip_max_nodes": int(min(50, search.budget.nodes_left))}
    answer = _session.solve(highs.BACKEND, program, search, raw=few_nodes)
    if answer.x is not None:
        offer_cover(search, design, sets[answer.x > 0.5].toarray().argmax(axis=0))
    if is_complete:
        search.prove(Bound(min(max(answer.bound, 0.0), known), "the least set cover", design.box))
    if answer.limit is not None and (is_complete or answer.limit != "node_limit"):
        raise LimitReached(answer.limit)


def _largest_sets(search: Search, design: Design) -> sparse.csr_array:
    """One set a row. Those that are another set less one row are left out."""
    count = len(design.y)
    batches = arrangement.splits(search, arrangement.of_tube_edges(design), design, None)
    words = row_sets.merged(batches)
    singles = np.array([row_sets.pack(np.arange(count) == row) for row in range(count)])
    factors = np.random.default_rng(0).integers(2**63, size=words.shape[1], dtype=np.uint64) | 1
    words = words[np.argsort(words @ factors)]
    keys, is_kept = words @ factors, np.ones(len(words), bool)
    for single in singles:
        search.budget.check_time()
        smaller = words[(words & single).any(axis=1)] ^ single
        at = np.searchsorted(keys, smaller @ factors).clip(max=len(keys) - 1)
        is_kept[at[(words[at] == smaller).all(axis=1)]] = False
    words = words[is_kept]
    parts = (words[first : first + _SETS_AT_ONCE] for first in range(0, len(words), _SETS_AT_ONCE))
    members = [sparse.csr_array(row_sets.unpack(part, count), dtype=np.float64) for part in parts]
    return sparse.vstack(members, format="csr")
