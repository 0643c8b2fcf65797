"""A real Dask scheduler and two workers on loopback, all started here."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.bench.studies.harness import finished, records, start, wait_for, write_slow_study

pytest.importorskip("distributed")

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_a_study_finishes_although_a_worker_is_killed(run):
    with ExitStack() as stack:

        def dask(role, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOCAL, *arguments]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        file = Path("scheduler.json")
        dask("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_for(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        workers = [
            dask("worker", address, "--nthreads", "1", "--no-nanny", "--local-directory", ".")
            for _ in range(2)
        ]
        write_slow_study(40, 0.2)
        study = stack.enter_context(start(f"bench run s.toml --out out --scheduler {address}"))
        stack.callback(study.kill)
        wait_for(lambda: finished() >= 8 or study.poll() is not None)
        workers[0].kill()
        assert study.wait(200) == 0
    assert sorted((r["seed"], r["status"]) for r in records()) == [
        (s, "feasible") for s in range(40)
    ]
    assert "0 runs done now" in run("bench run s.toml --out out")[1]


def test_a_bad_address_is_one_line(run):
    write_slow_study(1, 0)
    status, _, err = run("bench run s.toml --out out --scheduler nonsense://x")
    assert (status, "no Dask scheduler" in err) == (2, True)
