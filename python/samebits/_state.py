"""What a traced function reads beside its arguments, so that a change in it can be seen.

That is its globals, its closure, and the objects that it is given. From those the walk follows
lists, dicts, the functions that it may call, and the attributes whose names occur in their code.
"""

import functools
import inspect
import math
import sys
import sysconfig
import types
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from ._arrays import to_numpy
from ._core import digest

_MISSING = object()
_SCALARS = (bool, int, float, complex, str, bytes, np.generic)
_IMMUTABLE_TYPE = 1 << 8  # Among the flags of a type.
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
# Code calls these without naming them, and with those it may read any attribute.
_IMPLICIT = {"__call__", "__getitem__", "__iter__", "__getattr__", "__array__", "__matmul__"}
_IMPLICIT |= {"_vjp_rule"}  # The two functions of a `custom_vjp`.
_DYNAMIC = {"getattr", "vars", "__dict__", "asdict", "astuple"}

# Every call pays for looking, so it looks at no more than these of one array or container.
_MOST_ELEMENTS = 10_000
_SAMPLE = 256
_MOST_ITEMS = 1000


# How much of an array is looked at.
Arrays: TypeAlias = Literal["unread", "sampled", "whole"]


class Place(NamedTuple):
    path: str
    read: Callable[[], Any]
    seen: Any
    is_copy: bool  # An array's elements, which `compile` promises to keep as they were.


def _is_same(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if type(a) is tuple:
        return len(a) == len(b) and all(map(_is_same, a, b))
    return a == b if type(a) is bytes else isinstance(a, _SCALARS) and repr(a) == repr(b)


def _contents(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


def _items(container: Any) -> tuple[Any, ...]:
    values = container.values() if isinstance(container, dict) else ()
    return (len(container), *islice(container, _MOST_ITEMS), *islice(values, _MOST_ITEMS))


def _is_array(value: Any) -> bool:
    """One that can be written to, and is read without a copy: NumPy's, PyTorch's or a Series."""
    kind = type(value)
    if hasattr(kind, "is_cpu"):
        return bool(value.is_cpu) and str(value.layout) == "torch.strided"
    has_numbers = hasattr(kind, "iloc") and isinstance(getattr(value, "dtype", None), np.dtype)
    return has_numbers or isinstance(value, np.ndarray)


def _elements(given: Any) -> bytes:
    array = np.asarray(given) if isinstance(given, np.ndarray) else to_numpy(given)
    is_small = array.size <= _MOST_ELEMENTS
    return (array if is_small else array.flat[:: array.size // _SAMPLE | 1]).tobytes()


def _digest(given: Any) -> tuple[Any, ...]:
    """Of the elements, and of the labels by which pandas finds them."""
    labels = given.axes if hasattr(type(given), "iloc") else []
    return tuple(_digest_of(to_numpy(part)) for part in [given, *labels])


def _digest_of(array: Any) -> tuple[Any, ...]:
    if array.dtype.hasobject:
        return array.shape, repr(array.tolist())
    return array.shape, array.dtype.str, digest(array.ravel("K").view(np.uint8))


def _names_in(code: types.CodeType) -> Iterable[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


class _Walk:
    def __init__(self, fun: Any, arguments: list[Any], arrays: Arrays) -> None:
        self._arrays = arrays
        self._package = str(getattr(fun, "__module__", "")).partition(".")[0]
        self._names = set(_IMPLICIT)
        count = 0
        while count < len(self._names):  # A function that is found late may name what was passed.
            count = len(self._names)
            self.places: dict[Any, Place] = {}
            self.visited: dict[tuple[int, bool], Any] = {}
            self._pending = [(fun, getattr(fun, "__name__", "self"), False)]
            self._pending += [(each, type(each).__name__, False) for each in arguments]
            while self._pending:
                self._visit(*self._pending.pop())

    def _is_users(self, module: Any) -> bool:
        file = getattr(sys.modules.get(module), "__file__", None)
        package = str(module).partition(".")[0]
        if package == "samebits":
            return False
        if package in (self._package, "__main__") or module not in sys.modules:
            return True
        return file is not None and not file.startswith(_INSTALLED)

    def _is_users_class(self, kind: type) -> bool:
        """One that `exec` has defined may claim to be built in."""
        is_mutable = not kind.__flags__ & _IMMUTABLE_TYPE
        return is_mutable and (kind.__module__ == "builtins" or self._is_users(kind.__module__))

    def _note(self, key: Any, path: str, read: Callable[[], Any], is_copy: bool = False) -> Any:
        return self.places.setdefault(key, Place(path, read, read(), is_copy)).seen

    def _follow(self, space: Any, name: str, path: str, is_attribute: bool) -> None:
        read = functools.partial(space.get, name, _MISSING)
        self._pending.append((self._note((id(space), name), path, read), path, is_attribute))

    def _visit(self, value: Any, path: str, is_attribute: bool) -> None:
        if value is _MISSING or isinstance(value, _SCALARS):
            return
        if (id(value), is_attribute) in self.visited:
            return
        self.visited[id(value), is_attribute] = value
        if self._arrays == "whole" and (_is_array(value) or hasattr(type(value), "iloc")):
            whole = id(value), "whole"
            if whole not in self.places:
                self._note(whole, path, functools.partial(_digest, value))
        elif _is_array(value):
            if self._arrays == "sampled" and (
                is_attribute or math.prod(value.shape) <= _MOST_ELEMENTS
            ):
                read = functools.partial(_elements, value)
                self._note((id(value), is_attribute), path, read, not is_attribute)
        elif isinstance(value, (list, tuple, dict, set)):
            if not isinstance(value, tuple):
                self._note(id(value), path, functools.partial(_items, value))
            pairs = value.items() if isinstance(value, dict) else enumerate(value)
            for key, item in islice(pairs, _MOST_ITEMS):
                self._pending.append((item, f"{path}[{key!r}]", is_attribute))
        elif isinstance(value, types.MethodType):
            owner = (value.__self__, type(value.__self__).__name__, False)
            self._pending += [(value.__func__, path, False), owner]
        elif isinstance(value, functools.partial):
            parts = (value.func, value.args, value.keywords)
            self._pending += [(part, path, is_attribute) for part in parts]
        elif isinstance(value, (property, functools.cached_property, staticmethod, classmethod)):
            getters = (getattr(value, name, None) for name in ("fget", "func", "__func__"))
            self._pending += [(getter, path, False) for getter in getters]
        elif isinstance(value, types.FunctionType):
            self._visit_function(value, path)
        elif isinstance(value, types.ModuleType):
            if self._is_users(value.__name__):
                for name in sorted(self._names & vars(value).keys()):
                    self._follow(vars(value), name, f"{path}.{name}", False)
        elif isinstance(value, type):
            self._visit_class(value)
        else:
            self._visit_object(value, path)

    def _visit_function(self, function: types.FunctionType, path: str) -> None:
        self._pending.append((getattr(function, "__wrapped__", None), path, False))
        code, space = function.__code__, function.__globals__
        if not self._is_users(space.get("__name__")):
            return
        names = set(_names_in(code))
        self._names |= names
        for name in sorted(names & space.keys()):
            self._follow(space, name, name, False)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            held = self._note(id(cell), name, functools.partial(_contents, cell))
            self._pending.append((held, name, False))
        defaults = (function.__defaults__, function.__kwdefaults__)
        self._pending.append((defaults, f"a default of {path}", False))

    def _visit_class(self, kind: type) -> None:
        for base in filter(self._is_users_class, kind.__mro__):
            for name in sorted(self._names & vars(base).keys()):
                path, read = f"{base.__name__}.{name}", functools.partial(vars(base).get, name)
                self._pending.append((self._note((id(base), name), path, read), path, True))

    def _visit_object(self, value: Any, path: str) -> None:
        kind = type(value)
        space = vars(value) if kind.__dictoffset__ else {}
        self._pending += [(kind, path, False), (space.get("__wrapped__"), path, False)]
        is_users = self._is_users_class(kind)
        is_dynamic = is_users and (hasattr(kind, "__getattr__") or self._names & _DYNAMIC)
        for name in sorted(self._names.union(space) if is_dynamic else self._names):
            inherited = getattr(kind, name, _MISSING) if is_users else _MISSING
            if inspect.ismemberdescriptor(inherited):
                read = functools.partial(getattr, value, name, _MISSING)
                held = self._note((id(value), name), f"{path}.{name}", read)
                self._pending.append((held, f"{path}.{name}", True))
            elif name in space or (inherited is not _MISSING and not callable(inherited)):
                self._follow(space, name, f"{path}.{name}", True)


def objects_in_reach(fun: Any) -> list[Any]:
    """All but the numbers and texts that the function may read, and so also write to."""
    return list(_Walk(fun, [], "unread").visited.values())


class State:
    """Make one before a function is traced, and `settle` it afterwards."""

    def __init__(self, fun: Any, arguments: list[Any], arrays: Arrays = "sampled") -> None:
        self._roots = fun, arguments, arrays
        self._places = _Walk(*self._roots).places

    def settle(self) -> None:
        """Leaves out what the function itself overwrites, such as a count of its calls."""
        written = {
            key
            for key, (_, read, seen, _) in self._places.items()
            if seen is not _MISSING and seen is not None and not _is_same(read(), seen)
        }
        places = _Walk(*self._roots).places
        self._places = {key: place for key, place in places.items() if key not in written}

    def changes(self) -> list[Place]:
        """The places that hold something else. A copy is only reported once."""
        changed = [
            (key, place)
            for key, place in self._places.items()
            if (held := place.read()) is not place.seen and not _is_same(held, place.seen)
        ]
        if copies := [key for key, place in changed if place.is_copy]:
            self._places = {key: each for key, each in self._places.items() if key not in copies}
        return [place for _, place in changed]
