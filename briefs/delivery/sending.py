"""Handing a brief's posts to reconciliation, which sends them."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from briefs import parallel
from briefs.connectors import Connectors
from briefs.delivery import editions, lookup
from briefs.delivery.permission import Permission
from briefs.models import Post
from briefs.pipeline import faults
from ledger import clock, prepared
from ledger.models import Effect
from reconciliation import sending
from reconciliation.destination import Destination

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BriefSender:
    """A brief's side of `reconciliation.sending`."""

    connectors: Connectors
    asked_at: datetime | None  # as for `Permission`

    def destination(self, effect: Effect) -> Destination:
        return self.connectors.destination(effect.target)

    def objection(self, effect: Effect) -> str:
        return Permission(self.connectors, self.asked_at).objection(_post(effect))

    def look(self, effect: Effect, *, before_sending: bool) -> None:
        lookup.look(_post(effect), self.connectors, before_sending=before_sending)

    def withdraw(self, effect: Effect, cause: str) -> None:
        editions.withdraw(_post(effect), cause)


def _post(effect: Effect) -> Post:
    """With its edition and its brief as they are now, and in the state that reconciliation is acting on."""
    [post] = _with_edition(effect.pk)
    post.state = effect.state
    return post


@prepared.query
def _with_edition(post_id: int) -> QuerySet[Post]:
    bulky = ("payload", "rows", "edition__rules", "edition__bookmarks_after")
    return Post.objects.select_related("edition__brief", "edition__run").defer(*bulky).filter(pk=post_id)


def deliver(effect_ids: Sequence[int], connectors: Connectors) -> None:
    """Briefs side by side, and each brief's effects in order."""
    by_brief, asked_at = defaultdict(list), clock.now()
    for pk, brief_id in Effect.objects.filter(pk__in=effect_ids).order_by("pk").values_list("pk", "job"):
        by_brief[brief_id].append(pk)

    def in_order(brief_id: int) -> None:
        done: set[int] = set()
        for pk in by_brief[brief_id]:
            if pk not in done:
                with faults.isolated(brief_id, faults.Step.DELIVERY):
                    done.update([pk, *deliver_with_reply(pk, connectors, asked_at)])
        if done.issuperset(by_brief[brief_id]):
            faults.clear(brief_id, faults.Step.DELIVERY)

    parallel.each(in_order, list(by_brief))


def deliver_with_reply(effect_id: int, connectors: Connectors, asked_at: datetime | None) -> list[int]:
    """Returns the ids of the replies that it also took a step on."""
    sender = BriefSender(connectors, asked_at)
    sending.deliver(effect_id, sender)
    replies = []
    for pk, slug, run_id, part, state, due_at in _with_later_parts(effect_id):
        logger.info("brief=%s run=%s %s is %s", slug, run_id, part, state)
        if pk != effect_id and due_at and due_at <= clock.now():  # its post has just been found, or its answer lost
            sending.deliver(pk, sender)
            replies.append(pk)
    return replies


@prepared.query
def _with_later_parts(post_id: int) -> QuerySet[Post, tuple[int, str, int, str, str, datetime | None]]:
    parts = Post.objects.filter(edition__posts=post_id, pk__gte=post_id)
    return parts.values_list("pk", "job__slug", "edition__run", "part", "state", "due_at")
