"""Real processes that are killed, and real signals."""

import json
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import hybridopt as ho
from hybridopt.tracking.checkpoint import spent_in
from tests.bench.studies.harness import records, wait_for, write_study
from tests.cases import planted

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no such signals")

STATE = Path("state")
SAVING = "--checkpoint state --checkpoint-interval 0.02"


def table_of(problem):
    rows = zip(*problem.X.T.tolist(), problem.y.tolist(), strict=True)
    names = ",".join([*problem.feature_names, "y"])
    return "\n".join([names, *(",".join(map(repr, row)) for row in rows)])


HOPELESS = table_of(planted("switching", 300, 4, modes=3, noise=100.0))


@contextmanager
def running(*arguments):
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_progress(process, folder=STATE):
    before = spent_in(folder)[1]
    wait_for(lambda: spent_in(folder)[1] > before + 100_000 or process.poll() is not None)


def test_kills_leave_the_optimum_and_a_rising_bound(run):
    problem, rng, bounds = planted("switching", 300, 3, noise=100.0), random.Random(0), []
    line = f"solve t.csv --problem switching {SAVING} --json"
    Path("t.csv").write_text(table_of(problem))
    whole = ho.solve(problem)
    for threads in (2, 1, 3, 1):
        with running("-m", "hybridopt", *f"{line} --threads {threads}".split()) as process:
            wait_for_progress(process)
            time.sleep(rng.uniform(0, 0.03))
        bounds.append(ho.solve(problem, checkpoint=STATE, time_limit=0).lower_bound)
    result = json.loads(run(line, table_of(problem))[1])
    assert (result["status"], result["objective"]) == ("optimal", pytest.approx(whole.objective))
    assert [*bounds, whole.objective] == sorted([*bounds, whole.objective])
    assert {path.name for path in STATE.iterdir()} <= {"checkpoint.gz", "checkpoint.lock"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_saves_and_prints_at_a_signal(number, run):
    Path("t.csv").write_text(HOPELESS)
    line = f"solve t.csv --problem switching --modes 3 {SAVING} --json"
    with running("-m", "hybridopt", *line.split()) as process:
        wait_for_progress(process)
        process.send_signal(number)
        result = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, result["status"]) == (130, "interrupted")
    assert spent_in(STATE)[1] == result["nodes"]


def test_a_program_saves_at_sigterm_and_then_ends_as_it_would_have(run):
    Path("t.csv").write_text(HOPELESS)
    program = """
import os, signal, numpy as np, hybridopt as ho
from hybridopt.tracking.budget import Budget

def count(self, nodes, count=Budget.count):
    count(self, nodes)
    if self.nodes > 1000:
        os.kill(os.getpid(), signal.SIGTERM)

Budget.count, data = count, np.loadtxt("t.csv", delimiter=",", skiprows=1)
ho.solve(ho.SwitchingProblem(data[:, :-1], data[:, -1], modes=3), checkpoint="state")
"""
    with running("-c", program) as process:
        assert process.wait(120) == -signal.SIGTERM
    assert spent_in(STATE)[1] > 1000


def test_a_study_goes_on_within_a_run_and_records_the_total(run):
    Path("hard.csv").write_text(HOPELESS)
    method = '{ method = "auto", checkpoint = true, checkpoint_interval = 0.02 }'
    instance = '{ file = "hard.csv", problem = "switching", modes = 3 }'
    write_study([method], instance, "time_limit = 600\nnode_limit = 10_000_000")
    with running("-m", "hybridopt", "bench", "run", "s.toml", "--out", "out") as process:
        wait_for(lambda: [*Path("out").glob("checkpoints/*")] or process.poll() is not None)
        wait_for_progress(process, folder := next(Path("out").glob("checkpoints/*")))
    with_kill = spent_in(folder)
    assert run("bench run s.toml --out out")[0] == 0
    (record,) = records()
    assert (record["status"], record["nodes"]) == ("node_limit", 10_000_000)
    assert record["runtime"] > with_kill[0] > record["trace"][0][0]
    assert not folder.exists()


def test_a_study_refuses_a_checkpoint_for_a_solver(run):
    write_study(['{ method = "bigm:highs", checkpoint = true }'])
    status, _, error = run("bench run s.toml --out out")
    assert (status, "takes no checkpoint" in error) == (2, True)
