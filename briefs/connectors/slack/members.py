"""Who belongs to the workspace. Slack is asked each time, since the answer decides what a person may do."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from briefs.connectors.slack import listings, names
from briefs.connectors.slack.client import Client, incomplete
from briefs.connectors.slack.errors import SlackTrouble
from briefs.connectors.slack.workspace import Channel, Workspace, has_id
from ledger.items import storable

_NOT_FULL = ("deleted", "is_bot", "is_app_user", "is_restricted", "is_ultra_restricted", "is_stranger")


@dataclass(frozen=True)
class Member:
    id: str
    name: str  # of their own choosing, so it proves nothing
    timezone: str


class Members:
    """Each method raises `Trouble` if Slack cannot say."""

    def __init__(self) -> None:
        self._client = Client()
        self._workspace = Workspace(self._client)

    def full_member(self, member_id: str) -> Member | None:
        """None for a guest, a bot, someone of another organisation, and someone who is deactivated or unknown."""
        try:
            raw: Any = self._client.call("users.info", user=member_id).body.get("user")
        except SlackTrouble as trouble:
            if trouble.code in ("user_not_found", "user_not_visible"):
                return None
            raise
        if not has_id(raw):
            raise incomplete()
        if not self._is_full(raw):
            return None
        member = Member(*_facts(raw))
        names.remember(names.KIND, member.id, member.name, is_person=True)
        return member

    def everyone(self) -> list[Member]:
        """The full members, by name."""

        def full(page: list[Any]) -> list[list[str]]:
            return [_facts(raw) for raw in page if has_id(raw) and self._is_full(raw)]

        members = [Member(*facts) for facts in listings.whole(self._client, "users.list", "members", full)]
        return sorted(members, key=lambda member: member.name.casefold())

    def gone(self, member_ids: Collection[str]) -> list[str]:
        """Those who are full members no longer. One listing answers for the rest, however many they are."""
        absent = set(member_ids) - {member.id for member in self.everyone()}
        # A listing can skip someone while the workspace changes, so each absence is checked.
        return [one for one in sorted(absent) if not self.full_member(one)]

    def channels(self) -> list[Channel]:
        return self._workspace.in_use()

    def channels_of(self, member_id: str) -> list[Channel]:
        return self._workspace.shared_with(member_id)

    def _is_full(self, raw: dict[str, Any]) -> bool:
        teams = [raw.get("team_id"), *(raw.get("enterprise_user") or {}).get("teams", [])]
        is_ours = bool(ours := self._workspace.identity.team_id) and ours in teams
        return is_ours and raw["id"] != "USLACKBOT" and not any(raw.get(flag) for flag in _NOT_FULL)


def _facts(raw: dict[str, Any]) -> list[str]:
    """A `Member`'s fields, as a list that an interrupted listing can store."""
    profile = raw.get("profile") or {}
    name = profile.get("display_name") or profile.get("real_name") or raw.get("name") or raw["id"]
    return [raw["id"], storable(name), raw.get("tz") or "UTC"]
