"""Switching regression with special ordered sets.

    minimise    sum_i w_i e_i^p
    subject to  |y_i - x_i . theta_k| <= e_i + s_ik,   SOS1(s_ik, z_ik)   for each row i and mode k
                sum_k z_ik = 1,  z binary,  e >= 0,  s >= 0,  |theta_kj| <= limit_j

At most one member of a set is positive. So z_ik = 1 forces s_ik = 0, and otherwise the slack takes
up any residual. The model has no constant but the box: the solver branches on the sets, or derives
an M of its own from the box.
"""

from hybridopt.core.formulation import SOS

from ._choices import Sos1
from ._switching import Switching

SUMMARY = "the SOS1 model"
NEEDS = SOS
build = Switching(Sos1)
