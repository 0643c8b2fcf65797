"""Solvers as an outsider runs them: on a file, writing "found.sol". Each returns its optimum."""

import shutil
import subprocess
from pathlib import Path

import highspy
import pyscipopt
import pytest


def highs(path):
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("mip_rel_gap", 1e-7)
    assert solver.readModel(path) == highspy.HighsStatus.kOk
    solver.run()
    solver.writeSolution("found.sol", 0)
    return solver.getObjectiveValue()


def scip(path):
    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(path)
    model.setParam("separating/aggregation/freq", -1)
    model.optimize()
    model.writeBestSol("found.sol")
    return model.getObjVal()


def gurobi(path):
    gurobipy = pytest.importorskip("gurobipy")
    with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.read(path, env) as model:
        model.Params.MIPGap = 1e-7
        model.optimize()
        model.write("found.sol")
        return model.ObjVal


def cbc(path):
    if not shutil.which("cbc"):
        pytest.skip("CBC is not installed")
    command = ["cbc", path, "preprocess", "off", "solve", "solution", "found.sol"]
    subprocess.run(command, check=True, capture_output=True)
    return float(Path("found.sol").read_text().splitlines()[0].split()[-1])
