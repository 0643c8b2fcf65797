"""PWA regression with big-M rows, and a gate that assumes no margin.

The regression is that of `switching_bigm`. With g_i the gate's columns scaled to [-1, 1], each
pair of modes k < l has a hyperplane (v, b):

    v . g_i + b >= -G_i (1 - z_ik),    v . g_i + b <= G_i (1 - z_il),
    max_j |v_j| = 1,   |b| <= B = max_i |g_i|_1,   G_i = |g_i|_1 + B.

Any hyperplane can be scaled to max |v_j| = 1, and one with |b| > B has all rows on one side, as
it still does at |b| = B. G_i is then the largest |v . g_i + b|. So every labeling that a gate
gives is feasible, however thin its margin. Requiring a margin would give false bounds, and
without the scaling v = 0 would allow every labeling.

The model is a relaxation: rows on a hyperplane may take either side, and for three modes or more
the hyperplanes need not come from one gate. `forbid` removes such labelings as they appear.
"""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo

from hybridopt.core.design import Design
from hybridopt.core.formulation import Built, ModelSize
from hybridopt.core.problems import PWAProblem
from hybridopt.core.types import Floats, Ints

from ._assignment import Assignment
from ._regression import Regression, linear

SUMMARY = "the big-M model"

# A cut holds under every renumbering of the modes. Leaving some out only costs more rounds.
_MOST_RENUMBERINGS = 120


def size(problem: PWAProblem) -> ModelSize:
    (rows, columns), modes = problem.X.shape, problem.modes
    groups = len(np.unique(problem.X[:, problem.split_on], axis=0))
    pairs, width = modes * (modes - 1) // 2, len(problem.split_on)
    return ModelSize(
        variables=rows + groups * (modes - 1) + modes * (columns + 1) + pairs * (3 * width + 1),
        constraints=(
            2 * rows * modes
            + groups * (2 * pairs + (modes > 2))
            + pairs * (2 * width + 1)
            + modes * (problem.min_size > 0)
        ),
        is_quadratic=problem.loss == "l2",
    )


def build(design: Design, tick: Callable[[], None]) -> Built:
    assert design.gate is not None
    regression = Regression("pwa_bigm", design, tick)
    model = regression.model
    # Rows that the gate cannot tell apart share their binaries.
    _, first, inverse = np.unique(
        design.gate.matrix, axis=1, return_index=True, return_inverse=True
    )
    assignment = Assignment(regression, np.argsort(np.argsort(first))[inverse.reshape(-1)])
    gate = _Hyperplanes(regression, assignment, design.gate.matrix[1:, np.sort(first)])

    model.sizes = pyo.ConstraintList()
    if design.min_size and design.modes > 1:
        counts = np.bincount(assignment.group_of_row).tolist()
        for mode in range(design.modes):
            elsewhere = pyo.quicksum(
                n * assignment.is_not_in(g, mode) for g, n in enumerate(counts)
            )
            model.sizes.add(elsewhere <= len(design.y) - design.min_size)
    model.no_gate = pyo.ConstraintList()

    def forbid(rows: Ints, labels: Ints) -> list[Any]:
        groups = assignment.group_of_row[rows]
        present, compact = np.unique(labels, return_inverse=True)
        renumberings = itertools.permutations(range(design.modes), len(present))
        some = {tuple(present.tolist()), *itertools.islice(renumberings, _MOST_RENUMBERINGS)}
        return [
            model.no_gate.add(
                sum(assignment.is_not_in(g, modes[k]) for g, k in zip(groups, compact, strict=True))
                >= 1
            )
            for modes in sorted(some)
        ]

    def start_from(labels: Ints, known_gate: Floats | None) -> None:
        assignment.start_from(labels)
        gate.start_from(known_gate)

    linear_cost, squares = regression.set_cost()
    return Built(
        model=model,
        linear_cost=linear_cost,
        squares=squares,
        largest_m=float(regression.big_m[design.weights > 0].max()),
        labels=assignment.labels,
        theta=regression.theta,
        start_from=start_from,
        forbid=forbid,
    )


class _Hyperplanes:
    """`normal`, `shift`, and `face`, whose one 1 says which entry of the normal is +1 or -1."""

    def __init__(self, regression: Regression, assignment: Assignment, points: Floats) -> None:
        model = self.model = regression.model
        self.pairs = list(itertools.combinations(range(regression.design.modes), 2))
        model.separates = pyo.ConstraintList()
        if len(points) == 0:  # constant columns: all rows are one group, and there is no choice
            self.pairs = []
            return
        low, high = points.min(axis=1), points.max(axis=1)
        self.half_width = (high - low) / 2
        scaled = (points.T - (low + high) / 2) / self.half_width
        lengths = np.abs(scaled).sum(axis=1).tolist()
        farthest, columns = max(lengths), range(len(points))
        model.normal = pyo.Var(self.pairs, columns, bounds=(-1, 1))
        model.shift = pyo.Var(self.pairs, bounds=(-farthest, farthest))
        model.face = pyo.Var(self.pairs, columns, (1, -1), domain=pyo.Binary)
        for pair in self.pairs:
            normal = [model.normal[pair, j] for j in columns]
            faces = [(j, sign) for j in columns for sign in (1, -1)]
            model.separates.add(sum(model.face[pair, j, sign] for j, sign in faces) == 1)
            for j, sign in faces:
                model.separates.add(sign * normal[j] >= 2 * model.face[pair, j, sign] - 1)
            for group, length in enumerate(lengths):
                regression.tick()
                side, big_g = linear(scaled[group], normal) + model.shift[pair], length + farthest
                model.separates.add(side + big_g * assignment.is_not_in(group, pair[0]) >= 0)
                model.separates.add(side - big_g * assignment.is_not_in(group, pair[1]) <= 0)

    def start_from(self, gate: Floats | None) -> None:
        for first, second in self.pairs:
            normal = np.zeros(len(self.half_width))
            if gate is not None:
                normal = (gate[first, 1:] - gate[second, 1:]) * self.half_width
            largest = int(np.abs(normal).argmax())
            for j, sign in itertools.product(range(len(normal)), (1, -1)):
                is_face = j == largest and (sign > 0) == (normal[j] >= 0)
                self.model.face[first, second, j, sign].set_value(int(is_face))
