"""Loading items to judge. In plain SQL: the ORM's conversions would take longer than the judging."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from django.db import connection

from briefs.verdicts import Candidate
from ledger.bulk import among, time_parameter
from ledger.models import Item, Source
from ledger.rows import select

SHARED_LOADS, SHARED_ITEMS = 128, 250  # of so many items at most, which bounds their memory
NAMED_AT_ONCE = 500
NO_END = 2**63 - 1

_SELECT = f"SELECT {', '.join(Candidate._fields)} FROM {Item._meta.db_table} WHERE "
_data = lru_cache(maxsize=4096)(json.loads)  # most items of one author have the same, and rules only read it


class Changes:
    """Briefs that are judged together mostly want the same few items of a source, and share one load of them."""

    def __init__(self) -> None:
        self._shared = lru_cache(SHARED_LOADS)(_all_after)

    def after(self, source_id: int, change: int, start: datetime, limit: int) -> tuple[list[Candidate], int | None]:
        """The items of the next `limit` changes and, unless those were the last, the number to go on from.

        They come in order, without what a bookmark that starts there does not owe. A span of numbers bounds the work,
        where a LIMIT would let PostgreSQL sort all the rest each time. The last span is left open at its end, since an
        item that changes again meanwhile moves there.
        """
        newest = newest_change(source_id)
        if newest - change <= min(SHARED_ITEMS, limit):
            return [item for item in self._shared(source_id, change, newest) if item.at >= start or item.is_open], None
        end = change + limit if change + limit < newest else None
        where = "source_id = %s AND change > %s AND change <= %s AND (at >= %s OR is_open) ORDER BY change"
        return _load(where, [source_id, change, end or NO_END, time_parameter(start)]), end


def _all_after(source_id: int, change: int, as_of_change: int) -> list[Candidate]:
    """`as_of_change` only keys the cache: a load is shared until the source changes again."""
    return _load("source_id = %s AND change > %s ORDER BY change", [source_id, change])


def newest_change(source_id: int) -> int:
    return int(select(f"SELECT changes FROM {Source._meta.db_table} WHERE id = %s", source_id)[0][0])


def with_ids(ids: Sequence[int]) -> list[Candidate]:
    condition, listed = among("id", ids)
    return _load(f"{condition} ORDER BY id", [listed])


def top_level_around(source_id: int, at: datetime, before: int, without: Sequence[int], limit: int) -> list[Candidate]:
    """Items that reply to none, in order, from so many before this time. Those with these ids are left out."""
    condition, listed = among("id", without)
    top_level, moment = "source_id = %s AND thread = ''", time_parameter(at)
    earlier = f"SELECT at FROM {Item._meta.db_table} WHERE {top_level} AND at <= %s ORDER BY at DESC LIMIT %s"
    start = f"COALESCE((SELECT MIN(at) FROM ({earlier}) AS earlier), %s)"
    where = f"{top_level} AND at >= {start} AND NOT ({condition}) ORDER BY at LIMIT %s"
    return _load(where, [source_id, source_id, moment, before + 1, moment, listed, limit])


def in_threads(source_id: int, threads: Sequence[str], parents: Sequence[str]) -> Iterator[Candidate]:
    """The replies in these threads, and the items with these remote ids."""
    for column, wanted in (("thread > '' AND thread", threads), ("remote_id", parents)):
        for at in range(0, len(wanted), NAMED_AT_ONCE):
            some = wanted[at : at + NAMED_AT_ONCE]
            yield from _load(f"source_id = %s AND {column} IN ({', '.join(['%s'] * len(some))})", [source_id, *some])


def _load(where: str, params: Sequence[Any]) -> list[Candidate]:
    with connection.cursor() as cursor:
        cursor.execute(_SELECT + where, params)
        rows = cursor.fetchall()
    combine = datetime.combine  # five times quicker than `replace` at giving a time its zone
    return [
        Candidate(pk, remote_id, thread, combine(at, at.time(), UTC), text, _data(data), is_open, is_erased, change)
        for pk, remote_id, thread, at, text, data, is_open, is_erased, change in rows
    ]
