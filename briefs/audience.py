"""Who may have the text of a private source. Every such decision is made here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import urlsplit

from django.contrib.auth.models import User

from briefs.compose.rows import Row, Span, load
from briefs.connectors import Connectors, kind_of
from briefs.models import Brief, Inbox, Post
from ledger.errors import Trouble
from ledger.models import Bookmark, Effect, Entry, Gap, Item, Source

PRIVATE_TEXT = "Private text, not shown to you"
PRIVATE_REASON = "the rule is not shown, since it may quote the text"
PRIVATE = Trouble(
    "it is private, and this brief goes to people who may not be in it",
    "set share_private = true on the source if its text may be shown there",
    lasting=True,
)
NOT_JOINED = Trouble(
    "the owner of this brief is no longer in it", "join it again, or take it out under My brief", lasting=True
)


def is_restricted(bookmark: Bookmark) -> bool:
    """Whether the source is private and the brief does not share it. No network."""
    return bookmark.source.is_private and not bookmark.share_private


def may_reach_model(bookmark: Bookmark) -> bool:
    """Whether the source's text may go to a model. `share_private` does not allow that. No network."""
    source = bookmark.source
    if not source.is_private:
        return True
    spellings = [bookmark.follow, *source.follows.filter(job=bookmark.job_id, active=True)]
    return any(one.options.get("share_with_model") and one.shared_source_id in (None, source.pk) for one in spellings)


def destination_trouble(bookmark: Bookmark, brief: Brief, connectors: Connectors) -> Trouble | None:
    """Why the source's text may not go to the brief's destination, or None if it may. It may ask the service."""
    # Only the source's own service can know that the destination's readers are all in it.
    kind = bookmark.source.kind
    is_same_service = kind == kind_of(brief.target)
    must_be_joined = is_same_service and bool(brief.owner_id)  # in an own brief, a public channel too
    if not (is_restricted(bookmark) or must_be_joined):
        return None
    try:
        if is_same_service and connectors[kind].may_show(bookmark.source, brief):
            return None
    except Trouble as trouble:
        return trouble
    if must_be_joined:
        return NOT_JOINED
    if not bookmark.follow.share_private:
        return PRIVATE
    target = f"{bookmark.source.kind}:{bookmark.source.remote_id}"
    advice = f"share_private was given for an earlier one of that name. To share this one, give it to {target}"
    return Trouble(PRIVATE.cause, advice, lasting=True)


@dataclass(frozen=True)
class Clearance:
    """What one person may read of one brief's text on the site. No network.

    Private text that the brief does not share is for admins, and for the person whose direct message it went to.
    The answer follows the sources as they are now, so unsharing or removing one hides its old lines too.
    """

    user: User
    brief: Brief

    def rows_of(self, effect: Post) -> list[Row]:
        """A frozen post's rows. A superseded post never reached its reader, and may have been dropped to keep it so."""
        return self.rows(load(effect.rows), "" if effect.state == Effect.State.SUPERSEDED else effect.target)

    def rows(self, rows: Iterable[Row], target: str) -> list[Row]:
        """Rows that were made for this destination. A line that the person may not read keeps only its source."""
        rows = list(rows)
        if not self._hidden or self._is_own(target):
            return rows
        entries = Entry.objects.filter(pk__in=[row.entry_id for row in rows if row.entry_id])
        source_ids: dict[int | None, int] = dict(entries.values_list("pk", "bookmark__source"))
        shown = []
        for row in rows:
            source = self._hidden.get(source_ids.get(row.entry_id, 0)) or self._hidden_source_linked(row)
            shown.append(replace(row, spans=[Span(f"{source.name}: {PRIVATE_TEXT}")]) if source else row)
        return shown

    def may_read_source(self, source_id: int, target: str) -> bool:
        """For text that was just now allowed to go to this destination."""
        return source_id not in self._hidden or self._is_own(target)

    def may_read(self, item: Item) -> bool:
        """For an item's stored text, which other briefs keep fresh even after this one's reader has left its source."""
        return item.source_id not in self._hidden or item.change <= self._judged_for_reader.get(item.source_id, 0)

    def _is_own(self, target: str) -> bool:
        return bool(target) and target == self._inbox

    def _hidden_source_linked(self, row: Row) -> Source | None:
        """A note has no entry, and a preview's entries are not kept. But an item's link begins with its source's."""
        if row.kind not in ("line", "note"):
            return None
        paths = [f"{urlsplit(span.url).path}/" for span in row.spans if span.url]
        linked = (source for path in paths for start, source in self._hidden_paths.items() if path.startswith(start))
        return next(linked, None)

    @cached_property
    def _hidden_paths(self) -> dict[str, Source]:
        return {f"{urlsplit(source.url).path}/": source for source in self._hidden.values() if source.url}

    @cached_property
    def _hidden(self) -> dict[int, Source]:
        """By id, the private sources that the brief does not share now."""
        if self.user.is_superuser or not (private := Source.objects.filter(is_private=True).defer("notes").in_bulk()):
            return {}
        marks = self.brief.bookmarks.filter(source__is_private=True).select_related("source", "follow")
        shared = {mark.source_id: mark.follow.active and not is_restricted(mark) for mark in marks}
        # Before its first run a follow has no bookmark, and only a preview shows its text.
        unread = self.brief.follows.filter(active=True, share_private=True, resolved_at=None)
        targets = set(unread.values_list("target", flat=True))
        return {pk: source for pk, source in private.items() if not shared.get(pk, bool(targets & source.targets))}

    @cached_property
    def _inbox(self) -> str | None:
        return Inbox.objects.filter(user=self.user).values_list("target", flat=True).first()

    @cached_property
    def _judged_for_reader(self) -> dict[int, int]:
        """By source id, the last change that an edition for this person judged while they were in the source."""
        if not self._is_own(self.brief.target):
            return {}
        posts = self.brief.posts.filter(target=self.brief.target).exclude(state=Effect.State.SUPERSEDED)
        spans = posts.order_by("-pk").values_list("edition__coverage", flat=True).first() or []
        changes = {span["bookmark"]: span["changes"][1] for span in spans if span["state"] != Gap.Kind.PRIVATE}
        marks = self.brief.bookmarks.followed().filter(pk__in=changes)
        return {source_id: changes[pk] for pk, source_id in marks.values_list("pk", "source")}


def discreet_reason(entry: Entry) -> str:
    """For a person who may not read the item. A rule's own reason can quote it, as with a muted word."""
    return entry.reason if entry.snoozed else PRIVATE_REASON
