"""What the tables of a report hold."""

import json
import math
from collections import Counter
from collections.abc import Iterable
from statistics import mean, median

from hybridopt.bench.report import statistics
from hybridopt.bench.report.formats import Cell, ReportTable
from hybridopt.bench.report.runs import (
    FAILED,
    OUTCOMES,
    PROVED_IN_BOX,
    WRONG,
    Run,
    StudyResults,
    grouped,
)
from hybridopt.bench.report.statistics import shifted_geometric_mean


def false_claims(results: StudyResults) -> ReportTable:
    rows: list[list[Cell]] = [
        [r.method, r.instance, r.seed, text] for r in results.runs for text in r.false_claims
    ]
    rows += [["(stored bound)", name, None, claim] for name, claim in results.contradicted]
    note = (
        "Every fit was rescored on the data. Every bound was set against each fit in its scope, "
        "from any run or known before. A bound that no fit contradicts may still be false."
    )
    header = ["method", "instance", "seed", "claim"]
    return ReportTable("false-claims", "False claims", note, header, rows)


def failures(results: StudyResults) -> ReportTable:
    rows: list[list[Cell]] = [
        [run.method, run.instance, run.seed, run.outcome, run.record["message"]]
        for run in results.runs
        if run.outcome in FAILED.values()
    ]
    header = ["method", "instance", "seed", "outcome", "cause"]
    return ReportTable("failures", "Failures", "Runs that returned no result.", header, rows)


def outcomes(results: StudyResults) -> ReportTable:
    occurring = {run.outcome for run in results.runs}
    shown = [name for name in OUTCOMES if name in occurring or name in (*OUTCOMES[:3], WRONG)]
    rows: list[list[Cell]] = []
    for method, runs in results.by_method.items():
        counts = Counter(run.outcome for run in runs)
        rows.append([method, len(runs), *(counts[name] for name in shown)])
    note = (
        "Only proofs count as solved, and a certified one has also passed the checker. "
        "A proof in a box says nothing of the "
        "coefficients outside it. Timed out includes node limits, and proofs that came too late."
    )
    return ReportTable("outcomes", "Outcomes", note, ["method", "runs", *shown], rows)


def times(results: StudyResults, shift: float) -> ReportTable:
    taken = results.supported
    takers = Counter((run.instance, run.seed) for runs in taken.values() for run in runs)
    common = {pair for pair, count in takers.items() if count == len(taken)}

    def mean_time(runs: Iterable[Run]) -> float | None:
        return shifted_geometric_mean((run.charged for run in runs), shift)

    shared = [mean_time(r for r in rs if (r.instance, r.seed) in common) for rs in taken.values()]
    best = min(filter(None, shared), default=math.nan)
    rows: list[list[Cell]] = []
    for (method, runs), on_common in zip(taken.items(), shared, strict=True):
        solved, ratio = sum(run.is_solved for run in runs), on_common / best if on_common else None
        rows.append([method, len(runs), solved, mean_time(runs), on_common, ratio])
    note = (
        f"Shifted geometric means of the seconds, with a shift of {shift:g} s. A run that is not "
        f"solved counts as its time limit. The last two columns are over the {len(common)} pairs "
        "of instance and seed that every method here supports."
    )
    header = ["method", "supported", "solved", "mean time", "on common runs", "ratio to best"]
    return ReportTable("times", "Times", note, header, rows)


def final_gap(run: Run) -> float:
    if run.outcome == WRONG or run.record["gap"] is None:
        return 0.0 if run.is_solved else 1.0
    return float(run.record["gap"])


def integrals(run: Run) -> tuple[float, float]:
    """A wrong run earns nothing, and a solved one has no gap after its end."""
    trace = [] if run.outcome == WRONG else run.trace
    primal = statistics.primal_integral(trace, run.best_known, run.time_limit, run.rounding)
    if run.is_solved and run.found is None:  # infeasible
        primal = run.seconds
    return primal, statistics.primal_dual_integral(trace, run.charged, run.rounding)


def quality(results: StudyResults) -> ReportTable:
    rows: list[list[Cell]] = []
    for method, runs in results.supported.items():
        gaps = [final_gap(run) for run in runs]
        primal, primal_dual = zip(*map(integrals, runs), strict=True)
        nodes = shifted_geometric_mean((run.record["nodes"] for run in runs), 1)
        rows.append([method, median(gaps), max(gaps), mean(primal), mean(primal_dual), nodes])
    note = (
        "A gap is (objective - bound) / objective: 0 for a cost of zero, and 1 with no fit or "
        "if wrong. The primal integral sums the gap to the best known cost up to the time limit, "
        "and the primal-dual integral the gap to the run's bound; both are means, in seconds. "
        "Nodes are a geometric mean with a shift of 1, and each method counts its own."
    )
    header = ["method", "median gap", "largest gap", "primal integral", "primal-dual", "nodes"]
    return ReportTable("gaps", "Final gaps and integrals", note, header, rows)


def spreads(runs: list[Run]) -> list[float]:
    """For each instance with several seeds, the slowest seed's time over the fastest's."""
    seconds = ([run.floored for run in group] for group in _by_instance(runs).values())
    return [max(own) / min(own) for own in seconds if len(own) > 1]


def seeds(results: StudyResults) -> ReportTable:
    rows: list[list[Cell]] = []
    for method, runs in results.by_method.items():
        if ratios := spreads(results.supported.get(method, [])):
            mixed = (len({run.is_solved for run in own}) > 1 for own in _by_instance(runs).values())
            rows.append([method, len(ratios), median(ratios), max(ratios), sum(mixed)])
    note = "The slowest seed's time over the fastest's, for each instance with several seeds."
    header = ["method", "instances", "median ratio", "largest ratio", "solved by some seeds only"]
    return ReportTable("seeds", "Spread over seeds", note, header, rows)


def by_instance(results: StudyResults) -> ReportTable:
    methods, rows = list(results.by_method), []
    for instance, runs in _by_instance(results.runs).items():
        cells = (_summary([run for run in runs if run.method == method]) for method in methods)
        rows.append([instance, runs[0].problem["rows"], runs[0].problem["columns"], *cells])
    note = (
        "Seconds, as the geometric mean over the seeds if all were solved; * marks a proof in a "
        "box. Otherwise, the outcomes."
    )
    header = ["instance", "rows", "columns", *methods]
    return ReportTable("instances", "Each instance", note, header, rows)


def settings(results: StudyResults) -> ReportTable:
    parts = ("how", "limits", "versions", "hardware")
    rows = [
        [method, *("; ".join(dict.fromkeys(_listed(r.record[p]) for r in runs)) for p in parts)]
        for method, runs in results.by_method.items()
    ]
    header = ["method", "what was run", *parts[1:]]
    note = "Times leave out imports and compilation."
    return ReportTable("settings", "Settings", note, header, rows)


def every_run(results: StudyResults) -> ReportTable:
    header = ["instance", "method", "seed", "outcome", "status", "objective", "bound", "gap"]
    rows: list[list[Cell]] = [
        [
            *(run.instance, run.method, run.seed, run.outcome, run.status),
            *(_finite(run.objective), _finite(run.bound.value), _rounded(run.record["gap"])),
            *(_rounded(run.seconds), run.record["nodes"], _rounded(run.record["root_bound"])),
            *(run.record["megabytes"], run.record["message"]),
        ]
        for run in results.runs
    ]
    header += ["seconds", "nodes", "root bound", "MB", "note"]
    note = "The status is the run's own, and the outcome is ours after the cross-check."
    return ReportTable("runs", "Every run", note, header, rows, digits=9)


def _by_instance(runs: list[Run]) -> dict[str, list[Run]]:
    return grouped(runs, lambda run: run.instance)


def _summary(runs: list[Run]) -> Cell:
    if runs and all(run.is_solved for run in runs):
        seconds = shifted_geometric_mean((run.seconds for run in runs), 0.0)
        return f"{seconds:.3g}*" if any(r.outcome == PROVED_IN_BOX for r in runs) else seconds
    counts = Counter(run.outcome for run in runs)
    return ", ".join(name if len(counts) == 1 else f"{n} {name}" for name, n in counts.items())


def _listed(values: dict[str, object] | None) -> str:
    def text(name: str, value: object) -> str:
        if name.endswith("sha256"):
            return str(value)[:12]
        return value if isinstance(value, str) else json.dumps(value)

    return ", ".join(f"{k} {text(k, v)}" for k, v in (values or {}).items() if v is not None)


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")
