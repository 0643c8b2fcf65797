"""What the tables of a report hold."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import mean, median

from hybridopt.bench.report import statistics
from hybridopt.bench.report.runs import (
    FAILED,
    OUTCOMES,
    PROVED_IN_BOX,
    UNSUPPORTED,
    WRONG,
    Results,
    Run,
)

Cell = str | int | float | None


@dataclass(frozen=True)
class ReportTable:
    name: str  # of its files
    title: str
    note: str
    header: list[str]
    rows: list[list[Cell]]
    digits: int = 3


def false_claims(results: Results) -> ReportTable:
    rows: list[list[Cell]] = [
        [run.method, run.instance, run.seed, claim]
        for run in results.runs
        for claim in run.false_claims
    ]
    rows += [["(stored bound)", name, None, claim] for name, claim in results.contradicted]
    note = (
        "Every fit was rescored on the data. Every bound was set against each fit in its scope, "
        "from any run or known before. A bound that no fit contradicts may still be false."
    )
    return ReportTable(
        "false-claims", "False claims", note, ["method", "instance", "seed", "claim"], rows
    )


def failures(results: Results) -> ReportTable:
    failed = (run for run in results.runs if run.outcome in FAILED.values())
    rows: list[list[Cell]] = [
        [run.method, run.instance, run.seed, run.outcome, run.record["message"]] for run in failed
    ]
    header = ["method", "instance", "seed", "outcome", "cause"]
    return ReportTable("failures", "Failures", "Runs that returned no result.", header, rows)


def outcomes(results: Results) -> ReportTable:
    occurring = {run.outcome for run in results.runs}
    shown = [name for name in OUTCOMES if name in occurring or name in (*OUTCOMES[:3], WRONG)]
    rows: list[list[Cell]] = []
    for method, runs in results.by_method().items():
        counts = Counter(run.outcome for run in runs)
        rows.append([method, len(runs), *(counts[name] for name in shown)])
    note = (
        "Only the two kinds of proof count as solved. A proof in a box says nothing of the "
        "coefficients outside it. Timed out includes node limits, and proofs that came too late."
    )
    return ReportTable("outcomes", "Outcomes", note, ["method", "runs", *shown], rows)


def times(results: Results, shift: float) -> ReportTable:
    taken = {m: _supported(runs) for m, runs in results.by_method().items() if _supported(runs)}
    takers = Counter((run.instance, run.seed) for runs in taken.values() for run in runs)
    common = {pair for pair, count in takers.items() if count == len(taken)}
    shared = {
        method: statistics.shifted_geometric_mean(
            (run.charged for run in runs if (run.instance, run.seed) in common), shift
        )
        for method, runs in taken.items()
    }
    best = min((value for value in shared.values() if value), default=None)
    rows: list[list[Cell]] = [
        [
            *(method, len(runs), sum(run.is_solved for run in runs)),
            statistics.shifted_geometric_mean((run.charged for run in runs), shift),
            *(on_common, on_common / best if on_common and best else None),
        ]
        for method, runs in taken.items()
        for on_common in [shared[method]]
    ]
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
    zero = 0.0 if run.found is None else run.found.rounding
    primal = statistics.primal_integral(trace, run.best_known, run.time_limit, zero)
    if run.is_solved and run.found is None:  # infeasible
        primal = run.seconds
    return primal, statistics.primal_dual_integral(trace, run.charged, zero)


def quality(results: Results) -> ReportTable:
    rows: list[list[Cell]] = []
    for method, every in results.by_method().items():
        if runs := _supported(every):
            gaps = [final_gap(run) for run in runs]
            primal, primal_dual = zip(*map(integrals, runs), strict=True)
            nodes = statistics.shifted_geometric_mean((run.record["nodes"] for run in runs), 1)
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
    groups = [group for group in _by_instance(_supported(runs)).values() if len(group) > 1]
    seconds = [[max(run.charged, statistics.SHORTEST_TIME) for run in group] for group in groups]
    return [max(own) / min(own) for own in seconds]


def seeds(results: Results) -> ReportTable:
    rows: list[list[Cell]] = []
    for method, runs in results.by_method().items():
        if ratios := spreads(runs):
            mixed = (
                len({run.is_solved for run in group}) > 1 for group in _by_instance(runs).values()
            )
            rows.append([method, len(ratios), median(ratios), max(ratios), sum(mixed)])
    note = "The slowest seed's time over the fastest's, for each instance with several seeds."
    header = ["method", "instances", "median ratio", "largest ratio", "solved by some seeds only"]
    return ReportTable("seeds", "Spread over seeds", note, header, rows)


def by_instance(results: Results) -> ReportTable:
    methods, rows = list(results.by_method()), []
    for instance, runs in _by_instance(results.runs).items():
        size = runs[0].record["problem"]
        cells = (_summary([run for run in runs if run.method == method]) for method in methods)
        rows.append([instance, size["rows"], size["columns"], *cells])
    note = (
        "Seconds, as the geometric mean over the seeds if all were solved; * marks a proof in a "
        "box. Otherwise, the outcomes."
    )
    return ReportTable(
        "instances", "Each instance", note, ["instance", "rows", "columns", *methods], rows
    )


def settings(results: Results) -> ReportTable:
    rows: list[list[Cell]] = []
    for method, runs in results.by_method().items():
        parts = [
            "; ".join(dict.fromkeys(_listed(run.record[part] or {}) for run in runs))
            for part in ("how", "limits", "versions", "hardware")
        ]
        rows.append([method, *parts])
    header = ["method", "what was run", "limits", "versions", "hardware"]
    return ReportTable(
        "settings", "Settings", "Times leave out imports and compilation.", header, rows
    )


def every_run(results: Results) -> ReportTable:
    header = ["instance", "method", "seed", "outcome", "status", "objective", "bound", "gap"]
    rows: list[list[Cell]] = [
        [
            *(run.instance, run.method, run.seed, run.outcome, run.status),
            *(_finite(run.objective), _finite(run.lower_bound), _rounded(run.record["gap"])),
            *(_rounded(run.seconds), run.record["nodes"], _rounded(run.record["root_bound"])),
            *(run.record["megabytes"], run.record["message"]),
        ]
        for run in results.runs
    ]
    header += ["seconds", "nodes", "root bound", "MB", "note"]
    note = "The status is the run's own, and the outcome is ours after the cross-check."
    return ReportTable("runs", "Every run", note, header, rows, digits=9)


def _supported(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.outcome != UNSUPPORTED]


def _by_instance(runs: list[Run]) -> dict[str, list[Run]]:
    grouped = defaultdict(list)
    for run in runs:
        grouped[run.instance].append(run)
    return grouped


def _summary(runs: list[Run]) -> Cell:
    if runs and all(run.is_solved for run in runs):
        seconds = statistics.shifted_geometric_mean((run.seconds for run in runs), 0.0)
        return f"{seconds:.3g}*" if any(r.outcome == PROVED_IN_BOX for r in runs) else seconds
    counts = Counter(run.outcome for run in runs)
    return ", ".join(name if len(counts) == 1 else f"{n} {name}" for name, n in counts.items())


def _listed(values: dict[str, object]) -> str:
    shown = {k: str(v)[:12] if k.endswith("sha256") else v for k, v in values.items()}
    texts = {
        k: v if isinstance(v, str) else json.dumps(v) for k, v in shown.items() if v is not None
    }
    return ", ".join(f"{name} {text}" for name, text in texts.items())


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")
