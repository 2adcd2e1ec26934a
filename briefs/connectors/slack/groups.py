"""User groups and their members. A mention carries only the group's id, and one call lists them all."""

import json
import re
import threading
from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from briefs.connectors.slack.client import Client
from briefs.connectors.slack.workspace import has_id
from briefs.models import Brief
from ledger import clock
from ledger.errors import Trouble
from ledger.models import Name, Source
from ledger.transactions import writing

SCOPE = "usergroups:read"
WITHOUT_SCOPE = (
    f"{SCOPE} is missing, so a mention of a user group reaches none of its members."
    " Add it under OAuth & Permissions, and reinstall the app"
)
FRESH_FOR = timedelta(minutes=30)
# The listing is cached whole, in one row, so that a dissolved group goes.
_ROW: dict[str, Any] = {"kind": "slack_groups", "remote_id": "all"}
_MENTION = re.compile(r"<!subteam\^(S\w+)")


class Group(NamedTuple):
    handle: str
    members: list[str]


def cached() -> dict[str, Group]:
    """By id, as they were last listed. No network."""
    stored = Name.objects.filter(**_ROW).values_list("name", flat=True).first()
    return {group_id: Group(*group) for group_id, group in json.loads(stored or "{}").items()}


def of(user_id: str) -> set[str]:
    """The ids of the groups that this person is in. No network."""
    return {group_id for group_id, group in cached().items() if user_id in group.members}


def mentioned(text: str) -> list[str]:
    return _MENTION.findall(text)


class Groups:
    """Slack is asked at most once in a piece of work. If it fails or refuses, the earlier listing stands."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._has_tried = False
        self._lock = threading.Lock()

    def prepare_for(self, source: Source, scopes: frozenset[str]) -> None:
        """Judging makes no request, so the members must be known before a reader's channel is read."""
        if (SCOPE in scopes or not scopes) and source.pk in self._sources_with_readers:
            self.freshen()

    @cached_property
    def _sources_with_readers(self) -> set[int | None]:
        personal = Brief.objects.filter(archived=False, rules__reader__has_key="slack", follows__active=True)
        return set(personal.values_list("follows__source", flat=True))

    def freshen(self) -> None:
        with self._lock, suppress(Trouble):
            if self._has_tried:
                return
            self._has_tried, now = True, clock.now()
            if Name.objects.filter(**_ROW, fetched_at__range=(now - FRESH_FOR, now)).exists():
                return
            listed = self._client.call("usergroups.list", include_users=True).listed("usergroups")
            found = {raw["id"]: _group(raw.get("handle"), raw.get("users")) for raw in filter(has_id, listed)}
            with writing():
                Name.objects.update_or_create(**_ROW, defaults={"name": json.dumps(found), "fetched_at": now})


def _group(handle: object, users: object) -> Group:
    return Group(handle if isinstance(handle, str) else "", users if isinstance(users, list) else [])
