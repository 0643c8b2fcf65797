"""The disjunctions of `switching_gdp_bigm`, each replaced by its convex hull.

Row i gets a copy of theta and e_i for each of its disjuncts l. The copies add up to the originals,
and those of disjunct l obey its inequalities and bounds, scaled by z_il:

    |y_i z_ik - x_i . theta_k^(ik)| <= e_i^(ik),
    |theta_kj^(il)| <= limit_j z_il,   0 <= e_i^(il) <= M_i z_il.

The constants are the box and M_i = |y_i| + sum_j limit_j |x_ij|, the largest residual in it. No
relaxation of one row is tighter, but the variables number rows times modes times coefficients.
"""

from ._disjunctions import DisjunctionsByHull
from ._switching import Switching

SUMMARY = "the disjunctive model by convex hull"
build = Switching(DisjunctionsByHull)
