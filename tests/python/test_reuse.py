"""Programs are kept from call to call. None may outlive what it was made from."""

import operator

import numpy as np
import pandas as pd
import pytest

import samebits as sb

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)


def fitted(result, x, y):
    np.testing.assert_allclose(result.x, np.linalg.lstsq(x, y)[0], atol=1e-7)


def test_a_second_minimize_traces_nothing_even_on_other_data():
    traces = []

    @sb.compile
    def loss(w, x, y):
        traces.append(1)
        return sb.sum((x @ w - sb.exp(y)) ** 2)

    for _ in range(3):
        x, y = RANDOM.normal(size=(600, 3)), RANDOM.normal(size=600)
        fitted(sb.minimize(loss, np.zeros(3), (x, y)), x, np.exp(y))
    x[:] = RANDOM.normal(size=x.shape)
    fitted(sb.minimize(loss, np.ones(3), (x, y)), x, np.exp(y))
    assert len(traces) == 1


def test_data_as_an_argument_gives_the_bits_of_data_in_the_closure():
    x, y = RANDOM.normal(size=(700, 4)), RANDOM.normal(size=700)

    def loss(w, x, y):
        return sb.mean(sb.softplus(sb.tanh(x) @ w - y * y) + w @ w)

    given = sb.minimize(sb.compile(loss), np.zeros(4), (x, y))
    held = sb.minimize(sb.compile(lambda w: loss(w, x, y)), np.zeros(4))
    assert (given.x.tobytes(), given.nfev) == (held.x.tobytes(), held.nfev)


@pytest.mark.parametrize("kind", [np.asarray, pd.Series, list])
def test_minimize_sees_one_changed_element_in_a_closure(kind):
    y = kind(np.zeros(100_000 if kind is not list else 50))
    loss = sb.compile(lambda w: sb.sum((w - np.asarray(y)) ** 2))
    assert sb.minimize(loss, [1.0]).x == pytest.approx(0, abs=1e-9)
    y[33] = 5.0 * len(y)
    assert sb.minimize(loss, [1.0]).x == pytest.approx(5)


@pytest.mark.parametrize("axis", ["columns", "index"])
def test_minimize_sees_new_labels_of_a_frame_in_a_closure(axis):
    frame = pd.DataFrame([[1.0, 5.0], [5.0, 9.0]], index=["a", "b"], columns=["a", "b"])
    loss = sb.compile(lambda w: sb.sum((w - float(frame.loc["a", "a"])) ** 2))
    assert sb.minimize(loss, [0.0]).x == pytest.approx(1)
    setattr(frame, axis, ["b", "a"])
    assert sb.minimize(loss, [0.0]).x == pytest.approx(5)


def test_minimize_sees_other_numbers_integers_and_masks_in_its_arguments():
    @sb.compile
    def loss(w, y, rows, shift):
        return sb.sum((w - y[rows] - shift) ** 2)

    y, rows = np.arange(5.0), np.array([0, 2])
    assert sb.minimize(loss, [0.0], (y, rows, 0.0)).x == pytest.approx(1)
    assert sb.minimize(loss, [0.0], (y, rows, 10.0)).x == pytest.approx(11)
    rows[1] = 4
    assert sb.minimize(loss, [0.0], (y, rows, 10.0)).x == pytest.approx(12)

    masked = sb.compile(lambda w, y: sb.sum((w - y[y > 2]) ** 2))
    assert sb.minimize(masked, [0.0], (y,)).x == pytest.approx(3.5)
    assert sb.minimize(masked, [0.0], (y + 1,)).x == pytest.approx(4)


def layouts(dtype):
    x = RANDOM.uniform(0.5, 2, size=(6, 8)).astype(dtype)
    unaligned = np.frombuffer(b"0" + x.tobytes(), dtype, offset=1).reshape(x.shape)
    return [x, np.asfortranarray(x), x[::-1], x.astype(x.dtype.newbyteorder()), unaligned]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "function", [operator.add, operator.sub, operator.mul, operator.truediv, operator.lt]
)
def test_small_eager_operations_are_numpys_however_their_operands_lie(function, dtype):
    for x in layouts(dtype):
        tensor = sb.exp(x)
        for other in [x, x[0], 0.1, 3, -0.7, np.float64(0.1), x.astype("f4"), 2**40]:
            expected = function(np.asarray(tensor), other)
            np.testing.assert_array_equal(function(tensor, other), expected, strict=True)


def test_each_setting_of_an_eager_operation_has_its_own_program():
    x = RANDOM.integers(-9, 9, size=(3, 3, 3)).astype(float)
    for _ in range(2):
        for axis in [None, 0, 1, -1, (0, 1), (1, 2)]:
            for keep in [False, True]:
                np.testing.assert_array_equal(
                    sb.sum(x, axis, keepdims=keep), x.sum(axis, keepdims=keep), strict=True
                )
        for power in [2, 3, 0, 1]:
            np.testing.assert_array_equal(sb.pow(x, power), x**power)


def test_an_eager_result_is_no_view_of_its_operand():
    x = np.arange(6.0)
    results = [sb.reshape(x, (2, 3)), sb.add(x, 0), sb.transpose(x)]
    x[:] = 0
    assert [float(sb.sum(each)) for each in results] == [15, 15, 15]


def test_eager_subscripts_choices_and_joins_are_numpys():
    x = RANDOM.normal(size=(5, 4))
    tensor, at = sb.add(x, 0), np.s_
    subscripts = [1, -1, True, None, at[1:], at[:1], at[::-2], at[1, 2], at[:, 1], at[1, None]]
    for _ in range(2):
        for subscript in [*subscripts, [1, 2], (1, 2), at[: 2**70], at[: 2**40], at[4:1], ()]:
            np.testing.assert_array_equal(tensor[subscript], x[subscript], strict=True)
        for subscript in [5, -6, at[0, 0, 0], 2**40]:
            with pytest.raises(IndexError):
                tensor[subscript]
        for a, b in [(x, -x), (x, 2), (0.5, x[0]), (1.0, 0.0), (x.astype("f4"), 0.1)]:
            np.testing.assert_array_equal(
                sb.where(tensor > 0, a, b), np.where(x > 0, a, b), strict=True
            )
        for name in ["concatenate", "stack"]:
            for parts in [[x], [x, -x], [x, x.astype("f4")], [x, x > 0], [x, x, -x, x, x]]:
                for axis in [0, -1]:
                    expected = getattr(np, name)(parts, axis)
                    np.testing.assert_array_equal(
                        getattr(sb, name)(parts, axis), expected, strict=True
                    )
