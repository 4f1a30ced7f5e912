"""Integers and bools of every dtype against NumPy, and einsum."""

import operator

import numpy as np
import pytest

import samebits as sb

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
WRAPS = [lambda f: lambda *xs: f(*map(sb.asarray, xs)), sb.compile]


def assert_equal(actual, expected, note=""):
    np.testing.assert_array_equal(np.asarray(actual), expected, note, strict=True)


def whole_range(dtype, seed=0):
    limits = np.iinfo(dtype)
    drawn = np.random.default_rng(seed).integers(limits.min, limits.max, 9, dtype, endpoint=True)
    return np.concatenate([drawn, np.array([limits.min, limits.max, 1], dtype)])


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_keep_their_dtype_and_every_digit(wrap, dtype):
    x, y, largest = whole_range(dtype), whole_range(dtype, 1), int(np.iinfo(dtype).max)

    def each(m, x, y):
        moved = [x, x[::-2], x.reshape(3, 4).T, m.stack([x, y]), m.pad(x, 1), m.zeros_like(x)]
        bits = [x ^ y, x ^ largest, x << 3, x >> (y % 7), m.invert(x), m.bitwise_and(x, y)]
        ordered = [m.sort(x), m.argsort(x), x < y, x == largest, m.cumsum(x), m.cumprod(x)]
        return [*moved, *bits, *ordered, x // y, x % y, 7 % y, m.einsum("i,i", x, y)]

    pairs = zip(wrap(lambda x, y: each(sb, x, y))(x, y), each(np, x, y), strict=True)
    for number, (ours, numpys) in enumerate(pairs):
        assert_equal(ours, numpys, str(number))
    assert_equal(sb.full(2, largest, dtype), np.full(2, largest, dtype))
    assert_equal(sb.asarray(x.astype(dtype.newbyteorder())), x)
    assert_equal(sb.pure_callback(np.flip, x, x), x[::-1])


@pytest.mark.parametrize("name", ["xor", "lshift", "rshift", "floordiv", "mod"])
def test_two_dtypes_meet_as_in_numpy(name):
    apply, x = getattr(operator, name), np.array([5, 1, 2], np.uint8)
    others = [3, True, np.int8(3), np.array([1, 2, 3], np.uint32), x > 0]
    others += [2.5, np.float32(-2)] if name in ("floordiv", "mod") else []
    for other in others:
        assert_equal(apply(sb.asarray(x), other), apply(x, other))
        assert_equal(apply(other, sb.asarray(x)), apply(other, x))


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint16, np.uint32, np.uint64])
def test_arithmetic_still_widens_them(wrap, dtype):
    x = np.array([100, 127, 0], dtype)
    for f, expected in [
        (lambda t: t + t, [200.0, 254, 0]),
        (lambda t: -t * np.float32(1), [-100.0, -127, 0]),
        (lambda t: sb.dot(t, t) / 1, 26129.0),
        (lambda t: (t > -1) * 1.0, [1.0, 1, 1]),
        (lambda t: t.at[0].set(-300) / 1, [-300.0, 127, 0]),
        (lambda t: sb.pad(t, (1, 0), constant_values=-300) / 1, [-300.0, 100, 127, 0]),
        (lambda t: sb.full_like(t, -300) / 1, [-300.0] * 3),
        (lambda t: sb.pure_callback(lambda v: (v + v) / 1, np.ones(3), t), [200.0, 254, 0]),
        (lambda t: sb.full_like(t > 0, 0.5), [0.5] * 3),
        (lambda t: sb.stack([t[0], -300]) / 1, [100.0, -300]),
    ]:
        assert_equal(wrap(f)(x), np.array(expected))


def test_bools_come_in_and_go_out():
    mask = np.array([True, False, True])
    for f in (
        lambda m: m.zeros(2, bool),
        lambda m: m.full(2, 3, "bool"),
        lambda m: m.eye(2, dtype=bool),
        lambda m: m.ones_like(mask, bool),
        lambda m: m.asarray([0, 0.5], bool),
        lambda m: m.asarray(mask) ^ mask[::-1],
        lambda m: m.bitwise_and(mask, True),
        lambda m: m.invert(mask),
        lambda m: m.sort(mask),
        lambda m: m.cumsum(mask),
        lambda m: m.einsum("i,j,j", mask, mask, mask),
    ):
        assert_equal(f(sb), f(np))
    assert_equal(sb.top_k(mask, 2)[0], np.array([True, True]))
    assert_equal(sb.compile(lambda x: sb.pure_callback(np.flip, x, x > 0) & x)(mask), mask)


def test_the_logical_operators_warn_of_integers():
    x = sb.asarray([6, 0, 1])
    for f, expected in [(lambda: x & 1, x != 0), (lambda: x | 0, x != 0), (lambda: ~x, x == 0)]:
        with pytest.warns(UserWarning, match="as truths.*for their bits"):
            assert_equal(f(), np.asarray(expected))


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda: (sb.asarray([1]) + 1) << 1, "left_shift takes integers.*float64.*astype"),
        (lambda: sb.asarray([1]) ^ np.uint64(1), "one dtype holds, not int64 and uint64"),
        (lambda: sb.ones(1, np.uint8) % 300, "uint8 cannot hold the number 300"),
        (lambda: sb.bitcast([1.0], np.int32), "one size"),
        (lambda: sb.bitcast([True], np.float32), "takes numbers"),
        (lambda: sb.compile(lambda x: x < np.int64(1))(np.uint64(2**63)), "beyond int64"),
        (lambda: sb.top_k([1, 2], 3), "the count is 3"),
        (lambda: sb.qr(np.eye(2), "raw"), "mode is 'raw'"),
        (lambda: sb.einsum("ij,jk", np.eye(2), np.eye(3)), "named j have the extents 2 and 3"),
        (lambda: sb.einsum("ij,jk", np.eye(2)), "one list of subscripts for each operand"),
        (lambda: sb.einsum("i", np.eye(2)), "not one for each axis"),
        (lambda: sb.einsum("ij->k", np.eye(2)), "subscript k must be an operand's"),
        (lambda: sb.einsum("ij->ii", np.eye(2)), "come once"),
        (lambda: sb.einsum("i1", np.eye(2)), "subscripts are letters"),
        (lambda: sb.einsum("ii", np.ones((2, 3))), "named i in one operand differ"),
    ],
)
def test_a_mistake_is_named(f, message):
    with pytest.raises(sb.Error, match=message):
        f()


def random_einsum(random):
    extents = dict(zip("abcdE", random.choice([0, 1, 2, 2, 3, 3, 3, 4, 4], 5), strict=True))
    batch = tuple(random.integers(1, 4, 2))
    terms, shapes = [], []
    for _ in range(random.integers(1, 5)):
        letters = list(random.choice(list(extents), random.integers(0, 4)))
        own = {c: 1 if random.random() < 0.1 else extents[c] for c in letters}
        shape = [own[c] for c in letters]
        if random.random() < 0.3:
            place = random.integers(len(letters) + 1)
            letters.insert(place, "...")
            shape[place:place] = batch[random.integers(3) :]
        terms.append("".join(letters))
        shapes.append(shape)
    text = ",".join(terms)
    if random.random() < 0.6:
        kept = [c for c in extents if c in text and random.random() < 0.5]
        text += " -> " + "".join(random.permutation([*kept, "..."]))
    dtype = random.choice([np.float64, np.float32, np.int64])
    return text, [random.integers(-3, 4, shape).astype(dtype) for shape in shapes]


def test_einsum_is_numpys():
    random = np.random.default_rng(0)
    for _ in range(300):
        text, operands = random_einsum(random)
        assert_equal(sb.einsum(text, *operands), np.einsum(text, *operands), text)


def test_einsum_has_the_bits_of_the_products_that_it_spells():
    a, b = np.random.default_rng(1).normal(size=(2, 3, 300, 300))
    assert_equal(sb.einsum("ij,jk", a[0], b[0]), np.asarray(sb.matmul(a[0], b[0])))
    assert_equal(sb.einsum("nij,nkj->nik", a, b), np.asarray(sb.matmul(a, b.mT)))
    assert_equal(sb.einsum("...i,...i", a, b), np.asarray(sb.batch_dot(a, b)))
    by_vector_first = sb.matmul(a[0], sb.matmul(b[0], a[1, 0]))
    assert_equal(sb.einsum("ij,jk,k", a[0], b[0], a[1, 0]), np.asarray(by_vector_first))


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_numpys_functions_take_small_integers_as_float64(dtype):
    x = np.array([3, 120], dtype)
    assert_equal(np.exp(sb.asarray(x)), np.asarray(sb.exp(x.astype(float))))
    assert_equal(np.sqrt(sb.asarray(x)), np.sqrt(x.astype(float)))


@pytest.mark.parametrize("wrap", WRAPS)
def test_unsigned_dtypes_are_compared_exactly(wrap):
    x, y = whole_range(np.uint64), whole_range(np.uint32)
    assert_equal(wrap(operator.gt)(x, y), x > y)


def test_the_options_that_change_nothing_are_taken():
    assert_equal(sb.argsort([1, 0, 1], kind="stable"), np.array([1, 0, 2]))
    assert_equal(sb.sort([1, 0, 1], kind="stable"), np.array([0, 1, 1]))
    assert_equal(sb.solve_triangular([[2]], [1], check_finite=False), np.array([0.5]))
