import numpy as np
import pytest
from matplotlib.figure import Figure

import hybridopt as ho
from tests.cases import CLASSES, planted


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("kind", CLASSES)
def test_the_overview_shows_every_row_in_each_panel(kind, columns, tmp_path):
    result = ho.solve(planted(kind, 40, columns), node_limit=500)
    figure = result.plot(path=tmp_path / "fit.png")
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert len(figure.axes) == 4 + (kind in ("pwa", "hinge") and columns > 1)
    for ax in figure.axes[:-1]:
        points = [c for c in ax.collections if type(c).__name__ == "PathCollection"]
        sizes = [len(c.get_offsets()) for c in points]
        assert sizes == np.unique(result.labels, return_counts=True)[1].tolist()
    assert [line.get_ydata()[-1] for line in figure.axes[-1].lines] == [
        result.objective,
        result.lower_bound,
    ]


def test_the_regions_are_the_gates():
    problem, ax = planted("pwa", 60, 2, modes=3), Figure().add_subplot()
    result = ho.solve(problem)
    result.plot("regions", ax=ax)
    (image,) = ax.images
    low, high = np.reshape(image.get_extent(), (2, 2)).T
    column, row = ((problem.X - low) / (high - low) * len(image.get_array())).astype(int).T
    assert (image.get_array()[row, column] == result.labels).mean() > 0.95


def test_names_stay_text(tmp_path):
    problem = ho.PWAProblem(
        range(6), [0, 1, 2, 9, 8, 6], feature_names=[r"$\bad{$"], target_name="<b>"
    )
    ho.solve(problem).plot(path=tmp_path / "fit.svg")
    assert "<b>" not in (tmp_path / "fit.svg").read_text()


def test_a_sweep_marks_what_is_not_proved(tmp_path):
    found = ho.sweep(planted("switching", 50, 3, noise=9), modes=[1, 4], node_limit=100)
    legend = found.plot(tmp_path / "sweep.pdf").axes[0].get_legend()
    assert [text.get_text() for text in legend.texts] == ["proved", "gap", "not proved"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "pie"}, "unknown plot"),
        ({"kind": "regions"}, "two columns"),
        ({"path": "a.doc"}, ".png"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        ho.solve(planted("pwa", 9, 1)).plot(**arguments)
