import tomllib

from tests.cases import ROOT


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [p.parent.relative_to(ROOT).parts for p in (ROOT / "hybridopt").rglob("__init__.py")]
    assert set(listed) == {"hybridopt.models", "hybridopt._library", *map(".".join, found)}
