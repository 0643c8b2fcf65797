"""How long a new user waits: `python -m hybridopt.bench.first_answer`. Exits with 1 on a miss."""

import os
import subprocess
import sys
import tempfile
import time

# Seconds for a whole process on two cores.
_FIRST_SOLVE, _FIRST_COMPARE, _LATER_SOLVE = 12.0, 25.0, 1.0
_SOURCES = {
    "real/phillips --problem switching": ("l2", "l1"),
    "real/nile --problem pwa": ("l2", "l1"),
    "real/sunspots --problem pwa": ("l2", "l1"),
    "real/okun --problem hinge": ("l2", "l1"),
    "real/stackloss --problem saturated": ("l2", "l1", "l0"),
}
_SOLVES = [f"{source} --loss {loss}" for source, losses in _SOURCES.items() for loss in losses]
_SOLVES.append("real/stackloss --problem bounded-error --epsilon 1")


def _seconds(command: str, cache: str) -> tuple[float, float]:
    """The wall time, and the processor time, which a busy machine changes less."""
    began, before = time.perf_counter(), os.times()
    subprocess.run(
        [sys.executable, "-m", "hybridopt", *command.split()],
        env=os.environ | {"HYBRIDOPT_CACHE_DIR": cache},
        capture_output=True,
        check=True,
    )
    return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])


def _meets(command: str, target: float, *, is_warm: bool = False) -> bool:
    with tempfile.TemporaryDirectory() as cache:
        runs = [_seconds(command, cache) for _ in range(6 if is_warm else 1)]
    wall, processor = sorted(runs[1:])[2] if is_warm else runs[0]
    row = f"{wall:6.2f} {processor:6.2f} {target:6.0f}  {'warm ' if is_warm else 'empty'}"
    sys.stdout.write(f"{row}  {command}{'  MISSED' * (wall > target)}\n")
    return wall <= target


if __name__ == "__main__":
    sys.stdout.write("  wall    cpu target  cache  command\n")
    met = [_meets(f"solve {arguments}", _FIRST_SOLVE) for arguments in _SOLVES]
    met.append(_meets("compare real/stackloss", _FIRST_COMPARE))
    met.append(_meets("solve real/nile", _LATER_SOLVE, is_warm=True))
    sys.exit(not all(met))
