"""Tables and lists of values, read so that every mistake is found in one pass."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from briefs.compose.text import excerpt
from briefs.config import values

MOST_IN_A_LIST = 1000

Read = Callable[[Any], Any]


class Invalid(ValueError):
    """Every mistake, as (key, message). The key of a value inside a table is dotted: `reader.github`."""

    def __init__(self, mistakes: Iterable[tuple[str, str]]) -> None:
        self.mistakes = list(mistakes)
        super().__init__("; ".join(f"{key}: {message}" if key else message for key, message in self.mistakes))


def mistakes_in(key: str, error: ValueError) -> list[tuple[str, str]]:
    inner = error.mistakes if isinstance(error, Invalid) else [("", str(error))]
    return [(".".join(filter(None, [key, subkey])), message) for subkey, message in inner]


def plain_key(key: str) -> str:
    """`Max-Lines` is `max_lines`."""
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def table(raw: object, readers: Mapping[str, Read], required: Iterable[str] = ()) -> dict[str, Any]:
    """Only the keys that were given, in the order of `readers`."""
    if not isinstance(raw, dict):
        raise values.expected(f"a table with the keys {', '.join(readers)}", raw)
    clean, seen, mistakes = {}, set(), []
    for typed, value in raw.items():
        key = plain_key(typed)
        if key not in readers:
            hint = values.nearest(key, readers) or f" (the keys are {', '.join(readers)})"
            mistakes.append((excerpt(typed, 60) or '""', f"unknown key{hint}"))
        elif key in seen:
            mistakes.append((key, "it is given twice"))
        else:
            seen.add(key)
            try:
                clean[key] = readers[key](value)
            except ValueError as error:
                mistakes += mistakes_in(key, error)
    mistakes += [(key, "it is required") for key in required if key not in seen]
    if mistakes:
        raise Invalid(mistakes)
    return {key: clean[key] for key in readers if key in clean}


def many(read: Read) -> Callable[[object], list[Any]]:
    """One value counts as a list of one."""

    def read_all(raw: object) -> list[Any]:
        given = list(raw) if isinstance(raw, list | tuple) else [raw]
        if len(given) > MOST_IN_A_LIST:
            raise ValueError(f"expected at most {MOST_IN_A_LIST:,} values, not {len(given):,}")
        clean, mistakes = [], []
        for value in given:
            try:
                clean.append(read(value))
            except ValueError as error:
                mistakes += mistakes_in("", error)
        if mistakes:
            raise Invalid(mistakes)
        return clean

    return read_all
