"""Element-wise primitives against JAX, on every pair of their dtypes' corner values."""

from functools import partial

import numpy as np
import pytest
import scipy.special
from jax import lax
from jax._src.lax.lax import eq_to_p, le_to_p, lt_to_p

import samebits.jax
from agreement import compared, in_both_modes

COMPARISONS = [lax.eq, lax.ne, lax.lt, lax.le, lax.gt, lax.ge]
BITWISE = [lax.bitwise_and, lax.bitwise_or, lax.bitwise_xor]
SHIFTS = [lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic]


def pairs(values):
    return values[:, None], values[None, :]


def test_exact_functions_of_floats():
    with compared() as cases:
        for dtype in cases.floats:
            x = cases.corners(dtype)
            unary = [lax.neg, lax.abs, lax.sign, lax.floor, lax.ceil, lax.square, lax.sqrt]
            unary += [partial(lax.round, rounding_method=way) for way in lax.RoundingMethod]
            for function in [*unary, lax.is_finite]:
                cases.add(function, np.append(x, np.nextafter(x[2:3], x[:1])), zero_signs=True)
            binary = [lax.add, lax.sub, lax.mul, lax.rem, lax.max, lax.min, lax.nextafter]
            for function in [*binary, *COMPARISONS, eq_to_p.bind, lt_to_p.bind, le_to_p.bind]:
                cases.add(function, *pairs(x), zero_signs=True)
            cases.add(lax.clamp, *np.meshgrid(x, x, x))
            cases.add(lax.clamp, x[1], x, x[6])


def test_elementary_functions():
    unary = [lax.exp, lax.expm1, lax.log, lax.log1p, lax.logistic, lax.rsqrt, lax.cbrt]
    unary += [lax.sin, lax.cos, lax.tan, lax.asin, lax.acos, lax.atan, lax.exp2]
    unary += [lax.sinh, lax.cosh, lax.tanh, lax.asinh, lax.acosh, lax.atanh]
    unary += [lax.erf, lax.erfc, lax.erf_inv, lax.bessel_i0e, lax.bessel_i1e]
    unary += [partial(lax.integer_pow, y=y) for y in (-3, -1, 0, 1, 2, 3, 6, 13)]
    with compared() as cases:
        for dtype in cases.floats:
            x = cases.corners(dtype)
            for function in unary:
                cases.add(function, x, ulps=16)
            for function in (lax.div, lax.pow, lax.atan2):
                cases.add(function, *pairs(x), ulps=4)
            cases.add(lax.pow, x[:, None], np.arange(-3, 4, dtype=np.int32)[None], ulps=4)


def test_integers():
    binary = [lax.add, lax.sub, lax.mul, lax.mulhi, lax.div, lax.rem, lax.max, lax.min]
    unary = [lax.neg, lax.sign, lax.bitwise_not, lax.population_count, lax.clz]
    with compared() as cases:
        for dtype in cases.integers:
            x = cases.corners(dtype)
            for function in [*binary, *COMPARISONS, *BITWISE, *SHIFTS]:
                cases.add(function, *pairs(x))
            for function in [*unary, partial(lax.integer_pow, y=5)]:
                cases.add(function, x)
            cases.add(lax.clamp, x[2], x, x[4])
            if dtype.kind == "i":
                cases.add(lax.abs, x)
        cases.add(partial(lax.mul, out_dtype=np.int32), *pairs(cases.corners(np.dtype("i1"))))
        for function in [lax.max, lax.min, *COMPARISONS, *BITWISE]:
            cases.add(function, *pairs(np.array([False, True])))
        cases.add(lax.bitwise_not, np.array([False, True]))


def test_conversions_and_bit_casts():
    with compared() as cases:
        for old in cases.dtypes:
            x = cases.corners(old)
            for new in cases.dtypes:
                cases.add(partial(lax.convert_element_type, new_dtype=new), x)
                if "b" not in (old.kind, new.kind):
                    parts = new.itemsize // old.itemsize
                    given = cases.rng.choice(x, (9, parts)) if parts > 1 else x
                    cases.add(partial(lax.bitcast_convert_type, new_dtype=new), given)


def test_every_nan_has_the_same_bits():
    nans = np.array([0xFFC00000, 0x7FC00001, 0x7F800001], np.uint32).view(np.float32)
    bits = samebits.jax.jit(lambda x: lax.bitcast_convert_type(x, np.uint32))(nans)
    assert np.asarray(bits).tolist() == [0x7FC00000] * 3


def test_reduce_precision():
    with compared() as cases:
        for dtype in cases.floats:
            spread = cases.normal(200) * 10.0 ** cases.uniform(-12, 12, 200)
            x = np.append(cases.corners(dtype), spread.astype(dtype))
            for exponent, mantissa in [(5, 10), (8, 7), (4, 3), (2, 1), (8, 23), (11, 52), (6, 30)]:
                narrow = partial(
                    lax.reduce_precision, exponent_bits=exponent, mantissa_bits=mantissa
                )
                cases.add(narrow, x, zero_signs=True)


@in_both_modes
def test_select(bits):
    with compared(bits) as cases:
        for _ in range(12):
            shape, dtype = cases.shape(cases.between(0, 3)), cases.dtype()
            count = cases.between(1, 5)
            own_shape = cases.pick([shape, []])
            which = cases.rng.integers(0, count, own_shape).astype(cases.pick(cases.integers))
            if count <= 2 and cases.chance():
                which = which.astype(bool)
            choices = [cases.whole(shape, dtype) for _ in range(count)]
            cases.add(lax.select_n, np.asarray(which), *choices)
            if count > 1:  # JAX fails on the gradient of a single case.
                cases.add_gradient(lax.select_n, np.asarray(which), *choices)


@in_both_modes
def test_the_gamma_function_and_its_kin(bits):
    with compared(bits) as cases:
        a, x = cases.uniform(0.2, 9, 2, 30)
        for function in (lax.lgamma, lax.digamma):
            cases.add(function, np.append(x, -x[:5].round() - 0.375), ulps=200)
        cases.add(lax.polygamma, a.round(), x, ulps=200)
        cases.add(lax.zeta, a + 1, x, ulps=200)


@pytest.mark.parametrize("name", ["i0e", "i1e"])
def test_bessel_functions_keep_their_digits(name):
    with compared() as cases:
        x = np.append(cases.uniform(-45, 45, 2000), np.geomspace(1e-300, 1e308, 200))
        ours = samebits.jax.jit(getattr(lax, f"bessel_{name}"))(x)
        np.testing.assert_allclose(ours, getattr(scipy.special, name)(x), rtol=3e-15)
