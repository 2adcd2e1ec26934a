"""Whether a brief still allows a frozen post to be sent. Reconciliation asks before each request."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from briefs import audience
from briefs.connectors import Connectors
from ledger import erasing
from ledger.errors import Trouble
from ledger.models import Bookmark, Brief, Edition, Effect, Gap, Source
from ledger.transactions import locked, writing
from reconciliation import editions, effects
from reconciliation.models import Review

State = Effect.State
VANISHED = "a message in it has since vanished"


@dataclass(frozen=True)
class Permission:
    """A `delivery.Objection`. With `just_read`, the run that read the sources is sending, so their privacy is known."""

    connectors: Connectors
    just_read: bool = False

    def __call__(self, effect: Effect) -> str:
        edition = Edition.objects.select_related("brief").only("coverage", "brief").get(pk=effect.edition_id)
        brief, marks = edition.brief, _quoted(edition)
        if cause := _lost(effect, brief, marks):
            return cause
        if erasing.quotes_vanished(effect):
            return VANISHED
        if not self.just_read:
            self._learn_privacy(brief, marks)
        for mark in marks:
            trouble = audience.destination_trouble(mark, brief, self.connectors)
            if trouble and not trouble.lasting:
                raise trouble
            if trouble:
                return f"{mark.source} may no longer be shown there ({trouble.cause})"
        return ""

    def _learn_privacy(self, brief: Brief, marks: Sequence[Bookmark]) -> None:
        """Ask whether a source has turned private since it was read, wherever that would bar it."""
        for mark in marks:
            source = mark.source
            if source.is_private:
                continue
            source.is_private = True
            if not (audience.destination_trouble(mark, brief, self.connectors) and self._is_private_now(mark)):
                source.is_private = False
                continue
            with writing():
                Source.objects.filter(pk=source.pk).update(is_private=True)

    def _is_private_now(self, mark: Bookmark) -> bool:
        connector = self.connectors[mark.source.kind]
        target = connector.spell_source(mark.source.url) or mark.follow.target  # a link outlives a rename
        found = connector.find_sources([target])[target]
        if not isinstance(found, Trouble):
            return any(one.is_private for one in found if one.remote_id == mark.source.remote_id)
        if not found.lasting:
            raise found
        return False  # a run would also show what was read before the source was closed to Daybook


def restricted(brief: Brief) -> set[int]:
    """The ids of the bookmarks whose sources are private and not shared."""
    marks = brief.bookmarks.filter(source__is_private=True).select_related("source", "follow")
    return {mark.pk for mark in marks if audience.is_restricted(mark)}


def withdraw_after_edit(brief: Brief, restricted_before: Collection[int]) -> None:
    """Stop at once what the saved brief no longer allows. No network: the caller holds the lock."""
    unshared = restricted(brief).difference(restricted_before)
    unsettled = brief.effects.filter(state__in=[*effects.UNSENT, State.SENDING, State.UNCERTAIN])
    for effect in unsettled.exclude(part=Effect.Part.REPLY, thread="").defer("payload", "rows").order_by("-pk"):
        marks = _quoted(effect.edition)
        hidden = (f"{mark.source} is no longer shared" for mark in marks if mark.pk in unshared)
        if cause := _lost(effect, brief, marks) or next(hidden, ""):
            editions.withdraw(effect, cause)
        elif not erasing.quotes_vanished(effect):
            effect.reviews.filter(kind=Review.Kind.UNCERTAIN_POST, closed_at=None).update(no_repost="")


def withdraw_erased() -> None:
    """Give up each unsent post that holds text which is no longer kept. Its entries are owed again."""
    unsent = Effect.objects.filter(state__in=effects.UNSENT).defer("payload", "rows")
    for effect in unsent.select_related("edition").order_by("pk"):
        has_vanished = erasing.quotes_vanished(effect)
        if has_vanished or effect.entries.filter(item__is_erased=True).exists():
            with locked(effect.brief_id):
                # A reply that still waits for its post goes with that post.
                waits = effect.part == Effect.Part.REPLY and not effect.thread
                post = unsent.filter(edition=effect.edition_id, part=Effect.Part.POST).first() if waits else None
                if current := post or unsent.filter(pk=effect.pk).first():
                    editions.withdraw(current, VANISHED if has_vanished else "its text passed the age limit")


def _quoted(edition: Edition) -> list[Bookmark]:
    """The bookmarks whose text the edition may hold."""
    ids = [span["bookmark"] for span in edition.coverage if span.get("bookmark") and span["state"] != Gap.Kind.PRIVATE]
    return list(Bookmark.objects.filter(pk__in=ids).select_related("source", "follow").order_by("pk"))


def _lost(effect: Effect, brief: Brief, marks: Sequence[Bookmark]) -> str:
    if brief.archived:
        return "the brief was archived"
    if effect.target != brief.target:
        return "the destination changed"
    followed = set(brief.bookmarks.filter(follow__active=True).values_list("pk", flat=True))
    return next((f"{mark.source} was taken out of the brief" for mark in marks if mark.pk not in followed), "")
