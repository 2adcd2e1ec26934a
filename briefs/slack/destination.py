"""A Slack channel or direct message as a destination."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from briefs.slack import blocks, messages, spelling
from briefs.slack.client import Client, incomplete
from briefs.slack.timestamps import from_ts, to_ts
from briefs.slack.troubles import SlackTrouble
from briefs.slack.workspace import Channel, Workspace
from ledger import clock
from ledger.errors import Trouble
from reconciliation.destination import NotApplied, Outcome, Sent, Sighting, Unknown

MOST_SKEW = timedelta(days=1)


class SlackDestination:
    def __init__(self, client: Client, workspace: Workspace) -> None:
        self._client, self._workspace = client, workspace

    def resolve(self, target: str, address: str, share_outside: bool) -> str:
        place = target.removeprefix("slack:")
        if not spelling.is_person(place):
            channel = self._workspace.channel(address or place)
            if channel.is_archived or not channel.is_member:
                raise self._client.refusal("is_archived" if channel.is_archived else "not_in_channel", channel.name)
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

    def find(self, address: str, thread: str, since: datetime) -> list[Sighting]:
        if thread:
            return self._ours(address, self._thread(address, thread))
        bounds = {"oldest": to_ts(since), "latest": to_ts(clock.now() + MOST_SKEW)}
        found = self._client.all("conversations.history", "messages", channel=address, include_all_metadata=1, **bounds)
        return self._ours(address, found)

    def find_linked(self, address: str, thread: str, link: str) -> Sighting | None:
        linked = spelling.message(link)
        if not linked or linked.channel != address:
            return None
        found = self._ours(address, self._thread(address, thread or linked.ts))
        return next((sighting for sighting in found if sighting.remote_id == linked.ts), None)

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
            return self._client.all("conversations.replies", "messages", channel=address, ts=ts, include_all_metadata=1)
        except SlackTrouble as trouble:
            if trouble.code == "thread_not_found":
                return []
            raise

    def _ours(self, address: str, found: Iterable[dict[str, Any]]) -> list[Sighting]:
        me, url, sightings = self._workspace.identity, self._workspace.channel_url(address), {}
        for message in filter(messages.has_ts, found):
            if me.wrote(message) and (key := blocks.key_of(message)):
                ts, thread = message["ts"], message.get("thread_ts", "")
                link = spelling.permalink(url, ts, "" if thread == ts else thread)
                sightings[ts] = Sighting(key, ts, link, from_ts(ts))
        return list(sightings.values())
