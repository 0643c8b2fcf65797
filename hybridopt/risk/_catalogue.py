"""What every formula states about itself, and the check that it is used within its domain."""

import functools
import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from hybridopt.core import InputError
from hybridopt.risk._arguments import ARGUMENTS, CONDITIONS, checked

F = TypeVar("F", bound=Callable[..., float])


@dataclass(frozen=True)
class Formula:
    """One entry of the catalogue. Call it with its `arguments` as keywords to evaluate it.

    `gives` is the quantity that it bounds, `source` says where it is proved, and it holds under
    its `assumptions` for arguments within its `domain`.
    """

    name: str
    gives: str
    source: str
    assumptions: str
    domain: str
    arguments: tuple[str, ...]
    function: Callable[..., float] = field(repr=False)

    def __call__(self, **arguments: Any) -> float:
        return self.function(**arguments)


class OutsideDomain(InputError):
    """The arguments are sound by themselves, but this formula is not proved for them."""


FORMULAS: dict[str, Formula] = {}


def formula(gives: str, source: str, domain: str = "") -> Callable[[F], F]:
    """Check the arguments on each call, and list the function. Its docstring is its assumptions.

    `domain` lists some of `CONDITIONS`, with commas and "and" between them.
    """
    tests = [test for part in re.split(", | and ", domain) if part for test in CONDITIONS[part]]
    needs = {test: tuple(inspect.signature(test).parameters) for test in tests}

    def decorate(function: F) -> F:
        signature, module = inspect.signature(function), function.__module__.rpartition(".")[2]
        name = f"{module}.{function.__name__}".removeprefix("_everyday.")
        arguments = tuple(signature.parameters)

        @functools.wraps(function)
        def evaluate(**given: Any) -> float:
            try:
                bound = signature.bind(**given)
            except TypeError as error:
                raise TypeError(f"{name} takes {', '.join(arguments)}: {error}") from None
            bound.apply_defaults()
            values = {key: checked(key, value) for key, value in bound.arguments.items()}
            for test, keys in needs.items():
                if not test(*(values[key] for key in keys)):
                    fault = f"{keys[0]} is {values[keys[0]]:g}"
                    raise OutsideDomain(f"{name} needs {domain}, but {fault}")
            try:
                return float(function(**values))
            except OverflowError:  # an upper bound beyond all floats
                return math.inf

        assumptions, stated = " ".join((function.__doc__ or "").split()), domain or "any"
        evaluate.__doc__ = (
            f"Bounds {gives}.\n\n{assumptions}\n\nSource: {source}. Domain: {stated}.\n\nArgs:\n"
        ) + "".join(f"    {key}: {ARGUMENTS[key][0]}\n" for key in arguments)
        FORMULAS[name] = Formula(name, gives, source, assumptions, stated, arguments, evaluate)
        return cast(F, evaluate)

    return decorate


def catalogue() -> dict[str, Formula]:
    """Every formula by its name in this package, with its source, assumptions and domain."""
    return dict(sorted(FORMULAS.items(), key=lambda item: item[0].rpartition(".")[0]))
