import os
import shutil
import subprocess
import sys

import pytest

from tests.cases import ROOT

CALLER = """
from ._jit import entry
from .callee import value

@entry
def answer():
    return value()
"""
CALLEE = "from ._jit import kernel\n\n@kernel\ndef value():\n    return {}\n"


@pytest.fixture
def run(tmp_path):
    """Call a kernel in a copy of the decorators' package; return its answer and the log."""
    package = tmp_path / "copied"
    shutil.copytree(
        ROOT / "hybridopt" / "kernels", package, ignore=shutil.ignore_patterns("[a-z]*")
    )
    (package / "caller.py").write_text(CALLER)

    def call(value, cache):
        (package / "callee.py").write_text(CALLEE.format(value))
        done = subprocess.run(
            [sys.executable, "-B", "-c", "from copied.caller import answer; print(answer())"],
            cwd=tmp_path,
            env=os.environ | {"HYBRIDOPT_CACHE_DIR": str(cache)},
            capture_output=True,
            text=True,
            check=True,
        )
        return int(done.stdout), done.stderr

    return call


def test_only_the_first_run_compiles_and_an_edited_callee_is_noticed(run, tmp_path):
    answer, log = run(1, tmp_path / "cache")
    assert (answer, log.count("Compiling")) == (1, 1)
    assert run(1, tmp_path / "cache") == (1, "")
    assert run(2, tmp_path / "cache")[0] == 2


def test_an_unusable_cache_folder_is_no_error(run, tmp_path):
    (tmp_path / "file").touch()
    answer, log = run(1, tmp_path / "file" / "cache")
    assert answer == 1
    assert "writable folder" in log
