"""The saturated loss in Pyomo, for any way of writing the choice between inlier and outlier."""

import numpy as np
import pyomo.environ as pyo

from hybridopt.core.design import LOSS_POWER
from hybridopt.core.formulation import BuiltModel, ModelRequest
from hybridopt.core.scoring import OUTLIER

from . import _constants
from ._choices import Choices
from ._regression import Regression


def state_saturated(
    request: ModelRequest, way: type[Choices], errors: type[Regression] = Regression
) -> BuiltModel:
    design, regression = request.design, errors("saturated", request)
    model, epsilon, rows = regression.model, float(design.epsilon), range(len(design.y))
    choices = way(model, np.array(rows), np.array([0, OUTLIER]), request.tick)
    can_fit = _constants.can_fit(design)
    if design.loss != "l0":
        regression.state_errors([epsilon] * len(rows), are_scalars=way.is_transformed)
    for row, big_m in enumerate(regression.big_m):
        if not can_fit[row]:
            choices.takes(row, 1).setlb(1)
        elif design.loss == "l0":
            regression.limit_residual(choices, row, row, 0, epsilon, max(big_m - epsilon, 0.0))
        else:
            regression.charge(choices, row, row, 0)
    model.outlier = pyo.Expression(rows, rule=lambda _, row: choices.takes(row, 1))
    prices = (design.weights * epsilon ** LOSS_POWER[design.loss]).tolist()
    regression.set_cost(pyo.quicksum(prices[row] * choices.takes(row, 1) for row in rows))
    choices.finish()
    return BuiltModel(
        model=model,
        components=regression.components() | {"outlier": model.outlier},
        variables=regression.variables() | {"choice": choices.binaries},
        largest_m=float(np.max(regression.big_m, where=can_fit, initial=0.0)),
        decode=choices.labelling.decode,
        encode=choices.labelling.encode,
    )
