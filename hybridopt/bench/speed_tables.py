"""The speed benchmark's tables, as the docs show them. All seeds of a size share a row."""

import gc
import math
import re
import statistics
from collections.abc import Iterator

from hybridopt.api.modelling import build_model, formulation_names
from hybridopt.bench.markdown import header, row
from hybridopt.bench.report.runs import UNSUPPORTED, Run, grouped
from hybridopt.bench.studies.study import Study
from hybridopt.instances import generate
from hybridopt.problems import Problem

_TELLING_KNOBS = ("noise", "separation", "height", "spare_modes", "dummies", "outliers", "loss")
_SOLVERS = {"highs": "HiGHS", "scip": "SCIP", "gurobi": "Gurobi"}


def _size_of(run: Run) -> str:
    arguments, knobs = run.problem["arguments"], dict(re.findall(r"(\w+)=(\S+)", run.instance))
    count = arguments.get("modes") or arguments.get("hinges") or knobs.get("modes")
    size = ", ".join(str(n) for n in (count, run.problem["columns"], run.problem["rows"]) if n)
    more = [f"{name} {knobs[name]}" for name in _TELLING_KNOBS if name in knobs]
    kind = run.problem["kind"].replace("pwa", "PWA").replace("_", " ")
    return ", ".join([f"{kind} ({size})", *more])


def ratios(runs: list[Run]) -> Iterator[str]:
    """The study's first method against the fastest of the others on each instance."""
    ours, means = runs[0].method, []
    yield header("Problem", "Rival, s", "Cut off", f"`{ours}`, s", "Ratio")
    for title, group in grouped(runs, _size_of).items():
        own, fastest = [run for run in group if run.method == ours], {}
        for run in sorted(group, key=lambda run: -run.charged):
            if run.method != ours and run.outcome != UNSUPPORTED:
                fastest[run.instance] = run
        theirs, mean = _mean_time(list(fastest.values())), _mean_time(own)
        means.append(theirs / mean)
        cut_off = sum(not run.is_solved for run in fastest.values())
        yield row(title, theirs, cut_off, mean, _ratio(means[-1]))
    yield row("Geometric mean", "", "", "", _ratio(statistics.geometric_mean(means)))


def proofs(runs: list[Run]) -> Iterator[str]:
    yield header("Problem", "Proved", "Median, s", "Slowest, s", "Largest gap", "Memory, MB")
    for title, group in grouped(runs, _size_of).items():
        seconds, proved = [run.seconds for run in group], sum(run.is_solved for run in group)
        gap = "" if proved == len(group) else max(run.record["gap"] or 0.0 for run in group)
        memory = max(run.record["megabytes"] or 0 for run in group)
        share = f"{proved} of {len(group)}"
        yield row(title, share, statistics.median(seconds), max(seconds), gap, memory)


def growth(runs: list[Run]) -> Iterator[str]:
    yield header("Problem", "Seconds", "Over the row above")
    kind, last = None, math.nan
    for title, group in grouped(runs, _size_of).items():
        seconds, is_same = _mean_time(group), group[0].problem["kind"] == kind
        yield row(title, seconds, seconds / last if is_same else "")
        kind, last = group[0].problem["kind"], seconds


def each_case(runs: list[Run]) -> Iterator[str]:
    yield header("Case", "Objective", "Gap", "Seconds")
    for run in runs:
        gap = "proved" if run.is_solved else run.record["gap"]
        yield row(run.instance, f"{run.objective:.10g}", gap, run.seconds)


def side_by_side(study: Study, runs: list[Run]) -> Iterator[str]:
    sources = {source.name: source for source in study.sources}
    for title, group in grouped(runs, _size_of).items():
        yield f"\n**{title}**\n"
        yield header("Formulation", "Variables", "Constraints", "Nonzeros", *_SOLVERS.values())
        first = sources[group[0].instance].load().problem
        for name in formulation_names(first):
            size = build_model(first, name, break_symmetry=True).size
            on_each = ([r for r in group if r.method == f"{name}:{solver}"] for solver in _SOLVERS)
            counts = (size[what] for what in ("variables", "constraints", "nonzeros"))
            yield row(f"`{name}`", *counts, *map(_root_nodes_and_time, on_each))


def build_times(repeats: int) -> Iterator[str]:
    """No solver runs here, so it is no study."""
    titles = ("Nonzeros", "1,000 rows, s", "10,000 rows, s", "Growth per nonzero")
    yield header("Problem", "Formulation", *titles)
    for family in ("switching", "pwa", "outliers", "hinge", "bounded_error"):
        problems = [generate(family, rows=rows).problem for rows in (20, 1000, 10_000)]
        for name in formulation_names(problems[0]):
            _warm_up, small, large = (
                min(_build(problem, name) for _ in range(repeats)) for problem in problems
            )
            growth = large[0] / small[0] * small[1] / large[1]
            yield row(problems[0].kind, f"`{name}`", f"{large[1]:,}", small[0], large[0], growth)


def _build(problem: Problem, name: str) -> tuple[float, int]:
    gc.collect()  # or the last model would be freed in this one's time
    model = build_model(problem, name, break_symmetry=True)
    return model.build_time, model.size["nonzeros"]


def _root_nodes_and_time(runs: list[Run]) -> str:
    if any(run.outcome == UNSUPPORTED for run in runs):
        return "skipped"
    root = statistics.mean((run.record["root_bound"] or 0.0) / run.objective for run in runs)
    nodes = statistics.geometric_mean(max(run.record["nodes"], 1) for run in runs)
    unproved = sum(not run.is_solved for run in runs)
    left_open = f" ({unproved} open)" if unproved else ""
    return f"{root:.0%}, {nodes:.0f}, {_mean_time(runs):.2g} s{left_open}"


def _mean_time(runs: list[Run]) -> float:
    return statistics.geometric_mean(run.charged for run in runs)


def _ratio(value: float) -> float:
    return round(value) if value >= 10 else value
