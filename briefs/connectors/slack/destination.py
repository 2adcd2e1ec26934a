"""A Slack channel or direct message as a destination."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from briefs.connectors.slack import blocks, listings, messages, names, spelling
from briefs.connectors.slack.client import Client, incomplete
from briefs.connectors.slack.errors import SlackTrouble
from briefs.connectors.slack.timestamps import from_ts, to_ts
from briefs.connectors.slack.workspace import Channel, Workspace
from briefs.models import Post
from ledger import clock
from ledger.errors import Trouble
from reconciliation.destination import AddressExpired, Destination, FoundCopy, NotApplied, Outcome, Sent, Unknown

MOST_SKEW = timedelta(days=1)
POSTS_COMPARED = 3  # with a strange bot's, in case the latest were deleted


class SlackDestination(Destination):
    can_look = True

    def __init__(self, client: Client, workspace: Workspace) -> None:
        self._client, self._workspace = client, workspace

    def resolve(self, target: str, address: str, share_outside: bool) -> str:
        place = target.removeprefix("slack:")
        if not spelling.is_person(place):
            channel = self._channel(place, address)
            if not place.startswith("#"):
                names.remember(names.DESTINATION, target, channel.name[1:])
        elif address:
            return address
        # Opened before posting: a lost answer to the post would lose the conversation's id too.
        elif raw := self._client.call("conversations.open", users=place, return_im=True).body.get("channel"):
            channel = Channel.of(raw)
        else:
            raise incomplete()
        if channel.has_outsiders and not share_outside:
            advice = "set share_outside = true on the brief if they may"
            raise Trouble("people outside the workspace can read the destination", advice, lasting=True)
        return channel.id

    def _channel(self, place: str, address: str) -> Channel:
        """A destination never moves by itself, since a channel of the same name may have other readers."""
        try:
            channel = self._workspace.channel(address or place)
        except SlackTrouble as trouble:
            if not address or trouble.code != "channel_not_found":
                raise
            advice = (
                "invite the bot again, or give the brief the channel's link as its destination: sharing changes ids"
            )
            raise self._renumbered(place, address) or Trouble(trouble.cause, advice, lasting=True) from None
        if channel.is_archived or not channel.is_member:
            refusal = self._client.refusal("is_archived" if channel.is_archived else "not_in_channel", channel.name)
            raise (channel.is_archived and self._renumbered(place, channel.id)) or refusal
        return channel

    def _renumbered(self, place: str, address: str) -> Trouble | None:
        """The trouble to report if the destination's name now belongs to another id."""
        try:
            namesake = self._workspace.channel(place)
        except Trouble as trouble:
            if trouble.lasting:
                return None
            raise
        if namesake.id == address:
            return None
        cause = f"{place} now has another id, as when a channel is shared or made anew"
        return Trouble(cause, f"if the brief should go there, set its destination to slack:{namesake.id}", lasting=True)

    def find(self, address: str, thread: str, since: datetime) -> list[FoundCopy]:
        try:
            return self._find(address, thread, since)
        except SlackTrouble as trouble:
            if address.startswith("D") and trouble.code in ("channel_not_found", "not_in_channel"):
                cause = "that direct message belongs to an earlier Slack app"
                raise AddressExpired(cause, "the next edition opens a new one", lasting=True) from None
            raise

    def _find(self, address: str, thread: str, since: datetime) -> list[FoundCopy]:
        if thread:
            return self._ours(address, self._thread(address, thread))
        bounds = {"oldest": to_ts(since), "latest": to_ts(clock.now() + MOST_SKEW)}
        return self._ours(address, self._keyed("conversations.history", channel=address, **bounds))

    def find_linked(self, address: str, thread: str, link: str) -> FoundCopy | None:
        linked = spelling.message(link)
        if not linked or linked.channel != address:
            return None
        found = self._ours(address, self._thread(address, thread or linked.ts))
        return next((copy for copy in found if copy.remote_id == linked.ts), None)

    def send(self, address: str, thread: str, payload: dict[str, Any]) -> Outcome:
        try:
            url = self._workspace.channel_url(address)
        except Trouble as trouble:
            return NotApplied(trouble)
        try:
            body = payload | {"channel": address} | ({"thread_ts": thread} if thread else {})
            answer = self._client.write("chat.postMessage", body).body
        except Trouble as trouble:
            is_unknown = isinstance(trouble, SlackTrouble) and trouble.may_be_applied
            return Unknown(trouble.cause) if is_unknown else NotApplied(trouble)
        if not messages.has_ts(answer):
            return Unknown("Slack's answer named no message")
        return Sent(answer["ts"], spelling.permalink(url, answer["ts"], thread))

    def delete(self, address: str, remote_id: str) -> None:
        try:
            self._client.write("chat.delete", {"channel": address, "ts": remote_id})
        except SlackTrouble as trouble:
            if trouble.code != "message_not_found":
                raise

    def _thread(self, address: str, ts: str) -> list[dict[str, Any]]:
        try:
            return self._keyed("conversations.replies", channel=address, ts=ts)
        except SlackTrouble as trouble:
            if trouble.code == "thread_not_found":
                return []
            raise

    def _keyed(self, method: str, **params: str) -> list[dict[str, Any]]:
        """The messages that carry a key, as that key and the few fields that say who posted it where."""

        def keep(page: list[Any]) -> list[dict[str, Any]]:
            return [
                {name: message[name] for name in ("ts", "thread_ts", "user", "bot_id") if name in message}
                | {"key": key}
                for message in filter(messages.has_ts, page)
                if (key := blocks.key_of(message))
            ]

        return listings.whole(self._client, method, "messages", keep, include_all_metadata=1, **params)

    def _ours(self, address: str, found: Iterable[dict[str, Any]]) -> list[FoundCopy]:
        me, url, copies = self._workspace.identity, self._workspace.channel_url(address), {}
        earlier_bots: dict[str, bool] = {}
        for message in found:
            bot = message.get("bot_id", "")
            if bot and bot not in earlier_bots and not me.wrote(message):
                earlier_bots[bot] = self._was_ours(bot, address, message["ts"])
            if me.wrote(message) or earlier_bots.get(bot):
                ts, thread = message["ts"], message.get("thread_ts", "")
                link = spelling.permalink(url, ts, "" if thread == ts else thread)
                copies[ts] = FoundCopy(message["key"], ts, link, from_ts(ts))
        return list(copies.values())

    def _was_ours(self, bot: str, address: str, ts: str) -> bool:
        """Whether this bot wrote a post that the ledger has confirmed there. An app made anew has another bot."""
        posts = Post.objects.filter(address=address, part=Post.Part.POST).exclude(remote_id="").order_by("-pk")
        known = posts.values_list("remote_id", flat=True)
        before, after = known.filter(remote_id__lte=ts), known.filter(remote_id__gt=ts).reverse()
        return any(
            message.get("ts") == post and message.get("bot_id") == bot
            for post in [*before[:POSTS_COMPARED], *after[:1]]
            for message in self._thread(address, post)
        )
