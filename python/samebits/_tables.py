"""Paths, arrays and data frames, as the engine's tables. Neither pandas nor Polars is imported."""

import math
import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._arrays import F32, F64, Array, to_floats, to_numpy
from ._core import Error, Table
from ._messages import set_fields, warn

# By column, whether it must be named as categorical.
Verdicts: TypeAlias = dict[str, bool | None]


class Texts(NamedTuple):
    codes: Array  # Each row's position among the distinct texts. A missing one is "".
    distinct: list[str]


def is_path(data: Any) -> bool:
    return isinstance(data, (str, os.PathLike))


def text_format(**given: Any) -> _core.TextFormat:
    set_fields(format := _core.TextFormat(), given)
    return format


def file_table(path: Any, format: _core.TextFormat, written: list[str]) -> Table:
    table, warnings = Table.read(path, format, written)
    warn(warnings)
    return table


def is_sparse(data: Any) -> bool:
    return hasattr(data, "tocsr") and hasattr(data, "nnz")


def sparse_table(matrix: Any, name: str, columns: dict[str, Any] | None = None) -> Table:
    """A SciPy matrix, with other columns beside it. Canonical f64 CSR is not copied."""
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise Error(f"{name} has the shape {matrix.shape}, but must be rows by one or more columns")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    for key, column in (columns or {}).items():
        if len(column) != rows.shape[0]:
            raise Error(f"{key} has {len(column)} values, but {name} has {rows.shape[0]} rows")
    table = column_table(columns, name)[0] if columns else Table.of_columns(name, rows.shape[0], [])
    starts, indices = rows.indptr.astype(np.int64), np.ascontiguousarray(rows.indices, np.int32)
    table.add_sparse(rows.shape[1], starts, indices, to_floats(rows.data, name))
    return table


def columns_of(data: Any) -> dict[str, Any] | None:
    """By name, if it is a data frame or a mapping."""
    if is_sparse(data):  # One kind is a dict.
        return None
    if isinstance(data, Mapping):
        pairs = list(data.items())
    elif hasattr(data, "get_columns"):
        pairs = [(column.name, column) for column in data.get_columns()]
    elif hasattr(data, "columns") and hasattr(data, "items"):
        pairs = list(data.items())
    elif isinstance(data, np.ndarray) and data.dtype.names:
        pairs = [(name, data[name]) for name in data.dtype.names]
    else:
        return None
    columns: dict[str, Any] = {}
    for name, column in pairs:
        if columns.setdefault(str(name), column) is not column:
            raise Error(f"two columns are named {name!r}. Rename one of them.")
    return columns


def _array(data: Any) -> Array:
    array = to_numpy(data)
    # NumPy would spell out the numbers and the NaNs among a list's texts.
    return (
        np.array(data, object)
        if isinstance(data, (list, tuple)) and array.dtype.kind == "U"
        else array
    )


def matrix_of(data: Any, name: str) -> Array:
    matrix = _array(data)
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise Error(f"{name} has the shape {matrix.shape}, but must be rows by one or more columns")
    return matrix


def by_position(matrix: Array) -> dict[str, Any]:
    return {f"x{i}": column for i, column in enumerate(matrix.T)}


def holds_text(matrix: Array) -> bool:
    return matrix.dtype.kind in "OUST"


def matrix_table(matrix: Array, name: str) -> Table:
    """Without a copy, if it is row-major floats."""
    return Table.over_matrix(name, to_floats(matrix, name, F32 if matrix.dtype == F32 else F64))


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


def _texts(codes: Any, distinct: Any) -> Texts:
    """A code of -1 is a missing cell."""
    words = [*map(spelled, distinct), ""]
    return Texts(np.ascontiguousarray(codes, np.int32) % np.int32(len(words)), words)


def _is_declared(column: Any) -> bool:
    return str(getattr(column, "dtype", "")).startswith(("category", "Categorical", "Enum"))


def _cells(column: Any, name: str, as_text: bool) -> Array | Texts:
    """`as_text` keeps the digits of long whole numbers."""
    dtype = getattr(column, "dtype", None)
    if hasattr(column, "factorize") and not isinstance(dtype, np.dtype):  # pandas' own dtypes.
        if dtype.kind == "O" or as_text:  # type: ignore[union-attr]
            return _texts(*column.factorize())
        if dtype.kind in "biuf":  # type: ignore[union-attr]
            column = column.to_numpy(F64, na_value=np.nan)
    elif hasattr(column, "to_physical") and (
        _is_declared(column) or str(dtype) == "String" or (as_text and column.dtype.is_integer())
    ):
        distinct = column.drop_nulls().unique().cast(str)
        codes = column.cast(str).replace_strict(
            distinct, range(len(distinct)), default=-1, return_dtype=int
        )
        return _texts(codes.to_numpy(), distinct)
    array = _array(column)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise Error(f"{name} has the shape {array.shape}, but must have one value for each row")
    if array.dtype.kind in "mM":
        raise Error(f"{name} holds dates or durations. Convert it to numbers, or ignore it.")
    if not holds_text(array) and not (as_text and array.dtype.kind in "iu"):
        return array if array.dtype == F64 and array.flags.aligned else to_floats(array, name)
    values = array.tolist()
    if not as_text and not any(isinstance(value, (str, bytes)) for value in values):
        try:
            return np.array([math.nan if _is_missing(v) else float(v) for v in values])
        except (TypeError, ValueError):
            raise Error(f"{name} holds objects that are neither numbers nor text") from None
    seen: dict[str, int] = {}
    words = (value if type(value) is str else spelled(value) for value in values)
    return _texts([seen.setdefault(word, len(seen)) for word in words], seen)


def _must_be_named(column: Any, cells: Array | Texts) -> bool | None:
    """Whether it is categorical by its type, though the engine would take it for numbers.

    None leaves that to the rows of other ranks.
    """
    words = set(cells.distinct) - {""} if isinstance(cells, Texts) else set()
    numbers = [value for value in map(_core.parse_cell, words) if math.isfinite(value)]
    if len(set(numbers)) < len(numbers) == len(words):
        warn(["levels that spell the same number, such as 1.1 and 1.10, count as one"])
    if not words or _is_declared(column):
        return bool(numbers) or None
    return len(numbers) == len(words)


def named_by_all(verdicts: Verdicts) -> list[str]:
    """The columns to name as categorical. Every rank must call it."""
    wanted, refused = (
        _core.from_all_ranks([name for name, own in verdicts.items() if own is verdict])
        for verdict in (True, False)
    )
    return [name for name in wanted if name not in refused]


def column_table(
    columns: dict[str, Any],
    source: str,
    categorical: Collection[str] = (),
    unused: Collection[str] = (),
) -> tuple[Table, Verdicts]:
    """The table, and whether each column must be named as categorical."""
    cells: dict[str, Array | Texts] = {}
    for name, column in columns.items():
        place = source if name == source else f"{source}, column {name!r},"
        if name not in unused:
            cells[name] = _cells(column, place, name in categorical)
    lengths = {len(each.codes if isinstance(each, Texts) else each) for each in cells.values()}
    if len(lengths) != 1:
        raise Error(f"{source} must have columns of one length, but has those of {sorted(lengths)}")
    rows = lengths.pop()
    blank = np.broadcast_to(math.nan, rows)
    table = Table.of_columns(source, rows, [cells.get(name, blank) for name in columns])
    table.names, table.named = list(columns), True
    return table, {name: _must_be_named(columns[name], each) for name, each in cells.items()}
