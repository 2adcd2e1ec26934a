"""A brief's rules for what earns a line, as `Brief.rules` stores them."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

# These scripts put no spaces between words, so any of their characters may border one.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W_{_UNSPACED}]"


@dataclass(frozen=True)
class Reader:
    slack: str = ""
    github: str = ""  # in lower case, like every login and team here
    github_teams: tuple[str, ...] = ()
    away_until: date | None = None  # the first day back


@dataclass(frozen=True)
class Mute:
    words: str
    until: date | None = None  # the last day on which it holds


@dataclass(frozen=True)
class Rules:
    max_lines: int = 8
    when_quiet: str = "say"
    watch: tuple[str, ...] = ()
    mute: tuple[Mute, ...] = ()
    ignore_labels: tuple[str, ...] = ()
    ignore_authors: tuple[str, ...] = ()
    days_off: tuple[date, ...] = ()
    reader: Reader | None = None
    mention: bool = False
    people: dict[str, str] = field(default_factory=dict)  # GitHub login to Slack id
    heartbeat_url: str = ""

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Rules":
        """`stored` has the brief file's shape, with dates as ISO text. An absent key takes its default."""
        values: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}
        values["days_off"] = tuple(map(date.fromisoformat, stored.get("days_off", ())))
        values["mute"] = tuple(
            Mute(mute) if isinstance(mute, str) else Mute(mute["words"], _day(mute.get("until")))
            for mute in stored.get("mute", ())
        )
        if reader := stored.get("reader"):
            teams, back = tuple(reader.get("github_teams", ())), _day(reader.get("away_until"))
            values["reader"] = Reader(reader.get("slack", ""), reader.get("github", ""), teams, back)
        return cls(**values)

    def muted_on(self, day: date) -> list[str]:
        return [mute.words for mute in self.mute if not mute.until or day <= mute.until]

    def is_away_on(self, day: date) -> bool:
        return bool(self.reader and self.reader.away_until and day < self.reader.away_until)


class Words:
    """Finds whole words or phrases, in any case."""

    def __init__(self, phrases: Iterable[str]) -> None:
        folded = [words for phrase in phrases if (words := _fold(phrase).split())]
        self._firsts = {words[0] for words in folded}
        self._pattern = re.compile("|".join(map(_whole, folded)))

    def __bool__(self) -> bool:
        return bool(self._firsts)

    def find(self, text: str) -> str | None:
        text = _fold(text) if self._firsts else ""
        for first in self._firsts:
            if first in text:  # far quicker than the pattern, and seldom so
                match = self._pattern.search(text)
                return match[0] if match else None
        return None


def _whole(words: list[str]) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, words[0][0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, words[-1][-1]) else ""
    return before + r"\s+".join(map(re.escape, words)) + after


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _day(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None
