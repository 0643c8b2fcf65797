"""The tables of docs/benchmarks/formulations.md."""

import gc
from collections.abc import Iterator

from hybridopt.api.modelling import build_model, formulation_names
from hybridopt.bench._summaries import by_size, root_nodes_and_time
from hybridopt.bench._tables import header, row
from hybridopt.bench.report.runs import Run
from hybridopt.bench.studies.study import Study
from hybridopt.instances import generate
from hybridopt.problems import Problem

_SOLVERS = {"highs": "HiGHS", "scip": "SCIP", "gurobi": "Gurobi"}


def side_by_side(study: Study, runs: list[Run]) -> Iterator[str]:
    sources = {source.name: source for source in study.sources}
    for title, group in by_size(runs).items():
        yield f"\n**{title}**\n"
        yield header("Formulation", "Variables", "Constraints", "Nonzeros", *_SOLVERS.values())
        first = sources[group[0].instance].load().problem
        for name in formulation_names(first):
            size = build_model(first, name, break_symmetry=True).size
            on_each = ([r for r in group if r.method == f"{name}:{solver}"] for solver in _SOLVERS)
            counts = (size[what] for what in ("variables", "constraints", "nonzeros"))
            yield row(f"`{name}`", *counts, *map(root_nodes_and_time, on_each))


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
