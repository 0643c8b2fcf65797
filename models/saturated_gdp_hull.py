"""The disjunctions of `saturated_gdp_bigm`, each replaced by its convex hull.

With u_i = 1 - z_i, row i splits theta into an inlier's part and an outlier's:

    theta = a_i + b_i,   |a_ij| <= limit_j u_i,   |b_ij| <= limit_j z_i,
    |y_i u_i - x_i . a_i| <= f_i,   0 <= f_i <= epsilon u_i,   0 <= e_i - f_i <= epsilon z_i.

For p = 0, f_i is epsilon u_i. The box and epsilon are the only constants.
"""

from ._disjunctions import DisjunctionsByHull
from ._saturated import Saturated

SUMMARY = "the disjunctive model by convex hull"
build = Saturated(DisjunctionsByHull)
