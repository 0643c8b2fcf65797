"""The bounds on cells that only absolute loss has, against the fits in those cells."""

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.fitting.start import begin
from hybridopt.search.cells import store
from hybridopt.search.cells.absolute import absolute_bound
from hybridopt.search.cells.bounds import absorb, classify
from hybridopt.search.cells.flips import most_owed
from hybridopt.search.cells.row_losses import measure
from hybridopt.search.cells.unrounded import unrounded_bound
from hybridopt.search.engine.cell_state import DOUBTFUL_LEAST, OUTLIERS
from hybridopt.search.engine.cells import FACE
from hybridopt.search.engine.row_table import pick_known
from tests.cases import fit_of, planted
from tests.search.harness import cell_tree, new_search
from tests.search.test_sieve import noisy, sifted_tree


def points_in(cell, rng, count=3000):
    """Half of the coordinates are at an end of their side."""
    low, high = np.split(cell, 2)
    return low + (high - low) * rng.uniform(-0.5, 1.5, (count, len(low))).clip(0, 1)


def cell_around(theta, width, rng):
    normal = np.append(-theta, 1.0)
    face = np.argmax(np.abs(normal))
    sides = width * abs(1 / normal[face]) * (np.arange(len(normal)) != face)
    low = normal / normal[face] - sides * rng.random(len(normal))
    return np.r_[low, low + sides], face


def full_bound(tree, cells, faces, room):
    walker, rules = tree.start(), tree._rules
    table, scratch, sums = walker.table, walker.scratch, walker.stack.sums[0]
    units, count = walker.stack.units[0], len(table.ids)
    units[:, FACE] = faces
    classify(table, count, 0, cells, units, rules, np.inf, scratch)
    picked = table.picked[: pick_known(table.masks, count, table.picked)]
    absorb(table, picked, cells, sums, rules, True, scratch)
    rest = scratch.report[DOUBTFUL_LEAST] + scratch.report[OUTLIERS] * min(rules.epsilon, 1e9)
    return rest + absolute_bound(table, count, cells, sums, rules, 1e-14, room - rest, scratch)[0]


@pytest.mark.parametrize("modes", [1, 2, 3])
def test_no_fit_in_the_cells_costs_less_than_their_linear_programs_say(modes):
    tightest = 0.0
    for seed in range(12):
        rng, problem = np.random.default_rng(seed), noisy(seed, 300, 1, "l1", modes)
        if modes == 1:
            problem = ho.SaturatedProblem(problem.X, problem.y, epsilon=1.0, loss="l1")
        search = new_search(problem)
        tree = cell_tree(search, begin(search))
        *Z, y, weights = tree.frame.values
        for width in (0.3, 0.05, 0.005):
            theta = rng.normal(size=(modes, 2)) * (2.0 if seed % 4 == 0 else 0.1)
            cells, faces = zip(*(cell_around(mode, width, rng) for mode in theta), strict=True)
            normals = np.array([points_in(cell, rng, 1000) for cell in cells])
            sizes = np.abs(normals / normals[..., -1:] @ np.array([*Z, y])).min(axis=0)
            least = (np.minimum(sizes, tree._rules.epsilon) @ weights).min()
            bound = full_bound(tree, np.array(cells), faces, least)
            assert bound <= least * (1 + 1e-12)
            tightest = max(tightest, bound / least)
    assert tightest > 0.999


@pytest.mark.parametrize("columns", [1, 2, 4])
def test_no_mode_in_a_cell_flips_more_than_its_penalty(columns):
    for seed in range(20):
        rng, search = np.random.default_rng(seed), new_search(noisy(seed, 200, columns, "l1"))
        rows, kept = sifted_tree(search, begin(search))._sieve()
        cell, _ = cell_around(rng.normal(size=columns + 1) / 2, 0.5 ** (1 + seed % 4), rng)
        low, high = np.split(cell, 2)
        centre, radii = (low + high) / 2, (high - low) / 2
        measure(rows, centre, radii, 0.0, kept.lanes)
        penalty = most_owed(rows, centre, radii, np.inf, kept.lanes)
        Z = rows.table[: columns + 2].astype(float)
        at_centre = centre @ Z
        owed = (points_in(cell, rng) @ Z * at_centre <= 0) @ (2 * np.abs(at_centre))
        assert owed.max() <= penalty <= 3 * owed.max() + 0.1


def test_the_unrounded_bound_of_cells_around_the_optimum_rises_to_it():
    highest = []
    for seed in range(6):
        problem = noisy(seed, 40, 1, "l1")
        best, search = ho.solve(problem, "enumerate"), new_search(problem)
        tree = sifted_tree(search, design := begin(search))
        (rows, kept), frame, bounds = tree._sieve(), tree.frame, []
        store.clear(rows, kept, cost := frame.from_user(best.objective))
        theta = frame.from_design(design.from_data(fit_of(best).modes))
        normals = np.column_stack([-theta, np.ones(2)])
        faces = np.abs(normals).argmax(axis=1)
        normals, places = normals / normals[[0, 1], faces][:, None], store.FIRST_FACE + faces
        for _ in range(24):
            for k, at in enumerate(places.tolist()):
                axis, lower = int(kept.facts[at, store.AXIS]), store.add_halves(rows, kept, at)
                places[k] = lower + (normals[k, axis] > kept.cells[lower, 3 + axis])
            bounds.append(unrounded_bound(rows, kept, places) * cost / rows.units)
        highest.append(max(bounds) / cost)
    assert 0.999 < np.median(highest) <= max(highest) <= 1


def test_distinct_modes_in_many_columns_take_few_nodes():
    problem = planted("switching", 400, 3, loss="l1")
    assert ho.solve(problem, node_limit=300_000).status == "optimal"
