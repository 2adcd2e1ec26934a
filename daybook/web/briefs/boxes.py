"""The file's lists and tables as text in a box, and back. What the values may be is for `spec.parse` to say."""

import csv
import io
import json
import re
import tomllib
from collections.abc import Iterable
from typing import Any

import tomli_w

from briefs.config import values

LONGEST_SOURCE = 20_000  # with its lists of words
_OPTION = re.compile(r"[ ,]+(?:([a-z_-][\w-]*) ?= ?\"?([\w.-]*)\"?|(share[_-]private))$", re.IGNORECASE)
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_JSON_OPTION = re.compile(rf"[ ,]+([a-z_-][\w-]*) ?= ?(\[(?:[ ,\d]|{_QUOTED})*+\]|{_QUOTED})", re.IGNORECASE)


def read_list(text: str) -> list[str]:
    """Parted by commas or lines. Double quotes keep a comma in."""
    found = []
    for line in _lines(text):
        try:
            found += next(csv.reader([line], skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise values.expected("double quotes only around a whole value", line) from error
    return [value.strip() for value in found if value.strip()]


def show_list(items: Iterable[str]) -> str:
    return ", ".join(map(_quoted, items))


def read_sources(text: str) -> list[dict[str, Any]]:
    sources = []
    for line in _lines(text):
        options: dict[str, Any] = {}
        if len(line) > LONGEST_SOURCE:
            raise values.expected("one source on each line", line)
        for key, typed in _JSON_OPTION.findall(line):
            if key in options:
                raise ValueError(f"{key} is given twice for one source")
            options[key] = _read_json(typed)
        line = _JSON_OPTION.sub("", line)
        if len(line) > 2 * values.LONGEST_TEXT:
            raise values.expected("one source on each line", line)
        while option := _OPTION.search(line):
            key = option[1] or option[3]
            if key in options:
                raise ValueError(f"{key} is given twice for one source")
            options[key], line = option[2] if option[1] else "true", line[: option.start()]
        sources += [options | {"from": spelling} for spelling in read_list(line)]
    return sources


def show_sources(sources: Iterable[str | dict[str, Any]]) -> str:
    lines = []
    for source in sources:
        options = {"from": source} if isinstance(source, str) else dict(source)
        spelling = _quoted(options.pop("from"))
        lines.append(" ".join([spelling, *(f"{key}={_show_option(value)}" for key, value in options.items())]))
    return "\n".join(lines)


def _read_json(typed: str) -> Any:
    try:
        return json.loads(typed)
    except ValueError as error:
        raise values.expected('a list such as ["refund", "lost parcel"], or "quoted text"', typed) from error


def _show_option(value: object) -> str:
    if isinstance(value, list):
        return json.dumps([_show_mute(one) if isinstance(one, dict) else one for one in value], ensure_ascii=False)
    if isinstance(value, str):
        return value if re.fullmatch(r"[\w.-]+", value) else json.dumps(value, ensure_ascii=False)
    return str(value).lower()


def read_mutes(text: str) -> list[dict[str, str]]:
    return [values.mute(typed) for typed in read_list(text)]


def show_mutes(mutes: Iterable[str | dict[str, str]]) -> str:
    return show_list(map(_show_mute, mutes))


def _show_mute(mute: str | dict[str, str]) -> str:
    words, until = (mute, None) if isinstance(mute, str) else (mute["words"], mute.get("until"))
    return f"{words} until {until or 'forever'}" if until or values.has_an_end(words) else words


def read_people(text: str) -> dict[str, str]:
    people: dict[str, str] = {}
    for line in _lines(text):
        if len(pair := re.sub(r'[=,"]|: ', " ", line).split()) != 2:
            raise values.expected("a GitHub login and a Slack id, such as ada = U0456789123", line)
        if people.setdefault(pair[0], pair[1]) != pair[1]:
            raise ValueError(f"{pair[0]} is given twice")
    return people


def show_people(people: dict[str, str]) -> str:
    return "\n".join(f"{login} = {person}" for login, person in people.items())


def read_options(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise values.expected('lines such as chat.username = "Morning"', text) from error


def show_options(options: dict[str, Any]) -> str:
    return tomli_w.dumps(options)


def _lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def _quoted(value: str) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow([value])
    return text.getvalue()
