"""The process in which runs happen. Tasks come in pickled, and messages go out as JSON lines."""

import json
import os
import pickle
import queue
import signal
import threading
import time
from contextlib import suppress
from typing import IO, Any

from hybridopt.bench.studies.attempt import attempt
from hybridopt.bench.studies.supervisor import Task
from hybridopt.core import clock, storage


def main() -> None:
    # A solver may read and print what it likes, so our own channels are moved out of its way.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sending, own_clock = threading.Lock(), clock.of_this_thread()

    def send(**message: Any) -> None:
        with sending:
            outgoing.write(json.dumps(storage.plain(message)).encode() + b"\n")
            outgoing.flush()

    def compiling() -> float:
        return time.perf_counter() - own_clock.now()

    def report_compilation() -> None:
        reported = 0.0
        while True:
            time.sleep(0.2)
            if compiling() > reported + 0.1:
                send(compiling=(reported := compiling()))

    tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(incoming, tasks), daemon=True).start()
    threading.Thread(target=report_compilation, daemon=True).start()
    while True:
        task = tasks.get()
        send(record=attempt(task, lambda: send(started=True, compiling=compiling())))


def _receive(incoming: IO[bytes], tasks: queue.SimpleQueue[Task]) -> None:
    """The channel closes when the supervisor dies, even by kill -9. No run may outlive it."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            tasks.put(pickle.load(incoming))
    if hasattr(os, "killpg") and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


if __name__ == "__main__":
    try:
        main()
    except SystemExit as ending:  # a user's function may call it, and a thread would delay it
        os._exit(ending.code if isinstance(ending.code, int) else 1)
