"""Handing effects to reconciliation."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from briefs import parallel
from briefs.connectors import Connectors
from briefs.pipeline import faults
from briefs.pipeline.permission import Permission
from ledger import clock
from ledger.models import Effect
from reconciliation import delivery

logger = logging.getLogger(__name__)


def deliver(effect_ids: Sequence[int], connectors: Connectors) -> None:
    """Briefs side by side, and each brief's effects in order."""
    by_brief = defaultdict(list)
    for pk, brief_id in Effect.objects.filter(pk__in=effect_ids).order_by("pk").values_list("pk", "brief"):
        by_brief[brief_id].append(pk)

    def in_order(brief_id: int) -> None:
        done: set[int] = set()
        for pk in by_brief[brief_id]:
            if pk not in done:
                with faults.isolated(brief_id, faults.Step.DELIVERY):
                    done.update([pk, *deliver_with_reply(pk, connectors)])
        if done.issuperset(by_brief[brief_id]):
            faults.clear(brief_id, faults.Step.DELIVERY)

    parallel.each(in_order, list(by_brief))


def deliver_with_reply(effect_id: int, connectors: Connectors, *, just_read: bool = False) -> list[int]:
    """Returns the ids of the replies that it also took a step on."""
    permission = Permission(connectors, just_read)
    delivery.deliver(effect_id, connectors.destination, permission)
    parts = Effect.objects.filter(edition__effects=effect_id, pk__gte=effect_id)
    replies = []
    for pk, slug, run_id, part, state, due_at in parts.values_list(
        "pk", "brief__slug", "edition__run", "part", "state", "due_at"
    ):
        logger.info("brief=%s run=%s %s is %s", slug, run_id, part, state)
        if pk != effect_id and due_at and due_at <= clock.now():  # its post has just been found, or its answer lost
            delivery.deliver(pk, connectors.destination, permission)
            replies.append(pk)
    return replies
