from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from ledger import prepared
from ledger.models import Item, Source

pytestmark = pytest.mark.django_db(transaction=True)

NOON = datetime(2027, 1, 4, 12, tzinfo=UTC)


@pytest.fixture
def items():
    source = Source.objects.create(kind="slack", remote_id="C1", name="#one")
    return [
        Item.objects.create(
            source=source, remote_id=str(n), at=NOON + timedelta(hours=n), text=text, data={"n": n}, change=n
        )
        for n, text in enumerate(["a", "100%s", "'; --"])
    ]


def later(ids, after, without):
    return Item.objects.filter(pk__in=ids, at__gte=after).exclude(text=without).select_related("source").order_by("pk")


def test_it_gives_what_the_queryset_gives_and_is_built_once_for_each_shape(items):
    built, (a, b, c) = [], (item.pk for item in items)
    fetch = prepared.query(lambda *args: built.append(args) or later(*args))
    for args in [([a, b], NOON, "a"), ({b, c}, NOON, "100%s"), ([a, c], items[2].at, ""), ([a, b, c], NOON, "'; --")]:
        found, expected = fetch(*args), later(*args)
        assert found
        assert [(one, one.at, one.data, one.source.name) for one in found] == [
            (one, one.at, one.data, one.source.name) for one in expected
        ]
    assert len(built) == 2


def test_none_and_lists_of_any_length_mean_what_they_mean_to_the_orm(items):
    names = prepared.query(lambda ids, at: Source.objects.filter(cursor=at, pk__in=ids).values_list("name", flat=True))
    pk = items[0].source_id
    assert (names([pk], None), names([pk], NOON), names([], None)) == (["#one"], [], [])
    assert names(range(pk, pk + prepared.MOST_VALUES + 1), None) == ["#one"]


def test_each_thread_uses_its_own_connection(items):
    fetch = prepared.query(later)

    def count():
        try:
            return len(fetch([items[0].pk], NOON, ""))
        finally:
            connection.close()

    assert count() == ThreadPoolExecutor().submit(count).result() == 1


def test_an_update_counts_the_rows_that_it_changes(items):
    move = prepared.update(lambda ids, at: (Item.objects.filter(pk__in=ids, source__name="#one"), {"at": at}))
    assert (move([items[1].pk], NOON), move([items[2].pk], NOON), move([], NOON)) == (1, 1, 0)
    assert Item.objects.filter(at=NOON).count() == 3


def test_an_argument_that_no_placeholder_can_stand_for_is_refused(items):
    with pytest.raises(TypeError, match="cannot take a Source"):
        prepared.query(lambda source: source.items.all())(items[0].source)
