"""Each formula against values from multi-precision arithmetic, and at the edges of its domain."""

import functools
import itertools
import json
import math

import numpy as np
import pytest

from hybridopt import risk
from tests.cases import DATA

NAMES = {
    "G": "gaps: of_losses of_losses_on_sample of_models of_margins of_covering",
    "R": "complexity: of_ball of_ball_on_sample chaining entropy_integral at_scales",
    "E": "entropy: linear l2_by_fat l2_by_fat_sharp sup_by_fat sup_by_fat_sharp lq_by_fat "
    "lq_by_fat_for_any_n kernel kernel_sharp lq_by_fat_for_any_q lq_of_discrete_class "
    "subsample_size of_margins of_margins_by_subsample of_pieces",
    "H": "capacity: growth_of_hyperplanes growth_by_natarajan_sum growth_by_natarajan "
    "growth_of_linear_gate",
    "M": "margin: quadratic_in_classes linear_in_classes chained_kernel covering_gap "
    "chained_small_class chained_quadratic_class chained_large_class",
    "P": "piecewise: chained chained_quadratic_class chained_large_class chained_kernel "
    "chained_linear by_labelings",
    "S": "switching: linear_in_modes chained_quadratic_class chained_large_class "
    "chained_kernel_to_depth chained_kernel chained_kernel_for_many_modes chained_linear "
    "covering_gap",
}
BY_ID = {
    f"{letter}{number}": f"{text.split(':')[0]}.{name}"
    for letter, text in NAMES.items()
    for number, name in enumerate(text.split()[1:], 1)
} | {
    "E16": "capacity.fat_of_ball",
    "P4b": "piecewise.chained_kernel_simple",
    "S7b": "switching.chained_linear_simple",
}
SYMBOLS = {
    **{"L": "coef_norm", "Lx": "x_norm", "d": "dim", "dG": "natarajan", "M": "reach"},
    **{"R": "complexity", "gamma": "margin", "D": "diameter", "h": "scales", "fat1": "fat"},
    **{"fat2": "fine_fat", "lnN": "log_covering", "lnF": "log_size"},
}
VALUES = json.loads((DATA / "bound_values.json").read_text())
VALID = [case for case in VALUES if not case["id"].endswith("_printed") and case["id"] != "SRM"]


def formula_and_arguments(case):
    entry, inputs = risk.catalogue()[BY_ID[case["id"]]], dict(case["inputs"])
    if "k" in inputs:
        k, size = inputs.pop("k"), inputs.pop("A")
        inputs["entropy"] = lambda eps: k * math.log1p(size / eps)
    names = SYMBOLS | {
        "C": "classes" if "classes" in entry.arguments else "modes",
        "N": "levels" if "levels" in entry.arguments else "depth",
    }
    return entry, {names.get(key, key): value for key, value in inputs.items()}


each_case = pytest.mark.parametrize("case", VALID, ids=lambda case: case["id"])


@each_case
def test_reference_values(case):
    entry, arguments = formula_and_arguments(case)
    function = functools.reduce(getattr, entry.name.split("."), risk)
    assert function(**arguments) == pytest.approx(case["value"], rel=1e-9, abs=0)
    assert all([entry.source, entry.assumptions, entry.domain, entry.source in function.__doc__])


@pytest.mark.parametrize("case", [case for case in VALUES if case["id"] == "SRM"])
def test_a_cell_of_the_grid(case):
    C, j, d, first, x_norm, p, n, delta = case["inputs"].values()
    share = risk.grid_delta(modes=C, step=j, delta=delta)
    gap = risk.switching_gap(
        n=n, modes=C, dim=d, coef_norm=first * 2**j, x_norm=x_norm, p=p, delta=share
    )
    assert gap == pytest.approx(case["value"], rel=1e-9, abs=0)


def test_each_formula_documents_its_arguments():
    for entry in risk.catalogue().values():
        lines = entry.function.__doc__.partition("Args:\n")[2].splitlines()
        assert tuple(line.split(":")[0].strip() for line in lines) == entry.arguments


def test_nothing_else_is_in_the_catalogue():
    others = {"switching_gap", "pwa_gap", "margin_gap", "grid_delta", "gaps.held_out"}
    assert risk.catalogue().keys() == {*BY_ID.values(), *others, "complexity.best_chaining"}


@each_case
@pytest.mark.parametrize("kind", [int, float, np.int64])
def test_nothing_overflows(case, kind):
    entry, arguments = formula_and_arguments(case)
    huge = {"n": 10**18, "modes": 10**6, "classes": 10**6, "natarajan": 10**9}
    arguments |= {name: kind(value) for name, value in huge.items() if name in arguments}
    assert 0 < entry(**arguments) < 1e30


@each_case
def test_a_bad_argument_is_named_with_its_domain(case):
    entry, arguments = formula_and_arguments(case)
    for name, bad in itertools.product(arguments, (-1, math.nan, "3", None, True)):
        with pytest.raises(ValueError, match=f"{name} must "):
            entry(**arguments | {name: bad})


@pytest.mark.parametrize(
    ("id_", "change"),
    [
        *((id_, {"eps": 2.1}) for id_ in ("E2", "E3", "E5", "E10", "E12")),
        *((id_, {"eps": 1.1}) for id_ in ("E4", "E6", "E7", "E13", "E14", "E15")),
        *((id_, {"n": 3}) for id_ in ("E4", "E5", "E6", "E11", "E15", "H1", "H3")),
        *((id_, {"n": 1}) for id_ in ("M6", "M7", "P2", "P3", "P4", "P5", "S5", "S6")),
        *((id_, {"beta": 2}) for id_ in ("M5", "M7", "P3", "S3")),
        *((id_, {"margin": 1.5}) for id_ in ("M4", "M5", "M6", "M7")),
        *((id_, {"modes": 1}) for id_ in ("S2", "S3", "H3")),
        *((id_, {"q": 3.5}) for id_ in ("E6", "E7")),
        ("E11", {"levels": 3}),
    ],
    ids=str,
)
def test_outside_its_domain_a_formula_raises(id_, change):
    entry, arguments = formula_and_arguments(next(case for case in VALID if case["id"] == id_))
    with pytest.raises(ValueError, match=f"needs .*, but {next(iter(change))} is"):
        entry(**arguments | change)


def test_the_counterexamples_to_the_printed_forms_do_not_touch_ours():
    assert math.exp(risk.entropy.linear(eps=90, dim=2, coef_norm=100, x_norm=1)) >= 3
    assert math.exp(risk.capacity.growth_by_natarajan(n=2, modes=7, natarajan=1)) >= 21
    assert risk.capacity.growth_by_natarajan_sum(n=1, modes=2, natarajan=1) == math.log(2)
    sizes = {"n": 100, "modes": 2, "dim": 1, "coef_norm": 1e4, "x_norm": 5e-5, "p": 1}
    assert risk.switching.chained_linear(**sizes) >= 0.0398


@pytest.mark.parametrize("n", [1_500_000, 2_000_000, 10**9, 10**18])
def test_a_long_sum_is_bounded_closely(n, monkeypatch):
    exact = risk.capacity.growth_by_natarajan_sum(n=n, modes=2, natarajan=10**6)
    monkeypatch.setattr(risk.capacity, "_MOST_TERMS", 10)
    bound = risk.capacity.growth_by_natarajan_sum(n=n, modes=2, natarajan=10**6)
    assert exact * (1 - 1e-11) <= bound <= exact * (1 + 1e-6)


def test_a_divergent_integral_is_infinite():
    assert (
        risk.complexity.entropy_integral(entropy=lambda eps: eps**-2, n=9, diameter=1) == math.inf
    )
    area = risk.complexity.entropy_integral(entropy=lambda eps: 1 / eps, n=144, diameter=2)
    assert area == pytest.approx(2)
