"""Storing the states of items, each change under its own number."""

import json
import re
import threading
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef

from ledger import bulk
from ledger.models import Entry, Item


class State(NamedTuple):
    """An item as its source has it now."""

    remote_id: str
    at: datetime
    text: str
    data: dict[str, Any]
    thread: str = ""
    is_open: bool = False
    is_erased: bool = False


STALE = timedelta(days=30)
DELETED = "deleted"  # a key in the data of an item that its source no longer has
ASKED_AGAIN = "?"  # put before an erased item's fingerprint, so that the next read stores its text

_COLUMNS = ["remote_id", "at", "text", "data", "thread", "is_open", "is_erased", "fingerprint", "source_id", "change"]
_TABLE = Item._meta.db_table
_UPSERT = (
    "ON CONFLICT (source_id, remote_id) DO UPDATE SET "
    + ", ".join(f'"{column}" = excluded."{column}"' for column in _COLUMNS[1:-2])
    # Text that goes, or comes back as it was, is no change: jobs that have judged the item need not do so again.
    + f", change = CASE WHEN excluded.is_erased OR {_TABLE}.fingerprint = '{ASKED_AGAIN}' || excluded.fingerprint"
    + f" THEN {_TABLE}.change ELSE excluded.change END WHERE {_TABLE}.fingerprint <> excluded.fingerprint"
)
# Without this limit, each thread of a catch-up would keep a PostgreSQL process busy, and slow the site down.
_one_page_at_a_time = threading.Lock()
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ESCAPED_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def storable(text: str) -> str:
    """PostgreSQL refuses NUL and lone surrogates, and one such item must not stall its source."""
    return text if text.isascii() and "\x00" not in text else _UNSTORABLE.sub("\ufffd", text)


def _encoded(data: dict[str, Any]) -> str:
    """Most items have one string, such as their author, and so the same JSON as many others."""
    if len(data) == 1:
        [(key, value)] = data.items()
        if type(value) is str:
            return _encode_pair(key, value)
    return _encode(data)


@lru_cache(maxsize=1024)
def _encode_pair(key: str, value: str) -> str:
    return _encode({key: value})


def _fingerprint(is_open: bool, encoded: str, text: str) -> str:
    return blake2b(f"{is_open}{encoded}{text}".encode(), digest_size=12).hexdigest()


GONE_FINGERPRINT = _fingerprint(False, _encode({DELETED: True}), "")


def gone(remote_id: str, at: datetime, thread: str, *, by_its_author: bool) -> State:
    """An item that has vanished. Unless its author surely deleted it, it counts as erased: a gap, if it was untold."""
    return State(remote_id, at, "", {DELETED: True}, thread, is_erased=not by_its_author)


def as_rows(states: Iterable[State], known: Mapping[str, str]) -> list[tuple[object, ...]]:
    """The work of storing that needs no transaction."""
    rows: dict[str, tuple[object, ...]] = {}
    for remote_id, at, text, data, thread, is_open, is_erased in states:
        text, encoded = storable(text), storable(_encoded(data))
        if "\\u0000" in encoded:
            encoded = _ESCAPED_NUL.sub("\\1\ufffd", encoded)
        fingerprint = _fingerprint(is_open, encoded, text)
        rows[remote_id] = (remote_id, bulk.time_parameter(at), text, encoded, thread, is_open, is_erased, fingerprint)
    return [row for remote_id, row in rows.items() if known.get(remote_id) != row[-1]]


def upsert(
    source_id: int,
    rows: list[tuple[object, ...]],
    first_change: int,
    cursor: datetime | None = None,
    no_news: Mapping[Any, int] | None = None,
) -> None:
    """Write the rows that are new or differ. Unchanged ones, stale edits and `no_news` keep their change numbers."""
    kept = _stale_edits(source_id, rows, cursor - STALE) if cursor else {}
    kept.update(no_news or {})
    numbered = ((*row, source_id, kept.get(row[0], n)) for n, row in enumerate(rows, first_change))
    with _one_page_at_a_time:
        bulk.insert(Item, _COLUMNS, numbered, _UPSERT)


def _stale_edits(source_id: int, rows: list[Any], before: datetime) -> dict[object, int]:
    """By remote id, the change numbers of the old, closed items among these rows that no job has yet to tell.

    A read goes that far back for the one job that is behind or was moved back, and that job judges its whole span.
    To the others, a reaction or an edit that the read finds there is no news. A deletion always is.
    """
    limit = bulk.time_parameter(before)
    if not (edited := [pk for pk, at, text, _, _, is_open, *_ in rows if text and at < limit and not is_open]):
        return {}
    untold = Entry.objects.filter(item=OuterRef("pk"), state__in=[Entry.State.OWED, Entry.State.HELD])
    stored = Item.objects.filter(~Exists(untold), source=source_id, remote_id__in=edited, is_open=False)
    return dict(stored.values_list("remote_id", "change"))
