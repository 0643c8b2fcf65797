"""Branching on which mode holds a row, for one mode, then two, and so on."""

from hybridopt.fitting.covers import begin_cover
from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import other_kind, refuse_box
from hybridopt.problems import Problem
from hybridopt.search.cover.driver import rising_counts
from hybridopt.search.engine.schedule import Steps, interleave
from hybridopt.tracking import Search

SUMMARY = "branching on the rows that no tube holds yet; for few modes"
PROVES = "global"
OPTIONS = START_OPTIONS
IS_RESUMABLE = True


def unsupported(problem: Problem) -> str | None:
    return other_kind("cover", problem, ["bounded_error"])


def solve(search: Search) -> None:
    refuse_box("cover", search)
    interleave(search, [Steps(rising_counts(search, begin_cover(search)))])
