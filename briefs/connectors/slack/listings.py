"""Paged lists, such as channels or members. One that is interrupted goes on from its page, in any worker."""

import json
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from briefs.connectors.slack.client import Client, incomplete
from briefs.connectors.slack.errors import SlackTrouble
from briefs.models import Listing
from ledger import clock, prepared
from ledger.errors import Trouble
from ledger.transactions import writing

RESUMED_WITHIN = timedelta(hours=1)  # of its first page, which would otherwise be out of date

Rows = list[Any]


def whole(client: Client, method: str, key: str, keep: Callable[[Rows], Rows] = list, **params: Any) -> Rows:
    """What `keep` takes from each page. That may be stored for a while, so it must leave out what people wrote.

    Paged by hand: the library's iterator stops silently at a page that has more but no cursor.
    """
    same_each_time = {name: value for name, value in params.items() if name != "latest"}
    name, now = json.dumps([method, same_each_time], sort_keys=True), clock.now()
    saved = next(iter(_begun_between(name, now - RESUMED_WITHIN, now)), None)
    listing = saved or Listing(name=name, started_at=now)
    try:
        _read_on(listing, client, method, key, keep, params)
    except Trouble as trouble:
        has_expired = isinstance(trouble, SlackTrouble) and trouble.code == "invalid_cursor"
        if listing.cursor and not (has_expired or trouble.lasting):
            _save(listing)
        elif saved:
            _forget(saved)
            if has_expired:
                return whole(client, method, key, keep, **params)
        raise
    if saved:
        _forget(saved)
    return list(listing.rows)


@prepared.query
def _begun_between(name: str, start: datetime, end: datetime) -> QuerySet[Listing]:
    return Listing.objects.filter(name=name, started_at__gte=start, started_at__lte=end)


def _read_on(
    listing: Listing, client: Client, method: str, key: str, keep: Callable[[Rows], Rows], params: dict[str, Any]
) -> None:
    while True:
        answer = client.call(method, **params, limit=999, cursor=listing.cursor or None)
        if answer.has_more and answer.cursor in ("", listing.cursor):
            raise incomplete()
        listing.rows += keep(answer.listed(key))
        listing.cursor = answer.cursor
        if not answer.has_more:
            return


def _save(listing: Listing) -> None:
    place = {"rows": listing.rows, "cursor": listing.cursor, "started_at": listing.started_at}
    with writing():
        Listing.objects.update_or_create(name=listing.name, defaults=place)


def _forget(listing: Listing) -> None:
    with writing():
        Listing.objects.filter(name=listing.name).delete()
