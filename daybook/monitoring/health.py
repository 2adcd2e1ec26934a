"""Whether work gets done, judged by a task's round trip: a live process proves nothing."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from daybook.models import Connection, Node
from ledger import clock
from ledger.errors import Refused
from ledger.transactions import writing

FORGET_AFTER = timedelta(days=1)
DOWN_AFTER = timedelta(seconds=30)  # a dropped connection heals sooner
NODE_GONE_AFTER = timedelta(minutes=15)


def is_stalled() -> bool:
    """True unless some node's clock and workers both work. Also true where only cron runs Daybook."""
    return not working().exists()


def working() -> QuerySet[Node]:
    return Node.objects.filter(beat_at__gt=clock.now() - timedelta(seconds=settings.DAYBOOK_STALL_SECONDS))


def note_connection(node: str, service: str, trouble: str) -> None:
    """A listener says how it stands. With no trouble it is connected."""
    now = clock.now()
    with writing():
        connection = Connection.objects.get_or_create(node=node, service=service, defaults={"heard_at": now})[0]
        connection.trouble, connection.heard_at = trouble, connection.heard_at if trouble else now
        connection.save()


def listeners_down() -> dict[str, str]:
    """By service, a sentence for each to which no node is connected. One connection serves them all."""
    now, connections = clock.now(), list(Connection.objects.order_by("heard_at"))
    heard = {one.service for one in connections if one.heard_at > now - DOWN_AFTER}
    if not (silent := [one for one in connections if one.service not in heard]):
        return {}
    # A killed node leaves its row behind. Only one that has gone on working since tells of a listener that is down.
    beats = dict(Node.objects.filter(beat_at__gt=now - NODE_GONE_AFTER).values_list("name", "beat_at"))
    return {
        one.service: f"The {one.service} listener is down: {one.trouble or 'it does not answer'}."
        for one in silent
        if beats.get(one.node, one.heard_at) > one.heard_at + DOWN_AFTER / 2
    }


def beat(node: str) -> None:
    with writing():
        if not Node.objects.filter(name=node).update(beat_at=clock.now()):
            Node.objects.get_or_create(name=node, defaults={"beat_at": clock.now(), "key_digest": _key_digest()})


def admit() -> None:
    """Refuse a node with another secret key: tasks are signed, so the nodes would drop each other's tasks."""
    if other := working().exclude(key_digest=_key_digest()).first():
        raise Refused(f"{other} uses this database with another key: give every machine the same DAYBOOK_SECRET_KEY.")
    Node.objects.filter(beat_at__lt=clock.now() - FORGET_AFTER).delete()
    Connection.objects.filter(heard_at__lt=clock.now() - FORGET_AFTER).exclude(
        node__in=working().values("name")
    ).delete()


def leave(node: str) -> None:
    Node.objects.filter(name=node).delete()
    Connection.objects.filter(node=node).delete()


def _key_digest() -> str:
    return salted_hmac("daybook.node", "", algorithm="sha256").hexdigest()
