"""Public data sets that we may not ship. HYBRIDOPT_REFERENCE names a folder that has them."""

import json
import os
from pathlib import Path

import pytest

import hybridopt as ho
from tests.cases import ROOT, read_cases
from tests.oracle import check_proof

FOLDER = Path(os.environ.get("HYBRIDOPT_REFERENCE", ROOT.parent / "shared"))
LISTING = FOLDER / "cases" / "real.jsonl"
CASES = read_cases(LISTING, FOLDER / "real") if LISTING.exists() else []

pytestmark = pytest.mark.skipif(not CASES, reason="the reference data sets are not here")


@pytest.mark.parametrize("case", [c for c in CASES if c.optimum is not None], ids=str)
def test_enumerate_reproduces_the_optimum(case):
    check_proof(case.problem, ho.solve(case.problem, "enumerate"), case.optimum)


@pytest.mark.parametrize("case", [c for c in CASES if not c.frontier], ids=str)
def test_auto_proves_it(case):
    check_proof(case.problem, ho.solve(case.problem), case.optimum or case.at_most or 0)


@pytest.mark.parametrize("case", [c for c in CASES if not c.frontier], ids=str)
def test_it_is_certified(case, tmp_path):
    result = ho.solve(case.problem, certificate=tmp_path / "proof")
    check_proof(case.problem, result, case.optimum or case.at_most or 0)
    assert ho.check(case.problem, result, certificate=tmp_path / "proof").passed


def test_all_exact_methods_close_whiteside():
    case = next(case for case in CASES if case.name == "whiteside-switching-2-l2")
    table = ho.compare(case.problem, ["enumerate", "bnb", "bigm"], time_limit=None, threads=1)
    assert set(table.skipped) <= {"bigm:gurobi"}
    assert not table.conflicts
    for result in table.results.values():
        check_proof(case.problem, result, case.optimum)


@pytest.mark.parametrize("method", ["auto", "bigm:highs", "bigm:scip"])
def test_one_hinge_on_stagnant(method):
    data = next(case for case in CASES if case.name.startswith("stagnant")).problem
    problem = ho.HingeProblem(data.X, data.y)
    check_proof(problem, ho.solve(problem, method), 0.009140197232)


@pytest.mark.parametrize(
    ("line", "clean"),
    [
        ("raw/tonedata.txt", "tone.csv"),
        ("raw/auto-mpg.data --target 1 --features 4,5 --drop-missing", "auto_mpg.csv"),
        (
            "raw/cascaded_tanks_dataBenchmark.csv --target yest --features uest",
            "series/tanks_train.csv",
        ),
    ],
)
def test_files_as_they_were_published_give_the_clean_ones_fit(run, line, clean):
    raw, tidy = (run(f"solve {FOLDER}/real/{one} --problem pwa --json") for one in (line, clean))
    assert json.loads(raw[1])["objective"] == pytest.approx(json.loads(tidy[1])["objective"], 2e-6)


def test_a_file_with_row_names():
    frame = ho.read_table(FOLDER / "real/raw/Animals2.tab")
    assert (frame.shape, frame.loc["Grey wolf"].tolist()) == ((65, 2), [36.33, 119.5])


def test_tongs_threshold_model_of_the_lynx(run):
    out = run(f"solve {FOLDER}/real/lynx_ar2.csv --split-on y_lag2 --min-size 17")[1]
    assert "status     optimal\nobjective  4.348191" in out
