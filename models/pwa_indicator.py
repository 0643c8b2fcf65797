"""The disjunctions of `pwa_gdp_bigm`, as the solver's own indicator constraints.

    z_ik = 1  =>  |y_i - x_i . theta_k| <= e_i,
    z_ik = 1  =>  v . g_i + b >= 0,   z_il = 1  =>  v . g_i + b <= 0   for modes k < l.

The cost, the scaling max_j |v_j| = 1 with |b| <= B, and the cuts are those of `pwa_bigm`, whose M
and G are not needed. As in `switching_indicator`, only our back end can hand it to a solver.
"""

from hybridopt.core.formulation import INDICATORS

from ._disjunctions import Disjunctions
from ._pwa import Pwa

SUMMARY = "the model with indicator constraints"
NEEDS = INDICATORS
build = Pwa(Disjunctions)
