"""Running a solve with a checkpoint, on a cluster, or both."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hybridopt.core import InputError, Settings, Status, clock, validation
from hybridopt.methods import _catalogue
from hybridopt.results.result import Result
from hybridopt.tracking import Notes, Search

_FINAL = (Status.OPTIMAL, Status.OPTIMAL_IN_BOX, Status.INFEASIBLE, Status.INACCURATE)


@dataclass(frozen=True)
class Lasting:
    folder: Path | None
    interval: float
    scheduler: Any

    @classmethod
    def of(cls, checkpoint: Any, interval: Any, scheduler: Any) -> "Lasting | None":
        seconds = validation.as_number("checkpoint_interval", interval, positive=True)
        if checkpoint is None:
            return None if scheduler is None else cls(None, seconds, scheduler)
        if not isinstance(checkpoint, str | os.PathLike) or checkpoint == "":
            raise InputError(f"checkpoint must be the path of a folder, not {checkpoint!r}")
        return cls(Path(checkpoint).absolute(), seconds, scheduler)

    def why_not(self, method: str, settings: Settings) -> str | None:
        argument = "scheduler" if self.folder is None else "checkpoint"
        if not getattr(_catalogue.load(method), "IS_RESUMABLE", False):
            return f"{method} cannot save or share its search, so it takes no {argument}; use auto"
        if self.scheduler is not None and settings.node_limit < float("inf"):
            return "workers would count nodes past a node_limit, so a scheduler takes none"
        return None

    def around(
        self, run: Callable[[bool], Result], search: Search, method: str, is_certified: bool
    ) -> Result:
        """`run` is told whether the checkpoint is finished."""
        with clock.paused():
            from hybridopt.cluster.client import DaskWorkers, connected
            from hybridopt.tracking.checkpoint import Checkpoint

        settings, checkpoint, workers = search.settings, None, None
        arguments = {"method": method, "certificate": is_certified, **search.options}
        arguments |= {name: getattr(settings, name) for name in ("gap", "box", "seed")}
        with ExitStack() as stack:
            if self.folder is None:
                search.keep_notes(Notes())
            else:
                checkpoint = Checkpoint(self.folder, self.interval, search, arguments)
                if (seconds := stack.enter_context(checkpoint).finished_after) is not None:
                    return replace(run(True), runtime=seconds)._with_problem(search.problem)
            if self.scheduler is not None:
                with clock.paused():
                    client = stack.enter_context(connected(self.scheduler))
                    workers = stack.enter_context(closing(DaskWorkers(client, search.problem)))
                search.workers = workers
            result = run(False)
            if checkpoint is not None and result.status in _FINAL:
                checkpoint.finished_after = result.runtime
        failures = [each.failure for each in (checkpoint, workers) if each and each.failure]
        return replace(result, warnings=(*result.warnings, *failures))._with_problem(search.problem)
