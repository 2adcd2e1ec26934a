"""A brief's rules for what earns a line, as `Brief.rules` stores them.

These dataclasses are also the schema of those keys in the brief file and the form: see `briefs.config.schema`.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from types import UnionType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from briefs.config import values
from briefs.config.values import Day, Flag, Label, Login, Text

# These scripts put no spaces between words, so any of their characters may border one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"


@dataclass(frozen=True)
class Reader:
    slack: Annotated[str, values.slack_person] = ""
    github: Login = ""  # in lower case, like every login and team here
    github_teams: tuple[Annotated[str, values.github_team], ...] = ()
    away_until: Annotated[date | None, values.day] = None  # the first day back


def _stored_reader(given: dict[str, Any]) -> dict[str, Any]:
    reader = {key: value for key, value in given.items() if value}
    if list(reader) == ["away_until"]:
        raise ValueError("expected slack or github too, to say who is away")
    return reader


@dataclass(frozen=True)
class Mute:
    words: Text
    until: Annotated[date | None, values.day] = None  # the last day on which it holds

    @staticmethod
    def from_text(raw: object) -> dict[str, str]:
        return values.mute(values.text(raw))


def _stored_mute(given: dict[str, str]) -> str | dict[str, str]:
    """Plain words, unless they have an end or would be read as having one when they are exported and applied."""
    return given if "until" in given or values.has_an_end(given["words"]) else given["words"]


Mutes = tuple[Annotated[Mute, _stored_mute], ...]
HOURS = values.number(0, 24 * 14)


@dataclass(frozen=True)
class Rules:
    max_lines: Annotated[int, values.number(1, 50)] = 8
    when_quiet: Annotated[str, values.one_of("say", "silent")] = "say"
    watch: tuple[Text, ...] = ()
    urgent: tuple[Text, ...] = ()
    mute: Mutes = ()
    wait_hours: Annotated[int, HOURS] = 4
    ignore_labels: tuple[Label, ...] = ()
    ignore_authors: tuple[Login, ...] = ()
    guidance: Annotated[str, values.prose] = ""  # for a model; without it, nothing of the brief goes to one
    days_off: tuple[Day, ...] = ()
    mention: Flag = False
    heartbeat_url: Annotated[str, values.web_address] = ""
    reader: Annotated[Reader | None, _stored_reader] = None
    people: Annotated[dict[str, str], values.people] = field(default_factory=dict)  # GitHub login to Slack id
    options: dict[str, Any] = field(default_factory=dict)  # by connector, the keys that it declares

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Rules:
        """`stored` has the brief file's shape, with dates as ISO text. An absent key takes its default."""
        rules: Rules = loaded(cls, stored)
        return rules

    def options_as(self, declared: type | None, kind: str) -> Any:
        """A connector's options, in the dataclass that it declared for them."""
        return declared and loaded(declared, self.options.get(kind, {}))

    def muted_on(self, day: date) -> list[str]:
        return [mute.words for mute in self.mute if not mute.until or day <= mute.until]

    def is_away_on(self, day: date) -> bool:
        return bool(self.reader and self.reader.away_until and day < self.reader.away_until)


class Words:
    """Finds whole words or phrases, in any case."""

    def __init__(self, phrases: Iterable[str]) -> None:
        folded = [words for phrase in phrases if (words := _fold(phrase).split())]
        self._firsts = {words[0] for words in folded}
        self.pattern = re.compile("|".join(map(_whole, folded)))

    def __bool__(self) -> bool:
        return bool(self._firsts)

    def find(self, text: str) -> str | None:
        text = _fold(text) if self._firsts else ""
        for first in self._firsts:
            if first in text:  # far quicker than the pattern, and seldom so
                match = self.pattern.search(text)
                return match[0] if match else None
        return None


def _whole(words: list[str]) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, words[0][0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, words[-1][-1]) else ""
    return before + r"\s+".join(map(re.escape, words)) + after


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


_field_types = cache(get_type_hints)


def loaded(hint: Any, stored: Any) -> Any:
    """A stored value as its field's type. It was checked when it was saved, so it is not checked again."""
    if get_origin(hint) is UnionType:
        return loaded(get_args(hint)[0], stored) if stored else None
    if get_origin(hint) is tuple:
        return tuple(loaded(get_args(hint)[0], one) for one in stored)
    if hasattr(hint, "__dataclass_fields__"):
        if not isinstance(stored, dict):
            return hint(stored)
        return hint(**{key: loaded(_field_types(hint)[key], value) for key, value in stored.items()})
    return date.fromisoformat(stored) if hint is date else stored
