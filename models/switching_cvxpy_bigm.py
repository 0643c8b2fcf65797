"""The model of `switching_bigm` in cvxpy, one vector inequality for each mode and sign.

    minimise    w . e^p
    subject to  |y - X theta_k| <= e + M * (1 - z_k),   sum_k z_k = 1,   |theta_k| <= limit

M = |y| + |X| limit holds each row's largest residual in the box.
"""

import cvxpy as cp
import numpy as np

from hybridopt.core.formulation import BuiltModel, ModelRequest

from ._cvxpy import Modes

SUMMARY = "the big-M model in cvxpy"


def build(request: ModelRequest) -> BuiltModel:
    modes = Modes(request, np.arange(len(request.design.y)))
    return BuiltModel(
        model=cp.Problem(cp.Minimize(modes.cost), modes.constraints),
        components=modes.components,
        variables=modes.variables,
        largest_m=modes.largest_m,
        decode=modes.labelling.decode,
        encode=modes.labelling.encode,
    )
