"""Replaying labelled chat, one morning at a time, and comparing what would get a line with the labels."""

import gzip
import json
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from briefs.attention.channel import HOUR
from briefs.attention.conversations import Setting, conversations, is_for_small_talk
from briefs.attention.cues import shortened
from briefs.attention.messages import Conversation, Message, Verdict

DAY, MORNING = 24 * HOUR, 9 * HOUR
TOP = 3  # an urgent matter must be among this many first lines
_MENTION = re.compile(r"(?<![\w<])@([^\s,:.!?)]+)")


# From the time, each channel's messages and the rules' conversations, to the verdicts that count.
Adviser = Callable[[float, Mapping[str, Sequence[Message]], Sequence[Conversation]], list[Verdict]]


@dataclass(frozen=True)
class Row:
    message: Message
    channel: str
    label: bool | None
    is_urgent: bool
    same_as: str


@dataclass(frozen=True)
class Score:
    right: int
    noise: list[tuple[Message, str]]  # each with the rules' reason
    missed: list[tuple[Message, str]]
    urgent: int
    urgent_on_top: int

    @property
    def precision(self) -> float:
        return self.right / max(self.right + len(self.noise), 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.right + len(self.missed), 1)


def read(path: Path) -> dict[str, Row]:
    """By id, oldest first. Raises ValueError, naming the line, and OSError."""
    rows: dict[str, Row] = {}
    with gzip.open(path, "rb") if path.suffix == ".gz" else path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    row = _row(json.loads(line))
                    rows[row.message.id] = row
            except KeyError as error:
                raise ValueError(f"line {number} has no {error}") from error
            except (ValueError, TypeError, AttributeError, RecursionError) as error:
                raise ValueError(f"line {number} is not a message: {error}") from error
    for row in rows.values():
        if unknown := {row.message.thread, row.same_as} - {""} - rows.keys():
            raise ValueError(f"{row.message.id} refers to {min(unknown)}, which is not in the file")
    return dict(sorted(rows.items(), key=lambda pair: pair[1].message.at))


def _row(raw: dict[str, Any]) -> Row:
    at, user, text = datetime.fromisoformat(raw["at"]), raw["user"], raw["text"]
    message = Message(
        str(raw["id"]),
        at.replace(tzinfo=at.tzinfo or UTC).timestamp(),
        user,
        shortened(text),
        str(raw.get("thread") or ""),
        is_bot=user.startswith("bot:"),
        is_form=user.startswith("workflow:"),
        mentions=tuple(_MENTION.findall(text)),
        reactions=tuple(str(reaction["name"]) for reaction in raw.get("reactions") or ()),
        name=user,
    )
    label = None if raw.get("label") is None else bool(raw["label"])
    return Row(message, str(raw["channel"]), label, bool(raw.get("urgent")), str(raw.get("same_as") or ""))


def score(rows: dict[str, Row], wait: float, adviser: Adviser | None = None) -> Score:
    """`wait` is how many seconds a matter that is not urgent waits for an answer before it gets a line."""

    def matter(message: Message) -> str:
        root = rows[message.thread or message.id]
        return root.same_as or root.message.id

    reasons: dict[str, str] = {}
    listed, on_top = set[str](), set[str]()
    for now, verdicts in _mornings(rows, wait, adviser):
        reasons.update((matter(one.ask), one.reason) for one in verdicts if matter(one.ask) not in listed)
        lines = [one for one in verdicts if one.is_urgent or (one.is_open and one.turn.at + wait <= now)]
        lines.sort(key=lambda one: (not one.is_urgent, matter(one.ask) in listed, -one.weight, one.turn.at))
        listed.update(matter(one.ask) for one in lines)
        on_top.update(matter(one.ask) for one in lines[:TOP])

    def explained(ids: set[str]) -> list[tuple[Message, str]]:
        return [(row.message, reasons.get(id_, "no rule fits it")) for id_, row in rows.items() if id_ in ids]

    wanted = {id_ for id_, row in rows.items() if row.label}
    noise = {id_ for id_ in listed if rows[id_].label is False}
    urgent = {id_ for id_ in wanted if rows[id_].is_urgent}
    return Score(len(listed & wanted), explained(noise), explained(wanted - listed), len(urgent), len(urgent & on_top))


def _mornings(rows: dict[str, Row], wait: float, adviser: Adviser | None) -> Iterator[tuple[float, list[Verdict]]]:
    """Each morning after something was said, with the verdicts on the conversations of the three days before."""
    messages = [row.message for row in rows.values()]
    times, threads = [message.at for message in messages], defaultdict(list)
    for message in messages:
        threads[message.thread or message.id].append(message)
    for day in sorted({(at + delay - MORNING) // DAY + 1 for at in times for delay in (0, wait)}):
        now, by_channel = day * DAY + MORNING, defaultdict[str, list[Message]](list)
        recent = messages[bisect_left(times, now - 3 * DAY) : bisect_left(times, now)]
        for first in dict.fromkeys(message.thread or message.id for message in recent):
            by_channel[rows[first].channel] += (message for message in threads[first] if message.at < now)
        ruled = [
            conversation
            for name, said in by_channel.items()
            for conversation in conversations(sorted(said, key=lambda one: one.at), Setting(is_for_small_talk(name)))
        ]
        yield now, adviser(now, by_channel, ruled) if adviser else [one.verdict for one in ruled]
