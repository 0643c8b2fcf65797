"""The benchmark's plumbing. Nothing here asserts a time."""

import pytest
import typer

from hybridopt.bench import hardness, speed, speed_tables
from hybridopt.bench.studies.study import study_of
from hybridopt.instances import generate


def measured(folder, methods, **grid):
    instances = [{"family": "pwa", "seed": [0, 1], **grid}]
    table = {"title": "t", "time_limit": 100, "methods": methods, "instances": instances}
    study = study_of(table, folder)
    return study, speed.measure(study, folder)


def test_the_tables_have_a_row_for_each_size(tmp_path):
    runs = measured(tmp_path, ["auto", "enumerate", "bnb"], rows=[20, 30])[1]
    header, first, _, mean = speed_tables.ratios(runs)
    assert header.startswith("| Problem |")
    assert first.split(" | ")[::2][:2] == ["| PWA (2, 2, 20)", "0"]
    assert mean.startswith("| Geometric mean")
    own = [run for run in runs if run.method == "auto"]
    assert [line.split(" | ")[1] for line in list(speed_tables.proofs(own))[1:]] == ["2 of 2"] * 2
    assert len(list(speed_tables.growth(own))) == 3
    assert "proved" in list(speed_tables.each_case(own))[1]


def test_the_formulations_are_set_side_by_side(tmp_path):
    methods = ["bigm", "cvxpy_bigm", "gdp_bigm", "gdp_hull", "indicator", "perspective", "sos1"]
    lines = list(
        speed_tables.side_by_side(*measured(tmp_path, methods, rows=8, columns=1, loss="l1"))
    )
    assert len(lines) == 2 + len(methods)
    assert lines[-1].split(" | ")[4] == "skipped"


def test_seeds_alternate_between_a_jump_and_none():
    names = [source.name for source in speed.ready_study("speed-enumerate", 2).sources]
    assert len(names) == 7 * 4
    assert all(("jump=True" in name) == (int(name[-1]) % 2 == 0) for name in names)


def test_a_false_optimum_is_told_from_a_true_one(tmp_path):
    small, large = (
        generate("partition", count=6, bits=b, answer="off-by-1", loss="l1") for b in (7, 24)
    )
    loose = {"mip_feasibility_tolerance": 1e-3}
    assert hardness.is_false_optimum("highs", small, {}) is not True
    assert hardness.is_false_optimum("highs", large, loose) is not False
    curves = {method: {3: 0.1, 4: 0.2} for method in hardness.METHODS}
    hardness.draw(curves, curves, tmp_path / "f.svg")
    assert "bigm:highs" in (tmp_path / "f.svg").read_text()


@pytest.mark.parametrize(("part", "message"), [("nope", "no part"), ("real", "--reference")])
def test_a_part_that_cannot_run_is_named(part, message):
    with pytest.raises(typer.BadParameter, match=message):
        speed.main([part])
