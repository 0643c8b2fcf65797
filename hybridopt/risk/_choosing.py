"""Every bound that applies to a model, and the tightest. None of them looks at the data.

So all hold on one event, that on which the least does, and choosing among them costs no delta.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hybridopt.core import InputError, validation
from hybridopt.risk import capacity, complexity, gaps
from hybridopt.risk._arguments import checked
from hybridopt.risk._catalogue import FORMULAS, Formula, OutsideDomain
from hybridopt.risk._components import Components

# Each model, and the module of its formulas.
MODELS = {"switching": "switching", "pwa": "piecewise", "margin": "margin"}

Known = dict[str, float]


@dataclass(frozen=True)
class Gap:
    """One bound on how far the risk may lie above the empirical risk. `float(gap)` is its value.

    It is vacuous if a constant prediction, or a guess at the class, is sure to do as well.
    """

    name: str
    value: float
    is_vacuous: bool
    source: str

    def __float__(self) -> float:
        return self.value


def all_gaps(
    model: str,
    components: Components,
    *,
    n: float,
    modes: float | None = None,
    classes: float | None = None,
    gate_dim: float | None = None,
    margin: float | None = None,
    p: float = 2,
    delta: float = 0.05,
) -> list[Gap]:
    """Every gap that applies to a model, from the least.

    Args:
        model: "switching" or "pwa", which need `modes`, or "margin" for a classifier, which needs
            `classes` and `margin`.
        components: What is known of one mode or score: a `Linear`, `Kernel` or `Custom`.
        n: The number of rows.
        gate_dim: The columns of a PWA model's gate; by default the `dim` of `Linear` components.
        p: The loss is |error|^p.
        delta: The chance that the bounds fail.
    """
    validation.as_choice("model", model, list(MODELS))
    if not isinstance(components, Components):
        raise InputError(f"components must be Linear, Kernel or Custom, not {components!r}")
    given = {"classes": classes, "margin": margin} if model == "margin" else {"modes": modes}
    known = components._facts()
    if model == "pwa":
        given["gate_dim"] = known.get("dim") if gate_dim is None else gate_dim
    known |= {k: checked(k, v) for k, v in (given | {"n": n, "p": p, "delta": delta}).items()}
    if model == "margin" and "reach" not in known and components._fat(1.0) < math.inf:
        raise InputError("reach, the largest size of a score, is needed with a fat dimension")
    found = [*_from_catalogue(model, components, known), *_composed(model, components, known)]
    trivial = 1 - 1 / known["classes"] if model == "margin" else 0.5 ** known["p"]
    listed = (Gap(name, value, value >= trivial, source) for name, value, source in found)
    return sorted(listed, key=lambda gap: gap.value)


def tightest(model: str, components: Components, **arguments: Any) -> Gap:
    """The least of `all_gaps`, which takes the same arguments."""
    return all_gaps(model, components, **arguments)[0]


def _from_catalogue(
    model: str, components: Components, known: Known
) -> Iterator[tuple[str, float, str]]:
    known = dict(known)
    if model == "margin" and (fat := components._fat(known["margin"] / 8)) < math.inf:
        known["fat"] = fat
    for entry in FORMULAS.values():
        if entry.name.partition(".")[0] == MODELS[model] and (own := _arguments(entry, known)):
            with suppress(OutsideDomain):
                yield entry.name, _as_gap(entry.gives, entry(**own), known), entry.source


def _arguments(entry: Formula, known: Known) -> Known | None:
    """None if the components do not meet its assumptions. Depths are left to `_composed`."""
    if entry.name.startswith("piecewise."):
        dim = known["gate_dim"]
        if entry.name == "piecewise.chained_linear":  # one dim serves the gate and the pieces
            dim = max(dim, known.get("dim", math.inf))
        known = known | {"dim": dim}
    if entry.name.endswith("quadratic_class") and known.get("beta") != 2:
        return None
    is_met = all(known.get(name, math.inf) < math.inf for name in entry.arguments)
    return {name: known[name] for name in entry.arguments} if is_met else None


def _as_gap(gives: str, value: float, known: Known) -> float:
    if gives == gaps.GAP:
        return value
    step = FORMULAS[gives.rpartition(" ")[2]]
    return step(**{name: (known | {"complexity": value})[name] for name in step.arguments})


def _composed(model: str, components: Components, known: Known) -> Iterator[tuple[str, float, str]]:
    """Chaining on the components' entropy, through the decomposition that suits the model.

    Covers of the components give one of a min or a max of them: at the same scale in the sup norm,
    and at sqrt(count) times it in the L2 norm. The loss |e|^p stretches distances by at most p.
    Under one labeling of the rows, the pieces' covers give one of the model at the same scale.
    """
    n, count = known["n"], known["classes" if model == "margin" else "modes"]
    reach = known.get("reach", 1.0) if model == "margin" else 0.5

    def chained(entropy: Callable[[float], float], diameter: float = 1.0) -> float:
        return complexity.best_chaining(entropy=entropy, n=n, diameter=diameter)

    def of_one(eps: float) -> float:
        return components._l2_entropy(eps, n, reach)

    def of_extreme(eps: float) -> float:
        return count * min(components._sup_entropy(eps, n, reach), of_one(eps / math.sqrt(count)))

    if model == "pwa":
        growth = capacity.growth_of_linear_gate(n=n, modes=count, dim=known["gate_dim"])
        size = chained(lambda eps: growth + count * of_one(eps))
        yield "chaining over pieces", _as_gap("gaps.of_models", size, known), "thesis, chapter 6"
        return
    if model == "switching":
        step, source = "gaps.of_losses", "thesis, chapter 7"
        jointly = chained(lambda eps: of_extreme(eps / known["p"]))
        singly = count * known["p"] * chained(of_one)
    else:
        step, source = "gaps.of_margins", "thesis, chapter 5"
        jointly, singly = chained(of_extreme, known["margin"]), math.inf
        if "reach" in known:
            singly = count * chained(of_one, 2 * reach)
    yield "chaining over all components", _as_gap(step, jointly, known), source
    if singly < math.inf:
        yield "chaining over each component", _as_gap(step, singly, known), source
