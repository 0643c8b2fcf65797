"""The disjunctions of `pwa_gdp_bigm`, each replaced by its convex hull.

As in `switching_gdp_hull`, each disjunct k of row i has its own copy of the variables in it, and
the copies add up to the originals. The hyperplanes are copied too:

    v^(ik) . g_i + b^(ik) >= 0 or <= 0,   |v_j^(ik)| <= z_ik,   |b^(ik)| <= B z_ik.

The constants are the variables' bounds: the box, B = max_i |g_i|_1, and for e_i the largest
residual in the box, |y_i| + sum_j limit_j |x_ij|.
"""

from ._disjunctions import DisjunctionsByHull
from ._pwa import Pwa

SUMMARY = "the disjunctive model by convex hull"
build = Pwa(DisjunctionsByHull)
