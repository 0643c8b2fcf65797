"""A leaf of either search: every row has its label."""

import numpy as np

from hybridopt.core import EPS, Ints
from hybridopt.kernels.mode_fit import fit_rows
from hybridopt.search.engine import Frame
from hybridopt.search.engine.heuristics import offer_polished
from hybridopt.tracking import Search


def offer_inliers(search: Search, frame: Frame, inliers: Ints) -> float:
    """Offer their fit, and return a bound on the fits whose outliers are all the other rows."""
    design, theta = frame.design, np.zeros((1, len(frame.origin)))
    spent = design.epsilon**2 * float(np.delete(design.weights, inliers).sum())
    least = fit_rows(frame.data, inliers, theta[0], np.empty(len(inliers))) if len(inliers) else 0.0
    offer_polished(search, frame, theta)
    return least + spent * (1 - (len(design.y) + 2) * EPS)
