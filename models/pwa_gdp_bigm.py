"""PWA regression as disjunctions, which Pyomo.GDP turns into big-M rows. For each row i:

    OR_k [ z_ik = 1,  |y_i - x_i . theta_k| <= e_i,
           v_kl . g_i + b_kl >= 0 for l > k,   v_lk . g_i + b_lk <= 0 for l < k ]

The cost, the scaling of the hyperplanes and the cuts are those of `pwa_bigm`. Pyomo bounds each
inequality over the variables' ranges. That gives sum_j limit_j |x_ij| +- y_i for the two signs of a
residual, and |g_i|_1 + B for a hyperplane, from |v_j| <= 1 and |b| <= B.
"""

from ._disjunctions import DisjunctionsByBigM
from ._pwa import Pwa

SUMMARY = "the disjunctive model by big-M"
build = Pwa(DisjunctionsByBigM)
