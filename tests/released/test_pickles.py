"""What was pickled with a release loads, shows what it showed, and works as it did."""

import json
import pickle
import pickletools
import subprocess
import sys

import pytest

from tests.released import surface
from tests.released.objects import differences, seen, used
from tests.released.samples import RELEASES, in_each_release, label

PICKLES = in_each_release("pickles/*.pickle")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("path", PICKLES, ids=label)
def test_a_pickle_is_whole_and_works(path):
    thing = pickle.loads(path.read_bytes())
    before = json.loads(path.with_suffix(".json").read_text())
    assert list(differences(before["seen"], seen(pickle.loads(pickle.dumps(thing))))) == []
    assert list(differences(before["seen"], seen(thing))) == []
    assert list(differences(before["used"], seen(used(thing)))) == []


@pytest.mark.parametrize("path", in_each_release("addresses.txt"), ids=label)
def test_each_public_class_and_function_is_found_where_a_pickle_says(path):
    today = surface.public()
    for name, module, inner in map(str.split, path.read_text().splitlines()):
        assert pickle.loads(f"c{module}\n{inner}\n.".encode()) is today[name]


def _python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("name", ["problem_pwa", "summary_pwa", "arx", "partial"])
def test_a_pickle_loads_in_a_program_that_has_not_imported_the_package(name):
    path = RELEASES[0] / "pickles" / f"{name}.pickle"
    _python("import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))", path)


def test_importing_the_package_loads_no_heavy_library():
    loaded = _python("import sys, hybridopt, hybridopt.cli.bench; print(*sys.modules)")
    heavy = {"cvxpy", "jinja2", "llvmlite", "matplotlib", "pandas", "pyomo", "scipy", "sklearn"}
    assert heavy & set(loaded) == set()


def test_every_class_that_can_be_pickled_has_a_sample():
    # A Model is the live state of a modelling library, and the other two are only base classes.
    exempt = {"Model", "Problem", "Components"}
    for release in RELEASES:
        contents = (path.read_bytes() for path in release.glob("pickles/*.pickle"))
        named = {word for content in contents for _, word, _ in pickletools.genops(content)}
        inner = (line.split()[2] for line in (release / "addresses.txt").read_text().splitlines())
        assert {name for name in inner if name[0].isupper()} - named == exempt
