"""A cursor's bookmark, and the pins that hold it back. Callers that change anything hold the job's lock.

Positions cannot be compared, so pins are ordered by how often the cursor's block had advanced when each was set. That
order holds only within one block, which is why each new block brings the cursor and every pin back to the bookmark.
"""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from ledger import bulk, rows
from ledger.models import Block, Cursor, Effect, Gap, Pin

_UNSETTLED = ", ".join(f"'{state}'" for state in Effect.UNSETTLED)
_BOOKMARKS = f"""
    SELECT id, COALESCE((
        SELECT pin.position FROM ledger_pin pin
        WHERE pin.cursor_id = ledger_cursor.id AND COALESCE(
            (SELECT state IN ({_UNSETTLED}) FROM ledger_effect WHERE id = pin.effect_id),
            (SELECT state = 'open' FROM ledger_gap WHERE id = pin.gap_id)
        )
        ORDER BY pin.move LIMIT 1
    ), position) FROM ledger_cursor
"""
_PIN = """
    INSERT INTO ledger_pin (effect_id, cursor_id, block_id, position, move) VALUES (%s, %s, %s, %s, %s)
    ON CONFLICT (effect_id, cursor_id)
    DO UPDATE SET block_id = excluded.block_id, position = excluded.position, move = excluded.move
"""
_HOLDS = Q(effect__state__in=Effect.UNSETTLED) | Q(gap__state=Gap.State.OPEN)


def bookmark(cursor: Cursor) -> str:
    """Where to resume, as JSON: the position of the earliest pin that still holds, or else the cursor's."""
    position: str = rows.select(f"{_BOOKMARKS} WHERE id = %s", cursor.pk)[0][1]
    return position


def bookmarks(cursors: Iterable[Cursor]) -> dict[int, str]:
    """By cursor id, in one query."""
    if not (ids := [cursor.pk for cursor in cursors]):
        return {}
    condition, listed = bulk.among("id", ids)
    return dict(rows.select(f"{_BOOKMARKS} WHERE {condition}", listed))


def holding(cursor: Cursor) -> QuerySet[Pin]:
    return cursor.pins.filter(_HOLDS)


def pin(effect: Effect, block: Block) -> None:
    """Hold the bookmark at the block's latest position until the effect is settled."""
    rows.change(_PIN, effect.pk, block.cursor_id, block.pk, block.cursor.position, block.moves)


def unpin(effect: Effect) -> None:
    rows.change("DELETE FROM ledger_pin WHERE effect_id = %s", effect.pk)


def restart(cursor: Cursor, position: str) -> None:
    """Put the cursor, and every pin that still holds, at this position."""
    cursor.pins.exclude(pk__in=holding(cursor).values("pk")).delete()
    cursor.pins.update(position=position, move=0)
    cursor.position = position
    cursor.save()
