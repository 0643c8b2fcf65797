"""The disjunctions of `saturated_gdp_bigm`, as the solver's own indicator constraints.

    minimise    sum_i w_i (e_i^p + epsilon^p z_i)
    subject to  u_i = 1  =>  |y_i - x_i . theta| <= e_i,   u_i + z_i = 1,
                0 <= e_i <= epsilon,  u and z binary,  |theta_j| <= limit_j

For p = 0, e_i is epsilon and costs nothing. There is no M. As in `switching_indicator`, only our
back end can hand it to a solver.
"""

from hybridopt.core.formulation import INDICATORS

from ._disjunctions import Disjunctions
from ._saturated import Saturated

SUMMARY = "the model with indicator constraints"
NEEDS = INDICATORS
build = Saturated(Disjunctions)
