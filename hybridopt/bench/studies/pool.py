"""The workers of one machine. They are kept from run to run, so imports are paid for once."""

import datetime
import os
import platform
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from hybridopt.bench.studies.records import CRASH, HANG, OUT_OF_MEMORY, RunRecord
from hybridopt.bench.studies.supervisor import MEGABYTE, Supervisor, Task


class WorkerPool:
    def __init__(self, slots: int = 1) -> None:
        self._slots = self._free = slots
        self._changed, self._stop = threading.Condition(), threading.Event()
        self._idle: list[Supervisor] = []

    def run(self, task: Task, slots: int = 1) -> RunRecord:
        """It waits until so many slots are free. Any thread may call it."""
        slots = min(slots, self._slots)
        # A run with no memory limit may use its share of four fifths of the machine's.
        share = 0.8 * slots / self._slots * psutil.virtual_memory().total / MEGABYTE
        megabytes = task.entrant.limits["memory_limit"] or share
        with self._changed:
            self._changed.wait_for(lambda: self._free >= slots)
            self._free -= slots
            used = self._idle.pop() if self._idle else None
        try:
            began = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
            record, was_clean = self._attempt(task, megabytes, used)
            if record.get("status") in (OUT_OF_MEMORY, CRASH) and not was_clean:
                # An earlier run, or the compiler, may be to blame.
                record = self._attempt(task, megabytes, None)[0]
            return {"megabytes": None, **record, "began": began, "hardware": _hardware()}
        finally:
            with self._changed:
                self._free += slots
                self._changed.notify_all()

    def close(self) -> None:
        self._stop.set()
        with self._changed:
            self._changed.wait_for(lambda: self._free == self._slots)
            while self._idle:
                self._idle.pop().kill()

    def _attempt(
        self, task: Task, megabytes: float, used: Supervisor | None
    ) -> tuple[RunRecord, bool]:
        threads, is_sound = task.entrant.limits["threads"], False
        if used is not None and used.threads != threads:
            used.kill()
            used = None
        supervisor = used or Supervisor(threads)
        try:
            record = supervisor.run(task, megabytes, self._stop)
            is_sound = record.get("status") not in (HANG, CRASH, OUT_OF_MEMORY)
            return record, used is None and supervisor.compiling < 3
        finally:
            if is_sound:
                self._idle.append(supervisor)
            else:
                supervisor.kill()


@cache
def _hardware() -> dict[str, Any]:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if line.startswith("model name")).partition(":")[2]
    return {
        "processor": processor.strip(),
        "cores": os.cpu_count(),
        "gigabytes": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
