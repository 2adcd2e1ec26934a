"""Names for ids, from a cache that refreshes. A name that cannot be had never holds a brief up."""

import threading
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any

from briefs.slack.client import Client
from briefs.slack.troubles import SlackTrouble
from briefs.slack.workspace import Channel
from ledger import clock
from ledger.errors import Trouble
from ledger.items import storable
from ledger.models import Name
from ledger.transactions import writing

FRESH_FOR = timedelta(days=3)
WORTH_A_LISTING = 4


def cached(ids: Collection[str]) -> dict[str, str]:
    return dict(Name.objects.filter(kind="slack", remote_id__in=ids).values_list("remote_id", "name"))


def _name(user: dict[str, Any]) -> str:
    profile = user.get("profile") or {}
    return profile.get("display_name") or profile.get("real_name") or user.get("name") or ""


class Names:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._tried: set[str] = set()
        self._everyone: dict[str, str] | None = None
        self._lock = threading.Lock()  # briefs composed together mostly want the same names

    def of(self, ids: Collection[str]) -> dict[str, str]:
        with self._lock:
            if untried := set(ids) - self._tried:
                self._tried |= untried
                fresh = Name.objects.filter(kind="slack", remote_id__in=untried, fetched_at__gt=clock.now() - FRESH_FOR)
                self._refresh(sorted(untried - set(fresh.values_list("remote_id", flat=True))))
        return cached(ids)

    def _refresh(self, ids: list[str]) -> None:
        if self._everyone is None and sum(one[0] in "UW" for one in ids) >= WORTH_A_LISTING:
            self._everyone = {}
            with suppress(Trouble):  # one page: in a larger workspace the rest are asked for one by one
                members = self._client.call("users.list", limit=999).listed("members")
                self._everyone = {user["id"]: _name(user) for user in members}
        found = {one: self._everyone[one] for one in ids if self._everyone and one in self._everyone}
        lookups = [("UW", "users.info", self._person), ("CG", "conversations.info", self._channel)]
        for letters, method, look_up in lookups:
            wanted = [one for one in ids if one[0] in letters and one not in found]
            with suppress(Trouble):
                for one, name in zip(wanted, self._client.for_each(method, look_up, wanted), strict=True):
                    if isinstance(name, str) or (isinstance(name, SlackTrouble) and name.code.endswith("_not_found")):
                        found[one] = name if isinstance(name, str) else ""
        if any(one[0] == "S" for one in ids):
            with suppress(Trouble):  # its scope is optional
                groups = self._client.call("usergroups.list").listed("usergroups")
                found.update((group["id"], group["handle"]) for group in groups)
        if found:
            now = clock.now()
            rows = [Name(kind="slack", remote_id=k, name=storable(v), fetched_at=now) for k, v in sorted(found.items())]
            with writing():
                Name.objects.bulk_create(
                    rows,
                    update_conflicts=True,
                    unique_fields=["kind", "remote_id"],
                    update_fields=["name", "fetched_at"],
                )

    def _person(self, user_id: str) -> str:
        return _name(self._client.ask("users.info", user=user_id).body.get("user") or {})

    def _channel(self, channel_id: str) -> str:
        raw = self._client.ask("conversations.info", channel=channel_id).body.get("channel")
        channel = raw and Channel.of(raw)
        return channel.name[1:] if channel and not channel.is_private else ""  # a private one's name is private too
