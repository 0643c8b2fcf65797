import shutil

import pytest

import hybridopt as ho
from tests.cases import DATA
from tests.oracle import check_proof


@pytest.mark.parametrize("name", ho.instances.names())
def test_each_stored_optimum_is_proved_again(name):
    instance = ho.instances.load(name)
    assert (instance.name, instance.licence) == (name, "Public domain")
    check_proof(instance.problem, ho.solve(instance.problem), instance.optimum)


def test_the_real_instances_are_as_described():
    shapes = {name: ho.instances.load(name).problem.X.shape for name in ho.instances.names()}
    assert shapes == {"real/nile": (100, 1), "real/stackloss": (21, 3), "real/sunspots": (307, 2)}


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="did you mean 'real/nile'"):
        ho.instances.load("real/nil")


def test_version_1_files_still_open_and_edits_are_noticed(tmp_path):
    for suffix in ("json", "csv"):
        shutil.copy(DATA / "formats" / f"instance_v1.{suffix}", tmp_path)
    instance = ho.instances.load(tmp_path / "instance_v1.json")
    assert (instance.problem.epsilon, instance.problem.y[0]) == (3, 42)
    assert instance.optimum == pytest.approx(56.4008)
    with (tmp_path / "instance_v1.csv").open("a") as file:
        file.write("1,2,3,4\n")
    with pytest.raises(ValueError, match="does not match the hash"):
        ho.instances.load(tmp_path / "instance_v1.json")
