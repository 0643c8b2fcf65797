"""Monte-Carlo estimates of the empirical Rademacher complexity, to set beside its bounds."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hybridopt.core import Floats, InputError, storage, validation
from hybridopt.risk import complexity, piecewise, switching
from hybridopt.risk import margin as margins
from hybridopt.risk._arguments import checked

MODELS = ("linear", "kernel", "switching", "pwa", "margin")

_ENTRIES_AT_ONCE, _STEPS, _MOST_DRAWS, _MOST_MODES = 2_000_000, 250, 10**7, 1000

# From parameters (draw, function, column) to values (draw, row).
_Values = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Estimate:
    """A Rademacher complexity: the mean over `draws` sign vectors, from `low` to `high`.

    Unless `is_exact`, each supremum came from a local search, so this is a lower estimate and
    `high` bounds nothing. `bound` is the everyday bound on the same quantity.
    """

    value: float
    low: float
    high: float
    confidence: float
    draws: int
    is_exact: bool
    bound: float

    def to_dict(self) -> dict[str, Any]:
        """As `hybridopt bound estimate --json` prints it."""
        return storage.stamped("hybridopt-rademacher", 1, asdict(self))

    def __str__(self) -> str:
        kind = "estimate, from exact suprema"
        if not self.is_exact:
            kind = "LOWER estimate, by local search"
        return (
            f"{self.value:.4g} ({kind}); {self.confidence:.0%} interval {self.low:.4g} to "
            f"{self.high:.4g}, from {self.draws:,} draws. The bound is {self.bound:.4g}."
        )


def rademacher(
    model: str,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    coef_norm: float,
    modes: int = 2,
    p: float = 2,
    margin: float | None = None,
    draws: int = 200,
    confidence: float = 0.95,
    seed: int = 0,
) -> Estimate:
    """Estimate how well a class of linear functions of X can fit random signs.

    That is its empirical Rademacher complexity, E sup (1/n) sum_i sign_i f(row_i).

    Args:
        model: "linear", or "kernel" with a Gram matrix for X: the functions themselves.
            "switching" or "pwa": their losses, with y in [-1/2, 1/2].
            "margin": the margins, clipped to [0, `margin`], with each row's class as y.
        coef_norm: The largest norm of a function. Add a column of ones for an intercept.
        draws: How many vectors of random signs to average over.
    """
    from scipy import stats

    validation.as_choice("model", model, MODELS)
    points, radius = validation.as_matrix("X", X), checked("coef_norm", coef_norm)
    rows, rng = len(points), np.random.default_rng(validation.as_integer("seed", seed, 0))
    if rows == 0 or validation.as_integer("draws", draws, 2) > _MOST_DRAWS:
        raise InputError(f"X must have rows, and draws must be at most {_MOST_DRAWS:,}")
    level, functions = checked("confidence", confidence), 1
    if is_exact := model in ("linear", "kernel"):
        roots = _kernel_features(points) if model == "kernel" else points
        trace = float(np.square(roots).sum())
        bound = complexity.of_ball_on_sample(n=rows, coef_norm=radius, trace=trace)
    else:
        values, functions, bound = _class_of(model, points, y, radius, modes, p, margin)
    suprema, at_once = [], max(1, _ENTRIES_AT_ONCE // (rows * functions))
    for first in range(0, draws, at_once):
        signs = rng.choice([-1.0, 1.0], (min(at_once, draws - first), rows)) / rows
        if is_exact:
            suprema.append(radius * np.linalg.norm(signs @ roots, axis=1))
        else:
            suprema.append(_climb(values, signs, (functions, points.shape[1]), radius, rng))
    sample = np.concatenate(suprema)
    mean = float(sample.mean())
    half = float(stats.t.ppf((1 + level) / 2, draws - 1) * sample.std(ddof=1)) / math.sqrt(draws)
    return Estimate(mean, mean - half, mean + half, level, draws, is_exact, bound)


def _kernel_features(gram: Floats) -> Floats:
    if gram.shape[0] == gram.shape[1] and np.abs(gram - gram.T).max() <= 1e-9 * np.abs(gram).max():
        spectrum, vectors = np.linalg.eigh(gram)
        if spectrum[0] >= -1e-9 * spectrum[-1]:
            return np.asarray(vectors * np.sqrt(spectrum.clip(0)))
    raise InputError("for a kernel, X must be a symmetric, positive semidefinite Gram matrix")


def _class_of(
    model: str, X: Floats, y: Any, radius: float, modes: int, p: float, margin: float | None
) -> tuple[_Values, int, float]:
    """Its values, how many linear functions make one member, and the bound."""
    if y is None:
        raise InputError(f"a {model} model needs y")
    sizes = {"n": len(X), "coef_norm": radius, "x_norm": float(np.linalg.norm(X, axis=1).max())}
    if model == "margin":
        names, labels = np.unique(np.ravel(y), return_inverse=True)
        if len(labels) != len(X) or len(names) > _MOST_MODES:
            raise InputError(f"y must give each row one of at most {_MOST_MODES:,} classes")
        is_own, width = labels == np.arange(len(names))[:, None], checked("margin", margin)

        def clipped_margins(theta: Floats) -> Floats:
            scores = theta @ X.T
            lead = (scores * is_own).sum(axis=1) - np.where(is_own, -np.inf, scores).max(axis=1)
            return np.asarray((lead / 2).clip(0, width))

        return clipped_margins, len(names), margins.linear_in_classes(classes=len(names), **sizes)
    target = validation.as_vector("y", y, len(X))
    power, count = checked("p", p), int(checked("modes", modes))
    if np.abs(target).max() > 0.5 or count > _MOST_MODES:
        raise InputError(f"y must lie in [-1/2, 1/2], and modes must be at most {_MOST_MODES:,}")

    def losses(theta: Floats) -> Floats:
        values = theta @ X.T
        errors = np.abs(values[:, :count].clip(-0.5, 0.5) - target)
        if model == "pwa":  # the later functions are the gate
            errors = np.take_along_axis(errors, values[:, count:].argmax(axis=1)[:, None], axis=1)
        return np.asarray(errors.min(axis=1) ** power)

    if model == "pwa":
        bound = piecewise.by_labelings(modes=count, dim=X.shape[1], p=power, **sizes)
        return losses, 2 * count, bound
    return losses, count, switching.linear_in_modes(modes=count, p=power, **sizes)


def _climb(
    values: _Values, signs: Floats, shape: tuple[int, int], radius: float, rng: np.random.Generator
) -> Floats:
    """Random steps that shrink, each kept if it helps. Any member gives a lower value."""
    theta = np.zeros((len(signs), *shape))
    best: Floats = (signs * values(theta)).sum(axis=1)
    for length in np.geomspace(2, 0.01, _STEPS) * radius:
        share = max(1.5 / shape[0], length / (2 * radius + 1e-300))
        moves = rng.random((*theta.shape[:2], 1)) < share
        trial = theta + length * moves * rng.normal(size=theta.shape)
        trial *= radius / np.maximum(np.linalg.norm(trial, axis=2, keepdims=True), radius + 1e-300)
        reached = (signs * values(trial)).sum(axis=1)
        theta[reached > best] = trial[reached > best]
        best = np.maximum(best, reached)
    return best
