"""A program that was written against a release keeps working."""

import json

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.estimators import PWARegressor
from tests.released import surface
from tests.released.objects import X, Y
from tests.released.samples import RELEASES, in_each_release, label


@pytest.mark.parametrize("path", in_each_release("surface.txt"), ids=label)
def test_no_name_parameter_default_attribute_or_flag_is_gone(path):
    assert sorted(set(path.read_text().splitlines()) - set(surface.facts())) == []


def test_a_program_of_the_first_release(run):
    old = ho.load_result(RELEASES[0] / "files" / "pwa.result.json")
    optimum = pytest.approx(old.objective, rel=1e-6)
    rows = "".join(",".join(map(str, row)) + "\n" for row in np.c_[X, Y].tolist())
    table = f"a,b,t\n{rows}"

    flags = "--problem pwa --min-size 4 --split-on a"
    status, out, _ = run(f"solve t.csv {flags} --json --save fit.json", table)
    assert (status, json.loads(out)["objective"]) == (0, optimum)
    assert run("check t.csv fit.json", table)[0] == 0

    frame = ho.read_table("t.csv")
    problem = ho.PWAProblem(frame[["a", "b"]], frame["t"], min_size=4, split_on="a")
    result = ho.solve(problem, "auto", 60, start=old)
    assert (result.status, result.scope, result.objective) == (ho.Status.OPTIMAL, "global", optimum)
    assert ho.check(problem, old).passed
    assert ho.load_result("fit.json").predict(frame[["b", "a"]]) == pytest.approx(old.predict(X))
    assert ho.sweep(problem, modes=[1, 2]).best.objective == optimum
    assert ho.build_model(problem, "bigm", box=10).solve("scip").objective == optimum
    assert PWARegressor(min_size=4, split_on=0).fit(X, Y).result_.objective == optimum

    comparison = ho.compare(problem, ["auto", "enumerate", "bnb"])
    assert (comparison.conflicts, list(comparison.skipped)) == ([], ["bnb"])
    assert comparison.results["enumerate"].objective == optimum
