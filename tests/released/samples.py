from pathlib import Path

RELEASES = sorted(Path(__file__).with_name("saved").iterdir())


def in_each_release(pattern):
    found = [path for release in RELEASES for path in sorted(release.glob(pattern))]
    assert found, pattern
    return found


def label(path):
    return "/".join(path.parts[-3:])
