"""Pauses that services asked for, and the pace that follows them, which all workers share.

Requests go at full speed until the service refuses one. Where it publishes a limit, those that it then accepts are
counted. A second refusal shows that the limit is real, and from then on they go at the counted pace or the published
one, whichever is higher. After a minute with no request, they go at full speed again.
"""

from datetime import datetime, timedelta

from ledger import clock, rows
from ledger.errors import Trouble
from ledger.models import Throttle
from ledger.transactions import writing

LONGEST = timedelta(hours=6)
CAUSE = "the service asked Daybook to slow down"
MINUTE = timedelta(minutes=1)
ROUND = timedelta(seconds=6)  # paced requests go in rounds, so that no worker has to wake for each
SAFETY = 0.97


def check(scope: str) -> None:
    """Raise instead of letting a request be made that the service would refuse."""
    take(scope, None)


def take(scope: str, per_minute: int | None, wanted: int = 1) -> int:
    """How many of these requests may be made now. It raises instead of allowing none."""
    if not (throttle := rows.first(Throttle, "scope = %s", scope)):
        return wanted
    now = clock.now()
    if throttle.until > now:
        raise Trouble(CAUSE, wait_until=throttle.until)
    if not per_minute or not _is_counting(throttle, now):
        return wanted
    with writing():
        throttle, now = Throttle.objects.select_for_update().get(scope=scope), clock.now()
        granted = _grant(throttle, per_minute, wanted, now) if throttle.until <= now else 0
        throttle.save()
    if not granted:
        raise Trouble(CAUSE, wait_until=throttle.until)
    return granted


def _grant(throttle: Throttle, per_minute: int, wanted: int, now: datetime) -> int:
    paid_until = max(throttle.paid_until or now, now)
    if throttle.pace is not None:
        each = MINUTE / (SAFETY * max(throttle.pace, per_minute))
        wanted = min(wanted, max(-((paid_until - now - ROUND) // each), 0))
        paid_until += wanted * each
    if not wanted:
        throttle.until = paid_until
    throttle.paid_until, throttle.accepted = paid_until, throttle.accepted + wanted
    return wanted


def is_any_paced() -> bool:
    now = clock.now()
    return any(_is_counting(throttle, now) for throttle in Throttle.objects.filter(pace__isnull=False))


def _is_counting(throttle: Throttle, now: datetime) -> bool:
    """A time far ahead was written before the clock was set back."""
    latest = max(throttle.until, throttle.paid_until or throttle.until)
    return throttle.counted_from is not None and abs(now - latest) < MINUTE


def pause(scope: str, seconds: float, refused: int = 1) -> Trouble:
    """Record a pause, and return the trouble to raise for it. `refused` requests were taken but not accepted."""
    now = clock.now()
    until = now + timedelta(seconds=min(max(seconds, 1), LONGEST.total_seconds()))
    with writing():
        throttle, _ = Throttle.objects.select_for_update().get_or_create(scope=scope, defaults={"until": until})
        goes_on = throttle.until > now or _is_counting(throttle, now)
        throttle.until = max(throttle.until, until)
        if goes_on and throttle.counted_from and throttle.counted_from <= now:
            throttle.accepted = max(throttle.accepted - refused, 0)
            throttle.pace = throttle.accepted / ((throttle.until - throttle.counted_from) / MINUTE)
        else:
            throttle.counted_from, throttle.accepted, throttle.pace, throttle.paid_until = throttle.until, 0, None, None
        throttle.save()
    return Trouble(CAUSE, wait_until=until)
