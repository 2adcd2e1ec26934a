"""The brief file: TOML, with `[defaults]` and any number of `[[brief]]`."""

import io
import json
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w

from briefs.config import values
from briefs.config.spec import Spec, parse, read_keys
from briefs.config.tables import Invalid, many, plain_key, table
from ledger.errors import Refused

MOST_BYTES = 5_000_000
MOST_MISTAKES_SHOWN = 50


def load(path: Path) -> list[Spec]:
    """Raises `Refused`, naming every mistake, unless the whole file is right."""
    try:
        return _specs(_document(_text(path)))
    except Invalid as invalid:
        lines = [f"{key}: {message}" if key else message for key, message in invalid.mistakes]
        if (more := len(lines) - MOST_MISTAKES_SHOWN) > 0:
            lines[MOST_MISTAKES_SHOWN:] = [f"and {more:,} more"]
        raise Refused("\n  ".join([f"Nothing in {path} was applied.", *lines])) from invalid


def dump(descriptions: Iterable[dict[str, Any]]) -> str:
    return "\n".join(tomli_w.dumps({"brief": [description]}) for description in descriptions)


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise Invalid([("", f"It is larger than {MOST_BYTES:,} bytes.")])
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()  # UTF-8 or UTF-16, any line ends
    except OSError as error:
        raise Invalid([("", f"It could not be opened: {error.strerror}.")]) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid([(f"line {line}", "it is not UTF-8; save the file as UTF-8")]) from error


def _document(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        message = f"It is not valid TOML: {error}."
        if place := re.search(r"at line (\d+), column (\d+)", message):
            line, column = text.split("\n")[int(place[1]) - 1], int(place[2])
            # A curly quote or a no-break space looks right, so it is named.
            if not (character := line[column - 1 : column]).isascii():
                message += f" There is a {unicodedata.name(character, 'special character').lower()} there."
        raise Invalid([("", message)]) from error


def _specs(document: dict[str, Any]) -> list[Spec]:
    top = table(document, {"defaults": _raw_table, "brief": many(_raw_table)})
    defaults, briefs = top.get("defaults", {}), top.get("brief", [])
    if not briefs:
        raise Invalid([("", "It has no brief. Begin each one with a line that says [[brief]].")])
    specs, mistakes, inherited = [], [], []
    try:
        read_keys(defaults)
    except Invalid as invalid:
        inherited = invalid.mistakes
        mistakes += [(f"[defaults], {key}", message) for key, message in inherited]
    for position, own in enumerate(briefs, 1):
        own_keys = {plain_key(key): value for key, value in own.items()}
        try:
            specs.append(parse({key: value for key, value in defaults.items() if plain_key(key) not in own_keys} | own))
        except Invalid as invalid:
            name = f"brief {values.shown(own_keys['slug']) if 'slug' in own_keys else f'number {position}'}"
            mistakes += [(f"{name}, {key}", why) for key, why in invalid.mistakes if (key, why) not in inherited]
    for slug, count in Counter(spec.slug for spec in specs).items():
        if count > 1:
            mistakes.append((f'brief "{slug}", slug', f"{count} briefs have it, and each needs its own"))
    if mistakes:
        raise Invalid(mistakes)
    return specs


def _raw_table(raw: object) -> dict[str, Any]:
    if not isinstance(raw, dict):
        raise values.expected("a table", raw)
    return raw
