"""Every public operation against its oracle, and its derivatives against differences."""

import ctypes
import re

import numpy as np
import pytest

from oracles import CASES
from support import BUILD, ROOT


class Array(ctypes.Structure):
    _fields_ = (
        ("rank", ctypes.c_int),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("values", ctypes.POINTER(ctypes.c_double)),
    )


def run_case(name, arrays, single=False):
    held = [(np.array(a.shape, np.int64), np.array(a, float, order="C")) for a in arrays]
    types = [kind for _, kind in Array._fields_[1:]]
    given = [
        Array(len(pair[0]), *map(lambda a, t: a.ctypes.data_as(t), pair, types)) for pair in held
    ]
    results = []

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(Array))
    def receive(array):
        shape = array[0].shape[: array[0].rank]
        results.append(np.reshape(array[0].values[: np.prod(shape, dtype=int)], shape))

    function = ctypes.CDLL(BUILD / "tests/liboperations_bridge.so").run_case
    function.restype = ctypes.c_bool
    assert function(name.encode(), single, len(given), (Array * len(given))(*given), receive)
    return results


def assert_close(actual, expected, tolerance):
    assert actual.shape == np.shape(expected)
    scale = max(1, np.abs(expected).max(initial=0))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False)


def differences(function, point, directions, step=1e-6):
    ahead, behind = (
        function(*(x + sign * step * v for x, v in zip(point, directions, strict=True)))
        for sign in (1, -1)
    )
    return (ahead - behind) / (2 * step)


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_an_operation_and_its_derivatives(case):
    name, oracle, *point = case
    point = [np.asarray(x) for x in point]
    random = np.random.default_rng(1)
    directions = [random.uniform(-1, 1, x.shape) for x in point]
    expected = oracle(*point)
    weights = random.uniform(-1, 1, np.shape(expected))

    def ours(*at):
        return run_case(name, [*map(np.asarray, [*at, *directions, weights])])

    value, slope, curvature, *rest = results = ours(*point)
    assert_close(value, expected, 1e-14)
    assert_close(slope, differences(oracle, point, directions), 1e-8)
    assert_close(curvature, differences(lambda *at: ours(*at)[1], point, directions), 1e-8)

    for i, x in enumerate(point):
        gradient, *second = rest[i :: len(point)]
        for _ in range(3):
            way = [random.uniform(-1, 1, x.shape) if j == i else 0 for j in range(len(point))]
            estimate = differences(lambda *at: np.sum(weights * oracle(*at)), point, way)
            assert_close(np.sum(gradient * way[i]), estimate, 1e-7)
        assert gradient.shape == x.shape
        estimate = differences(lambda *at, i=i: ours(*at)[3 + i], point, directions)
        assert len(second) == 3
        for each in second:
            assert_close(each, estimate, 1e-8)

    arrays = [*map(np.asarray, [*point, *directions, weights])]
    for single, double in zip(run_case(name, arrays, single=True), results, strict=True):
        assert_close(single, double, 2e-5)


def public_operations():
    header = (ROOT / "include/samebits/ops.h").read_text()
    return set(re.findall(r"^(?:[A-Z]\w+|std::pair<Tensor, Tensor>) (\w+)\(", header, re.MULTILINE))


def test_every_operation_has_a_case_and_every_case_an_oracle():
    source = (ROOT / "tests/operations/cases.cc").read_text()
    assert set(re.findall(r'{"([^"]+)",', source)) == {case[0] for case in CASES}
    in_unit_tests = {"uniform", "normal", "bernoulli", "choice", "pure_callback", "print"}
    assert public_operations() - set(re.findall(r"\w+", source)) == in_unit_tests


def test_the_docs_list_every_operation_and_rule():
    listed = set(re.findall(r"`(\w+)[`(]", (ROOT / "docs/operations.md").read_text()))
    assert public_operations() <= listed
    passes = "".join(path.read_text() for path in (ROOT / "src/passes").glob("*.cc"))
    rules = re.findall(r'(?:Rule{|count\(|counts\)\[|rules\[)"([^"]+)"', passes)
    assert len(rules) > 20
    page = (ROOT / "docs/compiler.md").read_text()
    assert [rule for rule in rules if f"`{rule}`" not in page] == []
