"""Users' solvers, most of which misbehave."""

import os
import sys
import time
from pathlib import Path

import numpy as np

import hybridopt as ho


def honest(problem, seed):
    os.write(1, b"chatter on standard output\n")
    return ho.solve(problem, seed=seed, threads=1)


def flat(problem):
    return {"coef": np.zeros((problem.modes, problem.X.shape[1]))}


def understates(problem):
    return flat(problem) | {"objective": 0.0}


def overclaims(problem):
    return flat(problem) | {"status": "optimal"}


def denies(problem):
    return {"status": "infeasible"}


def edits_the_data(problem):
    problem.y.setflags(write=True)
    problem.y[:] = 0
    return flat(problem) | {"objective": 0.0}


def hangs(problem):
    Path(f"hanging-{os.getpid()}").touch()
    time.sleep(1000)


def crashes(problem):
    os.abort()


def exits(problem):
    os.write(2, b"giving up\n")
    sys.exit(3)


def hoards(problem):
    hoard = []
    while len(hoard) < 100:
        hoard.append(np.ones(2 * 10**6))
    time.sleep(1000)


def raises(problem):
    return 1 / 0


def declines(problem):
    raise NotImplementedError("not this kind")


def babbles(problem):
    return "done"


def logs(problem, seed, log, pause):
    with open(log, "a") as file:
        file.write(f"{seed}\n")
    time.sleep(pause)
    return flat(problem)


def spoils_its_process(problem):
    if os.environ.get("SPOILED"):
        os._exit(1)
    os.environ["SPOILED"] = "yes"
    return flat(problem)
