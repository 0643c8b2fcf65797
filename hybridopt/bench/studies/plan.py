"""The runs of a study. Every instance is loaded and every function imported before any starts."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from hybridopt.bench.studies.entrants import Entrant
from hybridopt.bench.studies.fields import as_text, within
from hybridopt.bench.studies.pool import WorkerPool
from hybridopt.bench.studies.records import RunRecord, fit_fields
from hybridopt.bench.studies.sources import InstanceSource
from hybridopt.bench.studies.study import Study
from hybridopt.bench.studies.supervisor import Task
from hybridopt.core import InputError, storage
from hybridopt.instances import Instance
from hybridopt.io.recipe import arguments_of
from hybridopt.problems import PROBLEM_CLASSES, Problem, problem_class

_MOST_RUNS = 2_000_000


@dataclass(frozen=True, eq=False)
class PlannedRun:
    source: InstanceSource
    entrant: Entrant
    seed: int
    problem: dict[str, Any]  # its size and hash, and what is known of it
    versions: dict[str, str]
    key: str

    def record(self, outcome: RunRecord) -> RunRecord:
        names = {"instance": self.source.name, "method": self.entrant.name, "seed": self.seed}
        about = {"how": self.entrant.how, "limits": self.entrant.limits, "problem": self.problem}
        return {**names, **outcome, "key": self.key, **about, "versions": self.versions}


def plan(study: Study) -> list[PlannedRun]:
    count = len(study.sources) * len(study.entrants) * len(study.seeds)
    if count > _MOST_RUNS:
        raise InputError(f"the study has {count:,} runs, and the most is {_MOST_RUNS:,}")
    versions = [entrant.versions() | _code_version(entrant) for entrant in study.entrants]
    runs = []
    for source in study.sources:
        with within(f"instance {source.name!r}"):
            instance = source.load()
            facts = _facts(instance.problem, instance)
            for entrant, used in zip(study.entrants, versions, strict=True):
                problem = _problem_for(entrant, instance.problem)
                own = facts if problem is instance.problem else _facts(problem, None)
                what = [source.name, own["sha256"], entrant.name, entrant.how, entrant.limits, used]
                for seed in study.seeds:
                    runs.append(PlannedRun(source, entrant, seed, own, used, _hash([*what, seed])))
    return runs


def tasks_of(runs: list[PlannedRun]) -> Iterator[tuple[PlannedRun, Task]]:
    """The runs of one instance are together, so only its data are held."""
    for source, (first, *rest) in itertools.groupby(runs, lambda run: run.source):
        problem = source.load().problem
        if "problem" not in first.entrant.how and _digest(problem) != first.problem["sha256"]:
            raise InputError(f"instance {source.name!r} has changed since the study began")
        for run in (first, *rest):
            yield run, Task(run.entrant, _problem_for(run.entrant, problem), run.seed)


def _problem_for(entrant: Entrant, problem: Problem) -> Problem:
    """A method may state the same data as another problem, which keeps what it can of the first."""
    if "problem" not in entrant.how:
        return problem
    with within(f"the problem of method {entrant.name!r}"):
        changes = dict(entrant.how["problem"])
        kind = as_text("kind", changes.pop("kind", problem.kind)).replace("-", "_")
        arguments = problem._arguments()
        kept = {name: arguments[name] for name in arguments.keys() & arguments_of(kind)}
        if (problem.weights != 1).any():
            kept["weights"] = problem.weights
        if stray := sorted({*kept, *changes} - arguments_of(kind)):
            raise InputError(f"{stray[0]} does not apply to a {kind} problem")
        for name, parameter in problem_class(kind)._parameters().items():
            if parameter.default is parameter.empty and name not in {"X", "y", *kept, *changes}:
                raise InputError(f"a {kind} problem needs {name}")
        return PROBLEM_CLASSES[kind](problem.X, problem.y, **kept | changes)


def _digest(problem: Problem) -> str:
    digest = hashlib.sha256(_hash([problem.kind, problem._arguments(), problem.X.shape]).encode())
    for array in (problem.X, problem.y, problem.weights):
        digest.update(array.astype("<f8", copy=False).data)
    return digest.hexdigest()


def _facts(problem: Problem, instance: Instance | None) -> dict[str, Any]:
    known = None if instance is None else instance.best_fit or instance.truth
    return {
        **{"kind": problem.kind, "arguments": problem._arguments()},
        **{"rows": len(problem.y), "columns": problem.X.shape[1], "sha256": _digest(problem)},
        "optimum": None if instance is None else instance.optimum,
        "lower_bound": 0.0 if instance is None else instance.lower_bound,
        "known": None if known is None else storage.plain(fit_fields(problem, known)),
    }


def _code_version(entrant: Entrant) -> dict[str, str]:
    """A user's module is imported in a worker, where a crash or a hang can do no harm."""
    if "function" not in entrant.how:
        return {}
    with closing(WorkerPool()) as pool:
        answer = pool.run(Task(entrant, None, 0))
    if "module_sha256" not in answer:
        raise InputError(f"method {entrant.name!r} cannot be imported: {answer['message']}")
    return {"module_sha256": answer["module_sha256"]}


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]
