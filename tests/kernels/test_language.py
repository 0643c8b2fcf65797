"""Each construct of the subset gives what Python gives, bit for bit."""

import copy
import itertools
import math
import textwrap
from fractions import Fraction

import numpy as np
import pytest

SAMPLES = {
    "int": [-(2**30) - 1, -8, -7, -1, 0, 1, 2, 7, 8, 2**30 + 3],
    "float": [-math.inf, -2.5, -0.0, 0.0, 1e-310, 0.1, 1.0, 7.0, 1e100, math.inf, math.nan],
    "np.float32": [*np.float32([-2.5, -0.0, 0.0, 1e-40, 0.1, 1.0, 7.0, 1e15])],
    "bool": [False, True],
    "np.uint64": [*map(np.uint64, [0, 1, 5, 63, 64, 2**63, 2**64 - 1])],
}
COMPARISONS = ["a < b", "a <= b", "a > b", "a >= b", "a == b", "a != b"]
# For the types of a and b, the expressions of each type.
EXPRESSIONS = {
    ("int", "int"): {
        "int": [
            *("a + b", "a - b", "a * b", "-a", "~a", "a & b", "a | b", "a ^ b", "a ** 2"),
            *("a // b if b else 0", "a % b if b else 0", "a // 4", "a % 4", "a // -3", "a % 3"),
            *("divmod(a, 2 * b + 1)[0]", "divmod(a, 2 * b + 1)[1]", "(a % 9) ** 3"),
            *("a << b % 20", "a >> abs(b)", "abs(a)", "min(a, b)", "max(a, b, LIMIT)"),
            *("trailing_zeros(a)", "int(np.sign(a))", "(a, b)[-1]", "len(SIGNS)"),
        ],
        "float": ["a / (2 * b + 1)", "float(a)", "a * 2.0**-3", "a if b else 0.5", "SIGNS[1] * a"],
        "bool": [*COMPARISONS, "not a", "bool(a)", "-2 < a <= b < 8", "not (a and b or a > 1)"],
    },
    ("float", "float"): {
        "float": [
            *("a + b", "a - b", "a * b", "-a", "abs(a)", "a ** 2", "a / b if b else 0.0"),
            *("min(a, b)", "max(a, b)", "max(a, b, 1.0)", "float(np.sign(a)) + 0.0"),
            *("a * b - a * b", "(a + 1e16) - 1e16", "a * 0.1 + b", "math.pi * np.inf"),
            *("math.sqrt(abs(a))", "math.log(a) if a > 0 else 0.0", "math.exp(-abs(a))"),
            *("math.log2(a) if a > 0 else 0.0", "abs(a) ** 1.5"),
            *("math.sin(a) + math.cos(a) if abs(a) < 9 else 0.0",),
            *("least(a, b) + 0.0 if a == a and b == b else 0.0",),
        ],
        "int": ["int(a) if abs(a) < 9 else 0", "short(a)", "short(9362.2 * a + b)"],
        "bool": [*COMPARISONS, "bool(a)", "not a", "a < b or b < 0", "a < 1 and b < 1 and a < b"],
    },
    ("np.float32", "np.float32"): {
        "np.float32": ["a + b", "a * b - 3", "-a", "abs(a)", "max(a, b)", "np.float32(0.1) * a"],
        "float": ["float(a) * 0.1", "math.sqrt(abs(a))"],
        "int": ["short(a * b)"],
        "bool": COMPARISONS,
    },
    ("int", "float"): {
        "float": ["a + b", "a * b", "b - a", "float(max(a, b))"],
        "bool": COMPARISONS,
    },
    ("bool", "bool"): {
        "int": ["a + b", "a - b", "-a", "a << 3", "int(a)", "abs(a)", "a & 3"],
        "float": ["a * 2.5", "float(b)"],
        "bool": [*COMPARISONS, "a & b", "a | b", "a ^ b", "a and b", "a or b", "max(a, b)"],
    },
    ("np.uint64", "np.uint64"): {
        "np.uint64": [
            *("a + b", "a - b", "a * b", "~a", "a ^ b", "a >> b", "a << b", "a + 1", "min(a, b)"),
            *("a // b if b else a", "a % b if b else a", "a * np.uint64(0xBF58476D1CE4E5B9)"),
        ],
        "float": ["float(a)"],
        "int": ["np.int64(a >> 1)"],
        "bool": COMPARISONS,
    },
}
PYTHON_TYPES = {"np.float32": float, "int": int, "float": float, "bool": bool, "np.uint64": int}


@pytest.mark.parametrize("decorator", ["kernel", "hot_loop"])
@pytest.mark.parametrize("kinds", EXPRESSIONS, ids=" ".join)
def test_expressions(module_of, kinds, decorator):
    cases = [(kind, text) for kind, texts in EXPRESSIONS[kinds].items() for text in texts]
    results, texts = (", ".join(column) for column in zip(*cases, strict=True))
    head = f"def f(a: {kinds[0]}, b: {kinds[1]}) -> tuple[{results}]:"
    source = f"@{decorator}\n{head}\n    return {texts}"
    compiled, plain = module_of(source).f, module_of(source, compiled=False).f
    for a, b in itertools.product(*map(SAMPLES.get, kinds)):
        with np.errstate(over="ignore"):
            expected = plain(a, b)
        for (kind, text), ours, theirs in zip(cases, compiled(a, b), expected, strict=True):
            assert repr(ours) == repr(PYTHON_TYPES[kind](theirs)), (text, a, b)


HELPERS = """
@kernel
def doubled(x: Floats) -> tuple[Floats, int]:
    result = x.copy()
    for i in range(len(x)):
        result[i] *= 2
    return result, len(x)

@kernel
def bump(counts: Ints, by: float) -> int:
    counts[0] += 1
    return counts[0] % 3 + int(by)

@kernel
def tail(x: Floats) -> Floats:
    return x[1:]
"""
SIGNATURE = """
def f(a: int, b: int, x: Floats, m: Floats2D, t: Floats3D, k: Ints, flags: Bools, levels: Levels,
      words: Words, pair: Pair) -> float:
"""
BODIES = {
    "ranges": """
        total = 0
        for i in range(a):
            total = 3 * total + i
        for i in range(a, b):
            total += i * i
        for i in range(a, b, -1):
            total -= i
        for i in range(a, 2 * b, 3):
            total ^= i
        for i in range(9, -9, 2 * a + 1):
            total += i * b
        return total
    """,
    "a range is fixed at its start": """
        total = 0
        for i in range(a):
            a, i = a + 1, i + 5
            total += i
        return total + a
    """,
    "break, continue and return": """
        total = 0
        while a < 12:
            a += 1
            if a % 3 == 0:
                continue
            for i in range(9):
                if i == b:
                    break
                elif i == a:
                    continue
                else:
                    pass
                total += i
            if total > 150:
                return -1
            if total > 90:
                break
        return total
    """,
    "loops over arrays and tuples": """
        total = 0.0
        for i, entry in enumerate(x):
            x[-1] += 1
            total += i * entry
        for row in m:
            row[0] = total
        for at, sign in ((a, 1.0), (b, -2.0), (LIMIT, 0.5)):
            if at == 0:
                continue
            total += at * sign
        for sign in SIGNS:
            total = 2 * total + sign
        return total
    """,
    "negative indices": "return x[a % 12 - 6] + m[b % 6 - 3, a % 8 - 4] + t[-1, b % 3][-2]",
    "unsigned indices": "return x[np.uint64(a % 6)]",
    "slices are clamped": """
        total = 0.0
        for part in (x[a:b], x[a:], x[:b], x[:], m[1, a:b], t[1][2, :a], tail(x)):
            for entry in part:
                total = 2 * total + entry
        return total + len(m[a:b]) + m[a:].shape[1] + t.shape[-1]
    """,
    "views share memory": """
        rows = m[1:]
        rows[0, 1], rows[1][2] = a, b
        view = x if a > b else m[0]
        view[1] += 5
        tail(x)[0] = 8
        return m[1, 1]
    """,
    "filling and copying": """
        x[1:] = x[:-1]
        x[:2] = x[1:3]
        m[0], m[1, a:b], t[1:] = m[2], a, 0.5
        k[:b], flags[a:], levels[:] = b, True, -a
        t[0] = m
        return 0
    """,
    "order of assignment": """
        i = 0
        i, x[i] = 2, 9.0
        x[0], x[1] = x[1], x[0]
        (a, b), _ = (b, a), 5
        c = k[1] = a - b
        x[bump(k, 0)] += bump(k, 1)
        return c
    """,
    "short circuits": """
        if a > 0 and bump(k, 0) or b > 0 > bump(k, -1) > bump(k, -2):
            return bump(k, 0) if a else bump(k, b)
        return -1
    """,
    "small and unsigned entries": """
        levels[0], flags[0], words[0], k[0] = -1000 * a, a < b, 7, flags[1]
        words[1] ^= words[2] >> np.uint64(60)
        return int(levels[0]) + int(levels[1]) + (1 if flags[0] and not flags[2] else 0)
    """,
    "named tuples": """
        values, scale = pair
        pair.values[0] = scale * a
        return values[0] + pair[1] + pair.scale
    """,
    "allocation": """
        zeros, ones = np.zeros((2, abs(a))), np.ones(m.shape, np.int64)
        fresh, size = doubled(x)
        return len(zeros[1]) + ones[2, 3] + fresh[size - 1] + x[0] + np.zeros(3, np.bool_)[1]
    """,
    "an array outlives the round that made it": """
        kept = x
        for _ in range(a):
            for _ in range(2):
                noise = np.ones(6)
                kept, _ = doubled(kept)
                kept[0] += noise[0]
        return kept[0] + kept[5]
    """,
    "a name may change type once it is dead": """
        for i in range(a):
            size = i
            k[0] += size
        if b > 0:
            size = 0.5
        else:
            size = 1.5
        return size
    """,
}


@pytest.mark.parametrize("is_checked", "01")
@pytest.mark.parametrize("name", BODIES)
def test_statements(module_of, monkeypatch, name, is_checked):
    monkeypatch.setenv("HYBRIDOPT_BOUNDSCHECK", is_checked)
    body = textwrap.indent(textwrap.dedent(BODIES[name]), "    ")
    source = f"{HELPERS}\n@kernel{SIGNATURE}{body}"
    compiled, plain = module_of(source), module_of(source, compiled=False)
    rng = np.random.default_rng(0)
    for a, b in itertools.product(range(-8, 9), repeat=2):
        ours = [rng.normal(size=shape) for shape in (6, (3, 4), (2, 3, 4))]
        ours += [rng.integers(-9, 9, 4), rng.random(4) < 0.5, rng.integers(-99, 9, 4, np.int16)]
        ours += [rng.integers(2**64, size=3, dtype=np.uint64), rng.normal(size=2)]
        theirs = copy.deepcopy(ours)
        result = compiled.f(a, b, *ours[:-1], compiled.Pair(ours[-1], 1.5))
        assert result == plain.f(a, b, *theirs[:-1], plain.Pair(theirs[-1], 1.5)), (a, b)
        for array, expected in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(array, expected)


def test_only_two_decorators_may_fuse_and_only_one_may_reorder(module_of):
    function = """
        @{0}
        def {0}_dot(x: Floats, y: Floats) -> float:
            total = 0.0
            for i in range(len(x)):
                total += x[i] * y[i]
            return total
    """
    toy = module_of("".join(map(function.format, ["kernel", "hot_loop", "fused_loop"])))
    for x, y in np.random.default_rng(0).normal(size=(20, 2, 200)):
        plain = fused = 0.0
        for left, right in zip(x, y, strict=True):
            plain += left * right
            fused = float(Fraction(fused) + Fraction(left) * Fraction(right))
        assert toy.kernel_dot(x, y) == toy.hot_loop_dot(x, y) == plain
        assert toy.fused_loop_dot(x, y) in (plain, fused)


def test_argsort_is_stable(module_of):
    source = """
        from hybridopt.kernels.vectors import argsort

        @kernel
        def f(keys: Floats, order: Ints) -> None:
            order[:] = argsort(keys)
    """
    f, rng = module_of(source).f, np.random.default_rng(0)
    for size in range(70):
        keys, order = rng.choice([-1.0, 0.0, 0.5, 2.0, np.inf], size), np.empty(size, np.int64)
        f(keys, order)
        assert order.tolist() == np.argsort(keys, stable=True).tolist()


@pytest.mark.parametrize("top", [9, 30_000, 65_536])
def test_lanes_saturate_as_in_python(module_of, top):
    source = """
        @kernel
        def capped(a: Shorts, b: Shorts) -> tuple[int, int]:
            sums = lanes_at(a, 1)
            for start in range(0, len(a), 32):
                sums = add_lanes(sums, least_lanes(lanes_at(a, start), lanes_at(b, start)))
            return sum_lanes(sums), a[0]
    """
    a, b = np.random.default_rng(0).integers(0, top, (2, 128), np.uint16)
    a[0] = top - 1
    exact = a[1:33] + np.minimum(a, b).reshape(-1, 32).sum(axis=0)
    for compiled in (True, False):
        total = module_of(source, compiled=compiled).capped(a, b)
        assert total == (np.minimum(exact, 65_535).sum(), top - 1)
