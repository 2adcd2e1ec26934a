"""Handing effects to reconciliation."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from briefs import parallel
from briefs.connectors import Connectors
from ledger import clock
from ledger.models import Effect
from reconciliation import delivery

logger = logging.getLogger(__name__)


def deliver(effect_ids: Sequence[int], connectors: Connectors) -> None:
    """Briefs side by side, and each brief's effects in order."""
    by_brief = defaultdict(list)
    for pk, brief_id in Effect.objects.filter(pk__in=effect_ids).order_by("pk").values_list("pk", "brief"):
        by_brief[brief_id].append(pk)

    def in_order(ids: list[int]) -> None:
        done: set[int] = set()
        for pk in ids:
            if pk not in done:
                done.update(_deliver_with_reply(pk, connectors))

    parallel.each(in_order, list(by_brief.values()))


def _deliver_with_reply(effect_id: int, connectors: Connectors) -> list[int]:
    delivery.deliver(effect_id, connectors.destination)
    effect = Effect.objects.select_related("brief", "edition").defer("payload", "rows").get(pk=effect_id)
    logger.info("brief=%s run=%s %s is %s", effect.brief, effect.edition.run_id, effect.part, effect.state)
    freed = effect.edition.effects.filter(pk__gt=effect_id, due_at__lte=clock.now())
    replies = list(freed.values_list("pk", flat=True)) if effect.state == Effect.State.CONFIRMED else []
    for pk in replies:
        delivery.deliver(pk, connectors.destination)
    return replies
