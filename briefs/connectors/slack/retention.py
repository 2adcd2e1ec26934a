"""What a channel's retention may have taken. A bot is never told, so this is declared or inferred."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from briefs.connectors.slack.timestamps import from_ts
from ledger import clock, items
from ledger.items import State
from ledger.models import Read
from ledger.windows import Lost, Window

SHORTEST = timedelta(days=1)  # that Slack offers
FREE_PLAN = timedelta(days=90)
CLOCK_ERROR = timedelta(minutes=1)
# A daily brief's reads are a day and some seconds apart, which is no sign of loss.
DRIFT = timedelta(hours=1)
BATCH = 5000


def source_now(window: Window) -> datetime:
    is_current = window.read.purpose in (Read.Purpose.FORWARD, Read.Purpose.TOP_UP)
    now = window.read.until + (clock.now() - window.read.started_at) if is_current else clock.now()
    return now + timedelta(seconds=window.clock_lead)  # retention goes by Slack's clock, however slow ours is


def surely_kept_since(window: Window, oldest_back: str) -> datetime:
    """A stored message that is missing was deleted if it is newer than this. Retention may explain an older one."""
    horizon = source_now(window) - (window.retention or SHORTEST) + CLOCK_ERROR
    return min(horizon, from_ts(oldest_back)) if oldest_back else horizon


def vanished(window: Window, stamps: Sequence[str], kept_since: datetime, *, with_threads: bool = False) -> list[State]:
    """States that take the text of stored messages that Slack no longer has. A parent takes its replies with it."""
    stored, states = window.items.exclude(fingerprint=items.GONE_FINGERPRINT), []
    for start in range(0, len(stamps), BATCH):
        batch = stamps[start : start + BATCH]
        replies = stored.filter(thread__gt="", thread__in=batch) if with_threads else stored.none()
        for rows in (stored.filter(remote_id__in=batch), replies):
            for ts, at, thread, data in rows.values_list("remote_id", "at", "thread", "data"):
                was_speech = "user" in data or "bot" in data  # nothing is lost with a notice
                expired = from_ts(thread if with_threads and thread else ts) <= kept_since
                states.append(items.gone(ts, at, thread, by_its_author=not (was_speech and expired)))
    return states


def lost(window: Window, scanned_from: datetime, oldest_back: str, is_limited: bool) -> Lost | None:
    now, source = source_now(window), window.source
    needed_from = source.cursor if source.cursor and window.read.purpose == Read.Purpose.FORWARD else window.read.since
    kept = min(filter(None, [window.retention, FREE_PLAN if is_limited else None]), default=None)
    if kept and now - kept > needed_from + CLOCK_ERROR:
        return Lost(now - kept, f"Slack keeps only {kept.days} days of its history")
    return _inferred(window, scanned_from, oldest_back, now) if window.read.purpose == Read.Purpose.FORWARD else None


def _inferred(window: Window, scanned_from: datetime, oldest_back: str, now: datetime) -> Lost | None:
    """Infer a loss if every stored message is gone, and more time has passed than the channel is known to keep."""
    cursor, oldest_then = window.source.cursor, window.source.notes.get("oldest")
    if not cursor or not oldest_then or (oldest_back and from_ts(oldest_back) <= cursor):
        return None
    proven = max(cursor - from_ts(oldest_then), SHORTEST)
    were_there = window.items.filter(thread="", at__range=(max(scanned_from, from_ts(oldest_then)), cursor))
    if now - cursor <= proven + DRIFT or not were_there.exists():
        return None
    until = min(now - proven, from_ts(oldest_back)) if oldest_back else now - proven
    return Lost(until, "its older messages have vanished, probably by a retention rule")
