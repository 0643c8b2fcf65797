"""One more file in `problems` is one more kind of problem, for every command."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import hybridopt as ho
from hybridopt.problems._base import Problem

# With a share of 1/4 the best constant is 2, at a cost of 3/4 * 1 + 1/4 * (1 + 2 + 8 + 18).
TABLE = "x,y\n0,20\n1,1\n2,4\n3,2\n4,10\n5,3\n"
OPTIMUM = 8.0

SCRIPT = """
import pickle
from dataclasses import replace

import hybridopt as ho
from hybridopt.problems.quantile import QuantileProblem

problem = QuantileProblem(range(6), [20, 1, 4, 2, 10, 3], share=0.25)
ho.solve(problem).save("fit.json")
result = ho.load_result("fit.json")
assert (result.status, result.objective, result.lower_bound) == ("optimal", 8, 8)
assert result.predict([7, 8]).tolist() == [2, 2]
assert ho.check(pickle.loads(pickle.dumps(problem)), result).cost == 8
assert ho.check(problem, result)
assert not ho.check(problem, replace(result, intercept=result.intercept + 1))
assert result.summary(problem).equations == ["y = 2"]
for method in ho.method_names():
    assert (ho.why_not(method, problem) is None) == (method == "auto"), method
known = dict(name="toy", optimum=8.0, description="", source="", licence="MIT")
ho.instances.save(ho.instances.Instance(problem=problem, best_fit=result, **known), "toy.json")
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python beside a copy of the package that has the toy kind's file too."""
    package = tmp_path / "site" / "hybridopt"
    shutil.copytree(Path(ho.__file__).parent, package)
    shutil.copy(Path(__file__).with_name("quantile.py"), package / "problems")

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_a_kind_in_one_file_is_solved_checked_saved_loaded_and_benchmarked(python, tmp_path):
    def command(line):
        return python("-m", "hybridopt", *line.split())

    python("-c", SCRIPT)
    (tmp_path / "t.csv").write_text(TABLE)
    assert "quantile regression on 6 rows" in command("solve t.csv --problem quantile")
    command("check toy.json fit.json")
    assert command("predict t.csv fit.json").splitlines()[1] == "1,2.0,1,18.0"

    table = json.loads(command("compare toy.json --json"))
    assert [(r["method"], r["objective"]) for r in table["results"]] == [("auto", OPTIMUM)]
    assert "does not solve quantile problems" in table["skipped"]["bnb"]

    (tmp_path / "s.toml").write_text('instances = ["toy.json"]\nmethods = ["auto"]\ntime_limit = 9')
    command("bench run s.toml --out runs")
    command("bench report runs")
    (run,) = map(json.loads, (tmp_path / "runs" / "runs.jsonl").read_text().splitlines())
    assert (run["status"], run["objective"]) == ("optimal", OPTIMUM)

    with pytest.raises(ValueError, match="unknown problem 'quantile'"):  # here, without its file
        ho.load_result(tmp_path / "fit.json")


def test_an_unknown_kind_is_not_taken_for_another():
    class Stranger(ho.SwitchingProblem):
        kind = "stranger"

    result = ho.solve(ho.SwitchingProblem([0, 1, 2], [0, 1, 3]))
    for attempt in (
        lambda: ho.solve(Stranger([0, 1, 2], [0, 1, 3])),
        lambda: ho.solve(Problem([0], [0], None, None, None)),
        lambda: replace(result, problem_kind="stranger").predict([1]),
    ):
        with pytest.raises(ValueError, match="unknown problem"):
            attempt()


def test_an_unknown_loss_is_not_taken_for_another():
    problem = ho.SwitchingProblem([0, 1, 2], [0, 1, 3])
    vars(problem)["loss"] = "huber"  # as in a pickle from a later version
    with pytest.raises(ValueError, match="unknown loss 'huber'"):
        ho.solve(problem)
