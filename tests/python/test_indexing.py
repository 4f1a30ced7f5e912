"""Subscripts against NumPy's, on seeded random ones, and traced indices that name no element."""

import numpy as np
import pytest

import samebits as sb

DTYPES = [np.float64, np.float64, np.float32, np.int64, np.int32, bool]


def random_slice(random, extent):
    start, stop = (
        None if random.random() < 0.5 else int(random.integers(-extent - 2, extent + 3))
        for _ in range(2)
    )
    return slice(start, stop, random.choice([None, None, 1, 2, -1, -2, 5]))


def random_subscripts(random, shape):
    """Mostly valid. The arrays of positions broadcast to one shape, unless a mask differs."""
    common = tuple(random.choice([0, 1, 2, 2, 3, 3], random.integers(1, 3)))
    items, axis = [], 0
    has_gap = random.random() < 0.6
    while len(items) < 5 and random.random() < 0.87:
        kind = random.choice(["slice"] * 3 + ["array"] * 4 + ["int", "mask", "new", "gap", "bool"])
        if kind == "new":
            items.append(None)
        elif kind == "bool":
            items.append(random.choice([bool, np.bool_, np.array])(random.random() < 0.8))
        elif kind == "gap" and has_gap:
            items.append(...)
            axis += int(random.integers(0, len(shape) - axis + 1))
            return (*items, *random_tail(random, shape[axis:], common))
        elif axis < len(shape) and kind == "mask":
            width = int(random.integers(1, len(shape) - axis + 1))
            items.append(random.random(shape[axis : axis + width]) < 0.6)
            axis += width
        elif axis < len(shape):
            items.append(random_item(random, kind, shape[axis], common))
            axis += 1
    return items[0] if len(items) == 1 and random.random() < 0.5 else tuple(items)


def random_tail(random, shape, common):
    kinds = ["slice", "array", "array", "int"]
    return [random_item(random, random.choice(kinds), extent, common) for extent in shape]


def random_item(random, kind, extent, common):
    if kind == "int" and extent > 0:
        return random.choice([int, np.int64, np.array])(random.integers(-extent, extent))
    if kind != "array" or extent == 0:
        return random_slice(random, extent)
    own = [1 if random.random() < 0.3 else size for size in common[random.integers(len(common)) :]]
    return random.integers(-extent, extent, own).astype(
        random.choice([np.int64, np.int32, np.int8])
    )


def problems(seed, count=60):
    random = np.random.default_rng(seed)
    for _ in range(count):
        shape = tuple(
            random.choice([0, 1, 2, 2, 3, 3, 3, 4, 4, 4], random.choice([0, 1, 2, 3, 3, 4]))
        )
        x = random.integers(-3, 50, shape).astype(random.choice(DTYPES))
        yield random, x, random_subscripts(random, shape)


def traced(function, index):
    """`function(index, ...)`, compiled with the positions in `index` as arguments."""
    items = index if isinstance(index, tuple) else (index,)
    positions = {
        place: item for place, item in enumerate(items) if np.asarray(item).dtype.kind == "i"
    }

    def whole(positions, *rest):
        return function(tuple(positions.get(i, item) for i, item in enumerate(items)), *rest)

    return lambda *rest: sb.compile(whole)(positions, *rest)


def assert_equal(actual, expected, index):
    np.testing.assert_array_equal(np.asarray(actual), expected, repr(index), strict=True)


@pytest.mark.parametrize("seed", range(8))
def test_getting_is_numpys(seed):
    def get(index, x):
        return sb.asarray(x)[index]

    def slopes(index, x, weights):
        return sb.grad(lambda x: sb.sum(x[index] * weights))(x)

    for random, x, index in problems(seed):
        try:
            expected = x[index]
        except IndexError:
            for attempt in (lambda x, index=index: get(index, x), traced(get, index)):
                with pytest.raises(IndexError):
                    attempt(x)
            continue
        assert_equal(get(index, x), expected, index)
        assert_equal(traced(get, index)(x), expected, index)
        if x.dtype == np.float64:
            weights, totals = random.integers(-9, 9, expected.shape) * 1.0, np.zeros(x.size)
            np.add.at(totals, np.arange(x.size).reshape(x.shape)[index], weights)
            assert_equal(slopes(index, x, weights), totals.reshape(x.shape), index)
            assert_equal(traced(slopes, index)(x, weights), totals.reshape(x.shape), index)
            assert_equal(sb.jvp(lambda t, index=index: t[index], (x,), (-x,))[1], -expected, index)


def assigned(x, index, value):
    """Element by element, since NumPy does not promise which of repeated positions wins."""
    places = np.arange(x.size).reshape(x.shape)[index]
    flat = x.flatten()
    for place, element in zip(places.flat, np.broadcast_to(value, places.shape).flat, strict=True):
        flat[place] = element
    return flat.reshape(x.shape)


@pytest.mark.parametrize("seed", range(8, 14))
def test_setting_is_numpys(seed):
    def put(index, x, value):
        return sb.asarray(x).at[index].set(value)

    def slopes(index, x, value, weights):
        return sb.grad(lambda x, value: sb.sum(put(index, x, value) * weights), (0, 1))(x, value)

    for random, x, index in problems(seed):
        try:
            shape = x[index].shape
        except IndexError:
            with pytest.raises(IndexError):
                put(index, x, 0)
            continue
        own = [1 if random.random() < 0.2 else n for n in shape[random.integers(len(shape) + 1) :]]
        value = random.integers(-9, 9, own) * 1.5
        assert_equal(put(index, x, value), assigned(x, index, value), index)
        assert_equal(traced(put, index)(x, value), assigned(x, index, value), index)
        if x.dtype == np.float64:
            weights, totals = random.integers(-9, 9, x.shape) * 1.0, np.zeros(x.size + value.size)
            numbers = np.arange(x.size + value.size)
            old, new = numbers[: x.size].reshape(x.shape), numbers[x.size :].reshape(own)
            np.add.at(totals, assigned(old, index, new), weights)
            for both in (
                slopes(index, x, value, weights),
                traced(slopes, index)(x, value, weights),
            ):
                assert_equal(sb.concatenate(both, axis=None), totals, index)


UPDATES = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}


@pytest.mark.parametrize("name", UPDATES)
def test_updating_is_numpys(name):
    def update(index, x, value):
        return getattr(sb.asarray(x).at[index], name)(value)

    for random, x, index in problems(len(name) + ord(name[1])):
        try:
            places = np.arange(x.size).reshape(x.shape)[index]
        except IndexError:
            with pytest.raises(IndexError):
                update(index, x, 0)
            continue
        own = places.shape[random.integers(places.ndim + 1) :]
        value, expected = random.integers(-3, 4, own).astype(x.dtype), x.flatten()
        UPDATES[name].at(expected, places.ravel(), np.broadcast_to(value, places.shape).ravel())
        assert_equal(update(index, x, value), expected.reshape(x.shape), index)
        assert_equal(traced(update, index)(x, value), expected.reshape(x.shape), index)


def test_an_update_drops_a_traced_miss_and_keeps_fractions():
    counts = sb.compile(lambda i, w: sb.zeros(3, int).at[i].add(w))
    assert_equal(counts(np.array([0, 3, 0, -1, -4]), 1), np.array([2, 0, 1]), "counts")
    assert_equal(counts(np.array([0, 0, 1]), 0.25), np.array([0.5, 0.25, 0]), "weights")
    halves = sb.compile(lambda x: x.at[x < 0].multiply(0.5))
    assert_equal(halves(np.array([-3.0, 4])), np.array([-1.5, 4]), "mask")


def test_what_is_overwritten_adds_nothing_to_a_derivative():
    slopes = sb.grad(lambda x, i: sb.sqrt(x).at[i].set(1).sum())
    for wrapped in (slopes, sb.compile(slopes)):
        assert wrapped(np.array([0.0, 4, -1]), np.array([0, 2])).tolist() == [0, 0.25, 0]


def test_the_start_of_a_dynamic_slice_may_be_traced():
    window = sb.compile(lambda x, i: sb.dynamic_slice(x, [i + 1], [2]))
    assert [window(np.arange(5), i).tolist() for i in (0, 7, -4)] == [[1, 2], [3, 4], [2, 3]]
    with pytest.raises(IndexError, match="whole number"):
        window(np.arange(5), 0.5)


def test_an_ellipsis_for_no_axis_still_separates_arrays():
    x, i = np.arange(32.0).reshape(2, 4, 4), np.array([0, 2])
    assert sb.asarray(x)[:, i, ..., i + 1].tolist() == x[:, i, ..., i + 1].tolist()
    assert sb.asarray(x)[:, 1, ..., i].tolist() == x[:, 1, ..., i].tolist()


def test_a_value_fills_its_place_as_in_numpy():
    x = sb.zeros((2, 3))
    assert x.at[0].set([[[1, 2, 3]]]).tolist() == [[1, 2, 3], [0, 0, 0]]
    for index in (0, [0]):
        with pytest.raises(sb.Error, match=r"shape \(2,\) cannot fill"):
            x.at[index].set([1, 2])


def test_setting_by_a_traced_mask():
    x = np.array([[1, -2], [-3, 4]])
    assert_equal(sb.compile(lambda x: x.at[x < 0].set(0))(x), np.maximum(x, 0), "elements")
    rows = sb.compile(lambda x: x.at[x[:, 0] < 0].set([7, 8]))(x)
    assert rows.tolist() == [[1, -2], [7, 8]]


NO_ELEMENT = [3, -4, 1.5, -0.5, np.nan, np.inf, 1e30]


@pytest.mark.parametrize("i", NO_ELEMENT)
def test_a_traced_index_of_no_element_gives_nan(i):
    floats, integers = np.arange(6.0).reshape(3, 2), np.array([2, 0, 1], np.int32)
    for pick in (
        lambda x, n, i: x[i],
        lambda x, n, i: x[i, 0],
        lambda x, n, i: sb.take(x, i, 0),
        lambda x, n, i: x.at[i].set(0),
        lambda x, n, i: n[i] + 1,
        lambda x, n, i: sb.stack([n[i], n[i]]).astype(np.int64).astype(np.float32),
        lambda x, n, i: x[n[i]],
        lambda x, n, i: sb.ones(300)[n.astype(np.uint8)[i]],
        lambda x, n, i: n.at[np.array([0])].set(n[i])[0] * x,
        lambda x, n, i: (n > 0)[i] * x,
    ):
        assert np.isnan(sb.compile(pick)(floats, integers, i)).all()
        assert np.isfinite(sb.compile(pick)(floats, integers, -1.0)).all()


@pytest.mark.parametrize("dtype", [np.int64, np.int32, np.uint8, bool])
@pytest.mark.parametrize("i", NO_ELEMENT)
def test_among_integers_and_bools_it_is_an_error(dtype, i):
    x = np.array([10, 0, 30], dtype)
    for pick in (
        lambda i: sb.compile(lambda x, i: x[i][None])(x, i),
        lambda i: sb.compile(lambda x, i: x.at[i].set(1))(x, i),
        lambda i: sb.map(lambda i: sb.take(x, i), np.array([0, i])),
        lambda i: sb.vmap(lambda i: sb.take(x, i))(np.array([0, i])),
        lambda i: sb.compile(lambda x, i: sb.sort(x[i][None]))(x, i),
        lambda i: sb.compile(lambda i: sb.scan(lambda s, j: (s, sb.take(x, j)), 0.0, i[None])[1])(
            i
        ),
        lambda i: sb.compile(lambda x, i: sb.cond(i < 9e30, lambda: x[i], lambda: x[i]))(x, i),
        lambda i: sb.grad(lambda i: (i, sb.take(x, i)), has_aux=True)(i)[1],
    ):
        assert pick(2).dtype == dtype
        with pytest.raises(IndexError, match="traced index"):
            pick(i)


@pytest.mark.parametrize("dtype", [np.int64, np.int32])
def test_no_integer_is_taken_for_a_miss(dtype):
    x = np.array([np.iinfo(dtype).min, 0, np.iinfo(dtype).max], dtype)
    same, floats = sb.compile(lambda x, i: (x[i], x[i].astype(float)))(x, np.arange(3))
    assert_equal(same, x, "integers")
    assert_equal(floats, x.astype(float), "floats")


def test_a_miss_that_is_discarded_does_no_harm():
    pick = sb.compile(lambda x, i: sb.where(i < 3, x[i], -1))
    assert pick(np.array([10, 20, 30]), np.array([1, 7])).tolist() == [20, -1]


@pytest.mark.parametrize("name", ["min", "max"])
@pytest.mark.parametrize("wrap", [lambda f: f, sb.compile])
def test_min_and_max_refuse_a_term_that_would_wrap(name, wrap):
    update = wrap(lambda x, term: getattr(x.at[0], name)(term))
    x = sb.zeros(2, np.int32)
    expected = np.array([{"min": min, "max": max}[name](0, -7), 0], np.int32)
    np.testing.assert_array_equal(update(x, np.array(-7)), expected, strict=True)
    with pytest.raises(sb.Error, match="int32 cannot hold a value"):
        update(x, np.array(2**40 + 5))
