"""Fetching threads. Slack gives replies only thread by thread."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from briefs.slack import messages, retention
from briefs.slack.client import Client
from briefs.slack.troubles import SlackTrouble
from briefs.slack.workspace import Identity
from ledger.errors import Trouble
from ledger.items import State
from ledger.reading import Window

_METHOD = "conversations.replies"


def fetch(client: Client, me: Identity, window: Window, parents: Sequence[str]) -> list[list[State] | Trouble]:
    """For each parent, its thread as it is now, deletions included. A thread that has vanished is empty."""

    def one(ts: str) -> list[dict[str, Any]]:
        try:
            return list(client.pages(_METHOD, "messages", channel=window.source.remote_id, ts=ts))
        except SlackTrouble as trouble:
            if trouble.code == "thread_not_found":
                return []
            raise

    if not parents:
        return []
    answers, stored = client.for_each(_METHOD, one, parents), defaultdict(set)
    for thread, ts in window.items.filter(thread__gt="", thread__in=parents).values_list("thread", "remote_id"):
        stored[thread].add(ts)
    return [
        answer if isinstance(answer, Trouble) else _states(ts, answer, stored[ts], me, window)
        for ts, answer in zip(parents, answers, strict=True)
    ]


def _states(ts: str, answer: list[dict[str, Any]], stored: set[str], me: Identity, window: Window) -> list[State]:
    # The parent is repeated on every page.
    found = {message["ts"]: messages.state_of(message, me) for message in answer if messages.has_ts(message)}
    if not (parent := found.get(ts)):
        return []
    replies = [reply for reply in found.values() if reply.thread == ts]
    newest = max((reply.remote_id for reply in replies), default=ts)
    if parent.data.get("latest", "") > newest:
        parent.data["latest"] = newest  # the reply that it announced has not shown up: fetch again next time
    if parent.data.get("replies", 0) > len(replies):
        parent.data["replies"] = len(replies)  # likewise for an earlier reply that a later one has overtaken
    if not (missing := stored - found.keys()):
        return [parent, *replies]
    oldest_back = min((reply.remote_id for reply in replies), default="") if parent.data.get("deleted") else ts
    kept_since = retention.surely_kept_since(window, oldest_back)
    gone = [messages.deleted(reply, ts) for reply in missing]
    return [parent, *replies, *(reply for reply in gone if reply.at > kept_since)]
