"""The disk cache, seen from fresh processes that use a small package of kernels."""

import os
import subprocess
import sys

import pytest

DECORATORS = "from hybridopt.kernels.compiler import entry, kernel\n"
FILES = {
    "caller.py": DECORATORS
    + """
import toy.deep.limits
from toy.deep.callee import value
from .layout import Pair

@entry
def answer(pair: Pair) -> int:
    return value() + toy.deep.limits.TENS + pair.first
""",
    "layout.py": """
from typing import NamedTuple

class Pair(NamedTuple):
    first: int
    second: int
""",
    "deep/callee.py": DECORATORS
    + """
from toy.deep.limits import HUNDREDS

@kernel
def value() -> int:
    return 1 + HUNDREDS
""",
    "deep/limits.py": "from toy.deep.base import BASE\n\nTENS, HUNDREDS = 10, BASE\n",
    "deep/base.py": "BASE = 100\n",
}
SCRIPT = "from toy.caller import answer; print(answer((1000, 2000)))"


class Package:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        (folder / "toy" / "deep").mkdir(parents=True)
        for name, text in FILES.items():
            (folder / "toy" / name).write_text(text)

    def edit(self, name, old, new):
        assert old in FILES[name]
        (self.folder / "toy" / name).write_text(FILES[name].replace(old, new))

    def start(self, script=SCRIPT, **variables):
        return subprocess.Popen(
            [sys.executable, "-B", "-c", script],
            cwd=self.folder,
            env=os.environ | {"HYBRIDOPT_CACHE_DIR": str(self.cache), **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, script=SCRIPT, **variables):
        """The answer, and how often compilation was announced."""
        output, self.log = self.start(script, **variables).communicate()
        assert output, self.log
        return int(output), self.log.count("Compiling")


@pytest.fixture
def toy(tmp_path):
    return Package(tmp_path)


def test_only_the_first_run_compiles(toy):
    assert [toy.run(), toy.run()] == [(1111, 1), (1111, 0)]


@pytest.mark.parametrize(
    ("name", "old", "new", "answer"),
    [
        ("deep/callee.py", "1 + ", "2 + ", 1112),
        ("deep/limits.py", "10,", "20,", 1121),
        ("deep/base.py", "100", "200", 1211),
        ("layout.py", "first: int\n    second: int", "second: int\n    first: int", 2111),
    ],
)
def test_an_edit_to_anything_that_a_kernel_uses_is_noticed(toy, name, old, new, answer):
    assert toy.run() == (1111, 1)
    toy.edit(name, old, new)
    assert toy.run() == (answer, 1)


def test_an_edit_between_import_and_call_does_not_spoil_the_cache(toy):
    edit = "p = pathlib.Path('toy/deep/callee.py'); p.write_text(p.read_text().replace('1 ', '2 '))"
    assert toy.run(f"import pathlib, toy.caller; {edit}; {SCRIPT}") == (1111, 1)
    assert toy.run() == (1112, 1)


def test_other_processors_and_checked_builds_get_their_own_code(toy):
    plainer = "import llvmlite.binding as b; b.get_host_cpu_features = b.FeatureMap"
    assert toy.run(HYBRIDOPT_BOUNDSCHECK="0") == (1111, 1)
    assert toy.run(HYBRIDOPT_BOUNDSCHECK="1") == (1111, 1)
    assert toy.run(f"{plainer}; {SCRIPT}", HYBRIDOPT_BOUNDSCHECK="0") == (1111, 1)


@pytest.mark.parametrize(
    "damage", [lambda old: b"", lambda old: old[:-50], lambda old: old[:200] + old[:199:-1]]
)
def test_a_damaged_file_is_replaced(toy, damage):
    toy.run()
    [file] = toy.cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [toy.run(), toy.run()] == [(1111, 1), (1111, 0)]


def test_processes_can_fill_one_cache_at_once(toy):
    processes = [toy.start() for _ in range(4)]
    assert [int(each.communicate()[0]) for each in processes] == [1111] * 4
    assert len(list(toy.cache.iterdir())) == 1
    assert toy.run() == (1111, 0)


def test_an_unusable_cache_folder_is_no_error(toy):
    (toy.folder / "file").touch()
    toy.cache = toy.folder / "file" / "cache"
    assert toy.run() == (1111, 1)
    assert "writable folder" in toy.log
