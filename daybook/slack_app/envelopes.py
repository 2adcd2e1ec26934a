"""What people did in Slack, kept until some node has acted on it. However often it arrives, it counts once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta

from briefs.connectors.slack.socket_mode import Press
from daybook.models import Envelope
from ledger import clock
from ledger.backoff import backoff
from ledger.transactions import writing

LONGEST_WAIT = timedelta(minutes=5)
KEPT = timedelta(days=1)  # Slack repeats one for minutes at most, and after so long nobody expects it to count


class Spent(Exception):
    """Another worker has acted on the envelope."""


def store(key: str, press: Press) -> None:
    now = clock.now()
    with writing():
        Envelope.objects.get_or_create(key=key, defaults={"body": asdict(press), "received_at": now, "due_at": now})


def claim() -> Envelope | None:
    """The oldest that is due. Unless it is spent, it comes due again, so one that fails or is cut short is retried."""
    now = clock.now()
    while envelope := Envelope.objects.filter(due_at__lte=now, received_at__gt=now - KEPT).order_by("due_at").first():
        again = now + backoff(envelope.tries, LONGEST_WAIT)
        with writing():
            unclaimed = Envelope.objects.filter(pk=envelope.pk, due_at=envelope.due_at)
            if unclaimed.update(due_at=again, tries=envelope.tries + 1):
                return envelope
    return None


@contextmanager
def spending(envelope: Envelope) -> Iterator[None]:
    """Around the change that it asks for, so that both are committed or neither is."""
    with writing():
        if not close(envelope):
            raise Spent
        yield


def close(envelope: Envelope) -> bool:
    """False if it was closed already."""
    with writing():
        return bool(Envelope.objects.filter(pk=envelope.pk, due_at__isnull=False).update(due_at=None, body={}))


def forget_old() -> None:
    if (old := Envelope.objects.filter(received_at__lte=clock.now() - KEPT)).exists():
        with writing():
            old.delete()
