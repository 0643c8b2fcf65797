"""A solve that is stopped and called again goes on where it was, and proves the same."""

import errno
import gzip
import json
import os
import random
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st

import hybridopt as ho
from hybridopt.api import solving
from hybridopt.core import bundle
from hybridopt.search.cells import sifted
from hybridopt.search.engine import frame, lasting, walk
from hybridopt.tracking import checkpoint
from tests.cases import ALL_SHAPES, DATA, planted
from tests.lasting.cases import CERTIFIED_ROWS, COLD, TREES, assert_same_optimum, in_calls
from tests.proofs import rational
from tests.proofs.claims import check_claims
from tests.proofs.hurtful import as_meant, samples
from tests.proofs.profiles import seeded

NOISY = TREES["portfolio"][1]
SAMPLES = DATA / "formats" / "checkpoint_v1"


@pytest.mark.parametrize("name", TREES)
def test_short_calls_add_up_to_the_proof(name, tmp_path):
    method, problem = TREES[name]
    whole = ho.solve(problem, method, threads=1, options=COLD)
    results = in_calls(problem, method, tmp_path, whole.nodes // 8 + 1, options=COLD)
    assert_same_optimum(results[-1], whole)
    assert len(results) > 3
    assert results[-1].nodes < 1.5 * whole.nodes
    for field in ("lower_bound", "runtime", "nodes"):
        assert (values := [getattr(result, field) for result in results]) == sorted(values)
    assert results[-1].trace[: len(results[-2].trace)] == results[-2].trace


@pytest.mark.parametrize(("kind", "loss", "modes"), ALL_SHAPES)
@seeded(0.15)
@given(st.data())
def test_every_call_agrees_with_brute_force(tmp_path_factory, kind, loss, modes, data):
    sample = data.draw(samples(kind, loss, modes - (kind == "hinge"), harsh=False))
    problem, folder = sample.problem(), tmp_path_factory.mktemp("checkpoint")
    truth, best = rational.optimum(as_meant(sample, problem)), ho.solve(problem)
    for nodes in (1, 2, 5, 11, 40, 200_000):
        result = ho.solve(problem, node_limit=nodes, checkpoint=folder, options=COLD)
        check_claims(problem, result, truth, best)
    assert result.status == best.status


@pytest.mark.parametrize("name", TREES)
def test_ctrl_c_between_any_two_lines_loses_no_node(name, tmp_path, monkeypatch):
    """Each call is stopped at a random line of the code that walks, with any number of threads."""
    monkeypatch.setattr(walk, "SERIAL_WORK", 0)
    monkeypatch.setattr(lasting, "_WORK_A_BYTE", 0.1)
    (method, problem), rng = TREES[name], random.Random(0)
    whole, files = ho.solve(problem, method, options=COLD), (walk.__file__, lasting.__file__)

    def on_line(frame, event, _):
        nonlocal lines_left
        if frame.f_code.co_filename not in files:
            return None
        if event == "line" and (lines_left := lines_left - 1) == 0:
            raise KeyboardInterrupt
        return on_line

    for call in range(12):
        lines_left, threads = rng.randint(1, 40 * 2 ** (call // 2)), rng.randint(1, 3)
        sys.settrace(on_line)
        try:
            result = ho.solve(problem, method, threads=threads, options=COLD, checkpoint=tmp_path)
        finally:
            sys.settrace(None)
        assert result.lower_bound <= whole.objective
        assert call > 0 or result.status == "interrupted"
    assert_same_optimum(ho.solve(problem, method, options=COLD, checkpoint=tmp_path), whole)


@pytest.mark.parametrize("name", ["cells", "sieve", "gates", "cones", "portfolio"])
def test_a_machine_that_would_choose_other_coordinates_goes_on(name, tmp_path, monkeypatch):
    (method, problem), whitening = TREES[name], frame.whitening
    whole = ho.solve(problem, method, threads=1, options=COLD)
    ho.solve(problem, method, node_limit=2 * whole.nodes // 3, options=COLD, checkpoint=tmp_path)
    monkeypatch.setattr(frame, "whitening", lambda columns: whitening(1.3 * columns))
    rest = ho.solve(problem, method, threads=1, options=COLD, checkpoint=tmp_path)
    assert_same_optimum(rest, whole)
    assert rest.nodes < 1.4 * whole.nodes


def test_cells_that_another_machine_halved_otherwise_are_still_searched(tmp_path, monkeypatch):
    method, problem = TREES["sieve"]
    whole, chosen = ho.solve(problem, method, options=COLD), sifted.chosen

    def otherwise(search, design, name, *values):
        values = chosen(search, design, name, *values)
        return [values[0], values[1] * [3, 1, 0.3, 1], values[2]] if name == "halving" else values

    for share in (2000, 200, 20):
        folder = tmp_path / str(share)
        ho.solve(problem, method, node_limit=whole.nodes // share, options=COLD, checkpoint=folder)
        with monkeypatch.context() as patch:
            patch.setattr(sifted, "chosen", otherwise)
            assert_same_optimum(ho.solve(problem, method, options=COLD, checkpoint=folder), whole)


def test_breaks_go_on_from_the_last_round(tmp_path):
    problem = planted("pwa", 3000, 1, modes=4, noise=30.0)
    whole, results = ho.solve(problem), in_calls(problem, "auto", tmp_path, 2)
    assert_same_optimum(results[-1], whole)
    assert len(results) > 1


def test_a_box_is_kept(tmp_path):
    whole = ho.solve(NOISY, box=1000, threads=1)
    results = in_calls(NOISY, "auto", tmp_path, whole.nodes // 4, box=1000)
    assert (len(results) > 2, results[-1].status) == (True, "optimal_in_box")
    assert_same_optimum(results[-1], whole)


@pytest.mark.parametrize("problem", [NOISY, ho.PWAProblem(range(6), range(6), min_size=4)])
def test_a_finished_checkpoint_gives_its_result_with_no_search(problem, tmp_path, monkeypatch):
    first = ho.solve(problem, checkpoint=tmp_path / "new" / "folder")
    monkeypatch.delattr(solving._catalogue.load("auto"), "solve")
    again = ho.solve(problem, checkpoint=tmp_path / "new" / "folder", scheduler="nonsense://x")
    assert again.to_dict() == first.to_dict()


@pytest.mark.parametrize("name", CERTIFIED_ROWS)
def test_a_certificate_is_written_over_several_calls(name, tmp_path):
    problem, path, folder = TREES[name][1], tmp_path / "proof", tmp_path / "state"
    problem = problem._changed(slice(CERTIFIED_ROWS[name]))
    whole = ho.solve(problem, certificate=path, node_limit=10**9)
    for _ in range(60):
        result = ho.solve(problem, node_limit=whole.nodes // 5, certificate=path, checkpoint=folder)
        assert ho.check(problem, result, certificate=path).passed
        if result.status != "node_limit":
            break
    assert_same_optimum(result, whole)
    assert result.nodes > whole.nodes // 5
    assert len([*folder.glob("*.part")]) == 1
    ho.solve(problem, certificate=tmp_path / "copy", checkpoint=folder)
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()
    next(folder.glob("*.part")).write_bytes(b"")
    with pytest.raises(ValueError, match="missing or cut off"):
        ho.solve(problem, certificate=path, checkpoint=folder)


@pytest.mark.parametrize(
    ("problem", "settings", "cause"),
    [
        (ho.SwitchingProblem(NOISY.X, NOISY.y + 1e-9), {}, "for other data"),
        (NOISY._changed(weights=np.arange(100)), {}, "for other data"),
        (NOISY._changed(modes=3), {}, "for modes 2, not 3"),
        (NOISY._changed(loss="l1"), {}, "for loss 'l2', not 'l1'"),
        (ho.PWAProblem(NOISY.X, NOISY.y), {}, "for problem 'switching', not 'pwa'"),
        (NOISY, {"gap": 0.1}, "for gap 1e-06, not 0.1"),
        (NOISY, {"box": 5}, "for box None, not 5"),
        (NOISY, {"method": "cells"}, "for method 'auto', not 'cells'"),
        (NOISY, {"certificate": "proof"}, "for certificate False, not True"),
    ],
)
def test_another_solve_is_refused_and_changes_nothing(problem, settings, cause, run):
    ho.solve(NOISY, node_limit=1000, checkpoint="state")
    before = Path("state/checkpoint.gz").read_bytes()
    with pytest.raises(ValueError, match=cause):
        ho.solve(problem, checkpoint="state", **settings)
    assert Path("state/checkpoint.gz").read_bytes() == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"checkpoint": 3}, "path of a folder, not 3"),
        ({"checkpoint": ""}, "path of a folder"),
        ({"checkpoint": "t.csv"}, "it is not a folder"),
        ({"checkpoint": "state", "checkpoint_interval": 0}, "checkpoint_interval must be"),
        ({"checkpoint": "state", "method": "bnb"}, "bnb cannot save"),
        ({"checkpoint": "state", "method": "bigm:highs"}, "takes no checkpoint"),
        ({"scheduler": "nonsense://x", "method": "klinreg"}, "takes no scheduler"),
        ({"scheduler": "nonsense://x", "node_limit": 5}, "node_limit"),
    ],
)
def test_bad_arguments(settings, cause, run):
    Path("t.csv").touch()
    with pytest.raises(ValueError, match=cause):
        ho.solve(NOISY, **settings)
    assert not Path("state").exists()


def test_a_folder_serves_one_solve_at_a_time(tmp_path):
    with FileLock(tmp_path / "checkpoint.lock"), pytest.raises(ValueError, match="another solve"):
        ho.solve(NOISY, checkpoint=tmp_path)


def test_damage_is_named(tmp_path):
    ho.solve(NOISY, node_limit=20_000, checkpoint=tmp_path)
    path, rng = tmp_path / "checkpoint.gz", random.Random(0)
    content = path.read_bytes()
    changed = [
        content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :]
        for at in rng.sample(range(12, len(content) - 10), 20)
    ]
    for damaged in (content[:-1], content[:100], b"text", *changed):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"checkpoint\.gz is damaged"):
            ho.solve(NOISY, checkpoint=tmp_path)
    path.write_bytes(b"".join(bundle.packed(checkpoint.FORMAT, checkpoint.VERSION + 1, {})))
    with pytest.raises(ValueError, match="upgrade hybridopt"):
        ho.solve(NOISY, checkpoint=tmp_path)


def test_a_full_disk_costs_neither_the_result_nor_the_last_checkpoint(tmp_path, monkeypatch):
    first, fsync, saves = ho.solve(NOISY, node_limit=20_000, checkpoint=tmp_path), os.fsync, []

    def full_after_one_save(file):
        saves.append(fsync(file))
        if len(saves) > 1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_after_one_save)
        result = ho.solve(NOISY, checkpoint=tmp_path, checkpoint_interval=0.001)
    assert result.status == "optimal"
    assert "out of date: No space left" in result.warnings[-1]
    assert checkpoint.spent_in(tmp_path)[1] == first.nodes
    assert_same_optimum(ho.solve(NOISY, checkpoint=tmp_path), result)


def test_the_command(run):
    line = "solve switching/c2-d5-n1000 --checkpoint state --checkpoint-interval 5 --json"
    assert json.loads(run(f"{line} --time-limit 0")[1])["status"] == "time_limit"
    assert json.loads((done := run(line))[1])["status"] == "optimal"
    assert run(line) == done
    status, _, error = run("solve switching/tiny --checkpoint state")
    assert (status, "is for other data" in error) == (2, True)


@pytest.mark.parametrize("folder", sorted(SAMPLES.glob("*/")), ids=lambda path: path.name)
def test_a_checkpoint_of_version_1_goes_on(folder, tmp_path):
    """Each was stopped at 2/3 of its nodes. Starting again would take 5/3 of them in all."""
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    saved = json.loads(gzip.decompress((folder / "checkpoint.gz").read_bytes()).split(b"\n")[0])
    data = np.load(folder / "data.npy")
    problem = TREES[folder.name.removeprefix("certified ")][1]
    problem = type(problem)(data[:, :-1], data[:, -1], **problem._arguments())
    path = tmp_path / "proof" if saved["of"]["certificate"] else None
    settings = {"options": COLD, "certificate": path, "node_limit": 10**9}
    whole = ho.solve(problem, saved["of"]["method"], **settings)
    opened = ho.solve(problem, saved["of"]["method"], checkpoint=tmp_path, time_limit=0, **settings)
    assert opened.lower_bound >= saved["notes"]["values"]["bound"]
    result = ho.solve(problem, saved["of"]["method"], checkpoint=tmp_path, **settings)
    assert_same_optimum(result, whole)
    assert ho.check(problem, result, certificate=path).passed
    # Localising starts again where rounding differs, and a certificate's nodes are of many trees.
    if folder.name != "blocks" and path is None:
        assert 0 < result.nodes - saved["nodes"] < 0.7 * whole.nodes
