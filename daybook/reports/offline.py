"""Connectors for links and captions, which need no network. They are cached, since making one is slow."""

from collections.abc import Mapping
from functools import cache

from django.core.signals import setting_changed
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import StrIndex, Substr
from django.dispatch import receiver

from briefs.connectors import Connectors, installed
from briefs.connectors.slack.names import DESTINATION
from briefs.models import Brief
from ledger.errors import Trouble
from ledger.items import DELETED
from ledger.models import Effect, Item, Name, Source

connectors = cache(Connectors)


def destination_url(effect: Effect) -> str:
    try:
        return connectors().for_target(effect.target).address_url(effect.target, effect.address)
    except Trouble:  # its connector is missing
        return ""


def place(target: str, name: str) -> str:
    where = target.partition(":")[2]
    try:
        return connectors().for_target(target).place(where, name)
    except Trouble:
        return where


def destination_names(briefs: QuerySet[Brief]) -> dict[str, str]:
    """By target, the names that connectors have learnt for these briefs' destinations."""
    ids = briefs.order_by().values(remote_id=Substr("target", StrIndex("target", Value(":")) + 1))
    as_destination = Q(kind=DESTINATION, remote_id__in=briefs.order_by().values("target"))
    names = Name.objects.filter(Q(kind__in=list(installed()), remote_id__in=ids) | as_destination).exclude(name="")
    rows = names.values_list("kind", "remote_id", "name")
    return {remote_id if kind == DESTINATION else f"{kind}:{remote_id}": name for kind, remote_id, name in rows}


def destination(brief: Brief, names: Mapping[str, str]) -> str:
    """For the terminal: as it was typed, unless that was an id whose name is known."""
    return place(brief.target, name) if (name := names.get(brief.target)) else brief.destination


def caption(item: Item, source: Source) -> tuple[str, str]:
    try:
        text, url = connectors()[source.kind].caption(item, source)
    except Trouble as trouble:
        return f"An item that cannot be shown, because {trouble.cause}", ""
    if DELETED in item.data:
        return "An item that has since vanished", url
    return "An item whose text was erased for its age" if item.is_erased else text, url


@receiver(setting_changed)
def _forget(**_: object) -> None:
    connectors.cache_clear()
