"""`python -m tests.released.record` saves the samples of the installed release.

Run it once, when a version is released. The samples are never edited afterwards.
"""

import contextlib
import functools
import inspect
import json
import pickle
import warnings
from pathlib import Path

import hybridopt as ho
from hybridopt import estimators
from hybridopt.cli.main import main
from tests.released import surface
from tests.released.objects import X, Y, seen, used

STUDY = """\
title = "A study of a release"
instances = ["switching.instance.json", { family = "hinge", rows = 9, columns = 1 }]
methods = ["auto", { name = "boxed", method = "bnb", box = 10, gap = 1e-3 }]
time_limit = 60
"""


def problems():
    names = {"feature_names": ["a", "b"], "target_name": "t"}
    return {
        "switching": ho.SwitchingProblem(X, Y, weights=1 + X[:, 1], **names),
        "switching_l1": ho.SwitchingProblem(X[:, 0], Y, loss="l1", intercept=False),
        "pwa": ho.PWAProblem(X, Y, min_size=4, split_on="a", **names),
        "hinge": ho.HingeProblem(X, Y),
        "saturated": ho.SaturatedProblem(X, Y, epsilon=0.4),
        "saturated_l0": ho.SaturatedProblem(X, Y, epsilon=0.4, loss="l0"),
        "bounded_error": ho.BoundedErrorProblem(X, Y, epsilon=0.4),
    }


def results():
    every = problems()
    return {name: ho.solve(problem, threads=1) for name, problem in every.items()} | {
        "in_a_box": ho.solve(every["switching_l1"], "bigm:highs", threads=1),
        "infeasible": ho.solve(ho.PWAProblem(X, Y, min_size=8)),
    }


def instances():
    return {
        "switching": ho.instances.generate("switching", rows=12, columns=1),
        "stored": ho.instances.load("pwa/tiny"),
        "partition": ho.instances.partition([3, 1, 2]),
    }


def objects():
    every, solved, risk = problems(), results(), ho.risk
    pwa, arx = solved["pwa"], ho.ARX(na=1, nb=[1, 2], delay=0)
    lagged = ho.solve(ho.HingeProblem(*ho.ARX().regressors(X[:, 0], Y)), threads=1)
    regressors = {
        "switching": estimators.SwitchingRegressor(threads=1),
        "pwa": estimators.PWARegressor(threads=1),
        "hinge": estimators.HingeRegressor(threads=1),
        "saturated": estimators.SaturatedRegressor(epsilon=0.4, threads=1),
    }
    linear = risk.Linear(dim=2, coef_norm=1, x_norm=1)
    return {
        **{f"problem_{name}": problem for name, problem in every.items()},
        **{f"result_{name}": result for name, result in solved.items()},
        **{f"instance_{name}": instance for name, instance in instances().items()},
        **{f"regressor_{name}": regressor.fit(X, Y) for name, regressor in regressors.items()},
        "regressor_unfitted": estimators.PWARegressor(loss="l1", threads=1),
        "summary_pwa": pwa.summary(),
        "summary_hinge": solved["hinge"].summary(),
        "check": ho.check(every["pwa"], pwa),
        "comparison": ho.compare(every["hinge"], ["auto", "bnb"], threads=1),
        "conflict": ho.Conflict("bnb", 2.0, "klinreg", 1.0),
        "sweep": ho.sweep(every["pwa"], modes=[1, 2], threads=1),
        "box": solved["in_a_box"].box,
        "status": ho.Status.OPTIMAL_IN_BOX,
        "warning": ho.FitWarning("a mode is spare"),
        "error": _raised(ho.SwitchingProblem, X, Y, modes=0),
        "refusal": _raised(ho.solve, every["pwa"], "bnb"),
        "arx": arx,
        "scores": ho.ARX().score(lagged, X[:, 0], Y),
        "truth": instances()["switching"].truth,
        "decision": ho.instances.decide_partition([3, 1, 2], threads=1),
        "risk_linear": linear,
        "risk_kernel": risk.Kernel(coef_norm=1, x_norm=2),
        "risk_custom": risk.Custom(alpha=2, beta=1),
        "risk_gap": risk.tightest("switching", linear, n=1000, modes=2),
        "risk_formula": risk.catalogue()["switching_gap"],
        "risk_estimate": risk.rademacher("switching", X / 9, Y / 20, coef_norm=1, draws=5),
        "risk_bound": risk.for_result(pwa, y_range=(-9, 9), x_range=(-9, 9)),
        "partial": functools.partial(ho.solve, threads=1),
    }


def _raised(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except ValueError as error:
        return error
    raise AssertionError(f"{function.__name__} raised nothing")


def record():
    Path("surface.txt").write_text("".join(f"{fact}\n" for fact in sorted(set(surface.facts()))))
    addresses = (
        f"{name} {thing.__module__} {thing.__qualname__}\n"
        for name, thing in surface.public().items()
        if inspect.isclass(thing) or inspect.isfunction(thing)
    )
    Path("addresses.txt").write_text("".join(addresses))

    Path("pickles").mkdir()
    for name, thing in objects().items():
        content = pickle.dumps(thing)
        Path("pickles", f"{name}.pickle").write_bytes(content)
        copy = pickle.loads(content)
        answers = {"seen": seen(copy), "used": seen(used(copy))}
        Path("pickles", f"{name}.json").write_text(json.dumps(answers) + "\n")

    Path("files").mkdir()
    with contextlib.chdir("files"):
        for name, result in results().items():
            result.save(f"{name}.result.json")
        for name, instance in instances().items():
            ho.instances.save(instance, f"{name}.instance.json")
        Path("study.toml").write_text(STUDY)
        assert main(["bench", "run", "study.toml", "--out", "study", "--workers", "1"]) == 0
        Path("study", "runs.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    folder = Path(__file__).with_name("saved") / ho.__version__
    folder.mkdir(parents=True)
    with contextlib.chdir(folder), warnings.catch_warnings(action="ignore"):
        record()
