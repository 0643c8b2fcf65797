"""A suite as MPS files, with the list and the optima in MIPLIB's formats."""

import os
from collections.abc import Callable
from pathlib import Path

from hybridopt.api.modelling import Model, build_model, formulation_names
from hybridopt.core import InputError, Status, storage, unknown
from hybridopt.core.box import contains
from hybridopt.instances import _stored
from hybridopt.instances._instance import Instance, fit_of


def export_suite(
    suite: str,
    folder: str | os.PathLike[str],
    formulation: str = "bigm",
    *,
    gzip: bool = False,
    gate_cuts: float | None = None,
    on_file: Callable[[Path], None] = lambda _: None,
) -> dict[str, str]:
    """Write an MPS file of each instance, SUITE.test that lists them, and their optima, SUITE.solu.

    Args:
        gate_cuts: Solve a PWA model for at most this many seconds, to write the cuts it needs.
        on_file: Called after each file is written.

    Returns:
        The instances that the formulation has no model of, with the reason.
    """
    chosen = _stored.names(suite if suite is not None else "")
    if formulation not in formulation_names():
        raise unknown("formulation", formulation, formulation_names())
    target = Path(folder)
    if target.exists() and not target.is_dir():
        raise InputError(f"cannot export to {target}: it is not a folder")
    target.mkdir(parents=True, exist_ok=True)
    listed, solutions, skipped = [], [], {}
    for name in chosen:
        instance = _stored.load(name)
        if formulation not in formulation_names(instance.problem):
            skipped[name] = f"there is no {formulation} model of a {instance.problem.kind} problem"
            continue
        model = build_model(
            instance.problem, formulation, start=instance.best_fit, break_symmetry=True
        )
        stem = name.replace("/", "-")
        solutions.append(_solution_line(stem, instance, model, gate_cuts))
        listed.append(f"{stem}.mps{'.gz' * gzip}")
        model.write(target / listed[-1])
        on_file(target / listed[-1])
    for suffix, lines in (("test", listed), ("solu", solutions)):
        storage.write_bytes(target / f"{suite}.{suffix}", "".join(f"{s}\n" for s in lines).encode())
        on_file(target / f"{suite}.{suffix}")
    return skipped


def _solution_line(stem: str, instance: Instance, model: Model, gate_cuts: float | None) -> str:
    """The best fit is a solution of the model if it lies in the box, and optimal there if it is
    optimal for the problem and the model allows no more than the problem does.
    """
    best = instance.best_fit
    if best is None or not contains(model.box, fit_of(best)):
        return f"=unkn= {stem}"
    is_exact = not model._may_need_cuts
    if not is_exact and gate_cuts is not None:
        status = model.solve("scip", time_limit=gate_cuts).status
        if status is Status.INTERRUPTED:
            raise KeyboardInterrupt
        is_exact = status is Status.OPTIMAL_IN_BOX
    if instance.optimum is not None and (is_exact or instance.optimum == 0):
        return f"=opt= {stem} {instance.optimum!r}"
    return f"=best= {stem} {best.objective!r}"
