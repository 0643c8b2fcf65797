"""The problem that a SOURCE argument and the flags describe."""

import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from hybridopt.api.sweeping import held_out_count
from hybridopt.cli import printing
from hybridopt.cli.groups import ColumnFlags, DataFlags, FileFlags, TestFlags
from hybridopt.cli.loaded import Loaded
from hybridopt.cli.options import listed
from hybridopt.core import InputError, storage
from hybridopt.instances import _records, _stored
from hybridopt.io.arx import ARX
from hybridopt.io.layout import Layout
from hybridopt.io.recipe import Recipe, arguments_of
from hybridopt.io.selection import Observations, Selection
from hybridopt.io.table import Table, parse_table
from hybridopt.results.result import Result

_IMPLIED_KINDS = {"epsilon": "saturated", "hinges": "hinge", "min_size": "pwa", "split_on": "pwa"}


def load(
    source: str,
    flags: DataFlags,
    sizes: dict[str, Any],
    testing: TestFlags | None = None,
    seed: int = 0,
) -> Loaded:
    """For an instance, flags override what is stored."""
    named = {name: getattr(flags, name) for name in ("loss", "min_size", "intercept")}
    given = sizes | named | {"split_on": listed(flags.split_on)}
    given = {name: value for name, value in given.items() if value is not None}
    arx, layout, testing = flags.arx(), flags.layout(), testing or TestFlags()
    table, stored = read_source(source, layout)
    implied = (kind for name, kind in _IMPLIED_KINDS.items() if name in given)
    stored = stored or Recipe(next(implied, "switching"))
    kind = stored.kind if flags.problem is None else flags.problem.lower().replace("-", "_")
    if given.get("intercept") and "intercept" not in arguments_of(kind):
        del given["intercept"]  # it always has one
    kept = {name: value for name, value in stored.arguments.items() if name in arguments_of(kind)}
    selection = replace(overridden(stored.selection, flags), arx=arx, experiment=flags.experiment)
    if (selection.features, arx) != (stored.selection.features, None):
        _name_gate_columns(kept, stored.selection)
    recipe = Recipe(kind, kept | given, selection)
    recipe.check()
    loaded = _prepare(source, table, recipe, testing.holdout, seed, "split_on" in given)
    if testing.test is None and testing.test_columns is None:
        return loaded
    if testing.holdout is not None:
        raise InputError("give --holdout or a test table, not both")
    return replace(loaded, test=_test_rows(table, loaded.selection, testing))


def load_as_before(source: str, result: Result, columns: ColumnFlags, file: FileFlags) -> Loaded:
    """The problem that `result` solved. Columns go by its names, if the table has them."""
    with storage.decoding("the result"):
        before = result.preparation or {}
        selection, layout = stored_selection(result), file.layout(before.get("layout"))
        table, stored = read_source(source, layout)
        if not has_columns(table, [*(selection.features or ()), selection.target]):
            default = Selection() if stored is None else stored.selection
            selection = replace(selection, target=default.target, features=default.features)
        if stored is not None and result.preparation is None:
            selection = replace(selection, weights=stored.selection.weights)
        selection = overridden(selection, columns)
        recipe = Recipe(result.problem_kind, result.problem_arguments, selection)
        recipe.check()
        return _prepare(source, table, recipe, before.get("holdout"), before.get("seed", 0), False)


def stored_selection(result: Result) -> Selection:
    if result.preparation is None:
        return Selection(result.target_name, result.feature_names)
    with storage.decoding("the result"):
        stored = result.preparation["selection"]
        arx = None if stored["arx"] is None else ARX(**stored["arx"])
        return Selection(**stored | {"features": tuple(stored["features"]), "arx": arx})


def has_columns(table: Table, names: list[Any]) -> bool:
    return {str(name).casefold() for name in names} <= {name.casefold() for name in table.names}


def overridden(selection: Selection, flags: ColumnFlags) -> Selection:
    features = listed(flags.features)
    if features is None and flags.target in (None, selection.target):
        columns = selection.features and tuple(c for c in selection.features if c != flags.weights)
    else:
        columns = None if features is None else tuple(features)
    return replace(
        selection,
        target=flags.target or selection.target,
        features=columns,
        weights=flags.weights or selection.weights,
        drop_missing=flags.drop_missing or selection.drop_missing,
    )


def read_source(source: str, layout: Layout) -> tuple[Table, Recipe | None]:
    """The table, and for an instance its problem."""
    if source == "-":
        content = storage.read_stream(sys.stdin.buffer, "standard input")
        return parse_table(content, "standard input", layout), None
    path = Path(source)
    if source in _stored.names() or (path.suffix.lower() == ".json" and path.exists()):
        record, table = _stored.read(source)
        with storage.decoding(source):
            return table, _records.recipe_of(record)
    if not path.exists():
        hint = _stored.nearest_names(source)
        raise InputError(f"{source} is neither a file nor an instance; {hint}")
    return parse_table(storage.read_bytes(path), source, layout), None


def _prepare(
    source: str, table: Table, recipe: Recipe, holdout: float | None, seed: int, has_gate_flag: bool
) -> Loaded:
    if recipe.selection.features == () and recipe.selection.arx is None:
        raise InputError("--features is empty; name at least one column")
    selection = recipe.selection.by_name(table)
    rows, test = selection.rows(table), None
    if holdout is not None:
        rows, test = _set_aside(table, selection, rows, holdout, seed)
    if has_gate_flag:
        gate = [_gate_column(name, table, rows, selection) for name in recipe.arguments["split_on"]]
        recipe = replace(recipe, arguments=recipe.arguments | {"split_on": gate})
    problem = recipe.problem_of(rows)
    printing.note(*table.notes)
    steps = {"layout": asdict(table.layout), "selection": asdict(selection), "notes": table.notes}
    preparation = storage.plain(steps | {"holdout": holdout, "seed": seed})
    title = table.source if source == "-" else source
    return Loaded(title, problem, rows, selection, test, preparation)


def _set_aside(
    table: Table, selection: Selection, rows: Observations, share: float, seed: int
) -> tuple[Observations, Observations]:
    if selection.arx is not None:
        cut = len(table.lines) - held_out_count(share, len(table.lines))
        quiet = replace(table, notes=[])
        return selection.rows(quiet, slice(cut)), selection.rows(quiet, slice(cut, None))
    count = held_out_count(share, len(rows.y))
    is_held = np.random.default_rng(seed).permutation(len(rows.y)) < count
    return rows.part(~is_held), rows.part(is_held)


def _test_rows(table: Table, selection: Selection, testing: TestFlags) -> Observations:
    if testing.test is not None:  # where one file's data begin and end says nothing of another's
        layout = replace(table.layout, first_line=None, last_line=None)
        table = parse_table(storage.read_bytes(testing.test), str(testing.test), layout)
    if (columns := listed(testing.test_columns)) is not None:
        if len(columns) != (wanted := len(selection.features or ()) + 1):
            raise InputError(f"--test-columns must name {wanted}: the features, then the target")
        selection = replace(selection, target=columns[-1], features=tuple(columns[:-1]))
    if not has_columns(table, [selection.experiment]):
        selection = replace(selection, experiment=None)
    table = replace(table, notes=table.notes[:] if testing.test else [])
    rows = replace(selection, weights=None).rows(table)
    printing.note(*(f"in the test data, {note}" for note in table.notes))
    return rows


def _gate_column(entry: str, table: Table, rows: Observations, selection: Selection) -> int | str:
    """A feature's name, or its position in the table. The problem reports an unknown name."""
    if entry in rows.feature_names:
        return entry
    matches = [name for name in rows.feature_names if name.casefold() == entry.casefold()]
    if len(matches) == 1:
        return matches[0]
    return table.names[table.find(entry)] if selection.arx is None else entry


def _name_gate_columns(arguments: dict[str, Any], stored: Selection) -> None:
    """A stored `split_on` counts the stored features, so other features need it by name."""
    if "split_on" in arguments and stored.features is not None:
        names = [stored.features[j] if isinstance(j, int) else j for j in arguments.pop("split_on")]
        if set(names) != set(stored.features):
            arguments["split_on"] = names
