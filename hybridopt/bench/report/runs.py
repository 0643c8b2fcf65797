"""The runs of a folder, each judged against all the others and against what was known before."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from hybridopt.bench.judge import ClaimedBound, ScoredFit, false_bound, false_cost
from hybridopt.bench.report.statistics import SHORTEST_TIME
from hybridopt.bench.studies import records
from hybridopt.core import Box, InputError, storage
from hybridopt.core.fit import fit_in

PROVED, PROVED_IN_BOX, TIMED_OUT, NO_PROOF = "proved", "proved in a box", "timed out", "no proof"
CERTIFIED, INACCURATE, WRONG, UNSUPPORTED = "certified", "inaccurate", "wrong", records.UNSUPPORTED
FAILED = {"hang": "hung", "crash": "crashed", "out_of_memory": "out of memory", "error": "error"}
_ANSWERED = (PROVED, PROVED_IN_BOX, TIMED_OUT, CERTIFIED, NO_PROOF, INACCURATE, WRONG)
OUTCOMES = (*_ANSWERED, *FAILED.values(), UNSUPPORTED)

Key = TypeVar("Key")


class Run:
    """One record. `best_known` and `false_claims` are set by the cross-check."""

    def __init__(self, record: records.RunRecord) -> None:
        self.record, self.problem = record, record["problem"]
        self.instance, self.method = str(record["instance"]), str(record["method"])
        self.seed, self.status = int(record["seed"]), str(record["status"])
        self.objective, self.seconds = _number(record["objective"]), float(record["runtime"])
        self.time_limit = float(record["limits"]["time_limit"])
        sides = {k: tuple(v) if type(v) is list else v for k, v in (record["box"] or {}).items()}
        box = Box(**sides) if sides else None  # type: ignore[arg-type]
        self.bound = ClaimedBound(_number(record["lower_bound"]), box, record["how"].get("method"))
        self.found = _scored_fit(record["fit"], self.method)
        self.rounding = self.found.rounding if self.found else 0.0
        self.trace = [(float(t), _number(high), _number(low)) for t, high, low in record["trace"]]
        self.best_known = math.inf  # by any run, or before the study
        self.false_claims: list[str] = []

    @property
    def outcome(self) -> str:
        if self.false_claims:
            return WRONG
        if self.status in ("optimal", "optimal_in_box", "infeasible"):
            if self.seconds > self.time_limit:
                return TIMED_OUT
            if self.record["how"].get("certificate"):
                return CERTIFIED
            return PROVED if self.bound.box is None else PROVED_IN_BOX
        others = {"feasible": NO_PROOF, "inaccurate": INACCURATE, UNSUPPORTED: UNSUPPORTED}
        return (FAILED | others).get(self.status, TIMED_OUT)

    @property
    def is_solved(self) -> bool:
        return self.outcome in (CERTIFIED, PROVED, PROVED_IN_BOX)

    @property
    def charged(self) -> float:
        """Its time, or the limit if it solved nothing."""
        return self.seconds if self.is_solved else self.time_limit

    @property
    def floored(self) -> float:
        """The same for a ratio or a logarithm."""
        return max(self.charged, SHORTEST_TIME)


def grouped(runs: Iterable[Run], key: Callable[[Run], Key]) -> dict[Key, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return dict(groups)


@dataclass(frozen=True)
class StudyResults:
    title: str
    runs: list[Run]
    missing: int  # planned, and not yet run
    outdated: int  # records of runs that the study no longer asks for
    contradicted: list[tuple[str, str]]  # instances whose stored bound a fit lies below

    @cached_property
    def by_method(self) -> dict[str, list[Run]]:
        return grouped(self.runs, lambda run: run.method)

    @cached_property
    def supported(self) -> dict[str, list[Run]]:
        """The same without the unsupported runs, and the methods that have no others."""
        taken = {m: [r for r in rs if r.outcome != UNSUPPORTED] for m, rs in self.by_method.items()}
        return {method: runs for method, runs in taken.items() if runs}


def read_results(folder: Path) -> StudyResults:
    stored, plan = records.read_runs(folder), records.read_plan(folder)
    with storage.decoding(folder / "runs.jsonl"):
        latest = {record["key"]: record for record in stored}
        keys = list(latest) if plan is None else list(plan["keys"])
        runs = [Run(latest[key]) for key in keys if key in latest]
        if not runs:
            raise InputError(f"{folder} has no runs yet; `hybridopt bench run` makes them")
        title = folder.resolve().name if plan is None else str(plan["title"])
        missing, outdated = len(keys) - len(runs), len(latest) - len(runs)
        return StudyResults(title, runs, missing, outdated, _cross_check(runs))


def _cross_check(runs: list[Run]) -> list[tuple[str, str]]:
    """Note each run's false claims, and return those of the instances themselves."""
    contradicted = []
    for group in grouped(runs, lambda run: run.problem["sha256"]).values():
        facts, optimum = group[0].problem, _number(group[0].problem["optimum"])
        known = _scored_fit(facts["known"], "the instance's own record")
        fits = filter(None, [*(run.found for run in group), known])
        ranked = sorted(fits, key=lambda fit: fit.objective)
        for run in group:
            run.best_known = min([optimum, *(fit.objective for fit in ranked[:1])])
            run.false_claims += false_cost(run.record["claimed_objective"], run.found)
            run.false_claims += false_bound(run.bound, ranked, optimum, run.rounding)
        stored = ClaimedBound(facts["lower_bound"], None, "auto")  # held to our own tolerance
        contradicted += [(group[0].instance, fault) for fault in false_bound(stored, ranked)]
    return contradicted


def _scored_fit(stored: dict[str, Any] | None, found_by: str) -> ScoredFit | None:
    if stored is None:
        return None
    cost, rounding = float(stored["objective"]), float(stored["rounding"])
    return ScoredFit(found_by, fit_in(stored), cost, rounding)


def _number(stored: Any) -> float:
    return math.inf if stored is None else float(stored)
