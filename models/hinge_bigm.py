"""Hinging hyperplanes: the MIQP and MILP of Roll, Bemporad and Ljung (Automatica 40, 2004).

    minimise    sum_i w_i e_i^p
    subject to  |y_i - x_i . theta_0 - sum_j (a_ij - b_ij)| <= e_i,
                z_ij >= x_i . theta_j,   z_ij <= R_i d_ij,   z_ij <= x_i . theta_j + R_i (1 - d_ij),
                z_ij = a_ij + b_ij,   0 <= a_ij <= R_i c_j,   0 <= b_ij <= R_i (1 - c_j),
                d and c binary,   |theta_jm| <= limit_m.

R_i = sum_m limit_m |x_im| is the largest size of x_i . theta_j in the box. So the second line makes
z_ij = max(0, x_i . theta_j), with d_ij = 1 where the hinge is on. The paper fixes how many hinges
are added and how many subtracted. Here c_j chooses, so one model covers every pattern of signs.

Symmetry is broken twice. Hinges are sorted by sign, and then by their last coefficient. And since
max(0, u) = u + max(0, -u), each hinge can be turned so that it is off at row 0. Turning moves the
hinge's coefficients into theta_0, perhaps out of the box. So theta_0 then gets a wider range, and
binaries t_j turn hinges back until it fits:

    |theta_0 + sum_j v_j| <= limit,   v_j = t_j (2 c_j - 1) theta_j.

That product is exact with |v_j| <= limit t_j, and rows whose M is 2 limit, the width of the box.
"""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from hybridopt.core import BuiltModel, ModelRequest, Point
from hybridopt.core.fit import turned_hinges
from hybridopt.core.formulation import Values

from . import _constants
from ._regression import Regression

SUMMARY = "the big-M model"


def build(request: ModelRequest) -> BuiltModel:
    design, regression = request.design, Regression("hinge", request)
    model, rows, hinges = regression.model, range(len(design.y)), range(1, design.modes)
    model.convex = pyo.Var(hinges, domain=pyo.Binary)
    model.on = pyo.Var(rows, hinges, domain=pyo.Binary, dense=False)
    model.added = pyo.Var(rows, hinges, domain=pyo.NonNegativeReals, dense=False)
    model.subtracted = pyo.Var(rows, hinges, domain=pyo.NonNegativeReals, dense=False)
    model.folds, model.fits = pyo.ConstraintList(), pyo.ConstraintList()
    regression.state_errors(None)
    for i, reach in enumerate(_constants.reach(design).tolist()):
        for j in hinges:
            height, value = model.added[i, j] + model.subtracted[i, j], regression.value(i, j)
            model.folds.add(height >= value)
            model.folds.add(height <= reach * model.on[i, j])
            model.folds.add(height <= value + reach * (1 - model.on[i, j]))
            model.folds.add(model.added[i, j] <= reach * model.convex[j])
            model.folds.add(model.subtracted[i, j] <= reach * (1 - model.convex[j]))
        residual = regression.residual(i, 0)
        residual -= sum(model.added[i, j] - model.subtracted[i, j] for j in hinges)
        model.fits.add(residual <= regression.errors[i][0])
        model.fits.add(-residual <= regression.errors[i][0])
    regression.set_cost()
    variables = regression.variables() | {
        "convex": list(model.convex.values()),
        "on": [[model.on[i, j] for j in hinges] for i in rows],
    }
    if request.break_symmetry:
        variables["turned"] = _break_symmetry(regression)

    def encode(point: Point) -> Values:
        assert point.signs is not None
        theta, signs = point.theta, point.signs
        values: Values = {}
        if request.break_symmetry:
            is_on = theta[1:] @ design.basis.matrix[:, 0] > 0
            theta = turned_hinges(theta, signs, is_on)
            ranking = np.lexsort([theta[1:, -1], -signs])
            theta, signs = theta[np.r_[0, ranking + 1]], signs[ranking]
            values["turned"] = np.where(is_on[ranking], 1.0, 0.0)
        on = np.where(design.basis.matrix.T @ theta[1:].T > 0, 1.0, 0.0)
        on[0] *= not request.break_symmetry  # whatever the rounding
        return values | {"on": on, "convex": np.where(signs > 0, 1.0, 0.0)}

    components = regression.components() | {"on": model.on, "convex": model.convex}
    return BuiltModel(model, components, variables, regression.largest_m, _decode, encode)


def _break_symmetry(regression: Regression) -> list[Any]:
    model, limits = regression.model, regression.design.limit.tolist()
    hinges, theta, last = range(1, regression.design.modes), model.theta, len(limits) - 1
    model.turned = pyo.Var(hinges, domain=pyo.Binary)
    model.moved = pyo.Var(hinges, range(len(limits)))
    rows = model.symmetry = pyo.ConstraintList()
    for j in hinges:
        model.on[0, j].setub(0)
        if j > 1:
            drop = model.convex[j - 1] - model.convex[j]
            rows.add(drop >= 0)
            rows.add(theta[j - 1, last] <= theta[j, last] + 2 * limits[last] * drop)
    for m, limit in enumerate(limits):
        theta[0, m].bounds = (-limit * (len(hinges) + 1), limit * (len(hinges) + 1))
        rows.add((-limit, theta[0, m] + sum(model.moved[j, m] for j in hinges), limit))
        for j in hinges:
            moved, turned, convex = model.moved[j, m], model.turned[j], model.convex[j]
            for sign in (1, -1):
                rows.add(sign * moved <= limit * turned)
                rows.add(sign * (moved - theta[j, m]) <= 2 * limit * (2 - turned - convex))
                rows.add(sign * (moved + theta[j, m]) <= 2 * limit * (1 - turned + convex))
    return list(model.turned.values())


def _decode(values: Values) -> Point:
    signs = np.where(values["convex"] > 0.5, 1, -1)
    is_turned = values.get("turned", 0 * signs) > 0.5
    labels = ((values["on"] > 0.5) ^ is_turned) @ (1 << np.arange(len(signs)))
    return Point(turned_hinges(values["theta"], signs, is_turned), labels, signs)
