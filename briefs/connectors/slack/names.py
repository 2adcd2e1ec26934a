"""Names for ids, from a cache that refreshes. A name that cannot be had never holds a brief up."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any

from briefs.connectors.slack import groups
from briefs.connectors.slack.client import Client
from briefs.connectors.slack.errors import SlackTrouble
from briefs.connectors.slack.workspace import Channel, has_id
from ledger import clock, rows
from ledger.errors import Trouble
from ledger.items import storable
from ledger.models import Name
from ledger.transactions import writing

KIND = "slack"
DESTINATION = "destination"  # by target. These are kept apart, since a quoted message never names a private channel
FRESH_FOR = timedelta(days=3)
WORTH_A_LISTING = 4


def cached(ids: Collection[str]) -> dict[str, str]:
    return dict(Name.objects.filter(kind=KIND, remote_id__in=ids).values_list("remote_id", "name"))


def remember(kind: str, remote_id: str, name: str, *, is_person: bool = False) -> None:
    """Keep a name that came with an answer about something else. Mostly it is known, and nothing is written."""
    if not rows.first(Name, "kind = %s AND remote_id = %s AND name = %s", kind, remote_id, storable(name)):
        with writing():
            facts = {"name": storable(name), "is_person": is_person, "fetched_at": clock.now()}
            Name.objects.update_or_create(kind=kind, remote_id=remote_id, defaults=facts)


def _stale(ids: set[str]) -> list[str]:
    fresh = Name.objects.filter(kind=KIND, remote_id__in=ids, fetched_at__gt=clock.now() - FRESH_FOR)
    return sorted(ids - set(fresh.values_list("remote_id", flat=True)))


def _store(found: dict[str, Name]) -> None:
    if not found:
        return
    now = clock.now()
    for remote_id, row in found.items():
        row.kind, row.remote_id, row.name, row.fetched_at = KIND, remote_id, storable(row.name), now
    with writing():
        Name.objects.bulk_create(
            [found[one] for one in sorted(found)],
            update_conflicts=True,
            unique_fields=["kind", "remote_id"],
            update_fields=["name", "is_person", "fetched_at"],
        )


def _text(row: object, key: str) -> str:
    value = row.get(key) if isinstance(row, dict) else None
    return value if isinstance(value, str) else ""


def _user(raw: dict[str, Any]) -> Name:
    profile = raw.get("profile")
    name = _text(profile, "display_name") or _text(profile, "real_name") or _text(raw, "name")
    return Name(name=name, is_person=raw.get("is_bot") is False and raw.get("id") != "USLACKBOT")


class Names:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.groups = groups.Groups(client)
        self._tried: set[str] = set()
        self._everyone: dict[str, dict[str, Any]] | None = None
        self._lock = threading.Lock()  # briefs composed together mostly want the same names

    def of(self, ids: Collection[str]) -> dict[str, str]:
        self._freshen(ids)
        return cached(ids)

    def people_among(self, ids: Collection[str]) -> set[str]:
        """Those that are known not to be bots."""
        self._freshen(ids)
        return set(
            Name.objects.filter(kind=KIND, remote_id__in=ids, is_person=True).values_list("remote_id", flat=True)
        )

    def learn_listed(self, ids: Collection[str]) -> None:
        """The names of many people, as far as one listing has them. Composing then needs no listing of its own."""
        with self._lock:
            _store(self._listed(_stale(set(ids) - self._tried)))

    def _freshen(self, ids: Collection[str]) -> None:
        with self._lock:
            if not (untried := set(ids) - self._tried):
                return
            self._tried |= untried
            stale = _stale(untried)
            users, channels, teams = ([one for one in stale if one[0] in first] for first in ("UW", "CG", "S"))
            found = self._users(users) | self._each("conversations.info", self._channel, channels)
            _store(found | self._handles(teams))

    def _users(self, ids: list[str]) -> dict[str, Name]:
        listed = self._listed(ids)
        return listed | self._each("users.info", self._one_user, [one for one in ids if one not in listed])

    def _listed(self, ids: list[str]) -> dict[str, Name]:
        if self._everyone is None and len(ids) >= WORTH_A_LISTING:
            self._everyone = {}
            with suppress(Trouble):  # one page: in a larger workspace the rest are asked for one by one
                members = self._client.call("users.list", limit=999).listed("members")
                self._everyone = {user["id"]: user for user in members if has_id(user)}
        return {one: _user(self._everyone[one]) for one in ids if self._everyone and one in self._everyone}

    def _handles(self, ids: list[str]) -> dict[str, Name]:
        if not ids:
            return {}
        self.groups.freshen()
        return {one: Name(name=group.handle) for one, group in groups.cached().items() if one in ids}

    def _each(self, method: str, look_up: Callable[[str], Name], ids: list[str]) -> dict[str, Name]:
        found = {}
        with suppress(Trouble):
            for one, answer in zip(ids, self._client.for_each(method, look_up, ids), strict=True):
                if isinstance(answer, Name):
                    found[one] = answer
                elif isinstance(answer, SlackTrouble) and answer.code.endswith("_not_found"):
                    found[one] = Name()  # remembered, so that it is not asked for every time
        return found

    def _one_user(self, user_id: str) -> Name:
        raw = self._client.ask("users.info", user=user_id).body.get("user")
        return _user(raw if isinstance(raw, dict) else {})

    def _channel(self, channel_id: str) -> Name:
        channel = Channel.of(self._client.ask("conversations.info", channel=channel_id).body.get("channel"))
        return Name(name="" if channel.is_private else channel.name[1:])  # even its name is private
