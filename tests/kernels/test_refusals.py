"""What is outside the subset is refused, with its file and line."""

import textwrap

import pytest

from hybridopt.kernels.compiler.types import CompileError

BODIES = [
    ("return [1][0]  # here", "not supported"),
    ("try:  # here\n    pass\nfinally:\n    pass", "Try statement"),
    ("for i in range(n):  # here\n    pass\nelse:\n    pass", "For statement"),
    ("print(n)  # here", "cannot call print"),
    ("return unknown  # here", "unknown is not defined"),
    ("return np.nothing  # here", "np.nothing is not defined"),
    ("return 2**70  # here", "exponent"),
    ("return 2**n  # here", "exponent"),
    ("return 99999999999999999999  # here", "no constant"),
    ("return 0.5  # here", "expected int, not float"),
    ("total = 0\ntotal += 0.5  # here", "expected int, not float"),
    ("k[0] = x[0]  # here", "expected int, not float"),
    ("k[:] = x  # here", "expected 1-D int64 array"),
    ("if n:\n    a = 1\nreturn a  # here", "every path"),
    ("if n:\n    a = 1\nelse:\n    a = 0.5\nx[0] = a  # here", "of one type"),
    ("for i in range(n):\n    pass\nreturn i  # here", "every path"),
    ("for i in range(n):\n    if i:\n        k[0] = a  # here\n    a = i", "every path"),
    ("return n or 1  # here", "expected bool"),
    ("return ~(n > 0)  # here", "not supported"),
    ("return n in (1, 2)  # here", "comparison In"),
    ("return n is n  # here", "comparison Is"),
    ("x[0] = x[0] // 2  # here", "FloorDiv"),
    ("w = np.uint64(n) + n  # here", "expected uint64, not int"),
    ("y = x + 1  # here", "expected a number"),
    ("x[:] += 1  # here", "expected a number"),
    ("if x:  # here\n    pass", "expected a number"),
    ("y = x[::2]  # here", "contiguous"),
    ("y = m[:, 0]  # here", "contiguous"),
    ("y = x[0, 0]  # here", "too many indices"),
    ("y = x[0.0]  # here", "index must be an integer"),
    ("y = x[n > 0]  # here", "index must be an integer"),
    ("y = x[k]  # here", "index must be an integer"),
    ("return m.shape[n]  # here", "must be a constant"),
    ("return m.shape[2]  # here", "must be a constant"),
    ("a, b, c = m.shape  # here", "cannot assign"),
    ("for a in (1, 0.5):  # here\n    pass", "one type"),
    ("for a in range():  # here\n    pass", "cannot call range"),
    ("y = np.empty(n, np.float16)  # here", "not supported"),
    ("y = np.empty(n, dtype=np.int64)  # here", "not supported"),
    ("return min(n)  # here", "number of arguments"),
    ("return first(m)  # here", "expected 1-D float64 array, not 2-D"),
    ("return first(x, x)  # here", "expected"),
    ("return f(n, x, k, m)  # here", "recursive"),
]
HEAD = """
@kernel
def first(x: Floats) -> int:
    return int(x[0])

@kernel
def f(n: int, x: Floats, k: Ints, m: Floats2D) -> int:
"""
DEFINITIONS = [
    ("@kernel  # here\ndef f(n) -> int:\n    return n", "full annotations"),
    ("@kernel  # here\ndef f(n: int):\n    return n", "full annotations"),
    ("@kernel  # here\ndef f(n: int = 1) -> int:\n    return n", "plain parameters"),
    ("@kernel  # here\ndef f(*n: int) -> int:\n    return 1", "plain parameters"),
    ("@kernel  # here\ndef f(n: str) -> int:\n    return 1", "no type"),
    ("@kernel  # here\ndef f(x: Floats) -> Floats:\n    return x", "receive an array"),
    ("@kernel\ndef f(n: int) -> int:  # here\n    if n:\n        return 1", "without returning"),
    (
        "def make(LIMIT):\n    @kernel  # here\n    def f() -> int:\n        return LIMIT\n"
        "    return f\nf = make(4)",
        "closure",
    ),
]


@pytest.mark.parametrize(
    ("source", "reason"),
    [(HEAD + textwrap.indent(body, "    "), reason) for body, reason in BODIES] + DEFINITIONS,
    ids=[text for text, _ in BODIES + DEFINITIONS],
)
def test_refusal(module_of, tmp_path, source, reason):
    toy = module_of(source)
    line = (tmp_path / "toy.py").read_text().split("# here")[0].count("\n") + 1
    with pytest.raises(CompileError, match=f"^toy.py:{line}: .*{reason}"):
        toy.f()
