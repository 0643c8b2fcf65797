"""A pickle names the module of each class in it. These modules have moved since a release."""

import sys

from hybridopt import problems
from hybridopt.results import result

sys.modules["hybridopt.core.problems"] = problems
sys.modules["hybridopt.core.result"] = result
