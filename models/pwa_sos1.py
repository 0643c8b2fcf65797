"""PWA regression with special ordered sets. One slack frees a row from all that a mode implies.

    |y_i - x_i . theta_k| <= e_i + s_ik,   SOS1(s_ik, z_ik),   s >= 0,
    v . g_i + b >= -s_ik,   v . g_i + b <= s_il   for the hyperplane (v, b) of modes k < l.

The cost, the scaling max_j |v_j| = 1 with |b| <= B, and the cuts are those of `pwa_bigm`. Neither
of its constants M and G is needed, since a slack that is not forced to 0 has no limit.
"""

from hybridopt.core.formulation import SOS

from ._choices import Sos1
from ._pwa import Pwa

SUMMARY = "the SOS1 model"
NEEDS = SOS
build = Pwa(Sos1)
