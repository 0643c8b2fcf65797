import typer
from typer.testing import CliRunner

from hybridopt.bench import good_fits


def run(*arguments):
    app = typer.Typer()
    app.command()(good_fits.main)
    return CliRunner().invoke(app, ["--seeds", "2", *arguments])


def test_the_table_counts_the_seeds_that_reach_the_generating_cost():
    met = run("switching", "columns=100", "--time-limit", "100")
    assert met.exit_code == 0
    assert "rows=2000` | 2 of 2 |" in met.output
    missed = run("switching", "columns=100", "--time-limit", "0")
    assert missed.exit_code == 1
    assert "| 0 of 2 | inf |" in missed.output


def test_a_method_skips_the_cases_that_it_does_not_take():
    assert len(run("hinges=20", "--method", "klinreg").output.splitlines()) == 2


def test_words_that_match_no_case_are_refused():
    assert run("columns=7").exit_code == 2
