"""The runs of a study. Every instance is loaded and every function imported before any starts."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hybridopt.bench.studies.entrants import Entrant
from hybridopt.bench.studies.fields import as_text, within
from hybridopt.bench.studies.records import fit_fields
from hybridopt.bench.studies.sources import Source
from hybridopt.bench.studies.study import Study
from hybridopt.bench.studies.supervisor import Supervisor, Task
from hybridopt.core import storage
from hybridopt.core.errors import InputError
from hybridopt.instances import Instance
from hybridopt.io.recipe import arguments_of
from hybridopt.problems import PROBLEM_CLASSES, Problem

_MOST_RUNS = 2_000_000


@dataclass(frozen=True, eq=False)
class Run:
    source: Source
    entrant: Entrant
    seed: int
    problem: dict[str, Any]  # its size and hash, and what is known of it
    versions: dict[str, str]
    key: str

    def header(self) -> dict[str, Any]:
        """What a record says of the run before it starts."""
        names = {"instance": self.source.name, "method": self.entrant.name, "seed": self.seed}
        about = {"how": self.entrant.how, "limits": self.entrant.limits, "problem": self.problem}
        return {**names, "key": self.key, **about, "versions": self.versions}


def plan(study: Study) -> list[Run]:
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
                runs += [Run(source, entrant, s, own, used, _hash([*what, s])) for s in study.seeds]
    return runs


def tasks_of(runs: list[Run]) -> Iterator[tuple[Run, Task]]:
    """The runs of one instance are together, so only its data are held."""
    loaded: dict[str, Problem] = {}
    for run in runs:
        if run.source.name not in loaded:
            loaded = {run.source.name: run.source.load().problem}
            if "problem" not in run.entrant.how:
                _check_unchanged(run, loaded[run.source.name])
        yield run, Task(run.entrant, _problem_for(run.entrant, loaded[run.source.name]), run.seed)


def _check_unchanged(run: Run, problem: Problem) -> None:
    if _facts(problem, None)["sha256"] != run.problem["sha256"]:
        raise InputError(f"instance {run.source.name!r} has changed since the study began")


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
        if "epsilon" in arguments_of(kind) - {*kept, *changes}:
            raise InputError(f"a {kind} problem needs epsilon")
        return PROBLEM_CLASSES[kind](problem.X, problem.y, **kept | changes)


def _facts(problem: Problem, instance: Instance | None) -> dict[str, Any]:
    digest = hashlib.sha256(_hash([problem.kind, problem._arguments(), problem.X.shape]).encode())
    for array in (problem.X, problem.y, problem.weights):
        digest.update(array.astype("<f8", copy=False).data)
    rows, columns = problem.X.shape
    facts = {"kind": problem.kind, "arguments": problem._arguments(), "rows": rows}
    facts |= {"columns": columns, "sha256": digest.hexdigest()}
    known = None if instance is None else instance.best_fit or instance.truth
    return facts | {
        "optimum": None if instance is None else instance.optimum,
        "lower_bound": 0.0 if instance is None else instance.lower_bound,
        "known": None if known is None else storage.plain(fit_fields(problem, known)),
    }


def _code_version(entrant: Entrant) -> dict[str, str]:
    """A user's module is imported in a worker, where a crash or a hang can do no harm."""
    if "function" not in entrant.how:
        return {}
    with Supervisor() as supervisor:
        answer = supervisor.run(Task(entrant, None, 0))
    if "module_sha256" not in answer:
        raise InputError(f"method {entrant.name!r} cannot be imported: {answer['message']}")
    return {"module_sha256": answer["module_sha256"]}


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]
