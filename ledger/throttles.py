"""Pauses that services asked for, kept by all workers together."""

from datetime import timedelta

from ledger import clock
from ledger.errors import Trouble
from ledger.models import Throttle
from ledger.transactions import writing

LONGEST = timedelta(hours=6)
CAUSE = "the service asked Daybook to slow down"


def check(scope: str) -> None:
    """Raise instead of letting a request be made that the service would refuse."""
    for until in Throttle.objects.filter(scope=scope).values_list("until", flat=True):
        if until > clock.now():
            raise Trouble(CAUSE, wait_until=until)


def pause(scope: str, seconds: float) -> Trouble:
    """Record a pause, and return the trouble to raise for it."""
    until = clock.now() + timedelta(seconds=min(max(seconds, 1), LONGEST.total_seconds()))
    with writing():
        Throttle.objects.get_or_create(scope=scope, defaults={"until": until})
        Throttle.objects.filter(scope=scope, until__lt=until).update(until=until)
    return Trouble(CAUSE, wait_until=until)
