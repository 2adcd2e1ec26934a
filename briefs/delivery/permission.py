"""Whether a brief still allows a frozen post to be sent. Reconciliation asks before each request."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import OuterRef, Q, QuerySet, Subquery

from briefs import audience
from briefs.connectors import Connectors
from briefs.delivery import editions
from briefs.models import Brief, Edition, Post
from briefs.pipeline import reading
from ledger import clock, items, prepared, throttles
from ledger.errors import Trouble
from ledger.models import WAITS_FOR_PARENT, Bookmark, Effect, Entry, Gap, Item, Source
from ledger.transactions import locked, writing
from reconciliation import effects
from reconciliation.models import Review

State = Effect.State
STALE = timedelta(minutes=30)
FIRST_PAUSE = timedelta(seconds=90)  # no pace is set until after it
READER_AWAITED = timedelta(seconds=2)
VANISHED = "a message in it has since vanished"


@dataclass(frozen=True)
class Permission:
    """What a late send needs to know of its sources must be no older than `asked_at`.

    That is None when the run that has just read them is sending.
    """

    connectors: Connectors
    asked_at: datetime | None

    def objection(self, effect: Post) -> str:
        """Why the post may no longer be sent, or nothing. It raises `Trouble` if it cannot tell."""
        if effect.state == State.PENDING and not effect.parent_id and clock.now() - effect.edition.created_at > STALE:
            return "it was over 30 minutes old"
        brief = effect.edition.brief
        marks = _quoted(effect.edition) if self.asked_at or brief.owner_id or _private_or_dropped(brief.pk) else []
        if cause := _lost(effect, brief, marks):
            return cause
        if self.asked_at and self.asked_at >= effect.edition.created_at and not _waits_for_allowance(effect):
            self._read_quoted(effect, self.asked_at)
            marks = _quoted(effect.edition)
        if _quotes_vanished(effect):
            return VANISHED
        if self.asked_at:
            self._learn_privacy(brief, marks)
        for mark in marks:
            trouble = audience.destination_trouble(mark, brief, self.connectors)
            if trouble and not trouble.lasting:
                raise trouble
            if trouble:
                return f"{mark.source} may no longer be shown there ({trouble.cause})"
        return ""

    def _read_quoted(self, effect: Post, asked_at: datetime) -> None:
        """One bounded step of reading, to notice deletions. A source that does not answer holds nothing up."""
        want = reading.Want(asked_at, fresh_since=asked_at)
        quoted = set(effect.entries.values_list("bookmark__source", flat=True))
        reading.read(dict.fromkeys(quoted, want), self.connectors)
        now = clock.now()
        for source in Source.objects.filter(pk__in=quoted, lease_until__gt=now):
            if want.resume_at(source, now):
                raise Trouble(f"{source} is being read", "Daybook will try again", wait_until=now + READER_AWAITED)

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


def _waits_for_allowance(effect: Post) -> bool:
    """Whether it is queuing for its first look. To read again for each such post would leave no allowance for that."""
    if effect.state != State.PENDING or effect.trouble != throttles.CAUSE or effect.attempts.exists():
        return False
    return clock.now() - effect.edition.created_at < FIRST_PAUSE or throttles.is_any_paced()


def restricted(brief: Brief) -> set[int]:
    """The ids of the bookmarks whose sources are private and not shared."""
    marks = brief.bookmarks.filter(source__is_private=True).select_related("source", "follow")
    return {mark.pk for mark in marks if audience.is_restricted(mark)}


def withdraw_after_edit(brief: Brief, restricted_before: Collection[int]) -> None:
    """Stop at once what the saved brief no longer allows. No network: the caller holds the lock."""
    unshared = restricted(brief).difference(restricted_before)
    unsettled = brief.posts.filter(state__in=[*effects.UNSENT, State.SENDING, State.UNCERTAIN])
    for effect in unsettled.exclude(WAITS_FOR_PARENT).defer("payload", "rows").order_by("-pk"):
        marks = _quoted(effect.edition)
        hidden = (f"{mark.source} is no longer shared" for mark in marks if mark.pk in unshared)
        if cause := _lost(effect, brief, marks) or next(hidden, ""):
            editions.withdraw(effect, cause)
        elif not _quotes_vanished(effect):
            effect.reviews.filter(kind=Review.Kind.UNCERTAIN, closed_at=None).update(no_retry="")


def withdraw_erased() -> None:
    """Give up each unsent post that holds text which is no longer kept. Its entries are owed again."""
    unsent = Post.objects.filter(state__in=effects.UNSENT).defer("payload", "rows")
    for effect in unsent.select_related("edition").order_by("pk"):
        has_vanished = _quotes_vanished(effect)
        if has_vanished or effect.entries.filter(item__is_erased=True).exists():
            with locked(effect.job_id):
                # A reply that still waits for its post goes with that post.
                waits = effect.parent_id and not effect.parent_remote_id
                post = unsent.filter(pk=effect.parent_id or 0).first() if waits else None
                if current := post or unsent.filter(pk=effect.pk).first():
                    editions.withdraw(current, VANISHED if has_vanished else "its text passed the age limit")
    _erase_written_off()


def _erase_written_off() -> None:
    """A rejected post that a person wrote off was never posted, so it keeps its text no longer than its items do."""
    never_posted = Post.objects.filter(state=State.UNRECOVERABLE, watch_until=None).exclude(rows=[])
    for effect in never_posted.defer("payload", "rows").select_related("edition"):
        if effect.entries.filter(item__is_erased=True).exists() or _quotes_vanished(effect):
            with writing():
                Post.objects.filter(pk=effect.pk).update(payload={}, rows=[])


def _quoted(edition: Edition) -> list[Bookmark]:
    """The bookmarks whose text the edition may hold."""
    ids = [span["bookmark"] for span in edition.coverage if span.get("bookmark") and span["state"] != Gap.Kind.PRIVATE]
    return list(Bookmark.objects.filter(pk__in=ids).select_related("source", "follow").order_by("pk"))


@prepared.query
def _private_or_dropped(brief_id: int) -> QuerySet[Bookmark, int]:
    """Mostly a brief has no such source, and then its bookmarks need not be loaded."""
    marks = Bookmark.objects.filter(Q(source__is_private=True) | Q(follow__active=False), job=brief_id)
    return marks.values_list("pk", flat=True)


def _lost(effect: Effect, brief: Brief, marks: Sequence[Bookmark]) -> str:
    if brief.archived:
        return "the brief was archived"
    if effect.target != brief.target:
        return "the destination changed"
    return next((f"{mark.source} was taken out of the brief" for mark in marks if not mark.follow.active), "")


def _quotes_vanished(effect: Post) -> bool:
    """Whether its frozen text may quote a message that has vanished since, as a line or from a line's conversation."""
    if _entry_of_a_deleted_item(effect.pk):
        return True
    judged_through = {span["bookmark"]: span["changes"][1] for span in effect.edition.coverage if "changes" in span}
    if all(change <= judged_through.get(bookmark_id, change) for bookmark_id, change in _newest_changes(effect.job_id)):
        return False
    deleted = Item.objects.filter(source=OuterRef("bookmark__source"), data__has_key=items.DELETED).order_by("-change")
    replies, first = (
        deleted.filter(thread=OuterRef("topic"), thread__gt=""),
        deleted.filter(remote_id=OuterRef("topic")),
    )
    deletions = effect.entries.values_list(
        "bookmark", *(Subquery(one.values("change")[:1]) for one in (replies, first))
    )
    return any(
        change and change > judged_through.get(bookmark_id, change)
        for bookmark_id, *changes in deletions
        for change in changes
    )


@prepared.query
def _entry_of_a_deleted_item(effect_id: int) -> QuerySet[Entry, int]:
    return Entry.objects.filter(effect=effect_id, item__data__has_key=items.DELETED).values_list("pk", flat=True)[:1]


@prepared.query
def _newest_changes(brief_id: int) -> QuerySet[Bookmark, tuple[int, int]]:
    return Bookmark.objects.filter(job=brief_id).values_list("pk", "source__changes")
