"""Functions with a derivative rule of the user's."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from . import _core
from ._arrays import CORE_DTYPES, DTYPES
from ._core import Error, Node, ops
from ._tensor import Tensor, as_tensor, node_in
from ._tracing import KEPT, captures, tracing
from ._transforms import standing_for
from ._tree import Structure, are_alike, describe, flatten, tree_map, unflatten


class custom_vjp:
    """`fun`, with derivatives by the rule that `defvjp` then gives it.

    The arguments at `nondiff_argnums` may be anything, and get no derivative.
    """

    def __init__(self, fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> None:
        functools.update_wrapper(self, fun, updated=())
        self._fun, self._fixed = fun, sorted(nondiff_argnums)
        self._vjp_rule: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """`fwd` takes the function's arguments, and gives (result, residuals).

        `bwd` takes any arguments at `nondiff_argnums`, the residuals and the result's cotangent. It
        gives a tuple with a cotangent for each other argument, where None stands for zeros.
        """
        self._vjp_rule = fwd, bwd

    def __reduce__(self) -> Any:
        name = getattr(self._fun, "__name__", "")
        if getattr(self._fun, "__globals__", {}).get(name) is self:
            return name  # As a decorator, it has taken the function's name.
        return custom_vjp, (self._fun, self._fixed), {"_vjp_rule": self._vjp_rule}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        name = getattr(self._fun, "__name__", "the function")
        if self._vjp_rule is None:
            raise Error(f"custom_vjp: {name} has no rule yet. Call its defvjp first.")
        bound = inspect.signature(self._fun).bind(*args, **kwargs)
        bound.apply_defaults()
        if kwargs.keys() & bound.kwargs.keys():
            raise TypeError(f"custom_vjp: {name} must take its arguments by position")
        if not all(0 <= position < len(bound.args) for position in self._fixed):
            raise Error(
                f"custom_vjp: nondiff_argnums is {self._fixed}, but {name} has "
                f"{len(bound.args)} arguments"
            )
        call = _CustomCall(name, bound.args, self._fixed)
        if captures.get() is None:
            return self._fun(*call.arguments(call.inputs))
        return call.with_rule(self._fun, *self._vjp_rule)


class _CustomCall:
    """The three functions of one call, over lists of nodes."""

    def __init__(self, name: str, args: tuple[Any, ...], fixed: list[int]) -> None:
        self._name = name
        self._fixed = {position: args[position] for position in fixed}
        leaves, self._structure = flatten(tuple(a for i, a in enumerate(args) if i not in fixed))
        self.inputs = [as_tensor(leaf) for leaf in leaves]
        self._outputs: list[Tensor] = []
        self._output_structure: Structure = None

    def arguments(self, tensors: list[Tensor]) -> list[Any]:
        args = list(unflatten(self._structure, tensors))
        for position, value in self._fixed.items():
            args.insert(position, value)
        return args

    def with_rule(
        self, fun: Callable[..., Any], fwd: Callable[..., Any], bwd: Callable[..., Any]
    ) -> Any:
        def value(nodes: list[Node]) -> list[Node]:
            leaves, self._output_structure = flatten(self._apply(fun, nodes))
            self._outputs = [as_tensor(leaf) for leaf in leaves]
            return [tensor._node for tensor in self._outputs]

        def pull_back(nodes: list[Node], cotangents: list[Node]) -> list[Node]:
            with tracing(KEPT):  # A higher derivative may call it after the transform's function.
                residuals = self._residuals_of(self._apply(fwd, nodes))
                given = unflatten(
                    self._output_structure, map(standing_for, cotangents, self._outputs)
                )
                return self._cotangents(bwd(*self._fixed.values(), residuals, given))

        nodes = _core.custom_vjp(value, pull_back, [tensor._node for tensor in self.inputs])
        return unflatten(self._output_structure, map(standing_for, nodes, self._outputs))

    def _apply(self, function: Callable[..., Any], nodes: list[Node]) -> Any:
        return function(*self.arguments(list(map(standing_for, nodes, self.inputs))))

    def _residuals_of(self, pair: Any) -> Any:
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise TypeError(
                f"custom_vjp: the fwd of {self._name} must return a pair: (result, residuals)"
            )
        leaves, structure = flatten(pair[0])
        shapes = [[as_tensor(x).shape for x in side] for side in (leaves, self._outputs)]
        if not are_alike(structure, self._output_structure) or shapes[0] != shapes[1]:
            raise TypeError(
                f"custom_vjp: {self._name} gives {describe(self._output_structure)} of the shapes "
                f"{shapes[1]}, but its fwd gives {describe(structure)} of {shapes[0]}"
            )
        return pair[1]

    def _cotangents(self, given: Any) -> list[Node]:
        like = unflatten(self._structure, self.inputs)
        leaves, structure = flatten(None if given is None else _with_zeros(given, like))
        if not are_alike(structure, self._structure):
            raise TypeError(
                f"custom_vjp: the bwd of {self._name} must return a tuple that is nested as the "
                f"arguments are, {describe(self._structure)}, but it gives {describe(structure)}"
            )
        pairs = zip(leaves, self.inputs, strict=True)
        return [
            node_in(as_tensor(x), like.dtype) if like.dtype.kind == "f" else like._node
            for x, like in pairs
        ]


def _zeros_for(like: Tensor) -> Tensor:
    return Tensor(ops.full(like.shape, 0.0, CORE_DTYPES[DTYPES[like._node.dtype]]), like.dtype)


def _with_zeros(given: Any, like: Any) -> Any:
    """`given`, with zeros that are nested as `like` is wherever it has None."""
    if given is None:
        return tree_map(_zeros_for, like)
    if isinstance(given, dict) and isinstance(like, dict) and given.keys() == like.keys():
        return {key: _with_zeros(child, like[key]) for key, child in given.items()}
    if (
        isinstance(given, (list, tuple))
        and isinstance(like, (list, tuple))
        and len(given) == len(like)
    ):
        children = list(map(_with_zeros, given, like))
        return type(like)(*children) if hasattr(like, "_fields") else type(like)(children)
    return given
