"""Fetching threads. Slack gives replies only thread by thread, oldest first, and a long one may take several steps."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from briefs.connectors.slack import messages, retention
from briefs.connectors.slack.client import Client, incomplete
from briefs.connectors.slack.errors import SlackTrouble
from briefs.connectors.slack.workspace import Identity
from ledger.errors import Trouble
from ledger.items import DELETED, State
from ledger.windows import Window

_METHOD = "conversations.replies"


@dataclass
class Thread:
    """What one step fetched of a thread."""

    ts: str
    after: str  # the replies up to here were stored by earlier steps
    count: int  # of those
    found: dict[str, State] = field(default_factory=dict)  # by timestamp, since the parent is repeated on every page
    pages: int = 0
    is_whole: bool = False
    trouble: Trouble | None = None
    states: list[State] = field(default_factory=list)  # what to store, deletions included

    @property
    def replies(self) -> list[State]:
        return [state for state in self.found.values() if state.thread == self.ts and state.remote_id > self.after]

    @property
    def reached(self) -> str:
        return max((reply.remote_id for reply in self.replies), default=self.after)

    @property
    def has_vanished(self) -> bool:
        return self.is_whole and self.ts not in self.found


@dataclass
class Threads:
    """The threads of one window. `places` holds `[after, count]` for each long one, and is stored with its replies."""

    client: Client
    me: Identity
    window: Window
    deadline: float
    places: dict[str, list[Any]]

    def fetch(self, parents: Sequence[str]) -> list[Thread]:
        if not parents:
            return []
        threads = [Thread(ts, *self.places.get(ts, [ts, 0])) for ts in parents]
        outcomes, stored = self.client.for_each(_METHOD, self._read_on, threads), defaultdict(set)
        replies = self.window.items.filter(thread__gt="", thread__in=parents)
        for parent, ts in replies.values_list("thread", "remote_id"):
            stored[parent].add(ts)
        for thread, trouble in zip(threads, outcomes, strict=True):
            thread.trouble = trouble
            if thread.ts in thread.found:
                thread.states = self._states(thread, stored[thread.ts])
                if not thread.is_whole or thread.pages > 1 or thread.ts in self.places:
                    self.places[thread.ts] = [thread.reached, thread.count + len(thread.replies)]
        return threads

    def _read_on(self, thread: Thread) -> None:
        """By timestamp, since page cursors expire. What it has fetched stays in `thread` if a request fails."""
        oldest, cursor = thread.after, None
        while True:
            params = {"channel": self.window.source.remote_id, "ts": thread.ts, "oldest": oldest, "cursor": cursor}
            try:
                answer = self.client.ask(_METHOD, **params, limit=999)
            except SlackTrouble as trouble:
                if trouble.code != "thread_not_found":
                    raise
                thread.found, thread.is_whole = {}, True
                return
            page = filter(messages.has_ts, answer.listed("messages"))
            thread.found |= {message["ts"]: messages.state_of(message, self.me) for message in page}
            thread.pages, thread.is_whole = thread.pages + 1, not answer.has_more
            if thread.is_whole or (thread.replies and time.monotonic() > self.deadline):
                return
            if thread.reached > oldest:
                oldest, cursor = thread.reached, None
            elif answer.cursor not in ("", cursor):  # an empty page is not the end
                cursor = answer.cursor
            else:
                raise incomplete()

    def _states(self, thread: Thread, stored: set[str]) -> list[State]:
        """The parent comes only with the last page, or the thread would look read."""
        parent, replies, reached = thread.found[thread.ts], thread.replies, thread.reached
        missing = [ts for ts in stored - thread.found.keys() if ts > thread.after and (thread.is_whole or ts < reached)]
        if missing:
            oldest_back = (
                min((reply.remote_id for reply in replies), default="") if DELETED in parent.data else thread.ts
            )
            kept_since = retention.surely_kept_since(self.window, oldest_back)
            replies += retention.vanished(self.window, missing, kept_since)
        if not thread.is_whole:
            return replies
        if parent.data.get("latest", "") > reached:
            parent.data["latest"] = reached  # the reply that it announced has not shown up: fetch again next time
        if parent.data.get("replies", 0) > (count := thread.count + len(thread.replies)):
            parent.data["replies"] = count  # likewise for an earlier reply that a later one has overtaken
        return [parent, *replies]
