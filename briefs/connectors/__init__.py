"""The seam between the job and a service. docs/extending.md says how to add one."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from django.conf import settings
from django.db.models import Q
from django.utils.module_loading import import_string

from briefs.compose.layout import Note, Room
from briefs.compose.rows import Row, Span
from briefs.models import Brief
from briefs.verdicts import Candidate, Occasion, Verdict
from ledger.errors import Trouble
from ledger.models import Bookmark, Entry, Item, Source
from ledger.reading import Window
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


class Connector(Protocol):
    """An instance lives for one piece of work, may remember answers meanwhile, and is shared by its threads.

    Methods that call the service raise `Trouble` when it fails.
    """

    includes: tuple[str, ...]  # the values of `include` that its sources take
    batch_size: int  # how many sources one `read` takes
    room: Room
    destination: Destination

    def spell_source(self, text: str) -> str | None:
        """The canonical `kind:...` for what was typed or pasted. None if it is another service's; else ValueError."""

    def spell_destination(self, text: str) -> str | None:
        """Like `spell_source`."""

    def locate(self, link: str) -> Located | None:
        """None unless this is a link to one of its items. No network."""

    def find_sources(self, targets: Sequence[str]) -> dict[str, list[Found] | Trouble]:
        """One source for each target, or for a wildcard all of them or none."""

    def read(self, windows: Sequence[Window], deadline: float) -> None:
        """Store pages, and finish or fail each window. Past `deadline` (monotonic), return after the next page."""

    def may_show(self, source: Source, brief: Brief) -> bool:
        """Whether a private source's text may go to the brief's destination without `share_private`."""

    def judge(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> list[Verdict]:
        """One verdict each. It runs in a transaction, so no network."""

    def lines(self, leads: Sequence[Entry], occasion: Occasion) -> list[list[Span]]:
        """The words of each line, from the entry that earned it. The job adds "still waiting"."""

    def caption(self, item: Item, source: Source) -> tuple[str, str]:
        """A short plain text for an item, and its link. No network."""

    def notes(self, bookmarks: Sequence[Bookmark], occasion: Occasion) -> list[Note]:
        """Lines that sum up many items, outside the cap. It may run in a transaction, so no network."""

    def payload(self, rows: Sequence[Row], folded: Sequence[Row], key: str) -> dict[str, Any]:
        """What `destination.send` takes. `folded` is the overflow, where the room has no threads."""

    def address_url(self, target: str, address: str) -> str:
        """Where a person can look at the destination, or nothing. No network."""

    def checks(self) -> list[Check]:
        """Of the token and its scopes."""

    def probe(self, found: Found) -> None:
        """Raise if the source could not be read, or is archived. `Trouble.ended` says that it is archived or gone."""


class Connectors:
    """One connector per service, each imported when it is first needed. A missing one raises `Trouble`."""

    def __init__(self) -> None:
        self._made: dict[str, Connector] = {}
        self._lock = threading.Lock()

    def __getitem__(self, kind: str) -> Connector:
        with self._lock:
            if kind not in self._made:
                self._made[kind] = _load(kind)
        return self._made[kind]

    def all(self) -> dict[str, Connector]:
        """Those that can be loaded."""
        for kind in settings.DAYBOOK_CONNECTORS:
            with suppress(Trouble):
                self[kind]
        return dict(self._made)

    def checks(self, kind: str) -> list[Check]:
        try:
            return self[kind].checks()
        except Trouble as trouble:
            return [Check(f"The {kind} connector", trouble)]

    def destination(self, target: str) -> Destination:
        return self[kind_of(target)].destination


def _load(kind: str) -> Connector:
    if kind not in settings.DAYBOOK_CONNECTORS:
        raise missing_connector(kind)
    try:
        connector: Connector = import_string(settings.DAYBOOK_CONNECTORS[kind])()
    except Exception as error:  # someone else's code, whose fault must cost only the briefs that use it
        advice = f"mend or reinstall it ({type(error).__name__}: {error})"
        raise Trouble(f"the {kind} connector cannot be loaded", advice, lasting=True) from error
    return connector


def missing_connector(kind: str) -> Trouble:
    advice = f"add it to DAYBOOK_CONNECTORS, or take {kind} out of the brief"
    return Trouble(f"the {kind} connector is missing", advice, lasting=True)


def kind_of(target: str) -> str:
    return target.partition(":")[0]
