"""The engine's messages name the command's options. These name Python's arguments."""

import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ._core import Error

_TEXT = r'"(?:[^"\\]|\\.)*"'
_OPTION = re.compile(
    rf"{_TEXT}|(?<![\w-])--(?P<name>[a-z][a-z0-9-]*)"
    rf"(?: (?P<value>{_TEXT}|FILE\.npy|\w+:\w+|mean\b|drop\b|error\b|none\b|scatter\b"
    r"|point\b|comma\b|space\b))?"
)
_SPELLINGS = {"no-intercept": "intercept=False", "as": "output", "labels": "y", "bound": "bounds"}


def _respell(found: re.Match[str]) -> str:
    name, value = found["name"], found["value"]
    if name is None:
        return found[0]  # The user's own text.
    name = _SPELLINGS.get(name, name.replace("-", "_"))
    if value is None or value == "FILE.npy":
        return name
    return f"{name}=[{value}]" if value.startswith('"') else f'{name}="{value}"'


def reworded(message: str) -> str:
    return _OPTION.sub(_respell, message)


@contextmanager
def python_wording() -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (reworded(str(error)),)
        raise


def warn(messages: Iterable[str], category: type[Warning] = UserWarning) -> None:
    """At the first caller outside the package."""
    for message in messages:
        frame: Any = sys._getframe()
        level = 1
        while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
            frame, level = frame.f_back, level + 1
        warnings.warn(reworded(message), category, stacklevel=level)


def set_fields(options: Any, fields: dict[str, Any]) -> None:
    """Sets the extension's options, but for those that are None."""
    for name, value in fields.items():
        if value is None:
            continue
        try:
            setattr(options, name, value)
        except TypeError:
            raise TypeError(f"{name} is {value!r}, which is not of its type or range") from None
