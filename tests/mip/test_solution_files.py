import gzip

import pytest

import hybridopt as ho
from hybridopt.mip.files import solution_files
from tests.cases import planted

NAMES = ["theta_0_0", "a_rather_long_name", "choice_1_1"]


@pytest.mark.parametrize(
    "text",
    [
        "# Objective value = 9\ntheta_0_0 -1.5\na_rather_long_name 2e0\nchoice_1_1 0\n",
        "\ufeff=obj= 9\r\ntheta_0_0 -1.5\r\na_rather_long_name 2\r\n",
        "objective value: 9\ntheta_0_0   -1.5 \t(obj:0)\na_rather_long_name 2 \t(obj:1)\n",
        "Optimal - objective value 9\n 0 theta_0_0 -1.5 0\n** 1 a_rather_long_name 2 1\n",
        "# Columns 2\ntheta_0_0 -1.5\na_rather_long_name 2\n# Dual\ntheta_0_0 7\n",
        '<variable name="theta_0_0" index="0" value="-1.5"/>\n'
        '<variable value="2" index="1" name="a_rather_long_name"/>\n',
        "NAME m\n C theta_0_0 -1.5\n C a_rather_long_name 2\nENDATA\n",
        "     1 theta_0_0    -1.5   -3   3\n"
        "     2 a_rather_long_name\n              *   2   0   5\n",
        "name,value\ntheta_0_0,-1.5\na_rather_long_name,2\n",
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_each_solvers_format(text, pack, tmp_path):
    (tmp_path / "s").write_bytes(pack(text.encode()))
    assert solution_files.read(tmp_path / "s", NAMES).tolist() == [-1.5, 2, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "names none"),
        (b"solution status: infeasible\nno solution available\n", "names none"),
        (b"\x00\xff\x10", "names none"),
        (b"theta_0_0 nan\n", "no finite value for theta_0_0"),
        (b"theta_0_0\n", "no finite value"),
        (gzip.compress(b"theta_0_0 1\n")[:-6], "damaged gzip"),
    ],
)
def test_a_bad_file_names_its_fault(content, message, tmp_path):
    (tmp_path / "s").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        solution_files.read(tmp_path / "s", NAMES)


def test_a_solution_that_claims_no_error_is_refitted_and_called_inaccurate(tmp_path):
    problem = planted("switching", 12, 1, noise=1.0)
    (tmp_path / "s").write_text("# Objective value = 0\ntheta_0_0 0\n")
    result = ho.build_model(problem).read_solution(tmp_path / "s")
    assert result.status == "inaccurate"
    assert result.objective >= ho.solve(problem).objective
