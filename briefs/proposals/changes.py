"""The changes to a brief's rules that can be proposed: which lines each removes, and how it edits the brief."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import groupby
from typing import Any

from briefs import audience
from briefs.proposals.told import Line
from briefs.rules import Words
from briefs.verdicts import Occasion
from ledger.models import Follow

LONGEST_PHRASE = 3  # words
WORDS_READ = 60  # of each line

# A mute of one of these would hit lines on any subject.
_COMMON = frozenset(
    re.findall(
        r"\S+",
        """about add after again all already also and another any anybody anyone anything are aren't around ask back
        been before being both but can can't channel could day did didn't does doesn't doing don't done down each else
        everyone fix folks for from get gets getting going good got had has have having hello help her here hey him
        his how i'd i'll i'm i've idea ideas into isn't it's its just keep know knows let let's like look looking looks
        make many may maybe might more most much must need needs new next not now off one only other our out over
        people please question quick really right said same say see she should some somebody someone something still
        sure take team tell than thank thanks that that's the their them then there there's these they thing think this
        those time today tomorrow too try update use using very want wants was way we're week well were what what's
        when where which while who who's why will with won't work would yes yesterday yet you you're your""",
    )
)
_TOKEN = re.compile(r":[\w+-]+:|\w+(?:['-]\w+)*|\S")


class Change(ABC):
    kind: str  # for the audit, which may not quote a private word
    fewest_lines = 3  # that were put away

    @abstractmethod
    def removes(self, line: Line) -> bool: ...

    @abstractmethod
    def apply(self, described: dict[str, Any]) -> None:
        """Edit the brief, which is given in the file's shape."""

    @property
    @abstractmethod
    def identity(self) -> str: ...

    @property
    def key(self) -> str:
        return blake2b(self.identity.encode(), digest_size=12).hexdigest()

    @property
    def narrowness(self) -> int:
        """Of two changes that would have removed the same lines, the narrower is the safer for lines to come."""
        return 1


@dataclass(frozen=True)
class MuteWords(Change):
    """Words from a private source are muted in that source alone, since every viewer sees the brief's own list."""

    words: str
    follow: Follow | None = None
    source_name: str = ""

    kind = "a mute word"

    def __str__(self) -> str:
        return f"Mute “{self.words}”" + (f" in {self.source_name}" if self.follow else "")

    def removes(self, line: Line) -> bool:
        if self.follow and line.bookmark.follow_id != self.follow.pk:
            return False
        return self.words.partition(" ")[0] in line.lowered and all(map(self._finder.find, line.texts))

    def apply(self, described: dict[str, Any]) -> None:
        table = _source_in(described, self.follow) if self.follow else described
        table["mute"] = [*table.get("mute", ()), self.words]

    @property
    def identity(self) -> str:
        return f"mute {self.words}"

    @property
    def narrowness(self) -> int:
        return len(self.words.split())

    @cached_property
    def _finder(self) -> Words:
        return Words([self.words])


@dataclass(frozen=True)
class Ignore(Change):
    rule: str  # ignore_authors or ignore_labels
    name: str

    kind = "pull requests to ignore"

    def __str__(self) -> str:
        return f"Ignore pull requests {'by' if self.rule == 'ignore_authors' else 'labelled'} {self.name}"

    def removes(self, line: Line) -> bool:
        return self in _ignorable(line)

    def apply(self, described: dict[str, Any]) -> None:
        described[self.rule] = [*described.get(self.rule, ()), self.name]

    @property
    def identity(self) -> str:
        return f"{self.rule} {self.name}"

    @property
    def narrowness(self) -> int:
        return LONGEST_PHRASE + 1 + (self.rule == "ignore_labels")


@dataclass(frozen=True)
class OnlyWatched(Change):
    follow: Follow
    source_name: str

    kind = "less from a source"
    fewest_lines = 5

    def __str__(self) -> str:
        return f"Take only emergencies, watch words and mentions from {self.source_name}"

    def removes(self, line: Line) -> bool:
        return line.bookmark.follow_id == self.follow.pk and not line.is_firm

    def apply(self, described: dict[str, Any]) -> None:
        _source_in(described, self.follow)["include"] = "watched"

    @property
    def identity(self) -> str:
        return f"watched {self.follow.pk}"

    @property
    def narrowness(self) -> int:
        return 0


def that_remove(line: Line, occasion: Occasion) -> set[Change]:
    """The changes that would have kept this line out. There are none if today's rules do so already."""
    mark, own = line.bookmark, occasion.at(line.bookmark.follow)
    is_slack, is_own = mark.source.kind == "slack", bool(occasion.brief.owner_id)
    ignores, quieter = set(_ignorable(line)), OnlyWatched(mark.follow, mark.source.name)
    ignored = {Ignore("ignore_authors", login.lower()) for login in own.rules.ignore_authors}
    ignored |= {Ignore("ignore_labels", label.casefold()) for label in own.rules.ignore_labels}
    is_quiet = is_slack and mark.follow.include in ("watched", "alerts") and quieter.removes(line)
    if is_quiet or ignores & ignored or all(map(own.mute.find, line.texts)) or not _takes_mutes(line):
        return set()
    is_secret = audience.is_restricted(mark) and not is_own
    place = (mark.follow, mark.source.name) if is_secret else (None, "")
    phrases = (one for one in _phrases(line.lowered) if not (own.watch.find(one) or own.urgent.find(one)))
    found: list[Change] = [MuteWords(phrase, *place) for phrase in phrases]
    if not is_own:  # the owner's form has only the mute words, so they could not take any other change back
        found += [quieter] if is_slack else list(ignores)
    return {change for change in found if isinstance(change, MuteWords) or change.removes(line)}


def _takes_mutes(line: Line) -> bool:
    """A plug-in's rules are its own, so what a change would do there is not known."""
    return line.bookmark.source.kind in ("slack", "github")


def _ignorable(line: Line) -> Iterator[Ignore]:
    if line.bookmark.source.kind == "github":
        pull = line.first.data
        if pull.get("author"):
            yield Ignore("ignore_authors", pull["author"].lower())
        yield from (Ignore("ignore_labels", label.casefold()) for label in pull.get("labels", ()))


def _phrases(lowered: str) -> Iterator[str]:
    """Runs of words that are particular enough to mute."""
    tokens = _TOKEN.findall(lowered[: WORDS_READ * 20])[:WORDS_READ]
    for is_particular, group in groupby(tokens, _is_particular):
        words = list(group) if is_particular else []
        for length in range(1, LONGEST_PHRASE + 1):
            yield from (" ".join(words[at : at + length]) for at in range(len(words) - length + 1))


def _is_particular(token: str) -> bool:
    return 3 <= len(token) <= 30 and token[0].isalpha() and token not in _COMMON


def _source_in(described: dict[str, Any], follow: Follow) -> dict[str, Any]:
    """Its table, made in place of its bare spelling if need be."""
    tables: list[dict[str, Any]] = [one if isinstance(one, dict) else {"from": one} for one in described["sources"]]
    described["sources"] = tables
    return next(table for table in tables if table["from"] == follow.spelling)
