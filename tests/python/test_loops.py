"""scan, while_loop and cond against Python's own loops, and against JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import samebits as sb

RANDOM = np.random.default_rng(9)
ROWS, W = RANDOM.normal(size=(7, 3)), RANDOM.normal(size=(3, 3)) / 2
WRAPS = [lambda f: f, sb.compile]

pytestmark = pytest.mark.filterwarnings("error")


def written_out(f, init, xs, reverse=False):
    state, outputs = sb.tree_map(sb.copy, init), []
    for row in sb.unstack(xs)[:: -1 if reverse else 1]:
        state, output = f(state, row)
        outputs.append(output)
    return state, sb.tree_map(lambda *rows: sb.stack(rows), *outputs[:: -1 if reverse else 1])


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), strict=True)


SINGLE = ROWS.astype(np.float32)
# The step, the start and the rows.
STEPS = {
    "nested": (
        lambda s, r: ({"h": sb.tanh(s["h"] @ W + r), "n": s["n"] * 0.5}, [s["h"] > 0, None]),
        {"h": np.zeros(3), "n": np.float32(1)},
        ROWS,
    ),
    "a number becomes a row": (lambda s, r: (s + r, s + r), 0, ROWS),
    "a number takes a dtype": (lambda s, r: (s * r[0] + 0.1, s), 0.1, SINGLE),
    "a number is narrow once": (lambda s, r: (s * SINGLE[0, 0] + r[0], s), 0.1, ROWS),
    "single becomes double": (lambda s, r: (s + r, s), SINGLE[0], ROWS),
    "an integer is halved": (lambda s, r: (s * 0.5, s), np.int64(8), ROWS),
    "a bool counts": (lambda s, r: (s + (r[0] > 0), s), False, ROWS),
    "a product": (lambda s, r: (s * r, s), 1, np.arange(1, 8)),
    "a narrow sum": (lambda s, r: (s + r, s), np.int32(0), np.full(7, 2**30, np.int32)),
    "a list becomes a tuple": (lambda s, r: ((s[1], s[0] + r), None), [W[0], W[1]], ROWS),
    "a delay": (lambda s, r: ((r, *s[:-1]), None), (0.0,) * 4, ROWS),
    "a swap": (lambda s, r: (s[::-1], s[0]), (SINGLE[0], W[0]), ROWS),
    "it grows": (lambda s, r: (sb.concatenate([s, r]), s.sum()), W[0], ROWS),
    "it appends": (lambda s, r: ([*s, r], r), [], ROWS),
    "a counter is read": (lambda s, r: (s + 1, r[: int(s)].sum()), 0, ROWS),
    "complex numbers": (lambda s, r: (sb.dot(s, 1 + 1j), r), np.complex128(1j), ROWS),
    "a row is read": (lambda s, r: (s + r if r[0] > 0 else s, np.exp(r)), W[0], ROWS),
}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("name", STEPS)
def test_a_scan_has_the_bits_of_its_steps_written_out(name, reverse):
    f, init, xs = STEPS[name]
    for count in (1, 2, 7):
        expected = written_out(f, init, xs[:count], reverse)
        for wrap in WRAPS:
            got = wrap(lambda rows=xs[:count]: sb.scan(f, init, rows, reverse=reverse))()
            sb.tree_map(assert_same, got, expected)


@pytest.mark.parametrize("start", [0, W[0]])
@pytest.mark.parametrize("noise", ["array", "number", "key", "inner loop"])
def test_a_step_that_differs_from_call_to_call_is_written_out(start, noise):
    def climb(x, step):
        return sb.while_loop(lambda x: x.sum() < 9, lambda x: x + step, x)

    def run(scan):
        random, keys = np.random.default_rng(0), iter(range(99))
        draw = {
            "array": lambda s: random.normal(size=3),
            "number": lambda s: random.random(),
            "key": lambda s: sb.normal(next(keys), 3),
            "inner loop": lambda s: climb(W[0] * s, 1 + next(keys)),
        }[noise]
        return scan(lambda s, r: (s * r + draw(s), s * r), start, ROWS)

    sb.tree_map(assert_same, run(sb.scan), run(written_out))


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("start", [0, W[0]])
def test_a_step_that_stores_a_tensor_is_written_out(wrap, start):
    def run(fold, rows):
        path, total = [], 0.0

        def inner(s, x):
            nonlocal total
            total = total + sb.grad(lambda y: sb.sum(y**3))(s * x)
            return s + x

        def outer(s, row):
            path.append(s * row)
            return fold(inner, s, row)

        fold(outer, start, rows)
        return sb.sum(sb.stack(path)) + sb.sum(total)

    def by_hand(f, init, xs):
        return written_out(lambda s, r: (f(s, r), None), init, xs)[0]

    for transform in (lambda f: f, sb.grad):
        got = wrap(transform(lambda rows: run(sb.fold, rows)))(ROWS)
        assert_same(got, transform(lambda rows: run(by_hand, rows))(ROWS))


def test_a_tensor_that_leaves_a_branch_has_no_derivative():
    def leaky(x):
        kept = []
        sb.cond(x > 0, lambda y: kept.append(y * y), lambda y: None, x)
        return kept[0]

    with pytest.raises(sb.Error, match="stored elsewhere"):
        sb.grad(leaky)(2.0)


def test_a_scan_over_known_values_can_be_read_while_compiling():
    def repeated(x):
        return sb.tile(x, int(sb.fold(sb.add, 0.0, np.ones(3))))

    assert sb.compile(repeated)(np.ones(1)).shape == (3,)
    with pytest.raises(TypeError, match="has no values"):
        sb.grad(lambda x: float(sb.fold(lambda s, r: s * x, 1.0, np.ones(3))) * x)(2.0)


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("start", [3, np.int64(3), np.int32(3), np.uint8(3)])
def test_a_counter_stays_an_integer(wrap, start):
    def loops(start):
        def step(state, row):
            i, total = state
            return (sb.cond(row[0] < 9, lambda: (i + 1) % 100, lambda: i), total + row), i ^ 1

        (last, _), seen = sb.scan(step, (start, 0.0), ROWS)
        return last, seen, sb.while_loop(lambda i: i < 9, lambda i: i + 1, start)

    last, seen, ended = wrap(loops)(start)
    dtype = np.asarray(start).dtype
    assert_same(last, np.array(10, dtype))
    assert_same(seen, np.arange(3, 10, dtype=dtype) ^ 1)
    assert_same(ended, np.array(9, dtype))


def fibonacci(count):
    return sb.scan(lambda s, _: ((s[1], s[0] + s[1]), None), (0, 1), length=count)[0][0]


def test_no_integer_is_rounded_in_silence():
    assert_same(sb.compile(lambda: fibonacci(77))(), np.array(5527939700884757))
    with pytest.warns(UserWarning, match=r"scan.*2\*\*53"):
        assert float(fibonacci(90)) == pytest.approx(2880067194370816120, rel=1e-15)
    with pytest.raises(sb.Error, match=r"scan: leaf 2 of the state.*2\*\*53"):
        sb.compile(lambda: fibonacci(90))()
    with pytest.warns(UserWarning, match=r"scan.*2\*\*53"):
        sb.scan(lambda s, _: ((s * 1103515245 + 12345) % 2**31, s), 42, length=5, unroll=2)
    for wrap in WRAPS:
        with pytest.warns(UserWarning, match=r"scan.*2\*\*53"):
            wrap(lambda xs: sb.fold(sb.multiply, 1, xs))(np.arange(1, 26))


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize(
    ("body", "start", "message"),
    [
        (lambda i: i * 0.5, 8, "starts as int64, but the body makes it float64"),
        (lambda x: x * np.float64(2), np.float32(1), "starts as float32.*float64"),
        (lambda i: i / 2, 8, "leaf 2 of the state.*a fraction"),
        (lambda i: i + 1, 2**53 - 3, r"passed 2\*\*53"),
        (lambda i: (i * 3**25 + 1) % 2**31, 8, r"passed 2\*\*53"),
        (lambda i: (i << 55) - (i << 55 ^ 1), 8, r"passed 2\*\*53"),
        (lambda i: i + 100, np.int8(0), "out of range"),
        (lambda i: i.astype(int) << 1, np.uint8(1), "out of range"),
        (lambda b: b + 1, False, "would lose digits"),
        (lambda x: sb.stack([x, x]), 1.0, r"shape \(\), but the body gives \(2,\)"),
        (lambda x: (x,), 1.0, r"nested as \(\*, \*\), but the body gives \(\*, \(\*,\)\)"),
    ],
)
def test_a_while_loop_refuses_to_change_its_state(wrap, body, start, message):
    def endless(start):
        return sb.while_loop(lambda s: s[0] > 0, lambda s: (s[0], body(s[1])), (1.0, start))[0]

    with pytest.raises(sb.Error, match=message):
        wrap(endless)(start)


@pytest.mark.parametrize("wrap", WRAPS)
def test_differences_of_timestamps_add_up_exactly(wrap):
    def spans(times):
        def step(s, _=None):
            return s[0] + 1, s[1] + (sb.take(times, s[0] + 1) - sb.take(times, s[0]))

        return sb.fold(step, (0, 0), np.ones(2))[1], sb.while_loop(
            lambda s: s[0] < 2, step, (0, 0)
        )[1]

    assert [x.item() for x in wrap(spans)(2**60 + np.array([1, 2, 6]))] == [5, 5]


def test_while_loops_nest_and_take_pythons_numbers():
    def collatz(n):
        def step(s):
            return {"n": sb.where(s["n"] % 2, 3 * s["n"] + 1, s["n"] / 2), "steps": s["steps"] + 1}

        return sb.while_loop(lambda s: s["n"] != 1, step, {"n": n, "steps": 0})["steps"]

    assert_same(sb.vmap(collatz)(np.array([1, 6, 27])), np.array([0, 8, 111]))
    assert sb.while_loop(lambda n: collatz(n) < 100, lambda n: n + 1, 1).item() == 27
    assert_same(sb.while_loop(lambda x: x < 9, lambda x: x * np.float32(2), 1.0), np.float32(16))
    assert_same(sb.while_loop(lambda b: ~b, lambda b: sb.where(b, 0, 1), False), np.True_)


def test_only_one_branch_runs():
    calls = []

    def noted(name):
        return lambda x: sb.pure_callback(lambda v: calls.append(name) or v, x, x)

    choose = sb.compile(lambda p, x: sb.cond(p, noted("yes"), noted("no"), x))
    assert [choose(p, W).shape for p in (np.True_, 0.0, -2)] == [(3, 3)] * 3
    assert calls == ["yes", "no", "yes"]
    assert_same(sb.cond(True, lambda: 1, lambda: SINGLE[0, 0]), np.float32(1))
    assert_same(sb.cond(False, lambda i: i, lambda i: i / 2, np.int32(1)), 0.5)


@pytest.mark.parametrize("dtype", [float, int])
def test_a_loop_writes_into_a_large_state(dtype):
    def squares(shift):
        def step(s):
            return s[0] + 1, s[1].at[s[0] + shift].set(s[0] ** 2)

        return sb.while_loop(lambda s: s[0] < 300, step, (0, sb.zeros(300, dtype)))[1]

    assert_same(squares(0), np.arange(300, dtype=dtype) ** 2)
    if dtype is float:
        assert np.isnan(squares(1)).all()
    else:
        with pytest.raises(IndexError, match="traced index"):
            squares(1)


def simulation(m, scan, cond, w):
    def inner(x, row):
        y = cond(row[0] > 0, lambda: m.sin(w @ x) * m.sqrt(row[0]), lambda: x * row + w[0])
        return y, m.sum(y * x)

    def outer(state, row):
        x, terms = scan(inner, state[1] + row, ROWS[:3])
        return (state[0] + 1, m.tanh(x)), terms * state[0]

    (_, x), terms = scan(outer, (0, w[1]), ROWS[3:], reverse=True)
    return m.sum(x * x) + m.sum(m.cos(terms))


def directional(jvp, f):
    return lambda w: jvp(f, (w,), (W.T,))[1]


def by_gradient(grad, f):
    return lambda w: (grad(f)(w) * W.T).sum()


def test_derivatives_of_three_orders_in_either_mode():
    def ours(w):
        return simulation(sb, sb.scan, sb.cond, w)

    def unrolled(w):
        return simulation(sb, written_out, lambda p, yes, no: yes() if p else no(), w)

    def jaxs(w):
        return simulation(jnp, jax.lax.scan, jax.lax.cond, w)

    def along_the_line(w):
        first = directional(jax.jvp, jaxs)
        second = directional(jax.jvp, first)
        return first(w), *jax.jvp(second, (w,), (W.T,))

    with jax.enable_x64():
        derivatives = jax.jit(along_the_line)(W)
    np.testing.assert_allclose(sb.hessian(ours)(W), sb.hessian(unrolled)(W), rtol=1e-10)
    looped = [ours]
    for expected in derivatives:
        looped = [g for f in looped for g in (directional(sb.jvp, f), by_gradient(sb.grad, f))]
        unrolled = by_gradient(sb.grad, unrolled)
        for f in (unrolled, *looped):
            assert float(sb.compile(f)(W)) == pytest.approx(float(expected), rel=1e-10)


def test_the_graph_does_not_grow_with_the_steps():
    def report(count):
        def last(x):
            def step(s, _):
                inner = sb.fold(
                    lambda t, r: sb.cond(r > 0, sb.sin, sb.cos, t * x), s, np.arange(99.0)
                )
                return inner + sb.sum(s * np.ones(99)) + sb.normal(0), None

            return sb.scan(step, 0.1, length=count)[0]

        return sb.compile(sb.grad(last)).report(np.float64(0.5)).nodes_before

    assert report(10) == report(100_000)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda: sb.scan(lambda s, r: s, 0.0, ROWS), r"must return a pair: \(state, result\)"),
        (lambda: sb.scan(lambda s, r: (s, r), 0.0, ROWS, 2), r"one number of rows.*\[2, 7\]"),
        (lambda: sb.scan(lambda s, r: (s, r), 0.0, length=-1), "length is -1"),
        (lambda: sb.scan(lambda s, r: (s @ r, r), ROWS.T, ROWS), "inner extents differ"),
        (lambda: sb.while_loop(lambda x: x < 1, sb.sin, W), r"one number or bool.*\(3, 3\)"),
        (lambda: sb.while_loop(lambda x: None, sb.sin, W), "one number or bool, but is None"),
        (lambda: sb.while_loop(lambda x: x < 1 and x > 0, sb.sin, 0.5), "has no values"),
        (lambda: sb.grad(lambda x: sb.while_loop(lambda y: y < 9, sb.exp, x))(1.0), "Use scan"),
        (lambda: sb.while_loop(lambda z: False, sb.copy, 1j), "take complex numbers"),
        (lambda: sb.cond(W, sb.sin, sb.cos, W), "cond: the condition must be one number"),
        (lambda: sb.cond(1, sb.sin, sb.sum, W), r"shape \(\) in one branch, but \(3, 3\)"),
        (lambda: sb.cond(1, lambda: [1], lambda: 1), r"gives \*, but the other \[\*\]"),
    ],
)
def test_misuse_is_named(f, message):
    with pytest.raises((sb.Error, TypeError), match=message):
        f()
