"""The errors that are a caller's to fix, and help in wording them."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad data or a bad argument. The message is one line and names the cause."""


class RefusedError(InputError):
    """A method cannot take this problem with these settings. A comparison skips it."""


class MalformedFit(InputError):
    """Arrays that are no fit of their problem. In a file, that is damage."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`."""
    choices = list(known)
    closest = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" (did you mean {closest[0]!r}?)" if closest else ""
    listing = f"choose from {', '.join(choices)}" if choices else "there are none"
    return InputError(f"unknown {what} {name!r}{hint}; {listing}")
