"""Names for a model's variables that every reader of MPS and LP files accepts."""

import re

# Readers differ in the sign they give to a constant of the objective, but not to a fixed variable.
CONSTANT = "objective_constant"

_LONGEST = 60


def portable(names: list[str], own: int) -> list[str]:
    """The names after the first `own` are the user's, and might be keywords such as "free"."""
    taken, result = {CONSTANT}, []
    for column, name in enumerate(names):
        plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
        plain = plain.replace("pyomo_gdp_hull_reformulation", "hull")
        plain = plain.replace("relaxedDisjuncts_", "").replace("disaggregatedVars_", "")
        plain = (plain if column < own else f"side_{plain}")[:_LONGEST]
        while plain in taken:
            plain += f"_{column}"
        taken.add(plain)
        result.append(plain)
    return result
