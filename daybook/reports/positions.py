"""A job's positions and payloads, for people to read and to type."""

import json
from datetime import datetime
from typing import Any

from daybook.jobs import calls, positions
from daybook.reports.times import instant
from ledger.errors import Refused
from ledger.models import Cursor


def as_text(value: Any, indent: int | None = None) -> str:
    """A payload or a position as JSON, with every unprintable character escaped, so that none can hide or act."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return "".join(char if char.isprintable() or char == "\n" else json.dumps(char)[1:-1] for char in text)


def shown(stored: str) -> str:
    return as_text(json.loads(stored))


def typed(text: str, cursor: Cursor) -> str:
    """The position to store. Text and times need no quotes where the job's own positions are such."""
    try:
        position = _read(text.strip(), cursor)
        stored = calls.as_json(positions.encode(position))
    except (TypeError, ValueError, RecursionError) as error:
        example = shown(cursor.position)
        raise Refused(f"That is not a position ({error}). Write it as JSON, as the cursor is: {example}") from error
    if len(stored) > calls.LARGEST_POSITION:
        raise Refused(f"The position takes {len(stored):,} characters, and the most is {calls.LARGEST_POSITION:,}.")
    return stored


def _read(text: str, cursor: Cursor) -> object:
    current = positions.decode(json.loads(cursor.position))
    if text and text != "null" and not text.startswith(('"', "{")):
        if isinstance(current, str):
            return text
        if isinstance(current, datetime):
            return instant(text, cursor.job.zone)
    position = positions.decode(json.loads(text))
    return tuple(position) if isinstance(position, list) and isinstance(current, tuple) else position
