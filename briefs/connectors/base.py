"""What a connector subclasses: `SourceConnector`, `DestinationConnector` or both. docs/extending.md is the guide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Q

from briefs.compose.layout import Note, Room
from briefs.compose.rows import Row, Span
from briefs.compose.text import excerpt
from briefs.config.settings import Setting
from briefs.models import Brief
from briefs.verdicts import Candidate, Occasion, Topic, Verdict
from ledger.errors import Trouble
from ledger.models import Bookmark, Entry, Item, Source
from ledger.windows import Window
from reconciliation.destination import Destination


@dataclass(frozen=True)
class Found:
    """A source, as its service knows it."""

    remote_id: str
    name: str
    url: str
    is_private: bool = False


@dataclass(frozen=True)
class Located:
    """What a pasted link points at."""

    source: Q  # a filter on this kind's sources
    item: Q  # a filter on that source's items
    at: datetime | None = None  # its time, where the link tells


@dataclass(frozen=True)
class Check:
    subject: str
    trouble: Trouble | None = None
    detail: str = ""
    expires_at: datetime | None = None  # of a token
    is_off: bool = False  # it is optional, and not set up


@dataclass(frozen=True)
class App:
    """Something that people must make at the service before it gives them a token."""

    name: str
    url: str  # the page that makes the app
    steps: str
    scopes: Mapping[str, str] = field(default_factory=dict)  # each with its purpose


@dataclass(frozen=True)
class Allowance:
    """A service's published limits, and what Daybook spends of them. All count requests, by method."""

    per_minute: Mapping[str, int]
    read: Mapping[str, int]  # of a source, until its reader has noted its own `calls`
    look: Mapping[str, int]  # at a destination


class Connector:
    """What sources and destinations share.

    An instance lives for one piece of work, may remember answers meanwhile, and is shared by its threads.
    Methods that call the service raise `Trouble` when it fails.
    """

    kind = ""  # its entry point's name, which is the prefix of its targets; Daybook sets it
    title = ""  # the service's name, for people
    settings: Sequence[Setting] = ()
    options: type | None = None  # a dataclass of the keys that a brief may give under `options.KIND`
    setup = ""  # a sentence for the set-up page: where its settings come from
    app: App | None = None
    allowance: Allowance | None = None  # with one, a slot that costs over a minute of it is started ahead
    slow_imports: Sequence[str] = ()  # modules that it imports late; the service loads them before it forks

    def is_set_up(self) -> bool:
        """Whether somebody gave it credentials. `doctor` then checks it, even if no brief uses it."""
        return any(setting.text for setting in self.settings if setting.secret)

    def checks(self) -> list[Check]:
        """Try the credentials, for `doctor` and the hourly alert. A check changes nothing at the service."""
        return []

    def _spell(self, text: str) -> str | None:
        kind, _, place = text.partition(":")
        if kind.strip().lower() != self.kind:
            return None
        if not place.strip():
            raise ValueError(f'expected a name after "{self.kind}:"')
        return f"{self.kind}:{place.strip()}"


class SourceConnector(Connector, ABC):
    """A service that briefs read."""

    includes: tuple[str, ...] = ("attention",)  # the values of `include` that its sources take
    source_options: type | None = None  # a dataclass of the further keys that they take, beside `from`
    sections: Mapping[str, str] = {}  # its own, each with its heading; they follow those of `Section`
    batch_size = 1  # how many sources one `read` takes

    @abstractmethod
    def find_sources(self, targets: Sequence[str]) -> dict[str, list[Found] | Trouble]:
        """One source for each target, or for a wildcard all of them or none."""

    @abstractmethod
    def read(self, windows: Sequence[Window], deadline: float) -> None:
        """Store pages, and finish or fail each window. Past `deadline` (monotonic), return after the next page."""

    @abstractmethod
    def judge(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> list[Verdict]:
        """One verdict each. It may run in a transaction, so no network."""

    def spell_source(self, text: str) -> str | None:
        """The canonical `kind:...` for what was typed or pasted. None if it is another service's; else ValueError."""
        return self._spell(text)

    def locate(self, link: str) -> Located | None:
        """None unless this is a link to one of its items. No network."""
        return None

    def may_show(self, source: Source, brief: Brief) -> bool:
        """Whether a private source's text may go without `share_private` to a destination at the same service."""
        return False

    def caption(self, item: Item, source: Source) -> tuple[str, str]:
        """A short plain text for an item, and its link. No network."""
        return excerpt(item.text, 120), source.url

    def lines(self, leads: Sequence[Entry], occasion: Occasion) -> list[list[Span]]:
        """The words of each line, from the entry that earned it. Daybook adds "still waiting"."""
        return [[Span(*self.caption(lead.item, lead.bookmark.source))] for lead in leads]

    def topics(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> list[Topic]:
        """What a model may be asked about these items. With none, the source's text goes to no model. No network."""
        return []

    def notes(self, bookmarks: Sequence[Bookmark], occasion: Occasion) -> list[Note]:
        """Lines that sum up many items, outside the cap. It may run in a transaction, so no network."""
        return []

    def probe(self, found: Found) -> None:
        """Raise if the source could not be read, or is archived. `Trouble.ended` says that it is archived or gone."""


class DestinationConnector(Connector, ABC):
    """A service that briefs are posted to. This class words a post, and its `destination` sends it."""

    destination: Destination
    room = Room(lambda row: len(row.text) + 3, post=3_000, overflow=1_000, has_threads=False)

    @abstractmethod
    def payload(self, rows: Sequence[Row], folded: Sequence[Row], key: str, options: Any = None) -> dict[str, Any]:
        """What `destination.send` takes. `folded` is the overflow, where the room has no threads."""

    def spell_destination(self, text: str) -> str | None:
        """Like `spell_source`."""
        return self._spell(text)

    def spell_person(self, text: str) -> str | None:
        """The target that reaches this one person, for alerts. None if the service has no such thing."""
        return None

    def place(self, where: str, name: str) -> str:
        """What pages call the target `kind:where`. `name` is what the ledger has learnt for it, if anything."""
        return name or where

    def address_url(self, target: str, address: str) -> str:
        """Where a person can look at the destination, or nothing. No network."""
        return ""
