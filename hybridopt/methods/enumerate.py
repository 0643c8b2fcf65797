"""The polynomial algorithms of the thesis's chapter 3, which try the labelings one by one."""

from hybridopt.enumeration.driver import enumerate_labelings
from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import LABELLED_KINDS, other_kind
from hybridopt.problems import Problem

SUMMARY = "the polynomial enumeration of labelings"
PROVES = "global"
OPTIONS = START_OPTIONS
solve = enumerate_labelings


def unsupported(problem: Problem) -> str | None:
    return other_kind("enumerate", problem, [*LABELLED_KINDS, "bounded_error"])
