"""Reading one window of a channel, newest first, resuming by timestamp since page cursors expire."""

import heapq
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import takewhile
from operator import itemgetter
from typing import Any

from briefs.connectors.slack import context, messages, retention
from briefs.connectors.slack.client import AT_ONCE, HISTORY, REPLIES, Answer, Client, incomplete
from briefs.connectors.slack.names import Names
from briefs.connectors.slack.threads import Thread, Threads
from briefs.connectors.slack.timestamps import from_ts, to_ts
from briefs.connectors.slack.workspace import Workspace
from ledger import clock
from ledger.errors import Trouble
from ledger.items import DELETED, GONE_FINGERPRINT, State
from ledger.models import Read
from ledger.windows import Window

# A reply does not move its parent, and edits and deletions show nowhere else, so this much is scanned every time.
RESCAN = timedelta(days=30)
PAGE = 999
SWEEP_PAGES = 5
TOP_UP_REACH = 900  # of a page's 999, leaving room for what is new
MOST_TOPPED_UP = 40
BEFORE_SLACK = datetime(2012, 1, 1, tzinfo=UTC)

Purpose = Read.Purpose

_under_way: set[Scan] = set()


@dataclass
class Progress:
    reached: str = ""  # everything newer is stored, with its thread
    scanned: bool = False
    oldest_back: str = ""
    is_limited: bool = False
    missing: list[str] = field(default_factory=list)  # they count as deleted only once the window is whole
    followed: str = ""  # the last of the threads that are fetched after the scan
    threads: dict[str, list[Any]] = field(default_factory=dict)  # how far each long one is stored
    clock_lead: int = 0


class Scan:
    def __init__(self, client: Client, workspace: Workspace, names: Names, window: Window, deadline: float) -> None:
        self.client, self.names, self.window, self.deadline = client, names, window, deadline
        channel = workspace.channel(window.source.remote_id)
        window.describe(channel.name, window.source.url, channel.is_private)  # even if the identity cannot be had
        window.describe(channel.name, workspace.channel_url(channel.id), channel.is_private)
        names.groups.prepare_for(window.source, workspace.identity.scopes)
        self.me, self.purpose = workspace.identity, window.read.purpose
        self.progress, self.fetched = Progress(**window.read.progress), set[str]()
        self.threads = Threads(client, self.me, window, deadline, self.progress.threads)
        self.next_page: dict[str, Callable[[], Answer]] = {}  # under way, by its upper bound
        self.broadcast = set[str]()  # replies that the channel itself shows
        window.clock_lead = self.progress.clock_lead
        self.floor = to_ts(min(window.read.since, window.source.floor or window.read.since))

    @property
    def bounds(self) -> tuple[datetime, datetime]:
        read = self.window.read
        match self.purpose:
            case Purpose.FORWARD:
                # A brief that is far behind must not quote what was deleted meanwhile.
                rescan_from = (self.window.source.cursor or read.since) - RESCAN
                return min(rescan_from, self._needed_from - timedelta(microseconds=1)), read.until
            case Purpose.BACKFILL:
                return read.since - RESCAN, read.until
            case Purpose.SWEEP:
                return BEFORE_SLACK, read.until - RESCAN
            case _:
                return self._top_up_since, read.until

    @cached_property
    def _needed_from(self) -> datetime:
        return self.window.needed_from() or self.window.read.until

    @cached_property
    def _top_up_since(self) -> datetime:
        """Back over the messages that are about to get a line, as far as one page reaches: that spares a call each."""
        window, since = self.window, self.window.read.since
        newest = window.items.filter(thread="", at__gt=since - RESCAN).order_by("-at")[:TOP_UP_REACH]
        in_reach = set(newest.values_list("remote_id", flat=True))
        awaited = [item.at for item in window.awaited(owed_too=True) if item.remote_id in in_reach]
        return min([since, *(at - timedelta(microseconds=1) for at in awaited)])

    def run(self) -> None:
        _under_way.add(self)
        try:
            self._scan()
        finally:
            _under_way.remove(self)

    def _scan(self) -> None:
        pages = 0
        while not self.progress.scanned:
            self._page()
            pages += 1
            is_enough = self._is_late() or (self.purpose == Purpose.SWEEP and pages >= SWEEP_PAGES)
            if is_enough and not (self.progress.scanned or self.progress.reached in self.next_page):
                return
        try:
            if not self._follow_threads():
                return
        except Trouble as trouble:
            # A top-up only looks again at what was read minutes ago, which is not worth holding a brief up for.
            if not (trouble.wait_until and self.purpose == Purpose.TOP_UP):
                raise
        self._finish()

    def _is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def _page(self) -> None:
        oldest, latest = self.bounds
        # Bounds are exclusive, and with `oldest` alone the pages would run the other way.
        upper = self.progress.reached or to_ts(latest + timedelta(microseconds=1))
        page, has_more = self._fetch(to_ts(oldest), upper)
        lower = page[-1].at if has_more else oldest + timedelta(microseconds=1)
        stored = self.window.items.filter(at__gte=lower, at__lt=from_ts(upper), thread="")
        self._store(page, dict(stored.values_list("remote_id", "fingerprint")), is_last=not has_more)

    def _fetch(self, oldest: str, upper: str) -> tuple[list[State], bool]:
        """A page, and whether there is more. Slack's answer is several times the size, and is not kept."""
        answer = self._history(oldest, upper)
        if not self.progress.reached and (date := answer.date):
            self._heard_clock(date)
        found = [raw for raw in answer.listed("messages") if messages.has_ts(raw) and raw["ts"] < upper]
        found.sort(key=itemgetter("ts"), reverse=True)
        if answer.has_more and not found:
            raise incomplete()
        if answer.has_more and self._goes_straight_on(found):
            with suppress(Trouble):  # the pause is met again, once this page is stored
                self.next_page = {found[-1]["ts"]: self.client.begin(HISTORY, **self._span(oldest, found[-1]["ts"]))}
        self.progress.is_limited |= bool(answer.body.get("is_limited"))
        return [messages.state_of(raw, self.me) for raw in found], answer.has_more

    def _goes_straight_on(self, page: list[dict[str, Any]]) -> bool:
        """Whether to ask for the next page while this one is stored.

        Threads may end the step, and waste that call. Beside other scans it would cost memory and gain no time.
        """
        is_worth_it = len(page) > PAGE / 2 and len(_under_way) == 1 and self.purpose != Purpose.SWEEP
        return is_worth_it and not self._is_late() and not any("latest_reply" in raw for raw in page)

    def _span(self, oldest: str, latest: str, limit: int = PAGE) -> dict[str, Any]:
        return {"channel": self.window.source.remote_id, "oldest": oldest, "latest": latest, "limit": limit}

    def _heard_clock(self, date: datetime) -> None:
        self.window.clock_lead = self.progress.clock_lead = max(int((date - clock.now()).total_seconds()), 0)
        if self.purpose in (Purpose.FORWARD, Purpose.TOP_UP):
            self.window.heard_clock(date)

    def _history(self, oldest: str, latest: str, limit: int = PAGE) -> Answer:
        """A short page is not the end, not even an empty one."""
        params, under_way = self._span(oldest, latest, limit), self.next_page.pop(latest, None)
        answer, cursor = under_way() if under_way else self.client.call(HISTORY, **params), ""
        while not answer.listed("messages") and answer.cursor not in ("", cursor):
            cursor = answer.cursor
            answer = self.client.call(HISTORY, **params, cursor=cursor)
        return answer

    def _store(self, page: list[State], known: dict[str, str], is_last: bool) -> None:
        """A parent is stored only together with its thread, or the thread would look read. So, a few at a time."""
        woken, progress = self._woken(page, known), self.progress
        absent = [ts for ts in known.keys() - {state.remote_id for state in page} if known[ts] != GONE_FINGERPRINT]
        tombstones = {state.remote_id for state in page if DELETED in state.data}
        self.broadcast.update(state.remote_id for state in page if state.thread)
        while True:
            chunk, woken = woken[:AT_ONCE], woken[AT_ONCE:]
            threads = self.threads.fetch(chunk)
            unfinished = [thread.ts for thread in threads if not thread.is_whole]
            # Everything newer than the first thread that is still to be fetched is done.
            stop = unfinished[0] if unfinished else woken[0] if woken else ""
            done, page = [s for s in page if s.remote_id > stop], [s for s in page if s.remote_id <= stop]
            if done:
                progress.reached = progress.oldest_back = done[-1].remote_id
            progress.scanned = is_last and not stop
            passed = {ts for ts in absent if progress.scanned or (progress.reached and ts > progress.reached)}
            passed |= {thread.ts for thread in threads if thread.has_vanished} & tombstones
            progress.missing = sorted(passed.union(progress.missing))
            kept = [state for state in done if self.purpose != Purpose.SWEEP or state.remote_id in chunk]
            self.fetched.update(chunk)
            self._save(kept, threads, known)
            if unfinished or not woken or self._is_late():
                return

    def _save(self, states: list[State], threads: list[Thread], known: dict[str, str]) -> None:
        """Store all that was fetched, and only then raise what went wrong with a thread."""
        states = [*states, *(state for thread in threads for state in thread.states)]
        messages.credit_people(states, self.names)
        since = self.window.read.since
        if crowd := context.people_in_a_crowd([state for state in states if state.at >= since]):
            self.names.learn_listed(crowd)
        reparsed = messages.only_reparsed(states, self.window.items, self.window.source.cursor or BEFORE_SLACK)
        self.window.store(states, asdict(self.progress), known, reparsed)
        if trouble := next((thread.trouble for thread in threads if thread.trouble), None):
            raise trouble

    def _woken(self, page: list[State], known: dict[str, str]) -> list[str]:
        """The parents, newest first, whose threads differ from what is stored and reach into what briefs are owed."""
        was = {}
        if page and known:
            parents = self.window.items.filter(at__range=(page[-1].at, page[0].at), data__has_key="latest")
            was = {ts: (data["latest"], data["replies"]) for ts, data in parents.values_list("remote_id", "data")}
        again_from = to_ts(self.window.read.since) if self.purpose == Purpose.BACKFILL else "~"
        woken = []
        for state in page:
            if "latest" in state.data or state.remote_id in was:
                now, before = (state.data.get("latest", ""), state.data.get("replies")), was.get(state.remote_id)
                newest = max(now[0], before[0] if before else "")
                has_shrunk = before and (now[1] or 0) < before[1]  # a stored reply may be the one that went
                if has_shrunk or (newest >= self.floor and (now != before or newest >= again_from)):
                    woken.append(state.remote_id)
        return woken

    def _follow_threads(self) -> bool:
        """Fetch the threads whose changes the scan cannot show. False if time ran out."""
        parents = sorted(ts for ts in self._unseen_threads - self.fetched if ts > self.progress.followed)
        for at in range(0, len(parents), AT_ONCE):
            if at and self._is_late():
                return False
            threads = self.threads.fetch(parents[at : at + AT_ONCE])
            for thread in takewhile(lambda thread: thread.is_whole, threads):
                self.progress.followed = thread.ts
                self.progress.missing += [thread.ts] if thread.has_vanished else []
            self._save([], threads, {})
            if not all(thread.is_whole for thread in threads):
                return False
        return True

    @cached_property
    def _unseen_threads(self) -> set[str]:
        window, oldest = self.window, self.bounds[0]
        if self.purpose == Purpose.SWEEP:
            return set()
        if self.purpose == Purpose.TOP_UP:
            awaited = window.awaited(owed_too=True)
            unseen = (item for item in awaited if item.at <= (window.read.since if item.thread else oldest))
            return {item.thread or item.remote_id for item in heapq.nsmallest(MOST_TOPPED_UP, unseen)}
        old_but_active = window.items.filter(thread__gt="", thread__lte=to_ts(oldest), at__gt=oldest)
        # A reaction to a reply does not show on its parent.
        carried = {item.thread for item in window.awaited(owed_too=False) if item.thread}
        return carried.union(old_but_active.values_list("thread", flat=True))

    def _finish(self) -> None:
        window, progress = self.window, self.progress
        gone = self._vanished() if progress.missing else []
        is_owed = self.purpose in (Purpose.FORWARD, Purpose.BACKFILL)
        lost = retention.lost(window, self.bounds[0], progress.oldest_back, progress.is_limited) if is_owed else None
        notes = {"oldest": progress.oldest_back, "calls": self._calls()} if self.purpose == Purpose.FORWARD else {}
        window.finish(gone, notes, lost)

    def _calls(self) -> dict[str, int]:
        """What the next read will cost, if it is like this one. A catch-up counts as one day."""
        read, items = self.window.read, self.window.items
        scanned = items.filter(thread="", at__gt=read.until - RESCAN).count()
        replies = items.filter(thread__gt="", at__gt=max(read.since, read.until - timedelta(days=1)))
        threads = self._unseen_threads.union(replies.values_list("thread", flat=True).distinct())
        return {HISTORY: scanned // PAGE + 1, REPLIES: len(threads)}

    def _vanished(self) -> list[State]:
        window, missing = self.window, self.progress.missing
        kept_since = retention.surely_kept_since(window, self.progress.oldest_back)
        may_be_untold = any(self._needed_from <= from_ts(ts) <= kept_since for ts in missing)
        if may_be_untold and not window.retention and self.purpose != Purpose.SWEEP:
            # Any older message proves that no retention rule took them, which spares people a gap.
            older = self._history(to_ts(BEFORE_SLACK), to_ts(self.bounds[0]), limit=1).listed("messages")
            kept_since = min([kept_since, *(from_ts(message["ts"]) for message in older if messages.has_ts(message))])
        gone = retention.vanished(window, missing, kept_since, with_threads=True)
        return [state for state in gone if state.remote_id not in self.broadcast]
