"""The calls that a job makes, and their answers. Every door carries these and no others.

The caller names each run, block and attempt, and numbers its advances. A call that is repeated after a lost answer
therefore changes nothing more, and gets the original answer. A call checks its own values as it is made.
"""

import json
import math
import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from daybook.jobs import positions

LONGEST_KEY = 500
LONGEST_ID = 2000
LONGEST_REASON = 2000
LARGEST_POSITION = 4000  # characters of JSON
LARGEST_PAYLOAD = 100_000
DEEPEST = 50
LONGEST_DOUBT = 7 * 86400  # seconds
LONGEST_WINDOW = 3650 * 86400

_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_encode = json.JSONEncoder(sort_keys=True, allow_nan=False, separators=(",", ":")).encode

State = Literal["pending", "sending", "confirmed", "uncertain", "rejected", "skipped", "unrecoverable"]


@dataclass(frozen=True)
class Effect:
    """What the ledger knows of one key."""

    key: str
    state: State
    evidence: Literal["response", "read_back", "attested", "reported"] | None = None
    """What a confirmed effect rests on: `send` returned, `find` found it, a person vouched, or an agent said so."""
    remote_id: str | None = None
    payload_changed: bool = False
    """The key was settled with another payload than the one that was just offered. Nothing was sent."""
    reason: str = ""
    """Why it is not confirmed."""


@dataclass(frozen=True)
class Place:
    """Where a source stands."""

    cursor: Any
    bookmark: Any


@dataclass(frozen=True)
class Step:
    """What to do about an effect: nothing more, look for it and offer it again, or send it once and report."""

    action: Literal["none", "look", "send"]
    effect: Effect
    attempts: int
    """How many attempts the key has had, or 0 once it is settled. A look names this, to say what it came after."""
    place: Place | None = None


@dataclass(frozen=True)
class Done:
    pass


@dataclass(frozen=True, kw_only=True)
class Call[A]:
    run: str
    """A name of the caller's choosing, such as a UUID."""

    path: ClassVar[str]
    answer: ClassVar[type]

    def __post_init__(self) -> None:
        _check(self)


@dataclass(frozen=True, kw_only=True)
class StartRun(Call[Done]):
    """Begin a run of the job."""

    job: str
    path, answer = "runs/start", Done


@dataclass(frozen=True, kw_only=True)
class EndRun(Call[Done]):
    """End the run, with the error that stopped it, if any."""

    error: str | None = None
    path, answer = "runs/end", Done


@dataclass(frozen=True, kw_only=True)
class OpenSource(Call[Place]):
    """Begin a block: one read of a source, from its bookmark. It takes over from any earlier block."""

    block: str
    source: str
    start: Any = None
    path, answer = "sources/open", Place


@dataclass(frozen=True, kw_only=True)
class Advance(Call[Place]):
    """All up to this position has been offered or skipped. A block numbers its moves from 1."""

    block: str
    number: int
    position: Any
    path, answer = "sources/advance", Place


@dataclass(frozen=True, kw_only=True)
class Lose(Advance):
    """The source has discarded the span from the cursor to this position. It counts as one of the block's moves."""

    reason: str
    path = "sources/lost"


@dataclass(frozen=True, kw_only=True)
class CloseSource(Call[Place]):
    """End a block. It read everything, stopped early on purpose, failed to read, or was stopped by Daybook's error."""

    block: str
    how: Literal["whole", "behind", "failed", "stopped"]
    reason: str | None = None
    path, answer = "sources/close", Place


@dataclass(frozen=True)
class Look:
    """What a look at the destination gave: an id, nothing, or an error."""

    attempts: int
    remote_id: str | None = None
    error: str | None = None
    is_word: bool = False
    """An agent says that it saw the effect, where otherwise code did."""

    def __post_init__(self) -> None:
        _check(self)


@dataclass(frozen=True, kw_only=True)
class Offer(Call[Step]):
    """Ask whether to send a key. With "send" the attempt is committed: make one request, and report its outcome."""

    key: str
    attempt: str | None = None
    """The name for the attempt. Without one, a look is recorded and nothing may be sent."""
    block: str | None = None
    payload: Any = None
    doubt_after: float = 60
    idempotent_for: float | None = None
    can_look: bool = False
    look: Look | None = None
    path, answer = "effects/offer", Step


@dataclass(frozen=True, kw_only=True)
class Report(Call[Step]):
    """The outcome of an attempt. It counts however late it comes."""

    attempt: str
    outcome: Literal["sent", "not_applied", "rejected", "unknown"]
    remote_id: str | None = None
    reason: str | None = None
    is_word: bool = False
    """An agent says so, where otherwise code saw the destination's answer."""
    block: str | None = None
    path, answer = "effects/report", Step


@dataclass(frozen=True, kw_only=True)
class Skip(Call[Step]):
    """Decide to do nothing about a key. Only a new or pending one is changed."""

    key: str
    reason: str
    block: str | None = None
    path, answer = "effects/skip", Step


def as_json(value: object) -> str:
    return _encode(value)


def as_reason(text: str) -> str:
    """An error's own words, made fit to be a reason: recording a failure must not fail."""
    return _UNSTORABLE.sub("\ufffd", text.strip()[:LONGEST_REASON]) or "no reason was given"


def storable_json(text: str) -> Any:
    """The value of this JSON, without the characters that PostgreSQL refuses."""
    value = json.loads(text)
    if "\\u" not in text:
        return value
    escaped = re.sub(
        r"\\(u0000|.)", lambda m: "\ufffd" if m[1] == "u0000" else m[0], json.dumps(value, ensure_ascii=False)
    )
    return json.loads(_UNSTORABLE.sub("\ufffd", escaped))


def _check(call: object) -> None:
    """None passes only where it is the field's default."""
    for field, value in vars(call).items():
        if (check := _CHECKS.get(field)) and (value is not None or getattr(type(call), field, ...) is not None):
            check(field, value)


def _name(field: str, value: object) -> None:
    if not isinstance(value, str) or not _NAME.fullmatch(value):
        raise ValueError(f"The name of the {field} must be 1 to 64 letters, digits, hyphens or underscores.")


def _text(longest: int) -> Any:
    def check(field: str, value: object) -> None:
        if not isinstance(value, str):
            raise TypeError(f"The {field} must be text, not {type(value).__name__}.")
        if not value.strip() or len(value) > longest:
            raise ValueError(f"The {field} must have 1 to {longest:,} characters, and not only spaces.")
        if _UNSTORABLE.search(value):
            raise ValueError(f"The {field} holds a null character or half of a surrogate pair, which cannot be stored.")

    return check


def _json(field: str, value: object, largest: int = LARGEST_PAYLOAD) -> None:
    try:
        size = len(as_json(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise TypeError(f"The {field} must be a JSON value: {error}.") from None
    if size > largest:
        raise ValueError(f"The {field} takes {size:,} characters as JSON, and the most is {largest:,}.")
    if size > 2 * DEEPEST and _is_deeper(value, DEEPEST):
        raise ValueError(f"The {field} is nested more than {DEEPEST} deep.")


def _is_deeper(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list | tuple):
        return False
    return not depth or any(
        _is_deeper(item, depth - 1) for item in (value.values() if isinstance(value, dict) else value)
    )


def _position(field: str, value: object) -> None:
    _json(field, value, LARGEST_POSITION)
    try:
        positions.encode(positions.decode(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"The {field} cannot be read as a position: {error}") from None


def _number(least: float, most: float) -> Any:
    def check(field: str, value: object) -> None:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise TypeError(f"{field} must be a number, not {type(value).__name__}.")
        if not least <= value <= most or math.isnan(value):
            raise ValueError(f"{field} must be from {least:,} to {most:,}.")

    return check


_CHECKS = {
    "run": _name,
    "block": _name,
    "attempt": _name,
    "job": _text(64),
    "source": _text(200),
    "key": _text(LONGEST_KEY),
    "remote_id": _text(LONGEST_ID),
    "reason": _text(LONGEST_REASON),
    "error": _text(LONGEST_REASON),
    "start": _position,
    "position": _position,
    "payload": _json,
    "number": _number(1, 2**53),
    "attempts": _number(0, 2**31),
    "doubt_after": _number(0.001, LONGEST_DOUBT),
    "idempotent_for": _number(0, LONGEST_WINDOW),
}
