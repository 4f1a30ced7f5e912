"""What PyTorch's schemas and tags say of an operation."""

from functools import cache
from typing import Any, TypeAlias

import torch

Operation: TypeAlias = Any  # An overload, such as aten.add.Tensor.

aten = torch.ops.aten

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
# Their schemas hide the alias from autograd.
_HIDDEN_VIEWS = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "lift"}


def name_of(op: Operation) -> str:
    """Without the overload. One outside ATen keeps its namespace."""
    return str(op._schema.name).removeprefix("aten::")


def is_view(op: Operation) -> bool:
    return bool(op.is_view) or name_of(op) in _HIDDEN_VIEWS


def changes_metadata(op: Operation) -> bool:
    return torch.Tag.inplace_view in op.tags


def is_composite(op: Operation) -> bool:
    """Whether PyTorch defines it by other operations alone. Autograd usually expands those."""
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    return bool(has_kernel(op.name(), _COMPOSITE) and not has_kernel(op.name(), "CPU"))


def run_composite(op: Operation, *args: Any, **kwargs: Any) -> Any:
    return op._op_dk(_COMPOSITE, *args, **kwargs)


def out_names(op: Operation) -> list[str]:
    return [each.name for each in op._schema.arguments if each.is_out]


def is_in_place(op: Operation) -> bool:
    return bool(op._schema.is_mutable) and name_of(op).endswith("_")


@cache
def functional_form(op: Operation) -> Operation | None:
    """The operation that returns what this one writes in place or to `out`."""
    name = name_of(op)
    if is_in_place(op):
        name = f"__{name[3:]}" if name.startswith("__i") else name[:-1]
    wanted = [str(each.type) for each in op._schema.arguments if not each.is_out]
    names = {each.name for each in op._schema.arguments}
    options = {"dtype", "layout", "device", "pin_memory"} - names  # `out` stands for these.
    for packet in (getattr(aten, each, None) for each in (name, f"{name}_functional")):
        for overload in packet.overloads() if packet else ():
            schema = getattr(packet, overload)._schema
            types = [str(each.type) for each in schema.arguments if each.name not in options]
            if types == wanted and not any(each.is_out for each in schema.arguments):
                return getattr(packet, overload)
    return None


def without_out(op: Operation, kwargs: dict[str, Any]) -> tuple[dict[str, Any], list[Any]]:
    """The keywords for the functional form, and the tensors that take its results."""
    outs = [kwargs[name] for name in out_names(op)]
    rest = {name: value for name, value in kwargs.items() if name not in out_names(op)}
    form = functional_form(op)
    assert form is not None
    if rest.get("dtype") is None and any(
        each.name == "dtype" and each.kwarg_only for each in form._schema.arguments
    ):
        rest["dtype"] = outs[0].dtype
    return rest, outs


def check_cast(result: Any, target: Any) -> None:
    if not torch.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype} can't be cast to the desired output type {target.dtype}"
        )
