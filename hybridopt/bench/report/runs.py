"""The runs of a folder, each judged against all the others and against what was known before."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hybridopt.bench.report.statistics import Trace
from hybridopt.bench.studies import records
from hybridopt.bench.studies.records import Record
from hybridopt.core import storage
from hybridopt.core.box import Box, contains
from hybridopt.core.errors import InputError
from hybridopt.core.fit import Affine, Fit

PROVED, PROVED_IN_BOX, TIMED_OUT, NO_PROOF = "proved", "proved in a box", "timed out", "no proof"
INACCURATE, WRONG, UNSUPPORTED = "inaccurate", "wrong", records.UNSUPPORTED
FAILED = {"hang": "hung", "crash": "crashed", "out_of_memory": "out of memory", "error": "error"}
OUTCOMES = (
    *(PROVED, PROVED_IN_BOX, TIMED_OUT, NO_PROOF, INACCURATE, WRONG),
    *(*FAILED.values(), UNSUPPORTED),
)

# A MIP solver's bound is only as exact as its tolerances; our own allow for rounding.
_OWN_TOLERANCE, _SOLVER_TOLERANCE = 1e-9, 1e-6
_LIBRARY = "the instance's own record"


@dataclass(frozen=True, eq=False)
class Found:
    """A fit that was rescored, so its cost is a fact."""

    by: str
    objective: float
    rounding: float
    fit: Fit


@dataclass(eq=False)
class Run:
    record: Record
    instance: str
    method: str
    seed: int
    status: str
    objective: float
    lower_bound: float
    seconds: float
    time_limit: float
    box: Box | None
    found: Found | None
    trace: Trace
    best_known: float = math.inf  # by any run, or before the study
    false_claims: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        if self.false_claims:
            return WRONG
        if self.status in ("optimal", "optimal_in_box", "infeasible"):
            if self.seconds > self.time_limit:
                return TIMED_OUT
            return PROVED if self.box is None else PROVED_IN_BOX
        others = {"feasible": NO_PROOF, "inaccurate": INACCURATE, UNSUPPORTED: UNSUPPORTED}
        return (FAILED | others).get(self.status, TIMED_OUT)

    @property
    def is_solved(self) -> bool:
        return self.outcome in (PROVED, PROVED_IN_BOX)

    @property
    def charged(self) -> float:
        """Its time, or the limit if it solved nothing."""
        return self.seconds if self.is_solved else self.time_limit


@dataclass(frozen=True)
class Results:
    title: str
    runs: list[Run]
    missing: int  # planned, and not yet run
    outdated: int  # records of runs that the study no longer asks for
    contradicted: list[tuple[str, str]]  # instances whose stored bound a fit lies below

    def by_method(self) -> dict[str, list[Run]]:
        grouped = defaultdict(list)
        for run in self.runs:
            grouped[run.method].append(run)
        return dict(grouped)


def read_results(folder: Path) -> Results:
    stored, plan = records.read_runs(folder), records.read_plan(folder)
    with storage.decoding(folder / "runs.jsonl"):
        latest = {record["key"]: record for record in stored}
        keys = list(latest) if plan is None else list(plan["keys"])
        runs = [_run(latest[key]) for key in keys if key in latest]
        if not runs:
            raise InputError(f"{folder} has no runs yet; `hybridopt bench run` makes them")
        title = folder.resolve().name if plan is None else str(plan["title"])
        return Results(
            title, runs, len(keys) - len(runs), len(latest) - len(runs), cross_check(runs)
        )


def cross_check(runs: list[Run]) -> list[tuple[str, str]]:
    """Note each run's false claims, and return those of the instances themselves."""
    same_problem, contradicted = defaultdict(list), []
    for run in runs:
        same_problem[run.record["problem"]["sha256"]].append(run)
    for group in same_problem.values():
        facts = group[0].record["problem"]
        fits = [run.found for run in group] + [_found(facts["known"], _LIBRARY)]
        ranked = sorted((fit for fit in fits if fit is not None), key=lambda fit: fit.objective)
        stated = math.inf if facts["optimum"] is None else facts["optimum"]
        for run in group:
            run.best_known = min([stated, *(fit.objective for fit in ranked[:1])])
            run.false_claims = [*_false_objective(run), *_false_bound(run, ranked, stated)]
        if better := _below(facts["lower_bound"], None, ranked, _OWN_TOLERANCE):
            contradicted.append((group[0].instance, _bound_fault(facts["lower_bound"], better)))
    return contradicted


def _false_objective(run: Run) -> list[str]:
    if (claimed := run.record["claimed_objective"]) is None:
        return []
    if run.found is None:
        return [f"It claimed a cost of {claimed:.9g}, but gave no fit that is allowed."]
    if claimed < run.objective * (1 - _SOLVER_TOLERANCE) - run.found.rounding:
        return [f"It claimed a cost of {claimed:.9g}, but its fit costs {run.objective:.9g}."]
    return []


def _false_bound(run: Run, ranked: list[Found], optimum: float) -> list[str]:
    is_own = ":" not in run.record["how"].get("method", ":")
    tolerance = _OWN_TOLERANCE if is_own else _SOLVER_TOLERANCE
    if better := _below(run.lower_bound, run.box, ranked, tolerance):
        return [_bound_fault(run.lower_bound, better)]
    rounding = run.found.rounding if run.found else 0.0
    if run.box is None and run.lower_bound > optimum * (1 + _SOLVER_TOLERANCE) + rounding:
        return [f"It claimed a bound of {run.lower_bound:.9g}, but the optimum is {optimum:.9g}."]
    return []


def _below(bound: float, box: Box | None, ranked: list[Found], tolerance: float) -> Found | None:
    """A fit in the bound's scope that costs less."""
    for found in ranked:
        if found.objective >= bound:
            break
        is_below = found.objective * (1 + tolerance) + found.rounding < bound
        if is_below and (box is None or contains(box, found.fit)):
            return found
    return None


def _bound_fault(bound: float, better: Found) -> str:
    claim = "no fit exists" if math.isinf(bound) else f"no fit costs less than {bound:.9g}"
    return f"It claimed that {claim}, but one from {better.by} costs {better.objective:.9g}."


def _run(record: Record) -> Run:
    box = record["box"]
    return Run(
        record,
        instance=str(record["instance"]),
        method=str(record["method"]),
        seed=int(record["seed"]),
        status=str(record["status"]),
        objective=_number(record["objective"]),
        lower_bound=_number(record["lower_bound"]),
        seconds=float(record["runtime"]),
        time_limit=float(record["limits"]["time_limit"]),
        box=box and Box(**{k: tuple(v) if type(v) is list else v for k, v in box.items()}),  # type: ignore[arg-type]
        found=_found(record["fit"], record["method"]),
        trace=[(float(t), _number(upper), _number(lower)) for t, upper, lower in record["trace"]],
    )


def _found(stored: Record | None, by: str) -> Found | None:
    if stored is None:
        return None
    modes = Affine(np.array(stored["coef"], np.float64), np.array(stored["intercept"], np.float64))
    signs = np.array(stored["signs"]) if "signs" in stored else None
    return Found(by, float(stored["objective"]), float(stored["rounding"]), Fit(modes, signs=signs))


def _number(stored: Any) -> float:
    return math.inf if stored is None else float(stored)
