"""Connectors for links and captions, which need no network. They are cached, since making one is slow."""

from functools import cache

from django.core.signals import setting_changed
from django.dispatch import receiver

from briefs.connectors import Connectors
from ledger.errors import Trouble
from ledger.items import DELETED
from ledger.models import Effect, Item, Source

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
