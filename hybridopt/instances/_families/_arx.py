"""Simulating y(t) = a . (y(t-1), ...) + b . (u(t-1), ...) + c + noise, one mode at each step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hybridopt.core import Affine, Floats, Ints
from hybridopt.instances._families import _drawing

# With sum |a| below 1, the output stays bounded however the modes switch.
_LARGEST_FEEDBACK = 0.9
WARM_UP = 50


@dataclass(frozen=True, eq=False)
class System:
    modes: Affine
    output_lags: int
    input_lags: int

    @property
    def names(self) -> list[str]:
        outputs = [f"y_lag{lag + 1}" for lag in range(self.output_lags)]
        return outputs + [f"u_lag{lag + 1}" for lag in range(self.input_lags)]

    def run(
        self,
        generator: np.random.Generator,
        steps: int,
        noise: float,
        decimals: int | None,
        choose: Callable[[int, Floats], int],
    ) -> tuple[Floats, Floats, Ints]:
        """The regressors, outputs and modes after `WARM_UP` steps. The input is uniform in ±1."""
        outputs, (coef, constants) = self.output_lags, (self.modes.coef, self.modes.intercept)
        _drawing.check_size(steps, coef.shape[1] + len(coef))
        steps += WARM_UP
        u = _drawing.rounded(generator.uniform(-1, 1, steps + self.input_lags), decimals)
        X = np.zeros((steps + 1, coef.shape[1]))
        X[:, outputs:] = np.lib.stride_tricks.sliding_window_view(u, self.input_lags)[:, ::-1]
        y, labels = noise * generator.normal(size=steps), np.empty(steps, np.int64)
        for t in range(steps):
            mode = labels[t] = choose(t, X[t])
            value = float(y[t] + coef[mode] @ X[t] + constants[mode])
            y[t] = X[t + 1, 0] = value if decimals is None else round(value, decimals)
            X[t + 1, 1:outputs] = X[t, : outputs - 1]
        return X[WARM_UP:-1], y[WARM_UP:], labels[WARM_UP:]


def draw_system(
    generator: np.random.Generator,
    modes: int,
    lags: tuple[int, int],
    separation: float,
    *,
    is_affine: bool,
) -> System:
    coef = _drawing.spread(generator.uniform(-1, 1, (modes, sum(lags) + 1)), separation)
    feedback = np.abs(coef[:, : lags[0]]).sum(axis=1, keepdims=True)
    coef[:, : lags[0]] /= np.maximum(feedback / _LARGEST_FEEDBACK, 1.0)
    return System(Affine(coef[:, :-1], coef[:, -1] * is_affine + 0.0), *lags)
