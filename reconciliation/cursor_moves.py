"""Setting a cursor's bookmark by hand: a preview first, then the move, refused if the cursor moved in between.

Positions cannot be compared, so nothing is written off. What held the bookmark holds it at the new position.
"""

from dataclasses import dataclass
from hashlib import sha256

from ledger import access, cursors
from ledger.errors import Refused
from ledger.models import Actor, Block, Cursor, Event
from ledger.transactions import locked
from reconciliation import blocks


@dataclass(frozen=True)
class Preview:
    cursor: Cursor
    was: str  # positions are JSON text
    to: str
    effects: int  # unsettled ones. Any that the next whole read does not offer gets a review
    gaps: int  # lost spans, whose reviews stay open

    @property
    def token(self) -> str:
        return token(self.cursor, self.was)


def token(cursor: Cursor, bookmark: str) -> str:
    """A token for the cursor and its bookmark as a person saw them."""
    return sha256(f"{cursor.pk}\n{cursor.position}\n{bookmark}".encode()).hexdigest()[:16]


def preview(cursor: Cursor, to: str, seen: str | None = None) -> Preview:
    """Raises `Refused` for a move that could not be made."""
    cursor = Cursor.objects.get(pk=cursor.pk)
    was, pins = cursors.bookmark(cursor), cursors.holding(cursor)
    if seen is not None and seen.strip() != token(cursor, was):
        raise Refused("The bookmark has moved since you saw it, or the token is not its own. Preview the move again.")
    if to == was:
        raise Refused("The bookmark is there already.")
    return Preview(cursor, was, to, pins.filter(gap=None).count(), pins.filter(effect=None).count())


def move(cursor: Cursor, to: str, seen: str | None, by: Actor, reason: str) -> Preview:
    """A read that is under way is overtaken, or its next advance would undo the move."""
    access.require_admin(by)
    access.require_reason(reason)
    with locked(cursor.job_id):
        plan = preview(cursor, to, seen)
        cursors.restart(plan.cursor, to)
        Block.objects.filter(pk=plan.cursor.block_id or 0, state__in=blocks.OPEN).update(state=Block.State.OVERTAKEN)
        Event.record(cursor.job_id, cursor, "moved", by, reason, was=plan.was, to=to)
    return plan
