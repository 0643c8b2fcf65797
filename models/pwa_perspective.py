"""PWA regression with the perspective of the loss.

    minimise    sum_ik w_i t_ik
    subject to  |y_i - x_i . theta_k| <= e_ik + M_i (1 - z_ik),   0 <= e_ik <= M_i z_ik,
                e_ik^2 <= t_ik z_ik,   or t_ik = e_ik for absolute loss,

with M_i = |y_i| + sum_j limit_j |x_ij| as in `switching_perspective`. The gate has no cost to take
a perspective of, so it is that of `pwa_bigm`, with G_i = |g_i|_1 + B and the same cuts.
"""

from ._choices import BigMWithEveryBinary
from ._pwa import Pwa
from ._regression import PerspectiveRegression

SUMMARY = "the perspective model"
build = Pwa(BigMWithEveryBinary, PerspectiveRegression)
