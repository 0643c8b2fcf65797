"""What a solve writes down as it goes, so that it can be continued."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

Record = dict[str, Any]


class Notes(dict[str, Any]):
    """Plain values and arrays, in nested sections. Their names are part of the checkpoint format.

    A snapshot may be taken at any moment, by any thread. So each value must be true by itself, and
    is replaced, never changed. Values that belong together are set in one `update`.
    """

    def __init__(self, snapshot: Mapping[str, Any] | None = None) -> None:
        self._sections: dict[str, Notes] = {}
        if snapshot is not None:
            self.update(snapshot["values"])
            self._sections = {name: Notes(each) for name, each in snapshot["sections"].items()}

    def section(self, name: str) -> "Notes":
        return self._sections[name] if name in self._sections else self.renewed(name)

    def renewed(self, name: str) -> "Notes":
        """An empty section in place of this one."""
        notes = self._sections[name] = Notes()
        return notes

    def snapshot(self) -> Record:
        """Sections come first, so that a search's fit is at least as new as its trees."""
        sections = {name: notes.snapshot() for name, notes in self._sections.copy().items()}
        return {"sections": sections, "values": self.copy()}


def digest(*values: Any) -> str:
    """Of texts, numbers, arrays, None, and tuples of those."""
    total = hashlib.sha256()
    for value in values:
        if isinstance(value, tuple):
            total.update(f"({digest(*value)})".encode())
        elif value is None or isinstance(value, str):
            total.update(repr(value).encode())
        else:
            total.update(str(np.shape(value)).encode() + np.asarray(value, "<f8").tobytes())
    return total.hexdigest()[:32]
