"""What a channel's retention may have taken. A bot is never told, so this is declared or inferred."""

from datetime import datetime, timedelta

from briefs.slack.timestamps import from_ts
from ledger import clock
from ledger.models import Read
from ledger.reading import Lost, Window

SHORTEST = timedelta(days=1)  # that Slack offers
FREE_PLAN = timedelta(days=90)
CLOCK_ERROR = timedelta(minutes=1)
# A daily brief's reads are a day and some seconds apart, which is no sign of loss.
DRIFT = timedelta(hours=1)


def source_now(window: Window) -> datetime:
    is_current = window.read.purpose in (Read.Purpose.FORWARD, Read.Purpose.TOP_UP)
    now = window.read.until + (clock.now() - window.read.started_at) if is_current else clock.now()
    return now + timedelta(seconds=window.clock_lead)  # retention goes by Slack's clock, however slow ours is


def surely_kept_since(window: Window, oldest_back: str) -> datetime:
    """A stored message that is missing was deleted if it is newer than this. Retention may explain an older one."""
    horizon = source_now(window) - (window.retention or SHORTEST) + CLOCK_ERROR
    return min(horizon, from_ts(oldest_back)) if oldest_back else horizon


def lost(window: Window, scanned_from: datetime, oldest_back: str, is_limited: bool) -> Lost | None:
    now, source = source_now(window), window.source
    needed_from = source.cursor if source.cursor and window.read.purpose == Read.Purpose.FORWARD else window.read.since
    kept = min(filter(None, [window.retention, FREE_PLAN if is_limited else None]), default=None)
    if kept and now - kept > needed_from + CLOCK_ERROR:
        return Lost(now - kept, f"Slack keeps only {kept.days} days of its history")
    return _inferred(window, scanned_from, oldest_back, now) if window.read.purpose == Read.Purpose.FORWARD else None


def _inferred(window: Window, scanned_from: datetime, oldest_back: str, now: datetime) -> Lost | None:
    """The last read proved a retention as long as its oldest message was old. More has passed, and all are gone."""
    cursor, oldest_then = window.source.cursor, window.source.notes.get("oldest")
    if not cursor or not oldest_then or (oldest_back and from_ts(oldest_back) <= cursor):
        return None
    proven = max(cursor - from_ts(oldest_then), SHORTEST)
    were_there = window.items.filter(thread="", at__range=(max(scanned_from, from_ts(oldest_then)), cursor))
    if now - cursor <= proven + DRIFT or not were_there.exists():
        return None
    until = min(now - proven, from_ts(oldest_back)) if oldest_back else now - proven
    return Lost(until, "its older messages have vanished, probably by a retention rule")
