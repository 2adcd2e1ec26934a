"""Pinging a brief's `heartbeat_url`, so that an outside monitor notices when Daybook itself is down."""

from datetime import timedelta

from django.db.models import OuterRef, Subquery

from briefs import parallel
from briefs.models import Brief, Edition
from daybook.monitoring import periodic
from ledger import clock

PREFIX = "heartbeat "
FRESH = timedelta(days=1)  # an older edition says nothing of today


def ping() -> None:
    """Once for each brief's latest edition, when it is confirmed or quiet."""
    latest = Subquery(Edition.objects.filter(brief=OuterRef("pk")).order_by("-pk").values("pk")[:1])
    watched = Brief.objects.filter(rules__has_key="heartbeat_url").values(edition=latest)
    # Given the state or the time too, SQLite would go through every edition by that index.
    found = Edition.objects.filter(pk__in=watched).values_list(
        "brief__slug", "run", "brief__rules", "state", "created_at"
    )
    good, since = (Edition.State.CONFIRMED, Edition.State.QUIET), clock.now() - FRESH
    urls = {
        f"{PREFIX}brief={slug} run={run_id}": url
        for slug, run_id, rules, state, created_at in found
        if state in good and created_at > since and (url := rules["heartbeat_url"])
    }
    periodic.keep_only(PREFIX, urls)
    parallel.each(lambda name: _ping(name, urls[name]), periodic.due(urls), spare=parallel.SPARE_THREADS)


def _ping(name: str, url: str) -> None:
    from daybook.monitoring import outbound  # slow to import, and most runs have no use for it

    periodic.do_if_due(name, lambda: outbound.call(url), periodic.NEVER_AGAIN)
