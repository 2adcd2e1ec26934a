"""What a change to one of a brief's effects means for its edition."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache

from django.db.models import QuerySet

from briefs.connectors import Connectors, kind_of
from briefs.delivery import editions
from briefs.models import Edition, Post
from ledger import prepared, runs
from ledger.errors import Trouble
from ledger.models import Effect
from reconciliation.policy import Policy, Words


class BriefPolicy(Policy):
    words = Words(job="brief", batch="edition", effect="post", sent="posted", retry="repost", retried="reposted")
    sends_itself = False
    remakes_effects = True

    def moved(self, effect: Effect) -> None:
        if not effect.parent_id:
            _set_edition_state(effect.pk, str(effect.state))

    def settled(self, effect: Effect) -> None:
        editions.note_bookmarks(_edition_of(effect.pk), effect.job_id)

    def rejection_subject(self, effect: Effect) -> str:
        """A destination that rejects one edition rejects the next. That is one question, not one a day."""
        return f"brief {effect.job_id} {Post.Part.REPLY if effect.parent_id else Post.Part.POST}"

    def can_look(self, effect: Effect) -> bool:
        try:
            return _can_look(kind_of(effect.target))
        except Trouble:  # without its connector, nothing looks
            return False

    def is_on_hold(self, effect: Effect) -> bool:
        """A pause holds back scheduled posts, but not extra ones or replies."""
        is_paused = effect.job.paused and not effect.job.archived
        return is_paused and not effect.parent_id and _edition_of(effect.pk).exclude(run__slot=None).exists()

    def may_have_repeated(self, folded: Effect) -> bool:
        return _has_later_edition(_edition_of(folded.pk).get())

    def pins_before(self, effect: Effect) -> Mapping[int, datetime]:
        spans = _edition_of(effect.pk).get().coverage
        return {span["bookmark"]: datetime.fromisoformat(span["before"]) for span in spans if "before" in span}

    def disproved(self, effect: Effect, was: str) -> None:
        """A fresh edition takes the post's place at once, unless people chose to wait for the next one."""
        edition = _edition_of(effect.pk).get()
        if not (effect.parent_id or was == Effect.State.FOLDED or effect.job.archived or _has_later_edition(edition)):
            runs.reopen(edition.run)


@cache
def _can_look(kind: str) -> bool:
    return Connectors().destination(kind).can_look


def _edition_of(post_id: int) -> QuerySet[Edition]:
    return Edition.objects.filter(pk__in=Post.objects.filter(pk=post_id).values("edition"))


@prepared.update
def _set_edition_state(post_id: int, state: str) -> prepared.Update:
    return _edition_of(post_id), {"state": state}


def _has_later_edition(edition: Edition) -> bool:
    return Edition.objects.filter(brief=edition.brief_id, pk__gt=edition.pk).exists()
