"""All that a program may rely on, one fact a line. A release's lines must stay among today's."""

import dataclasses
import enum
import inspect
import json

import typer.main

import hybridopt as ho
import hybridopt.estimators
from hybridopt.cli.main import app


def public():
    """Each public function, class and constant, by the name that a program uses."""
    found = {}
    for package in (ho, ho.instances, ho.risk, hybridopt.estimators):
        found |= {f"{package.__name__}.{name}": getattr(package, name) for name in package.__all__}
    return found | {f"hybridopt.risk.{n}": f.function for n, f in ho.risk.catalogue().items()}


def facts():
    for name, thing in public().items():
        yield name
        if inspect.isclass(thing):
            yield from _members(name, thing)
        elif inspect.isfunction(thing):
            yield from _parameters(name, thing)
    yield from _flags("hybridopt", typer.main.get_command(app))
    yield from (f"method {name}" for name in ho.method_names())
    yield from (f"family {name}" for name in ho.instances.families())
    yield from (f"suite {name}" for name in ho.instances.SUITES)
    yield from (f"instance {name}" for name in ho.instances.names())


def _members(name, kind):
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in kind)
        return
    ours = [base for base in kind.__mro__ if base.__module__.startswith("hybridopt")]
    # Only the package makes a Model or a Summary, so their constructors are its own affair.
    if any("__init__" in vars(base) for base in ours) and kind not in (ho.Model, ho.Summary):
        yield from _parameters(name, kind)
    members = {member for base in ours for member in vars(base)}
    if dataclasses.is_dataclass(kind):
        members |= {field.name for field in dataclasses.fields(kind)}
    for member in (member for member in members if not member.startswith("_")):
        yield f"{name}.{member}"
        if inspect.isfunction(method := getattr(kind, member, None)):
            yield from _parameters(f"{name}.{member}", method)


def _parameters(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name == "self" or parameter.kind is parameter.VAR_KEYWORD:
            continue
        default = parameter.default
        is_plain = default is None or isinstance(default, bool | int | float | str)
        yield f"{name}({parameter.name}{f'={json.dumps(default)}' if is_plain else ''})"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"{name}({parameter.name} at {place})"


def _flags(line, command):
    yield line
    for parameter in command.params:
        spellings = (*parameter.opts, *parameter.secondary_opts)
        yield from (f"{line} {flag}" for flag in spellings if flag.startswith("-"))
    for name, below in getattr(command, "commands", {}).items():
        yield from _flags(f"{line} {name}", below)
