from datetime import UTC, datetime, timedelta, timezone

import pytest
from django.db import DataError, connection

from ledger import bulk, items
from ledger.items import State
from ledger.models import Item, Name, Source

pytestmark = pytest.mark.django_db

AWKWARD = [
    "",
    "null",
    "NULL",
    "%s %(a)s %%",
    "'; --",
    '"\\u0041\\',
    "{1,2}",
    "[1]",
    "a\r\n\tb\x1f",
    "日本語 🎉",
    " 007 ",
]


def test_stored_items_come_back_as_they_were(monkeypatch):
    monkeypatch.setattr(bulk, "ROWS_PER_STATEMENT", 4)
    source = Source.objects.create(kind="slack", remote_id="C1", name="#one")
    noon = datetime(2027, 6, 7, 12, tzinfo=timezone(timedelta(hours=9)))
    states = [
        State(str(n), noon + timedelta(microseconds=n), text, {text: [text, None, n]}, text, is_open=bool(n % 2))
        for n, text in enumerate(AWKWARD)
    ]
    items.upsert(source.pk, items.as_rows(states, {}), 2**40)
    stored = Item.objects.order_by("change")
    assert list(stored.values_list(*State._fields)) == states
    assert list(stored.values_list("change", flat=True)) == list(range(2**40, 2**40 + len(states)))
    assert stored.get(at=noon).remote_id == "0"


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no limit on a column's length")
def test_a_value_too_long_for_its_column_is_refused_not_cut():
    with pytest.raises(DataError):
        bulk.create(Name, [Name(kind="k" * 33, remote_id="U1", name="Ana", fetched_at=datetime.now(UTC))])
