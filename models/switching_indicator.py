"""The disjunctions of `switching_gdp_bigm`, as the solver's own indicator constraints.

    minimise    sum_i w_i e_i^p
    subject to  z_ik = 1  =>  |y_i - x_i . theta_k| <= e_i   for each row i and mode k
                sum_k z_ik = 1,  z binary,  e >= 0,  |theta_kj| <= limit_j

There is no constant but the box. The model keeps its disjunctions, and our back end states them
for the solver. Pyomo's own interfaces cannot, and some of them would silently leave them out.
"""

from hybridopt.core.formulation import INDICATORS

from ._disjunctions import Disjunctions
from ._switching import Switching

SUMMARY = "the model with indicator constraints"
NEEDS = INDICATORS
build = Switching(Disjunctions)
