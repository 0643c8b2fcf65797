import numpy as np
import pytest

import hybridopt as ho
from tests.cases import planted
from tests.oracle import check_fit


@pytest.mark.parametrize("kind", ["switching", "pwa", "saturated"])
@pytest.mark.parametrize(("method", "option"), [("klinreg", "restarts"), ("sampling", "samples")])
def test_the_seed_alone_decides_the_fit(kind, method, option):
    problem = planted(kind, 80, 3, modes=3, noise=3.0)
    runs = [ho.solve(problem, method, seed=seed, options={option: 2}) for seed in (0, 0, 1, 2, 3)]
    assert np.array_equal(runs[0].coef, runs[1].coef)
    assert len({run.objective for run in runs}) > 1
    assert runs[0].nodes == 2


@pytest.mark.parametrize("kind", ["switching", "pwa"])
@pytest.mark.parametrize("loss", ["l2", "l1"])
@pytest.mark.parametrize("rows", [300, 6000])
def test_klinreg_recovers_planted_modes(kind, loss, rows):
    problem = planted(kind, rows, 2, loss=loss)
    result = ho.solve(problem, "klinreg", options={"restarts": 40})
    check_fit(problem, result)
    assert result.objective < 1.5 * rows * 0.1 ** int(loss[1])
