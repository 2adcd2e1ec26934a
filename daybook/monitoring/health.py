"""Whether work gets done, judged by a task's round trip: a live process proves nothing."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from daybook.models import Node
from ledger import clock
from ledger.errors import Refused
from ledger.transactions import writing

FORGET_AFTER = timedelta(days=1)


def is_stalled() -> bool:
    """True unless some node's clock and workers both work. Also true where only cron runs Daybook."""
    return not working().exists()


def working() -> QuerySet[Node]:
    return Node.objects.filter(beat_at__gt=clock.now() - timedelta(seconds=settings.DAYBOOK_STALL_SECONDS))


def beat(node: str) -> None:
    with writing():
        if not Node.objects.filter(name=node).update(beat_at=clock.now()):
            Node.objects.get_or_create(name=node, defaults={"beat_at": clock.now(), "key_digest": _key_digest()})


def admit() -> None:
    """Refuse a node with another secret key: tasks are signed, so the nodes would drop each other's tasks."""
    if other := working().exclude(key_digest=_key_digest()).first():
        raise Refused(f"{other} uses this database with another key: give every machine the same DAYBOOK_SECRET_KEY.")
    Node.objects.filter(beat_at__lt=clock.now() - FORGET_AFTER).delete()


def leave(node: str) -> None:
    Node.objects.filter(name=node).delete()


def _key_digest() -> str:
    return salted_hmac("daybook.node", "", algorithm="sha256").hexdigest()
