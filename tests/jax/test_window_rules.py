"""Convolution and pooling against JAX, over random dimension numbers and windows."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from agreement import compared, in_both_modes


def draw_padding(cases, rank, least):
    return [tuple(cases.between(least, 2, 2)) for _ in range(rank)]


def add_convolution(cases, dtype):
    rank = cases.pick([0, 1, 1, 2, 2, 2, 3])
    groups = cases.between(1, 3)
    by_batch, by_feature = cases.pick([(1, 1), (groups, 1), (1, groups)])
    images, channels, outputs = cases.shape(3, 3)
    x = [images * by_batch, channels * by_feature, *cases.between(2, 6, rank)]
    kernel = [outputs * by_batch * by_feature, channels, *cases.between(1, 3, rank)]
    layouts = [tuple(cases.order(rank + 2)) for _ in range(3)]
    convolve = partial(
        lax.conv_general_dilated,
        window_strides=cases.between(1, 2, rank),
        padding=draw_padding(cases, rank, -1),
        lhs_dilation=cases.between(1, cases.between(1, 3), rank),
        rhs_dilation=cases.between(1, cases.between(1, 2), rank),
        dimension_numbers=lax.ConvDimensionNumbers(*layouts),
        feature_group_count=by_feature,
        batch_group_count=by_batch,
    )
    operands = [
        cases.whole(shape, dtype).transpose(np.argsort(layout))
        for shape, layout in zip((x, kernel), layouts, strict=False)
    ]
    cases.add_transformed(convolve, *operands)


@in_both_modes
def test_convolution(bits):
    with compared(bits) as cases:
        for _ in range(40):
            add_convolution(cases, cases.pick([*cases.floats, cases.float, np.dtype(np.int32)]))


def test_convolution_of_many_images():
    with compared(32) as cases:
        for layout, x, kernel in [
            (("NHWC", "HWIO", "NHWC"), [70, 7, 7, 2], [3, 3, 2, 4]),
            (("NCHW", "OIHW", "NCHW"), [70, 2, 7, 7], [4, 2, 3, 3]),
        ]:
            convolve = partial(
                lax.conv_general_dilated,
                window_strides=(1, 1),
                padding="SAME",
                dimension_numbers=layout,
            )
            operands = cases.whole(x), cases.whole(kernel)
            cases.add(convolve, *operands)
            cases.add_gradient(convolve, *operands)


def draw_windows(cases, rank, dilated):
    def each(most):
        return [cases.between(1, most) if cases.chance(0.6) else 1 for _ in range(rank)]

    windows = {"window_dimensions": each(3), "window_strides": each(2)}
    windows["padding"] = [
        pair if cases.chance() else (0, 0) for pair in draw_padding(cases, rank, 0)
    ]
    return windows | ({"base_dilation": each(2), "window_dilation": each(2)} if dilated else {})


def pool(x, monoid, **windows):
    if x.dtype.kind == "f":
        least, most = -np.inf, np.inf
    else:
        least, most = np.iinfo(x.dtype).min, np.iinfo(x.dtype).max
    start = {lax.add: 0, lax.max: least, lax.min: most}[monoid]
    return lax.reduce_window(x, np.array(start, x.dtype), monoid, **windows)


def along_tangent(function, x, tangent):
    return jax.jvp(function, [x], [tangent])[1]


@in_both_modes
def test_pooling(bits):
    with compared(bits) as cases:
        for _ in range(40):
            shape = cases.shape(cases.between(1, 4), 6)
            x = cases.whole(shape, cases.dtype(cases.numbers), most=20)
            monoid, dilated = cases.pick([lax.add, lax.max, lax.min]), cases.chance(0.3)
            function = partial(pool, monoid=monoid, **draw_windows(cases, x.ndim, dilated))
            cases.add(function, x)
            if x.dtype.kind == "f":
                cases.add(partial(along_tangent, function), x, cases.whole(shape, x.dtype))
                if not dilated:
                    cases.add_gradient(function, x)
        cropped = {"window_dimensions": [2, 3], "window_strides": [1, 2]}
        cases.add(
            partial(pool, monoid=lax.add, padding=[(-1, 1), (2, -1)], **cropped),
            cases.whole([5, 6]),
        )
        deep = {"window_dimensions": [1, 1, 2, *[1] * 5], "window_strides": [1] * 8}
        for add in (cases.add, cases.add_gradient):
            add(partial(pool, monoid=lax.max, padding="SAME", **deep), cases.whole([2] * 8))


def test_pooling_by_a_function():
    def product_and_largest(x, y, **windows):
        def join(a, b):
            return a[0] * b[0], jnp.maximum(a[1], b[1])

        return lax.reduce_window((x, y), (1.0, np.int32(-9)), join, **windows)

    with compared() as cases:
        for _ in range(6):
            shape = cases.shape(cases.between(1, 3), 6)
            function = partial(product_and_largest, **draw_windows(cases, len(shape), True))
            cases.add(function, cases.whole(shape, most=2), cases.whole(shape, np.int32))


def test_many_windows_and_many_taps():
    with compared(32) as cases:
        signal, image = cases.whole([700], most=50), cases.whole([30, 40], most=50)
        for taps in (cases.whole([5]), cases.whole([600])):
            cases.add(jnp.convolve, signal, taps)
            cases.add_gradient(jnp.convolve, signal, taps)
        cases.add(jax.scipy.signal.convolve2d, image, cases.whole([3, 2]))
        cases.add_gradient(jax.scipy.signal.convolve2d, image, cases.whole([3, 2]))
        for monoid in (lax.add, lax.max, lax.min):
            for x, size, strides in [(signal, [70], [1]), (image, [9, 2], [4, 2])]:
                windows = {"window_dimensions": size, "window_strides": strides, "padding": "SAME"}
                cases.add(partial(pool, monoid=monoid, **windows), x)
                cases.add_gradient(partial(pool, monoid=monoid, **windows), x)


def test_the_gradient_of_pooling_beside_nan_and_infinities():
    windows = {"window_dimensions": [2, 3], "window_strides": [2, 1], "padding": "SAME"}
    with compared(32) as cases:
        x = cases.rng.choice(np.array([np.nan, -np.inf, np.inf, 0, -0.0, 1], "f4"), [12, 12])
        for monoid in (lax.max, lax.min):
            cases.add(partial(pool, monoid=monoid, **windows), x)
            cases.add_gradient(partial(pool, monoid=monoid, **windows), x)


def test_transposed_convolution():
    with compared(32) as cases:
        for _ in range(10):
            rank = cases.between(1, 2)
            x = cases.whole([2, *cases.between(1, 5, rank), 3])
            kernel = cases.whole([*cases.between(1, 5, rank), 3, 2])
            transposed = partial(
                lax.conv_transpose,
                strides=cases.between(2, 4, rank),
                padding=cases.pick(["SAME", "VALID"]),
                rhs_dilation=cases.between(1, 2, rank),
            )
            cases.add_transformed(transposed, x, kernel)
        doubled = partial(lax.conv_transpose, strides=[2], padding="SAME")
        cases.add(doubled, cases.whole([1, 4, 2], bool), cases.whole([3, 2, 1], bool))
        cases.add(doubled, cases.whole([1, 60, 1]), cases.whole([50, 1, 1]))
