"""Who the bot is, and which channels there are. Each is asked for once per piece of work."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from briefs import parallel
from briefs.connectors.slack import listings
from briefs.connectors.slack.client import Client, incomplete
from ledger.errors import Trouble

_TYPES = "public_channel,private_channel"


@dataclass(frozen=True)
class Identity:
    user_id: str
    bot_id: str
    url: str
    team: str
    team_id: str
    scopes: frozenset[str]

    def wrote(self, message: dict[str, Any]) -> bool:
        return message.get("user") == self.user_id or message.get("bot_id") == self.bot_id


@dataclass(frozen=True)
class Channel:
    id: str
    name: str
    is_member: bool
    is_private: bool
    is_archived: bool
    has_outsiders: bool

    @classmethod
    def of(cls, raw: Any, *, is_member: bool = False) -> Channel:
        if not has_id(raw):
            raise incomplete()
        return cls(
            raw["id"],
            f"#{raw['name'] if isinstance(raw.get('name'), str) else raw['id']}",
            raw.get("is_member", is_member),
            any(raw.get(flag) for flag in ("is_private", "is_group", "is_im", "is_mpim")),
            bool(raw.get("is_archived")),
            any(raw.get(flag) for flag in ("is_ext_shared", "is_pending_ext_shared")),
        )


def has_id(row: object) -> bool:
    """Whether a row of an answer can be used at all. One that cannot must not spoil the rest of its listing."""
    return isinstance(row, dict) and isinstance(row.get("id"), str) and bool(row["id"])


def _channel_rows(page: list[Any]) -> list[dict[str, Any]]:
    """The channels of a page, without topics and other text that people wrote."""
    return [
        {key: value for key, value in raw.items() if key in ("id", "name") or key.startswith("is_")}
        for raw in filter(has_id, page)
    ]


class Workspace:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers: dict[str, object] = {}
        self._locks: dict[str, threading.Lock] = {}

    @property
    def identity(self) -> Identity:
        return self._once("identity", self._identify)

    def channel_url(self, channel_id: str) -> str:
        return f"{self.identity.url}archives/{channel_id}"

    def channel(self, place: str) -> Channel:
        """By id or `#name`. One listing of the bot's own channels answers for nearly all."""
        channel, is_name = self._once("joined", self._joined).get(place), place.startswith("#")
        if channel and not (is_name and channel.is_archived):  # a channel that the bot is not in may have the name now
            return channel
        if is_name:
            channel = self._once("all", lambda: self._list("conversations.list", is_member=False)).get(place, channel)
        else:
            channel = self._once(place, lambda: self._info(place))
        if not channel:
            raise self._client.refusal("channel_not_found", place)
        self._client.places[channel.id] = channel.name
        return channel

    def in_use(self) -> list[Channel]:
        """The bot's channels that are not archived, by name."""
        channels = {channel for channel in self._once("joined", self._joined).values() if not channel.is_archived}
        return sorted(channels, key=lambda channel: channel.name)

    def shared_with(self, member_id: str) -> list[Channel]:
        """Those of them that this person is in too."""
        theirs = self._list("users.conversations", False, user=member_id)
        return [channel for channel in self.in_use() if channel.id in theirs]

    def members(self, channel_id: str) -> list[str]:
        method = "conversations.members"
        return self._once(
            f"members {channel_id}", lambda: listings.whole(self._client, method, "members", channel=channel_id)
        )

    def _identify(self) -> Identity:
        answer = self._client.call("auth.test")
        body, scopes = answer.body, answer.headers.get("x-oauth-scopes", "").replace(",", " ").split()
        if not all(body.get(key) and isinstance(body[key], str) for key in ("user_id", "url")):
            raise incomplete()
        if not body.get("bot_id"):
            raise self._client.refusal("not_allowed_token_type")
        self._client.bot = body.get("user") or self._client.bot
        url = body["url"].rstrip("/") + "/"
        team, team_id = body.get("team", ""), body.get("team_id", "")
        return Identity(body["user_id"], body["bot_id"], url, team, team_id, frozenset(scopes))

    def _joined(self) -> dict[str, Channel]:
        """The bot's channels. A caller that needs a channel needs the identity next, so both are fetched together."""

        def identify() -> None:
            with suppress(Trouble):  # whoever needs the identity hears of it. The listing says what has turned private
                _ = self.identity

        calls: list[Callable[[], Any]] = [identify, lambda: self._list("users.conversations", True)]
        channels: dict[str, Channel] = parallel.each(lambda call: call(), calls)[1]
        self._client.places.update((channel.id, channel.name) for channel in channels.values())
        return channels

    def _list(self, method: str, is_member: bool, **params: str) -> dict[str, Channel]:
        rows = listings.whole(self._client, method, "channels", _channel_rows, types=_TYPES, **params)
        channels = [Channel.of(raw, is_member=is_member) for raw in rows]
        channels.sort(key=lambda channel: not channel.is_archived)  # a name goes to the channel that is in use
        return {key: channel for channel in channels for key in (channel.id, channel.name.lower())}

    def _info(self, channel_id: str) -> Channel:
        return Channel.of(self._client.call("conversations.info", channel=channel_id).body.get("channel"))

    def _once[T](self, question: str, ask: Callable[[], T]) -> T:
        """A failure is remembered too, or fifty sources would each wait out the same outage. A pause is not."""
        with self._locks.setdefault(question, threading.Lock()):
            if question not in self._answers:
                try:
                    self._answers[question] = ask()
                except Trouble as trouble:
                    if trouble.wait_until:
                        raise
                    self._answers[question] = trouble
        if isinstance(answer := self._answers[question], Trouble):
            raise answer
        return cast(T, answer)
