"""One column of NumPy, pandas, Polars or Arrow, as numbers or texts. Only NumPy is imported."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._arrays import F64, Array, to_floats, to_numpy
from ._core import Error

_EXACT_INTEGERS = 2.0**53
_MOST_CLASSES = 4096  # The engine's limit.


class Texts(NamedTuple):
    codes: Array  # Each row's position among the distinct texts. A missing one is "".
    distinct: list[str]
    were_strings: bool


class Repeated(NamedTuple):
    """Stands for the columns that share a name. It is an error only to read it."""

    name: Any


def as_array(data: Any) -> Array:
    array = to_numpy(data)
    # NumPy would spell out the numbers and the NaNs among a list's texts.
    return (
        np.array(data, object)
        if isinstance(data, (list, tuple)) and array.dtype.kind == "U"
        else array
    )


def holds_text(array: Array) -> bool:
    return array.dtype.kind in "OUST"


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def spelled(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, (bool, np.bool_)):
        return str(int(value))
    if isinstance(value, (float, np.floating)):
        return "" if value != value else repr(float(value)).removesuffix(".0")
    return "" if _is_missing(value) else str(value)


def _has_strings(values: Any) -> bool:
    return any(isinstance(value, (str, bytes)) for value in values)


def _texts(codes: Any, distinct: Any, were_strings: bool | None = None) -> Texts:
    """A code of -1 is a missing cell."""
    words = [*map(spelled, distinct), ""]
    codes = np.ascontiguousarray(codes, np.int32) % np.int32(len(words))
    return Texts(codes, words, _has_strings(distinct) if were_strings is None else were_strings)


def _type_name(column: Any) -> str:
    return str(column.type if _is_arrow(column) else getattr(column, "dtype", ""))


def _is_arrow(column: Any) -> bool:
    return hasattr(column, "dictionary_encode")


def _arrow_dictionary(column: Any) -> Any:
    whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    return whole.dictionary_encode()


def is_declared(column: Any) -> bool:
    """Whether its type says that it is categorical."""
    return _type_name(column).startswith(("category", "Categorical", "Enum", "dictionary"))


def order_of(column: Any) -> list[str]:
    """The levels of a type that has an order, and otherwise none."""
    name = _type_name(column)
    if name.startswith("Enum") or (name == "category" and column.dtype.ordered):
        return list(map(spelled, column.dtype.categories))
    if name.startswith("dictionary"):
        own = column if _is_arrow(column) else getattr(column, "array", column).__arrow_array__()
        if own.type.ordered:
            return list(map(spelled, _arrow_dictionary(own).dictionary.to_pylist()))
    return []


def _texts_by_library(column: Any, as_text: bool) -> Texts | None:
    """Where its own library can find the distinct cells, and they are not to be numbers."""
    name, dtype = _type_name(column), getattr(column, "dtype", None)
    if _is_arrow(column):
        if (
            is_declared(column)
            or name.endswith("string")
            or (as_text and name.startswith(("int", "uint")))
        ):
            encoded = _arrow_dictionary(column)
            return _texts(
                encoded.indices.cast("int32").fill_null(-1), encoded.dictionary.to_pylist()
            )
    elif _has_pandas_dtype(column):
        if as_text or (column.dtype.kind == "O" and not name.startswith("decimal")):
            return _texts(*column.factorize())
    elif hasattr(column, "to_physical") and dtype is not None:
        is_whole = dtype.is_integer()
        if is_declared(column) or name == "String" or (as_text and is_whole):
            distinct = column.drop_nulls().unique().cast(str)
            codes = column.cast(str).replace_strict(
                distinct, range(len(distinct)), default=-1, return_dtype=int
            )
            return _texts(codes.to_numpy(), distinct, not is_whole)
    return None


def _has_pandas_dtype(column: Any) -> bool:
    return hasattr(column, "factorize") and not isinstance(column.dtype, np.dtype)


def cells_of(column: Any, name: str, as_text: bool) -> Array | Texts:
    """`as_text` keeps the digits of long whole numbers."""
    if isinstance(column, Repeated):
        raise Error(f"two columns are named {column.name!r}. Rename one of them.")
    if (texts := _texts_by_library(column, as_text)) is not None:
        return texts
    kind = column.dtype.kind if _has_pandas_dtype(column) else "O"
    if kind in "biuf":
        column = column.to_numpy(F64, na_value=np.nan)
    array = as_array(column)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise Error(f"{name} has the shape {array.shape}, but must have one value for each row")
    if kind in "mM" or array.dtype.kind in "mM":
        raise Error(f"{name} holds dates or durations. Convert it to numbers, or ignore it.")
    if array.dtype.kind in "iu" and not as_text:
        return array.astype(F64)
    if not holds_text(array) and array.dtype.kind not in "iu":
        return array if array.dtype == F64 and array.flags.aligned else to_floats(array, name)
    values = array.tolist()
    were_strings = _has_strings(values)
    if not as_text and not were_strings:
        try:
            return np.array([math.nan if _is_missing(v) else float(v) for v in values])
        except (TypeError, ValueError):
            raise Error(f"{name} holds objects that are neither numbers nor text") from None
    seen: dict[str, int] = {}
    words = (value if type(value) is str else spelled(value) for value in values)
    return _texts([seen.setdefault(word, len(seen)) for word in words], seen, were_strings)


def may_be_long_codes(cells: Array | Texts) -> bool:
    """Whether they could be classes that a float cannot tell apart."""
    return (
        not isinstance(cells, Texts)
        and bool(np.any((cells >= _EXACT_INTEGERS) | (cells <= -_EXACT_INTEGERS)))
        and len(np.unique(cells)) <= _MOST_CLASSES
    )
