"""A reader's word on a line of a post: it is done, it can wait, or it was not useful. Each can be undone.

The caller has checked that the person can see the post. A dismissal hides its line as a snooze does. The frozen post
never changes: its copy at the destination is drawn again from its rows and its dismissals.
"""

from collections.abc import Sequence
from datetime import date

from django.db.models import QuerySet

from briefs import snoozes
from briefs.compose.layout import Note
from briefs.compose.rows import Span
from briefs.compose.sections import Section
from briefs.connectors import Connectors
from briefs.models import Dismissal, Post
from ledger import clock, prepared
from ledger.errors import Refused
from ledger.models import Actor, Bookmark, Entry, Event
from ledger.transactions import locked

Kind = Dismissal.Kind


def dismiss(post: Post, remote_id: str, line: int, kind: Kind, until: date | None, by: Actor, name: str) -> Dismissal:
    """`line` is the entry id in one of the post's rows, and `remote_id` names the copy that the person has."""
    if line not in (row["entry_id"] for row in post.rows):
        raise Refused("That line is not in this post.")
    with locked(post.job_id):
        if earlier := post.dismissals.filter(line=line, undone_at=None).first():
            raise Refused(f"That line is already {in_words(earlier)}.")
        entry = Entry.objects.filter(pk=line).first()
        latest = entry and snoozes.latest_entry(entry)
        is_over = latest and latest.state == Entry.State.SKIPPED and not latest.snoozed
        if not entry or not latest or (latest.finding != entry.finding and not is_over):
            raise Refused("That line has changed since this edition. Use its menu in a later one.")
        if is_over and kind == Kind.SNOOZED:
            raise Refused("That is no longer waiting, so there is nothing to snooze.")
        dismissal = snoozes.remember(entry, kind, until, by, name, post=post, remote_id=remote_id, show_at=clock.now())
        reason = f"snoozed by {by} until {until}" if until else f"{_VERBS[kind]} by {by}"
        snoozes.hide(latest, dismissal, reason)
        Event.record(post.job_id, entry.item, "snoozed" if until else f"marked_{kind}", by, reason)
    return dismissal


def undo(post: Post, dismissal_id: int, by: Actor) -> None:
    with locked(post.job_id):
        standing = post.dismissals.filter(pk=dismissal_id, undone_at=None)
        if not (dismissal := standing.first()):
            raise Refused("That has been undone already.")
        standing.update(undone_at=clock.now(), show_at=clock.now())
        snoozes.wake(list(dismissal.entries.filter(is_latest=True)), f"hidden until {by} undid that", by)
        Event.record(post.job_id, dismissal.item, "mark_undone", by)


_VERBS: dict[str, str] = {Kind.DONE: "marked done", Kind.NOT_USEFUL: "marked not useful", Kind.SNOOZED: "snoozed"}


def in_words(dismissal: Dismissal) -> str:
    until = f" until {dismissal.until:%A %B} {dismissal.until.day}" if dismissal.until else ""
    return f"{_VERBS[dismissal.kind]} by {dismissal.name}{until}"


def urgent_notes(marks: Sequence[Bookmark], connectors: Connectors) -> list[Note]:
    """Nobody can make an emergency vanish. Until it is over, each edition says who put it away."""
    notes = []
    for dismissal in _of_emergencies([mark.pk for mark in marks]):
        source = dismissal.item.source
        link = Span(f"1 urgent matter in {source.name}", connectors[source.kind].caption(dismissal.item, source)[1])
        notes.append(Note([link, Span(f" is not over, but was {in_words(dismissal)}")]))
    return notes


@prepared.query
def _of_emergencies(bookmark_ids: Sequence[int]) -> QuerySet[Dismissal]:
    found = Dismissal.objects.filter(entries__in=snoozes.urgent(bookmark_ids), section=Section.URGENT, undone_at=None)
    return found.distinct().order_by("pk")
