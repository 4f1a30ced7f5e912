"""Loops over rows."""

from collections.abc import Callable
from typing import Any

from .._arrays import I64, DType
from .._checks import checked, misses, no_fault, worst
from .._core import Error, Growth, Node, ops
from .._messages import warn
from .._tensor import Tensor, as_tensor
from .._tracing import captures, tracing_body
from .._transforms import finished
from .._tree import Structure, flatten, unflatten
from .carries import (
    Arithmetic,
    Body,
    LostDigitsError,
    are_beyond_exact,
    cast_back,
    form_of,
    lost_digits,
    stored_as,
)
from .creation import zeros
from .higher_order import rows_of
from .shapes import concatenate, copy, stack

Step = Callable[[Any, Any], tuple[Any, Any]]


class _UnsteadyError(Exception):
    """The step changes the form of the state, so it cannot stand for all steps."""


class _Scan:
    """The first steps are written out until the state keeps its form. The rest are one loop."""

    def __init__(self, f: Step, xs: Any, length: int | None, reverse: bool) -> None:
        self._f, self._reverse = f, bool(reverse)
        self._rows, self._row_structure, self._count = rows_of("scan", xs, length)
        if self._count < 0:
            raise Error(f"scan: the length is {length}, and cannot be negative")
        self.may_cast = True
        self._restart()

    def _restart(self) -> None:
        self._outputs: list[list[Any]] = []  # Those of the steps that were written out.
        self._output_structure: Structure = None
        self._faults: list[Node] = []
        self._casts: dict[int, DType] = {}  # The leaves of the state that go back to integers.
        self._floated: set[int] = set()  # Those that were integers, and go on as whole floats.

    def run(self, init: Any) -> tuple[Any, Any]:
        if self._count == 0:
            row = unflatten(self._row_structure, [zeros(x.shape[1:], x.dtype) for x in self._rows])
            leaves, structure = flatten(self._f(init, row)[1])
            return init, unflatten(structure, [as_tensor(leaf)[None][:0] for leaf in leaves])
        self._restart()
        state = init
        # A change may take a step to pass from each leaf to the next.
        for _ in range(min(self._count, len(flatten(init)[0]) + 2)):
            try:
                with tracing_body() as bit:
                    traced = self._trace(state, bit)
            except _UnsteadyError:
                state = self._cast(self._write_out_step(state))
                continue
            except Exception:  # It reads values, or has a mistake that its first step will show.
                break
            return self._finish(*traced)
        if len(self._outputs) == self._count and self._faults:
            leaves, structure = flatten(state)
            starts = [as_tensor(leaf) for leaf in leaves]
            return self._finish([x._node for x in starts], starts, structure, Body(0, *starts))
        self._restart()
        for _ in range(self._count):
            init = self._write_out_step(init)
        return init, self._joined([])

    def _write_out_step(self, state: Any) -> Any:
        done = len(self._outputs)
        i = self._count - 1 - done if self._reverse else done
        state, output = self._apply(state, [rows[i] for rows in self._rows])
        leaves, self._output_structure = flatten(output)
        self._outputs.append(leaves)
        return state

    def _apply(self, state: Any, row: list[Tensor]) -> tuple[Any, Any]:
        pair = self._f(state, unflatten(self._row_structure, row))
        try:
            state, output = pair
        except (TypeError, ValueError):
            raise TypeError("scan: the function must return a pair: (state, result)") from None
        return state, output

    def _cast(self, state: Any) -> Any:
        leaves, structure = flatten(state)
        for i, dtype in self._casts.items():
            leaves[i], fault = cast_back(as_tensor(leaves[i]), dtype, i + 1)
            self._faults.append(fault)
        return unflatten(structure, leaves)

    def _trace(self, state: Any, bit: int) -> tuple[list[Node], list[Tensor], Structure, Body]:
        leaves, structure = flatten(state)
        starts = [as_tensor(leaf) for leaf in leaves]
        left = self._count - len(self._outputs)
        rows = [
            as_tensor(x)[slice(left) if self._reverse else slice(self._count - left, None)]
            for x in self._rows
        ]
        body = Body(bit, *starts, *rows)
        likes: list[Tensor] = []
        faults: list[Node] = []

        def step(nodes: list[Node]) -> list[Node]:
            fault, *given = nodes
            tensors = body.arguments(given, starts + rows)
            pair = self._apply(unflatten(structure, tensors[: len(starts)]), tensors[len(starts) :])
            leaves, own = flatten(pair[0])
            self._casts = {}
            if own != structure:
                raise _UnsteadyError
            nexts = self._as_starts([as_tensor(leaf) for leaf in leaves], starts, given, faults)
            leaves, self._output_structure = flatten(pair[1])
            likes[:] = nexts + [as_tensor(leaf) for leaf in leaves]
            body.saw(likes)
            faults.extend(misses(likes))
            carried = map(stored_as, nexts, given)
            return [worst([fault, *faults]), *carried, *(x._node for x in likes[len(nexts) :])]

        firsts = [no_fault(), *(x._node for x in starts)]
        fault, *nodes = ops.scan(step, firsts, [x._node for x in rows], left, self._reverse)
        self._faults += misses(starts + rows) + ([fault] if faults else [])
        return nodes, likes, structure, body

    def _as_starts(
        self, nexts: list[Tensor], starts: list[Tensor], arguments: list[Node], faults: list[Node]
    ) -> list[Tensor]:
        for i, start in enumerate(starts):
            if (
                start.dtype.kind not in "iu"
                or not (made := Arithmetic(nexts[i], arguments)).is_whole
            ):
                continue
            # What may well outgrow its dtype goes on in floats, which have more range.
            most = Growth.summing if start.dtype == I64 else Growth.counting
            if not self.may_cast or made.growth > most:
                self._floated.add(i)
                continue
            self._casts[i] = start.dtype
            nexts[i], fault = cast_back(nexts[i], start.dtype, i + 1, made.hidden_steps)
            faults.append(fault)
        if list(map(form_of, nexts)) != list(map(form_of, starts)):
            raise _UnsteadyError
        return nexts

    def _finish(
        self, nodes: list[Node], likes: list[Tensor], structure: Structure, body: Body
    ) -> tuple[Any, Any]:
        floats = [nodes[i] for i in sorted(self._floated) if likes[i].dtype.kind == "f"]
        nodes = checked(nodes, self._faults, _refuse)
        nodes = checked(nodes, list(map(are_beyond_exact, floats)), _warn_of_rounding)
        tensors = finished(nodes, likes, body.traced)
        return unflatten(structure, (each := iter(tensors))), self._joined(list(each))

    def _joined(self, looped: list[Tensor]) -> Any:
        steps = self._outputs[::-1] if self._reverse else self._outputs
        written = [stack(column) for column in zip(*steps, strict=True)]
        if written and looped:
            pairs = zip(written, looped, strict=True)
            looped = [concatenate(pair[::-1] if self._reverse else pair) for pair in pairs]
        return unflatten(self._output_structure, looped or written)


def _refuse(code: int) -> None:
    raise lost_digits("scan", code)


def _warn_of_rounding(_code: int) -> None:
    warn(
        [
            "scan: a state that began as integers has passed 2**53 in float64, which loses digits "
            "there. Start it as a float to accept the loss."
        ]
    )


def scan(
    f: Step, init: Any, xs: Any = None, length: int | None = None, reverse: bool = False
) -> tuple[Any, Any]:
    """As `jax.lax.scan`: `f(state, row)` gives the next state and a result.

    Returns the last state and the stacked results. `f` is traced, and not called for each row. An
    integer state that counts or adds is cast back to its dtype. A step that changes the state's
    dtype or shape otherwise, or that reads a tensor's values, is written out.
    """
    steps = _Scan(f, xs, length, reverse)
    leaves, structure = flatten(init)
    state = unflatten(structure, [copy(leaf) for leaf in leaves])
    try:
        return steps.run(state)
    except LostDigitsError:
        if captures.get() is not None:
            raise
    steps.may_cast = False  # The values are known, so the dtype may follow them.
    return steps.run(state)


def fold(f: Callable[[Any, Any], Any], init: Any, xs: Any) -> Any:
    """The last state of a `scan` whose `f(state, row)` gives only the next state."""
    return scan(lambda state, row: (f(state, row), None), init, xs)[0]
