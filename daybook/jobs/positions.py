"""Positions as JSON. A datetime or a tuple is wrapped in an object of one key, so that it comes back as it went in."""

from datetime import datetime
from typing import Any

DATETIME, TUPLE, OBJECT = "$datetime", "$tuple", "$object"
DEEPEST = 20


def encode(position: object, depth: int = 0) -> Any:
    if depth > DEEPEST:
        raise ValueError(f"A position is nested at most {DEEPEST} deep.")
    match position:
        case None | str() | int() | float():
            return position
        case datetime() if position.utcoffset() is not None:
            return {DATETIME: position.isoformat()}
        case datetime():
            raise TypeError("A datetime in a position needs a time zone, such as tzinfo=datetime.UTC.")
        case list() | tuple():
            items = [encode(item, depth + 1) for item in position]
            return items if isinstance(position, list) else {TUPLE: items}
        case dict() if all(isinstance(key, str) for key in position):
            fields = {key: encode(value, depth + 1) for key, value in position.items()}
            return {OBJECT: fields} if _tag(fields) else fields
    kind = "dict whose keys are not all text" if isinstance(position, dict) else type(position).__name__
    raise TypeError(f"A position holds JSON values, tuples and aware datetimes, not a {kind}.")


def decode(stored: Any) -> Any:
    """Raises `ValueError` or `TypeError` for a wrapper that `encode` could not have made."""
    if isinstance(stored, list):
        return [decode(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    tag = _tag(stored)
    if tag == DATETIME:
        return datetime.fromisoformat(stored[tag])
    if tag == TUPLE:
        return tuple(decode(stored[tag]))
    return {key: decode(value) for key, value in dict(stored[tag] if tag else stored).items()}


def _tag(fields: dict[str, Any]) -> str | None:
    return next((key for key in fields if key in (DATETIME, TUPLE, OBJECT)), None) if len(fields) == 1 else None
