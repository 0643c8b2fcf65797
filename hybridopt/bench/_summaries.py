"""The runs of a study as the Markdown tables of the docs, one row for all seeds of a size."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator

from hybridopt.bench._tables import header, row
from hybridopt.bench.report.runs import UNSUPPORTED, Run

Groups = dict[str, list[Run]]


def by_size(runs: list[Run]) -> Groups:
    groups = defaultdict(list)
    for run in runs:
        problem = run.record["problem"]
        arguments = problem["arguments"]
        knobs = dict(re.findall(r"(\w+)=(\S+)", run.instance))
        count = arguments.get("modes") or arguments.get("hinges") or knobs.get("modes")
        size = ", ".join(str(n) for n in (count, problem["columns"], problem["rows"]) if n)
        more = [f"{name} {knobs[name]}" for name in ("noise", "height", "loss") if name in knobs]
        kind = problem["kind"].replace("pwa", "PWA").replace("_", " ")
        groups[", ".join([f"{kind} ({size})", *more])].append(run)
    return groups


def ratios(runs: list[Run]) -> Iterator[str]:
    """The study's first method against the fastest of the others on each instance."""
    ours, means = runs[0].method, []
    yield header("Problem", "Rival, s", "Cut off", f"`{ours}`, s", "Ratio")
    for title, group in by_size(runs).items():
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
    for title, group in by_size(runs).items():
        seconds, proved = [run.seconds for run in group], sum(run.is_solved for run in group)
        gap = "" if proved == len(group) else max(run.record["gap"] or 0.0 for run in group)
        memory = max(run.record["megabytes"] or 0 for run in group)
        yield row(
            title,
            f"{proved} of {len(group)}",
            statistics.median(seconds),
            max(seconds),
            gap,
            memory,
        )


def growth(runs: list[Run]) -> Iterator[str]:
    yield header("Problem", "Seconds", "Over the row above")
    kind, last = None, math.nan
    for title, group in by_size(runs).items():
        seconds, is_same = _mean_time(group), group[0].record["problem"]["kind"] == kind
        yield row(title, seconds, seconds / last if is_same else "")
        kind, last = group[0].record["problem"]["kind"], seconds


def each_case(runs: list[Run]) -> Iterator[str]:
    yield header("Case", "Objective", "Gap", "Seconds")
    for run in runs:
        gap = "proved" if run.is_solved else run.record["gap"]
        yield row(run.instance, f"{run.objective:.10g}", gap, run.seconds)


def root_nodes_and_time(runs: list[Run]) -> str:
    if any(run.outcome == UNSUPPORTED for run in runs):
        return "skipped"
    root = statistics.mean((run.record["root_bound"] or 0.0) / run.objective for run in runs)
    nodes = statistics.geometric_mean(max(run.record["nodes"], 1) for run in runs)
    unproved = sum(not run.is_solved for run in runs)
    return f"{root:.0%}, {nodes:.0f}, {_mean_time(runs):.2g} s" + f" ({unproved} open)" * bool(
        unproved
    )


def _mean_time(runs: list[Run]) -> float:
    return statistics.geometric_mean(run.charged for run in runs)


def _ratio(value: float) -> float:
    return round(value) if value >= 10 else value
