import json
import subprocess
import sys
import time
from pathlib import Path

ROGUES = (Path(__file__).parent / "rogues.py").as_posix()


def rogue(name, more=""):
    return f'{{ name = "{name}", function = "{ROGUES}:{name}"{more} }}'


def write_study(methods, instances='"switching/tiny"', more="time_limit = 60", folder=Path()):
    text = f"instances = [{instances}]\nmethods = [{', '.join(methods)}]\n{more}\n"
    (folder / "s.toml").write_text(text, encoding="utf-8")


def write_slow_study(seeds, pause):
    log = Path("calls").resolve().as_posix()
    method = rogue("logs", f', options = {{ log = "{log}", pause = {pause} }}')
    write_study([method], more=f"time_limit = 60\nseeds = {seeds}")


def records(folder="out"):
    return [json.loads(line) for line in Path(folder, "runs.jsonl").read_text().splitlines()]


def finished(folder="out"):
    path = Path(folder, "runs.jsonl")
    return path.read_bytes().count(b"\n") if path.exists() else 0


def start(line):
    return subprocess.Popen([sys.executable, "-m", "hybridopt", *line.split()])


def wait_for(condition):
    """The deadline only catches a hang."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
