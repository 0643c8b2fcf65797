"""Switching regression in Pyomo, for any way of writing the choice of mode."""

import numpy as np

from hybridopt.core.formulation import BuiltModel, ModelRequest
from hybridopt.core.types import Ints

from ._choices import Choices
from ._regression import Regression


def state_switching(
    request: ModelRequest, way: type[Choices], errors: type[Regression] = Regression
) -> BuiltModel:
    regression = errors("switching", request)
    choices = state_modes(request, regression, way, np.arange(len(request.design.y)))
    regression.set_cost()
    choices.finish()
    return BuiltModel(
        model=regression.model,
        components=regression.components() | choices.state_assigned(),
        variables=regression.variables() | {"choice": choices.binaries},
        largest_m=largest_m(regression),
        decode=choices.labelling.decode,
        encode=choices.labelling.encode,
    )


def state_modes(
    request: ModelRequest, regression: Regression, way: type[Choices], group_of_row: Ints
) -> Choices:
    """Each group takes a mode, and each of its rows pays for its residual there."""
    design = request.design
    choices = way(regression.model, group_of_row, np.arange(design.modes), request.tick)
    largest = regression.big_m if way.is_transformed else None
    regression.state_errors(largest, are_scalars=way.is_transformed)
    for row in np.flatnonzero(design.weights).tolist():
        for mode in range(design.modes):
            regression.charge(choices, int(group_of_row[row]), row, mode)
    if request.break_symmetry:
        choices.break_symmetry()
    return choices


def largest_m(regression: Regression) -> float:
    return float(np.max(regression.big_m, where=regression.design.weights > 0, initial=0.0))
