"""Connectors for links and captions, which need no network. Making one loads certificates, so they are kept."""

from functools import cache

from django.core.signals import setting_changed
from django.dispatch import receiver

from briefs.connectors import Connectors, kind_of
from ledger.models import Effect

connectors = cache(Connectors)


def destination_url(effect: Effect) -> str:
    return connectors()[kind_of(effect.target)].address_url(effect.target, effect.address)


@receiver(setting_changed)
def _forget(**_: object) -> None:
    connectors.cache_clear()
