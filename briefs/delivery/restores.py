"""After a restore, the ledger has forgotten what was sent since the backup.

A look at the destination brings that back (see `lookup`). Where there can be no look, a person decides.
"""

from contextlib import suppress

from django.db.models import Q

from briefs.connectors import Connectors
from briefs.models import Brief, EarlyLook, Post
from ledger import clock
from ledger.errors import Trouble
from ledger.models import Effect, Entry, Run
from ledger.transactions import locked
from reconciliation import approvals, attempts, effects

CAUSE = "the database was restored from a backup, and it may have been sent after that backup was made"

State = Effect.State


def note_restore() -> None:
    """Mark each brief that may have posted since the backup, to a destination that cannot be read back."""
    now, connectors = clock.now(), Connectors()
    EarlyLook.objects.all().delete()
    unsettled = Effect.objects.filter(state__in=[*effects.UNSENT, State.SENDING, State.UNCERTAIN]).values("job")
    under_way = Run.objects.filter(state=Run.State.READING).values("job")
    never_ran = ~Q(pk__in=Run.objects.values("job"))  # its first run takes a slot from before `next_slot`
    for brief in Brief.objects.filter(Q(next_slot__lte=now) | Q(pk__in=unsettled) | Q(pk__in=under_way) | never_ran):
        with suppress(Trouble):  # a connector that is missing now may be one that cannot look
            if connectors.destination(brief.target).can_look:
                continue
        with locked(brief.pk):
            Brief.objects.filter(pk=brief.pk).update(restored_at=now)
            Entry.objects.filter(bookmark__job=brief, state__in=[Entry.State.OWED, Entry.State.HELD], carried=0).update(
                possibly_sent=True
            )
            for post in brief.posts.filter(state=State.UNCERTAIN):
                approvals.stop_retry(post, "the database was restored, and the repost may have been sent already")


def doubt_if_forgotten(post: Post) -> None:
    """Leave a pending post to a person, if its slot came before the restore."""
    restored_at = post.edition.brief.restored_at
    if restored_at and post.edition.run.moment <= restored_at:
        attempts.presume(post, CAUSE)
