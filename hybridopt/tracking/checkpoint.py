"""The folder in which a solve keeps its notes, and the thread that saves them."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from hybridopt.core import InputError, bundle, storage
from hybridopt.tracking.notes import Notes, Record
from hybridopt.tracking.search import Search

FORMAT, VERSION = "hybridopt-checkpoint", 1
_STATE, _MOST_TRACE_POINTS = "checkpoint.gz", 10_000
_LOG = logging.getLogger(__name__)


def spent_in(folder: Path) -> tuple[float, int]:
    """The seconds and nodes of the solve that is saved there, if there is one."""
    saved = _read(folder)
    return (0.0, 0) if saved is None else (saved["seconds"], saved["nodes"])


def _read(folder: Path) -> Record | None:
    return bundle.read(folder / _STATE, FORMAT, VERSION) if (folder / _STATE).exists() else None


class Checkpoint:
    """While it is entered, it holds the folder and saves `search` to it.

    Attributes:
        finished_after: the solve's seconds if it has nothing left to do. The caller sets it.
        failure: why the last save failed, if it did.
    """

    def __init__(self, folder: Path, interval: float, search: Search, arguments: Record) -> None:
        self._folder, self._interval, self._search = folder, interval, search
        self._identity = storage.plain(search.problem._statement().identity() | arguments)
        self._calls, self._files = 0, set[str]()
        self.failure = ""
        self.finished_after: float | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(_holding(self._folder))
            self._restore()
            if self.finished_after is None:
                self._save()  # so that a folder which cannot be written shows before the work
                stack.enter_context(_interrupted_by_sigterm())
                stack.enter_context(self._saving())
            self._exits = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def _restore(self) -> None:
        search = self._search
        search.folder = self._folder
        if (saved := _read(self._folder)) is None:
            search.keep_notes(Notes())
            return
        with storage.decoding(self._folder / _STATE):
            self._require_same(saved["of"])
            self._calls = saved["calls"]
            self.finished_after = saved["seconds"] if saved["is_finished"] else None
            search.budget.carry_on(saved["seconds"], saved["nodes"])
            search.keep_notes(Notes(saved["notes"]))
            search.trace = [*map(tuple, saved["trace"].tolist())]
        # With the same seed, the heuristics would repeat the starts of the last call.
        search.settings = replace(search.settings, seed=search.settings.seed + self._calls)

    def _require_same(self, theirs: Record) -> None:
        for name in {**self._identity, **theirs}:
            if (saved := theirs.get(name)) != (given := self._identity.get(name)):
                cause = (
                    "other data" if name == "data_sha256" else f"{name} {saved!r}, not {given!r}"
                )
                raise InputError(
                    f"the checkpoint in {self._folder} is for {cause}; "
                    "repeat the call that made it, or choose another folder"
                )

    @contextmanager
    def _saving(self) -> Iterator[None]:
        is_over = threading.Event()

        def save_now_and_then() -> None:
            while not is_over.wait(min(self._interval, threading.TIMEOUT_MAX)):
                self._try_to_save()
            self._try_to_save()
            if not self.failure:
                self._remove({path.name for path in self._folder.glob("tree-*.part")})

        # The last save is in that thread too, where a second Ctrl-C cannot stop it.
        (saver := threading.Thread(target=save_now_and_then)).start()
        try:
            yield
        finally:
            is_over.set()
            saver.join()

    def _try_to_save(self) -> None:
        try:
            self._save()
            self.failure = ""
        except OSError as error:
            failure = f"the checkpoint in {self._folder} is out of date: {error.strerror}"
            if failure != self.failure:
                _LOG.warning(failure)
            self.failure = failure

    def _save(self) -> None:
        search, is_finished = self._search, self.finished_after is not None
        notes, trace = search.notes.snapshot(), search.trace.copy()
        trace = [*trace[: -1 : len(trace) // _MOST_TRACE_POINTS + 1], *trace[-1:]]
        record = {"of": self._identity, "calls": self._calls + 1, "is_finished": is_finished}
        record |= {
            "seconds": self.finished_after or search.budget.elapsed,
            "nodes": search.budget.nodes,
        }
        record |= {"trace": np.array(trace), "notes": notes}
        for name in (files := set(_files_in(notes))):
            with (self._folder / name).open("r+b") as file:
                os.fsync(file.fileno())
        parts = bundle.packed(FORMAT, VERSION, record)
        storage.write_parts(self._folder / _STATE, parts, draft_name="checkpoint.new")
        earlier, self._files = self._files, files
        self._remove(earlier)

    def _remove(self, names: set[str]) -> None:
        for name in names - self._files:
            (self._folder / name).unlink(missing_ok=True)


def _files_in(notes: Any) -> Iterator[str]:
    """A note called "file" names a file in the folder that the checkpoint needs."""
    if isinstance(notes, dict):
        for name, value in notes.items():
            yield from [Path(value).name] if name == "file" and value else _files_in(value)


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The system frees this lock when its process dies, however it dies.
        lock = FileLock(folder / "checkpoint.lock").acquire(timeout=1)
    except Timeout:
        raise InputError(f"another solve is using the checkpoint in {folder}") from None
    except OSError as error:
        cause = "it is not a folder" if folder.is_file() else error.strerror
        raise InputError(f"cannot keep a checkpoint in {folder}: {cause}") from None
    with lock:
        yield


@contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    """A SIGTERM that would have ended the process does so after the block, which it interrupts."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    has_come = False

    def interrupt(*_: object) -> None:
        nonlocal has_come
        if not has_come:
            has_come = True
            raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if has_come:
            signal.raise_signal(signal.SIGTERM)
