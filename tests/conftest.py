import pytest

import hybridopt as ho
from tests.cases import awkward


@pytest.fixture
def needs():
    """Skip a test whose solver is an extra that is not installed."""

    def check(method):
        reason = ho.why_not(method, awkward("switching", "l2", 0))
        if reason and "Gurobi" in reason:
            pytest.skip(reason)

    return check
