"""Reading one window of a channel, newest first, resuming by timestamp since page cursors expire."""

import heapq
import time
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

from briefs.slack import messages, retention, threads
from briefs.slack.client import AT_ONCE, Answer, Client, incomplete
from briefs.slack.names import Names
from briefs.slack.timestamps import from_ts, to_ts
from briefs.slack.workspace import Workspace
from ledger import clock
from ledger.errors import Trouble
from ledger.items import State
from ledger.models import Read
from ledger.reading import Window

# A reply does not move its parent, and edits and deletions show nowhere else, so this much is scanned every time.
RESCAN = timedelta(days=30)
SWEEP_PAGES = 5
TOP_UP_REACH = 900  # of a page's 999, leaving room for what is new
MOST_TOPPED_UP = 40
BEFORE_SLACK = datetime(2012, 1, 1, tzinfo=UTC)

Purpose = Read.Purpose


@dataclass
class Progress:
    reached: str = ""  # everything newer is stored, with its thread
    scanned: bool = False
    oldest_back: str = ""
    is_limited: bool = False
    missing: list[str] = field(default_factory=list)  # they count as deleted only once the window is whole
    followed: str = ""  # the last of the threads that are fetched after the scan
    clock_lead: int = 0


class Scan:
    def __init__(self, client: Client, workspace: Workspace, names: Names, window: Window, deadline: float) -> None:
        self.client, self.names, self.window, self.deadline = client, names, window, deadline
        channel = workspace.channel(window.source.remote_id)
        window.describe(channel.name, workspace.channel_url(channel.id), channel.is_private)
        self.me, self.purpose = workspace.identity, window.read.purpose
        self.progress, self.fetched = Progress(**window.read.progress), set[str]()
        window.clock_lead = self.progress.clock_lead
        self.floor = to_ts(min(window.read.since, window.source.floor or window.read.since))

    @property
    def bounds(self) -> tuple[datetime, datetime]:
        read = self.window.read
        match self.purpose:
            case Purpose.FORWARD:
                return (self.window.source.cursor or read.since) - RESCAN, read.until
            case Purpose.BACKFILL:
                return read.since - RESCAN, read.until
            case Purpose.SWEEP:
                return BEFORE_SLACK, read.until - RESCAN
            case _:
                return self._top_up_since, read.until

    @cached_property
    def _top_up_since(self) -> datetime:
        """Back over the messages that are about to get a line, as far as one page reaches: that spares a call each."""
        window, since = self.window, self.window.read.since
        newest = window.items.filter(thread="", at__gt=since - RESCAN).order_by("-at")[:TOP_UP_REACH]
        in_reach = set(newest.values_list("remote_id", flat=True))
        awaited = [item.at for item in window.awaited(owed_too=True) if item.remote_id in in_reach]
        return min([since, *(at - timedelta(microseconds=1) for at in awaited)])

    def run(self) -> None:
        pages = 0
        while not self.progress.scanned:
            self._page()
            pages += 1
            if not self.progress.scanned and (
                self._is_late() or (self.purpose == Purpose.SWEEP and pages >= SWEEP_PAGES)
            ):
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
        found = [messages.state_of(raw, self.me) for raw in answer.listed("messages") if messages.has_ts(raw)]
        page = sorted((state for state in found if state.remote_id < upper), reverse=True, key=lambda s: s.remote_id)
        if answer.has_more and not page:
            raise incomplete()
        self.progress.is_limited |= bool(answer.body.get("is_limited"))
        return page, answer.has_more

    def _heard_clock(self, date: datetime) -> None:
        self.window.clock_lead = self.progress.clock_lead = max(int((date - clock.now()).total_seconds()), 0)
        if self.purpose in (Purpose.FORWARD, Purpose.TOP_UP):
            self.window.heard_clock(date)

    def _history(self, oldest: str, latest: str) -> Answer:
        """A short page is not the end, not even an empty one."""
        params = {"channel": self.window.source.remote_id, "oldest": oldest, "latest": latest, "limit": 999}
        answer, cursor = self.client.call("conversations.history", **params), ""
        while not answer.listed("messages") and answer.cursor not in ("", cursor):
            cursor = answer.cursor
            answer = self.client.call("conversations.history", **params, cursor=cursor)
        return answer

    def _store(self, page: list[State], known: dict[str, str], is_last: bool) -> None:
        """A parent is stored only together with its thread, or the thread would look read. So, a few at a time."""
        woken, progress = self._woken(page, known), self.progress
        absent = sorted(known.keys() - {state.remote_id for state in page})
        while True:
            chunk, woken = woken[:AT_ONCE], woken[AT_ONCE:]
            results = dict(zip(chunk, threads.fetch(self.client, self.me, self.window, chunk), strict=True))
            failed = [(ts, result) for ts, result in results.items() if isinstance(result, Trouble)]
            # Everything newer than the first thread that is still to be fetched is done.
            stop = failed[0][0] if failed else woken[0] if woken else ""
            done, page = [s for s in page if s.remote_id > stop], [s for s in page if s.remote_id <= stop]
            if done:
                progress.reached = progress.oldest_back = done[-1].remote_id
            progress.scanned = is_last and not stop
            passed = {ts for ts in absent if progress.scanned or (progress.reached and ts > progress.reached)}
            progress.missing = sorted(passed.union(progress.missing))
            kept = [state for state in done if self.purpose != Purpose.SWEEP or state.remote_id in results]
            replies = [state for result in results.values() if isinstance(result, list) for state in result]
            self.fetched.update(chunk)
            self._save([*kept, *replies], known)
            if failed:
                raise failed[0][1]
            if not woken or self._is_late():
                return

    def _save(self, states: list[State], known: dict[str, str]) -> None:
        messages.credit_people(states, self.names)
        self.window.store(states, asdict(self.progress), known)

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
                if newest >= self.floor and (now != before or newest >= again_from):
                    woken.append(state.remote_id)
        return woken

    def _follow_threads(self) -> bool:
        """Fetch the threads whose changes the scan cannot show. False if time ran out."""
        parents = sorted(ts for ts in self._unseen_threads() - self.fetched if ts > self.progress.followed)
        for at in range(0, len(parents), AT_ONCE):
            if at and self._is_late():
                return False
            chunk, states, trouble = parents[at : at + AT_ONCE], [], None
            for ts, result in zip(chunk, threads.fetch(self.client, self.me, self.window, chunk), strict=True):
                if isinstance(result, Trouble):
                    trouble = result
                    break
                states += result
                self.progress.followed = ts
                self.progress.missing += [] if result or self.purpose != Purpose.TOP_UP else [ts]
            self._save(states, {})
            if trouble:
                raise trouble
        return True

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
        gone = [messages.deleted(ts) for ts in progress.missing]
        if gone:
            kept_since = retention.surely_kept_since(window, progress.oldest_back)
            gone = [state for state in gone if state.at > kept_since]
        is_owed = self.purpose in (Purpose.FORWARD, Purpose.BACKFILL)
        lost = retention.lost(window, self.bounds[0], progress.oldest_back, progress.is_limited) if is_owed else None
        window.finish(gone, {"oldest": progress.oldest_back} if self.purpose == Purpose.FORWARD else {}, lost)
