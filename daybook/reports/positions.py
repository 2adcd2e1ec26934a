"""A job's positions and payloads, for people to read and to type."""

import json
from datetime import datetime
from itertools import chain, repeat
from typing import Any
from zoneinfo import ZoneInfo

from briefs.compose.text import counted
from daybook.jobs import calls, positions
from daybook.reports.times import instant
from ledger.errors import Refused
from ledger.models import Cursor
from reconciliation.cursor_moves import Preview


def as_text(value: Any, indent: int | None = None) -> str:
    """A payload or a position as JSON, with every unprintable character escaped, so that none can hide or act."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return "".join(char if char.isprintable() or char == "\n" else json.dumps(char)[1:-1] for char in text)


def shown(stored: str) -> str:
    return position_text(json.loads(stored))


def position_text(value: Any) -> str:
    """As it may be typed back: a time is text and a tuple a list, without the wrappers that store them."""
    return as_text(json.loads(json.dumps(positions.decode(value), default=datetime.isoformat)))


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


def consequences(plan: Preview) -> list[str]:
    """What a move would do, in sentences. Positions are never compared, so either direction may be meant."""
    said = [
        "The job’s next run reads from the new position, and a read that is under way is stopped.",
        "If the position lies ahead, what lies between is never offered, and you answer for it.",
        "If it lies behind, keys that are settled are not sent again.",
    ]
    if plan.effects:
        waiting = counted(plan.effects, "unsettled effect stays", "unsettled effects stay")
        said.append(f"{waiting} open. Any that the next whole read does not offer gets a review.")
    if plan.gaps:
        said.append(f"{counted(plan.gaps, 'lost span stays', 'lost spans stay')} open, for a person to close.")
    return said


def _read(text: str, cursor: Cursor) -> object:
    current = positions.decode(json.loads(cursor.position))
    if text and text != "null" and not text.startswith(('"', "{")):
        if isinstance(current, str):
            return text
        if isinstance(current, datetime):
            return instant(text, cursor.job.zone)
    return _shaped_like(current, positions.decode(json.loads(text)), cursor.job.zone)


def _shaped_like(model: object, given: object, zone: ZoneInfo) -> object:
    """JSON has neither times nor tuples, so the job's own position says where they belong."""
    if isinstance(model, datetime) and isinstance(given, str):
        return instant(given, zone)
    if isinstance(model, tuple | list) and isinstance(given, list):
        items = [_shaped_like(like, item, zone) for like, item in zip(chain(model, repeat(None)), given, strict=False)]
        return tuple(items) if isinstance(model, tuple) else items
    if isinstance(model, dict) and isinstance(given, dict):
        return {key: _shaped_like(model.get(key), value, zone) for key, value in given.items()}
    return given
