"""Loading items to judge. In plain SQL: the ORM's conversions would take longer than the judging."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from django.db import connection

from briefs.verdicts import Candidate
from ledger.bulk import time_parameter
from ledger.models import Item

_SELECT = f"SELECT {', '.join(Candidate._fields)} FROM {Item._meta.db_table} WHERE "
_data = lru_cache(maxsize=4096)(json.loads)  # most items of one author have the same, and rules only read it


def changed(source_id: int, after_change: int, start: datetime, limit: int) -> list[Candidate]:
    """In the order of their changes, leaving out what a bookmark that starts there does not owe."""
    where = "source_id = %s AND change > %s AND (at >= %s OR is_open) ORDER BY change LIMIT %s"
    return _load(where, [source_id, after_change, time_parameter(start), limit])


def with_ids(ids: Sequence[int]) -> list[Candidate]:
    return _load(f"id IN ({', '.join(['%s'] * len(ids))}) ORDER BY id", ids)


def _load(where: str, params: Sequence[Any]) -> list[Candidate]:
    with connection.cursor() as cursor:
        cursor.execute(_SELECT + where, params)
        return [
            Candidate(pk, remote_id, thread, at.replace(tzinfo=UTC), text, _data(data), is_open, is_erased, change)
            for pk, remote_id, thread, at, text, data, is_open, is_erased, change in cursor.fetchall()
        ]
