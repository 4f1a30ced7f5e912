"""What each case of cases.cc means, in NumPy and SciPy, and arguments to try it on."""

from functools import partial, reduce
from itertools import accumulate, product

import numpy as np
from scipy import linalg, signal, special

random = np.random.default_rng(0)


def between(low, high, *shape):
    return random.uniform(low, high, shape)


def signed(*shape):
    return between(-1, 1, *shape)


def positive(*shape):
    return between(0.3, 2, *shape)


def off_zero(*shape):
    return positive(*shape) * random.choice([-1, 1], shape)


def definite(*batch):
    root = signed(*batch, 4, 4)
    return root @ root.swapaxes(-1, -2) + np.eye(4)


def pivoting(*batch):
    """Well conditioned, but with its large elements off the diagonal."""
    return 0.4 * signed(*batch, 4, 4) + 2 * np.eye(4)[[2, 0, 3, 1]]


def assigned(a, where, value):
    a = a.copy()
    a[where] = value
    return a


def spread(kernel, steps):
    """With zeros between its elements, along its first axes."""
    size = [(n - 1) * step + 1 for n, step in zip(kernel.shape, steps, strict=False)]
    wide = np.zeros([*size, *kernel.shape[len(steps) :]])
    return assigned(wide, tuple(slice(None, None, step) for step in steps), kernel)


def same_padding(space, size, strides):
    """TensorFlow's."""
    along = zip(space, size, strides, strict=True)
    totals = [max(0, (-(-n // s) - 1) * s + k - n) for n, k, s in along]
    return [(total // 2, total - total // 2) for total in totals]


def by_channel(function, x, kernel):
    """Sums `function` of each input channel of each image and its kernel."""
    images = [
        [sum(function(image[..., i], kernel[..., i, o]) for i in range(x.shape[-1])) for image in x]
        for o in range(kernel.shape[-1])
    ]
    return np.moveaxis(images, 0, -1)


def conv(x, kernel, stride=1, dilation=1, same=False):
    strides, dilations = (np.broadcast_to(each, x.ndim - 2) for each in (stride, dilation))
    kernel = spread(kernel, dilations)
    if same:
        x = np.pad(x, [(0, 0), *same_padding(x.shape[1:-1], kernel.shape[:-2], strides), (0, 0)])
    every = by_channel(partial(signal.correlate, mode="valid", method="direct"), x, kernel)
    return every[:, *(slice(None, None, s) for s in strides)]


def conv_transpose(x, kernel, stride=1, dilation=1, same=False):
    strides = [stride] * (x.ndim - 2)
    kernel = spread(kernel, [dilation] * len(strides))
    wide = np.array([spread(image, strides) for image in x])
    full = by_channel(partial(signal.convolve, method="direct"), wide, kernel)
    if not same:
        return full
    space = [n * stride for n in x.shape[1:-1]]
    cuts = zip(same_padding(space, kernel.shape[:-2], strides), space, strict=True)
    return full[:, *(slice(before, before + n) for (before, _), n in cuts)]


def pool(function, x, size, stride, same=False):
    axes = tuple(range(1, x.ndim - 1))
    if same:
        widths = same_padding(x.shape[1:-1], [size] * len(axes), [stride] * len(axes))
        x = np.pad(x, [(0, 0), *widths, (0, 0)], constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(x, [size] * len(axes), axes)
    strided = windows[:, *(slice(None, None, stride) for _ in axes)]
    return function(strided, tuple(-axis for axis in axes))


def clip_by_norm(a, most, axis=None):
    return a * np.minimum(1, most / np.linalg.vector_norm(a, axis=axis, keepdims=True))


def scan_with_results(a, b):
    states = b + np.cumsum(np.concatenate([[0 * b], a]), 0)
    return np.concatenate([states[-1], np.vecdot(states[:-1], a)])


def updated(function, a, b):
    """At the cases' places along axis 1, of which the last is out of range."""
    a = a.copy()
    for term, place in enumerate([2, 0, 2, -1]):
        a[:, place] = function(a[:, place], b[:, term])
    return a


def bits(a):
    n = (20 * a).astype(np.int16)
    return a * np.stack([n & 6, n | 6, n ^ 6, ~n, n << 2, n >> 1, n // 3, n % -3])


def running(function):
    return lambda a: function.accumulate(a) * function.accumulate(a[..., ::-1], -1)[..., ::-1]


def scan_of_lists(a, b):
    x, y, products = b, 2 * b, []
    for row in a[::-1]:
        products.append(x * y)
        x, y = y, np.sin(x * row) + y
    return x * y * products[::-1]


def root_or_sine(a):
    return np.where(a > 0, np.sqrt(np.abs(a)), np.sin(a))


def jacobians(a):
    one = np.eye(len(a))
    return one[:, None] * np.sin(a)[:, None] + a[:, None, None] * one * np.cos(a) + np.exp(a)


def lu(a):
    positions, lower, upper = linalg.lu(a, p_indices=True)
    return lower + upper + np.argsort(positions)


def svd(a):
    u, s, vh = np.linalg.svd(a, full_matrices=False)
    return s * np.concatenate([u**2, vh.T**2])


def separated(rows, columns):
    """Its singular values are far apart, so that its vectors are well conditioned."""
    return 0.2 * signed(rows, columns) + np.eye(rows, columns) * np.arange(1, columns + 1)


def of_two(f):
    return lambda a, b: np.stack([f(a, b), f(a, 0.75), f(0.75, a), f(a, a)]).astype(float)


def over_axes(f):
    return lambda a: (
        f(a) * f(a, axis=-2, keepdims=True) + f(a, axis=(2, 0), keepdims=True) + f(a, axis=0)
    )


SLICES = np.s_[1:, ::-2, -9:9:3]
CUBE = signed(3, 4, 5)
IMAGES = [signed(2, 7, 2), signed(2, 6, 5, 2), signed(1, 5, 3, 4, 1)]
KERNELS = [signed(3, 2, 3), signed(2, 3, 2, 2), signed(2, 2, 2, 1, 2)]
CONVOLUTIONS = list(zip(IMAGES, KERNELS, strict=True))

# The name, the meaning, and the arguments.
CASES = [
    ("constants", lambda a: a * [1, 2, 3] + 1.5, signed(2, 3)),
    ("like", lambda a: np.concatenate([0 * a, 0 * a + 1, a]), signed(2, 3)),
    ("arange", lambda a: a * np.arange(3) + np.arange(1, -0.25, -0.5), signed(3)),
    ("eye", lambda a: a * np.eye(3), signed(3)),
    ("fromfunction", lambda a: a * np.fromfunction(lambda i, j: 10 * i + j, (2, 3)), signed(3)),
    ("variable", lambda a: a * np.exp(a), signed(3)),
    ("get element", lambda a: a[1, -2, 3], CUBE),
    ("get row", lambda a: a[-1], CUBE),
    ("get column", lambda a: a[:, 2], CUBE),
    ("get slices", lambda a: a[SLICES], CUBE),
    ("get nothing", lambda a: a[2:1], CUBE),
    ("set element", lambda a, b: assigned(a, (1, -2, 3), b), CUBE, signed()),
    ("set row", lambda a, b: assigned(a, 0, b), CUBE, signed(5)),
    ("set column", lambda a: assigned(a, np.s_[:, 2], 7), CUBE),
    ("set slices", lambda a, b: assigned(a, SLICES, b), CUBE, signed(2, 2, 2)),
    ("slice", lambda a: a[..., 1:3] * a[..., 2:4] + a[..., 1:3], CUBE),
    ("take", lambda a: a[[2, 0, 2, -1]], CUBE),
    ("take by tensor", lambda a: np.take(a, [[1, 0], [3, 3]], 1), CUBE),
    ("stack", lambda a: np.stack([a[:, 2], a[:, 0], a[:, 2]], -1), CUBE),
    ("one_hot", lambda a: a * np.eye(10)[[2, 0, 9], :4], signed(4)),
    ("astype", lambda a: a * np.trunc(4 * a), signed(9)),
    ("reshape", lambda a: a.T.reshape(-1, 6), CUBE),
    ("expand_dims", lambda a: np.expand_dims(a, -2), CUBE),
    ("broadcast_to", lambda a: np.broadcast_to(a, (2, 3, 4)), signed(3, 1)),
    ("transpose", lambda a: a.transpose(1, -1, 0), CUBE),
    ("flip", lambda a: np.flip(a) * np.flip(a, (0, -1)), CUBE),
    ("tile", lambda a: np.tile(a, (2, 1, 3)), signed(3, 2)),
    *(("repeat", lambda a: np.repeat(a, 3, 0), signed(n, 2)) for n in (1, 3)),
    ("pad", lambda a: np.pad(a, [(1, 0), (2, 1)], constant_values=0.5), signed(3, 2)),
    ("concatenate", lambda a, b: np.concatenate([a, b, a], -1), signed(2, 3), signed(2, 1)),
    ("split", lambda a: np.split(a, 2, 1)[1] * np.split(a, [1, 3], 1)[1], CUBE),
    *(
        (name, getattr(np, name), between(low, high, 9))
        for names, low, high in [
            ("abs sign floor ceil round square exp expm1 copy sin cos atan", -4, 4),
            ("sinh cosh tanh asinh", -4, 4),
            ("sqrt log log1p log2 log10", 0.2, 9),
            ("tan asin acos atanh", -0.9, 0.9),
            ("acosh", 1.2, 9),
        ]
        for name in names.split()
    ),
    ("sigmoid", special.expit, 4 * signed(9)),
    ("softplus", partial(np.logaddexp, 0), 4 * signed(9)),
    ("relu", partial(np.maximum, 0), signed(9)),
    ("arithmetic", lambda a, b: -(a + b) * (a - b) / b, signed(2, 1, 3), positive(4, 1)),
    ("scalars", lambda a: (4 - a * a) * (a * a - 9) * 4 * a * a, positive(5)),
    ("whole powers", lambda a: 1 + a + a**2 + a**3 + a**-2, off_zero(6)),
    ("pow", of_two(np.pow), positive(2, 3), signed(3)),
    *(
        (name, of_two(getattr(np, name)), off_zero(4, 3), off_zero(3))
        for name in (
            "atan2",
            "hypot",
            "maximum",
            "minimum",
            "less",
            "less_equal",
            "greater",
            "greater_equal",
            "equal",
            "not_equal",
        )
    ),
    ("clip", lambda a, b: np.clip(a, -0.5, b), signed(4, 3), between(0, 0.5, 3)),
    (
        "fma",
        lambda a, b, c: (a * b + c) * (2 * a + 1) * (2 * a + c),
        signed(2, 3),
        signed(3),
        signed(),
    ),
    (
        "where",
        lambda a, b, c: np.where(a < 0, 2 * b * b, 3 * c * c),
        signed(4, 3),
        signed(3),
        signed(4, 1),
    ),
    ("stop_gradient", lambda a: a, signed(3)),
    *((name, over_axes(getattr(np, name)), CUBE) for name in ("sum", "mean", "max", "min")),
    ("logsumexp", over_axes(special.logsumexp), CUBE),
    ("squared_norm", over_axes(lambda a, **axes: np.sum(a * a, **axes)), CUBE),
    ("l1 norm", over_axes(partial(np.linalg.vector_norm, ord=1)), CUBE),
    ("l2 norm", over_axes(np.linalg.vector_norm), CUBE),
    (
        "argmax",
        lambda a: (
            a.argmax()
            + a.argmax(1, keepdims=True)
            + np.c_[[a[:, j].argmax() for j in range(4)]]
            + 0.0
        ),
        CUBE,
    ),
    ("softmax", lambda a: special.softmax(a, -1) * special.softmax(a, 0), CUBE),
    ("clip_by_norm", lambda a: clip_by_norm(a, 1.2, -1) + clip_by_norm(a, 2) + a, CUBE),
    (
        "map",
        lambda a, b: np.array([np.sin(r) * (r @ b) + np.outer(b, b) @ r[::-1] for r in a]),
        signed(4, 3),
        signed(3),
    ),
    (
        "map over matrices",
        lambda a: np.array([np.linalg.inv(m) + np.linalg.cholesky(m @ m.T) + m.max() for m in a]),
        pivoting(2),
    ),
    ("map of a gradient", lambda a, b: b / np.cosh(a * b) ** 2, signed(4, 3), signed(3)),
    ("map of a constant", lambda a, b: np.array([b] * len(a)), signed(4), signed(3)),
    (
        "map with what is shared",
        lambda a, b: np.array(
            [
                np.linalg.solve(b, b[:, [r.argmax(), r.argmin()]]) * np.linalg.solve(b * b, r).sum()
                for r in a
            ]
        ),
        signed(3, 4),
        pivoting(),
    ),
    ("fold", lambda a, b: reduce(lambda s, r: np.tanh(s * r) + r, a, b), signed(5, 3), signed(3)),
    (
        "scan",
        lambda a, b: np.array(list(accumulate(a, np.multiply, initial=b)))[1:],
        signed(5, 3),
        signed(3),
    ),
    ("scan with results", scan_with_results, signed(5, 3), signed(3)),
    (
        "dot",
        lambda a, b, c: np.dot(a, b) + np.dot(c, a) + np.dot(c, c),
        signed(5),
        signed(5),
        signed(),
    ),
    ("batch_dot", np.vecdot, CUBE, signed(3, 4, 5)),
    *(
        ("matmul", np.matmul, signed(*a), signed(*b))
        for a, b in [
            *product([(3,), (2, 3), (4, 2, 3), (4, 1, 3)], [(3,), (3, 5), (4, 3, 1)]),
            ((2, 1, 2, 3), (3, 3, 5)),
            ((2, 0), (0, 3)),
            ((3, 2, 7), (7, 8)),
            ((8, 7), (2, 3, 7, 2)),
        ]
    ),
    (
        "matmul with options",
        lambda a, b, c: 0.3 * a.T @ b.T - 2 * c,
        signed(3, 2),
        signed(4, 3),
        signed(4),
    ),
    ("trace", np.linalg.trace, CUBE),
    *(("cholesky", np.linalg.cholesky, definite(*batch)) for batch in [(), (2, 1)]),
    *(("inv", np.linalg.inv, pivoting(*batch)) for batch in [(), (2,)]),
    *(
        ("solve", np.linalg.solve, pivoting(*a), signed(*b))
        for a, b in product([(), (2,)], [(4,), (4, 3), (3, 1, 4, 2)])
    ),
    *(
        (name, oracle, *pair)
        for name, oracle in [
            ("conv", conv),
            ("conv same", partial(conv, same=True)),
            ("conv strided and dilated", partial(conv, stride=2, dilation=2)),
            ("conv_transpose", partial(conv_transpose, stride=2)),
            ("conv_transpose same", partial(conv_transpose, stride=2, same=True)),
            ("conv_transpose dilated", partial(conv_transpose, dilation=2)),
        ]
        for pair in CONVOLUTIONS
    ),
    ("conv by axis", partial(conv, stride=(3, 2), dilation=(1, 2), same=True), *CONVOLUTIONS[1]),
    *(
        case
        for name, function in [("max_pool", np.nanmax), ("avg_pool", np.nanmean)]
        for x in IMAGES
        for case in [
            (name, partial(pool, function, size=2, stride=2), x),
            (f"{name} same", partial(pool, function, size=3, stride=2, same=True), x),
        ]
    ),
    ("upsample", lambda a: a.repeat(2, 1).repeat(3, 2), IMAGES[1]),
    *(
        (f"at {name}", partial(updated, function), CUBE, signed(3, 5, 5))
        for name, function in [
            ("set", lambda _, new: new),
            ("add", np.add),
            ("multiply", np.multiply),
            ("min", np.minimum),
            ("max", np.maximum),
        ]
    ),
    ("dynamic_slice", lambda a: a[1:3, 1:3, 2:], CUBE),
    (
        "dynamic_update_slice",
        lambda a, b: assigned(a, np.s_[1:3, 1:3, 2:], b),
        CUBE,
        signed(2, 2, 3),
    ),
    ("floor_divide", lambda a, b: a * (a // b), 4 * signed(4, 3), off_zero(3)),
    ("remainder", lambda a, b: (a % b) ** 2, 4 * signed(4, 3), off_zero(3)),
    ("bits", bits, signed(9)),
    ("bitcast", lambda a: a * (20 * a).astype(np.int8).view(np.uint8), signed(9)),
    ("cumsum", running(np.add), CUBE),
    ("cumprod", running(np.multiply), assigned(CUBE, (1, 2), 0)),
    ("cummax", running(np.maximum), CUBE),
    ("cummin", running(np.minimum), CUBE),
    ("sort", lambda a: np.sort(a) * -np.sort(-a, 1), CUBE),
    ("argsort", lambda a: a * (np.argsort(a) + np.argsort(-a, 1)), CUBE),
    ("top_k", lambda a: (-np.sort(-a) * np.argsort(-a))[..., :2], CUBE),
    ("rsqrt", lambda a: a**-0.5, positive(9)),
    ("cbrt", np.cbrt, off_zero(9)),
    ("erf", special.erf, 3 * signed(9)),
    ("erfc", special.erfc, 3 * signed(9)),
    ("erfinv", special.erfinv, 0.9 * signed(9)),
    ("lgamma", special.gammaln, np.r_[positive(6), -0.5, -2.4]),
    ("digamma", special.digamma, np.r_[positive(6), -0.5, -2.4]),
    ("polygamma", lambda a: special.polygamma([[0], [1], [3]], a), 1 + positive(6)),
    ("scan of lists", scan_of_lists, signed(5, 3), signed(3)),
    ("while_loop", lambda a: a * np.maximum(0, np.ceil(np.log2(50 / a))), np.r_[positive(5), 60]),
    ("cond", lambda a: root_or_sine(a) * root_or_sine(a.sum()), off_zero(7)),
    ("vmap", lambda a, b, c: np.cumsum(a @ b, 0) * c, CUBE, signed(5), signed(4)),
    ("jacobian", jacobians, signed(3)),
    ("hessian", lambda a: np.diag(p := special.softmax(a)) - np.outer(p, p), signed(4)),
    ("custom_vjp", lambda a, b: a * b * np.sin(a), signed(3), signed(3)),
    ("tree_map", lambda a, b: np.stack([a * np.exp(b), b * np.exp(a)]), signed(3), signed(3)),
    *(
        (
            "solve_triangular",
            lambda a, b: (
                linalg.solve_triangular(a, b) + linalg.solve_triangular(a, b, "T", True, True)
            ),
            separated(4, 4),
            signed(*shape),
        )
        for shape in [(4,), (4, 3)]
    ),
    ("lu", lu, pivoting()),
    ("slogdet", lambda a: np.prod(np.linalg.slogdet(a), 0), pivoting(2)),
    ("qr", lambda a: np.concatenate(np.linalg.qr(a)) ** 2, separated(5, 3)),
    ("eigh", lambda a: np.linalg.eigh(a)[0] * np.linalg.eigh(a)[1] ** 2, separated(4, 4)),
    *(("svd", svd, separated(*shape)) for shape in [(5, 3), (3, 4)]),
    ("einsum", partial(np.einsum, "...ij,jkk,i->k..."), CUBE, signed(5, 2, 2), signed(4)),
]
