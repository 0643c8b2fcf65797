"""The fit of a leaf that costs less than the best fit known."""

import numpy as np

from hybridopt.checker.claim import Array
from hybridopt.checker.setting import Setting
from hybridopt.core import OUTLIER
from hybridopt.fitting.refit import offer_labels
from hybridopt.fitting.standardise import make_design
from hybridopt.tracking import Search


def offer_leaf(search: Search, setting: Setting, labels: Array, signs: Array) -> None:
    if setting.kind in ("hinge", "bounded_error"):
        return
    design = make_design(search.problem)
    labels = np.where(labels < setting.count, labels.astype(np.int64), OUTLIER)
    offer_labels(search, design, labels[design.rows])
