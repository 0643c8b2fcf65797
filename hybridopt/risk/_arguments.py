"""What each argument of a formula means, and the values that it may take."""

import math
import numbers
from collections.abc import Callable
from typing import Any

from hybridopt.core import InputError

LARGEST_COUNT = 1e30

_Range = tuple[str, Callable[[Any], bool]]


def _whole(least: int, most: str) -> _Range:
    text = f"a whole number from {least} to {most}"
    return text, lambda x: x % 1 == 0 and least <= x <= float(most)


_COUNT = _whole(1, "1e30")
_POSITIVE: _Range = ("a finite number above 0", lambda x: 0 < x < math.inf)
_SIZE: _Range = ("a finite number of at least 0", lambda x: 0 <= x < math.inf)
_BOUND: _Range = ("a number of at least 0", lambda x: x >= 0)
_POWER: _Range = ("a finite number of at least 1", lambda x: 1 <= x < math.inf)
_CHANCE: _Range = ("strictly between 0 and 1", lambda x: 0 < x < 1)

ARGUMENTS: dict[str, tuple[str, _Range | None]] = {
    "alpha": ("The fat-shattering dimension at eps is at most alpha / eps^beta.", _POSITIVE),
    "beta": ("The power in that bound.", _POSITIVE),
    "classes": ("The number of classes.", _whole(2, "1e30")),
    "coef_norm": ("The largest norm of one function's coefficients.", _SIZE),
    "complexity": ("A bound on the Rademacher complexity.", _BOUND),
    "confidence": ("The chance that an interval holds the true value.", _CHANCE),
    "delta": ("The chance that the bound fails.", _CHANCE),
    "depth": ("How many times chaining halves the scale.", _whole(1, "200")),
    "diameter": ("The largest distance between two functions of the class.", _POSITIVE),
    "dim": ("The number of columns.", _COUNT),
    "entropy": ("A function of eps that bounds the metric entropy.", None),
    "eps": ("The scale: differences below it are ignored.", _POSITIVE),
    "fat": ("A bound on the fat-shattering dimension.", _SIZE),
    "fine_fat": ("The same at a finer scale.", _SIZE),
    "first_norm": ("The least norm of a grid.", _POSITIVE),
    "gap": ("How far the risk may lie above the empirical risk.", _POSITIVE),
    "gate_dim": ("The number of the gate's columns.", _COUNT),
    "levels": ("The number of steps between the least value and the largest.", _COUNT),
    "log_covering": ("A bound on the metric entropy.", _BOUND),
    "log_size": ("The logarithm of the number of functions.", _SIZE),
    "margin": ("Half the lead that a row's own class should have in score.", _POSITIVE),
    "modes": ("The number of modes or pieces.", _COUNT),
    "n": ("The number of rows.", _COUNT),
    "natarajan": ("The Natarajan dimension, which extends VC dimension to more classes.", _COUNT),
    "p": ("The loss is |error|^p.", _POWER),
    "q": ("Distances are measured in the Lq norm.", _POWER),
    "reach": ("The largest size of a function's value.", _POSITIVE),
    "scales": ("The scales to chain over, from the coarsest.", None),
    "step": ("How many times the grid's first norm is doubled.", _whole(0, "2000")),
    "trace": ("The sum of the rows' squared norms.", _SIZE),
    "x_norm": ("The largest norm of a row.", _SIZE),
}

# What a formula's domain may say. Each test limits its first argument.
CONDITIONS: dict[str, list[Callable[..., bool]]] = {
    "2 <= modes < n": [lambda modes, n: 2 <= modes < n],
    "a whole q >= 3": [lambda q: q % 1 == 0 and q >= 3],
    "beta < 2": [lambda beta: beta < 2],
    "beta > 2": [lambda beta: beta > 2],
    "eps <= 1": [lambda eps: eps <= 1],
    "eps <= 1 <= reach": [lambda eps: eps <= 1, lambda reach: reach >= 1],
    "eps <= 2 reach": [lambda eps, reach: eps <= 2 * reach],
    "eps <= margin <= 1 <= reach": [
        lambda eps, margin: eps <= margin <= 1,
        lambda reach: reach >= 1,
    ],
    "eps <= reach": [lambda eps, reach: eps <= reach],
    "fine_fat >= fat": [lambda fine_fat, fat: fine_fat >= fat],
    "levels >= 4": [lambda levels: levels >= 4],
    "margin <= 1 <= reach": [lambda margin: margin <= 1, lambda reach: reach >= 1],
    "modes >= 2": [lambda modes: modes >= 2],
    "n > classes": [lambda n, classes: n > classes],
    "n > dim": [lambda n, dim: n > dim],
    "n > sqrt(modes)": [lambda n, modes: n > math.sqrt(modes)],
    "n >= 2": [lambda n: n >= 2],
    "n >= fat": [lambda n, fat: n >= fat],
    "n >= natarajan": [lambda n, natarajan: n >= natarajan],
}


def checked(name: str, value: Any) -> Any:
    """As a float, so that no product of counts can wrap around."""
    if name not in ARGUMENTS or (allowed := ARGUMENTS[name][1]) is None:
        return value
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_real and allowed[1](value) and (abs(value) < 1e308 or value == math.inf)):
        raise InputError(f"{name} must be {allowed[0]}, not {value!r}")
    return float(value)
