"""Refusals, and the lines of a program that an error may name."""

import sysconfig
from pathlib import Path

_NOT_THE_USERS = (str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), "<frozen")


class Unsupported(Exception):
    """A rule's reason for refusing. The front end adds the operation's name and the user's line."""


def is_users(file_name: str) -> bool:
    """Whether the file lies outside Python and its installed libraries."""
    return "-packages/" not in file_name and not file_name.startswith(_NOT_THE_USERS)
