from pathlib import Path

import pytest

import hybridopt as ho
from hybridopt.bench.studies.plan import plan
from hybridopt.bench.studies.study import read_study, ready_made
from tests.bench.studies.harness import ROGUES, write_study


def test_every_way_to_name_instances(run):
    ho.instances.save(ho.instances.generate("hinge", rows=9), "mine.json")
    Path("t.csv").write_text("x,y\n0,1\n1,3\n2,2\n")
    write_study(
        ['"auto"'],
        '"real/nile", "real", "hinge/t*", "mi*", { family = "pwa", rows = [9, 12], seed = [0, 1] },'
        '{ file = "t.csv", name = "table", epsilon = 1, target = "x" }',
    )
    runs = {r.source.name: r.problem for r in plan(read_study("s.toml"))}
    grid = [f"pwa rows={rows} seed={seed}" for rows in (9, 12) for seed in (0, 1)]
    assert set(runs) == {*ho.instances.names("real"), "hinge/tiny", "mine.json", *grid, "table"}
    assert (runs["table"]["kind"], runs["real/nile"]["optimum"] > 0) == ("saturated", True)
    assert len({problem["sha256"] for problem in runs.values()}) == len(runs)


def test_a_dry_run_lists_the_runs_and_the_worst_case_and_writes_nothing(run):
    write_study(['"auto"', '"bigm"'], more="time_limit = 25\nseeds = 3")
    status, out, _ = run("bench run s.toml --out out --dry-run --workers 1")
    assert status == 0
    assert "switching/tiny   bigm:scip   seed 2\n" in out
    assert "12 runs to do. The worst case on 1 workers is 0:06:00" in out
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ready_made())
def test_a_ready_made_study_has_two_sizes(name):
    quick, full = (read_study(name, quick=size) for size in (True, False))
    assert len(plan(quick)) == len(quick.sources) * len(quick.entrants) > 0
    assert (
        len(quick.sources) * quick.entrants[0].hard_limit
        < len(full.sources) * full.entrants[0].hard_limit
    )


GOOD = {"instances": '["pwa/tiny"]', "methods": '["auto"]', "time_limit": "5"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time_limit": None}, "time_limit is missing"),
        ({"time_limit": "0"}, "time_limit must be"),
        ({"time_limit": "["}, "not TOML"),
        ({"timelimit": "5"}, "did you mean 'time_limit'"),
        ({"seeds": "[1, -2]"}, "each seed"),
        ({"threads": "0"}, "threads"),
        ({"instances": "[]"}, "instances must be a list"),
        ({"instances": '["pwa/tiny", "real/nil"]'}, "did you mean 'real/nile'"),
        ({"instances": '[{ family = "pwa", rows = [5, 0] }]'}, "'pwa rows=0': rows must be"),
        ({"instances": '[{ file = "none.csv" }]'}, "none.csv: No such file"),
        ({"instances": '[{ file = "t.csv" }, { file = "t.csv", modes = 3 }]'}, "name of its own"),
        ({"instances": '[{ file = "t.csv", mode = 3 }]'}, "mode does not apply"),
        ({"instances": "[7]"}, "must be a table"),
        ({"methods": '["auto", "enumerat"]'}, "did you mean 'enumerate'"),
        ({"methods": '["auto", "auto"]'}, "2 methods are called 'auto'"),
        ({"methods": '[{ method = "klinreg", options = { restart = 1 } }]'}, "'restarts'"),
        ({"methods": '[{ method = "bigm:highs", options = { nope = 1 } }]'}, "no option 'nope'"),
        ({"methods": '[{ method = "auto", problem = { kind = "saturated" } }]'}, "needs epsilon"),
        ({"methods": '[{ name = "x" }]'}, "exactly one of"),
        ({"methods": '[{ function = "no_such_module:f" }]'}, "No module named"),
        ({"methods": f'[{{ function = "{ROGUES}:absent" }}]'}, "has no attribute 'absent'"),
        ({"methods": '[{ command = ["no-such-program", "{model}"] }]'}, "there is no program"),
        ({"methods": '[{ command = ["sh", "{model}"] }]'}, "must contain {solution}"),
    ],
)
def test_a_fault_anywhere_stops_the_study_before_it_starts(run, changes, message):
    lines = (f"{key} = {value}\n" for key, value in (GOOD | changes).items() if value)
    Path("s.toml").write_text("".join(lines))
    status, out, err = run("bench run s.toml --out out")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not Path("out").exists()
