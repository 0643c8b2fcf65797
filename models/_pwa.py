"""PWA regression in Pyomo, for any way of writing the choice of mode. `pwa_bigm` explains it."""

from typing import Any

import numpy as np
import pyomo.environ as pyo

from hybridopt.core.formulation import BuiltModel, ModelRequest, Point, Values

from ._choices import Choices
from ._constants import GatePoints
from ._regression import Regression, linear
from ._switching import largest_m, state_modes


def state_pwa(
    request: ModelRequest, way: type[Choices], errors: type[Regression] = Regression
) -> BuiltModel:
    design, regression = request.design, errors("pwa", request)
    model, gate = regression.model, GatePoints.of(design)
    choices = state_modes(request, regression, way, gate.group_of_row)
    gate_variables = _state_hyperplanes(choices, gate) if gate.pairs else {}
    model.sizes = pyo.ConstraintList()
    if design.min_size and design.modes > 1:
        counts = np.bincount(gate.group_of_row).tolist()
        for mode in range(design.modes):
            size = pyo.quicksum(n * choices.takes(group, mode) for group, n in enumerate(counts))
            model.sizes.add(size >= design.min_size)
    regression.set_cost()
    choices.finish()

    def encode(point: Point) -> Values:
        faces = {"gate_face": gate.faces(point.gate)} if gate.pairs else {}
        return choices.labelling.encode(point) | faces

    return BuiltModel(
        model=model,
        components=regression.components() | choices.state_assigned(),
        variables=regression.variables() | {"choice": choices.binaries} | gate_variables,
        largest_m=largest_m(regression),
        decode=choices.labelling.decode,
        encode=encode,
        forbid=choices.labelling.forbid,
    )


def _state_hyperplanes(choices: Choices, gate: GatePoints) -> dict[str, Any]:
    """`normal`, `shift`, and `face`, whose one 1 says which entry of the normal is +1 or -1."""
    model, width, big_g = choices.model, len(gate.half_width), gate.big_g.tolist()
    model.normal = pyo.Var(gate.pairs, range(width), bounds=(-1, 1))
    model.shift = pyo.Var(gate.pairs, bounds=(-gate.largest_shift, gate.largest_shift))
    model.face = pyo.Var(gate.pairs, range(2 * width), domain=pyo.Binary)
    model.unit_normal = pyo.ConstraintList()
    normals = [[model.normal[pair, j] for j in range(width)] for pair in gate.pairs]
    faces = [[model.face[pair, j] for j in range(2 * width)] for pair in gate.pairs]
    for pair, normal, face in zip(gate.pairs, normals, faces, strict=True):
        model.unit_normal.add(sum(face) == 1)
        for entry, is_one in zip([*normal, *(-v for v in normal)], face, strict=True):
            model.unit_normal.add(entry >= 2 * is_one - 1)
        for group, point in enumerate(gate.points):
            choices.tick()
            side = linear(point, normal) + model.shift[pair]
            choices.require(group, pair[0], [-side], big_g[group])
            choices.require(group, pair[1], [side], big_g[group])
    return {"gate_normal": normals, "gate_shift": list(model.shift.values()), "gate_face": faces}
