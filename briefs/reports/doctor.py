"""Whether every token, source and destination works. It asks the services, but changes and posts nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from briefs import parallel
from briefs.connectors import Check, Connectors, Found, kind_of
from briefs.job import coverage, resolving
from briefs.job.reading import Want
from briefs.slack.manifest import create_app_url
from ledger import clock
from ledger.errors import Trouble
from ledger.models import Bookmark, Brief, Follow, Source
from reconciliation.destination import find_at


@dataclass(frozen=True)
class Diagnosis:
    services: list[Check]
    sources: list[Check]
    destinations: list[Check]
    app_url: str  # creates the Slack app

    @property
    def is_well(self) -> bool:
        return not any(check.trouble for check in [*self.services, *self.sources, *self.destinations])


def diagnose(briefs: Sequence[Brief]) -> Diagnosis:
    """Only the services that these briefs use; with no briefs, Slack, since that is where set-up begins."""
    connectors = Connectors()
    follows = list(Follow.objects.filter(brief__in=briefs, active=True).select_related("brief", "source"))
    targets = [follow.target for follow in follows] + [brief.target for brief in briefs]
    kinds = list(dict.fromkeys(map(kind_of, targets))) or ["slack"]
    return Diagnosis(
        [check for checks in parallel.each(connectors.checks, kinds) for check in checks],
        _sources(follows, connectors),
        parallel.each(lambda brief: _destination(brief, connectors), briefs),
        create_app_url(),
    )


def _sources(follows: Sequence[Follow], connectors: Connectors) -> list[Check]:
    """Each source is probed once, however many briefs follow it."""
    answers = resolving.look_up([follow for follow in follows if not follow.source], connectors)
    checks, probes = {}, {}
    for follow in follows:
        kind, known = kind_of(follow.target), follow.source
        # A name keeps the source that it first meant, even if that has since been renamed.
        found = [Found(known.remote_id, known.name, known.url, known.is_private)] if known else answers[follow.target]
        if isinstance(found, Trouble):
            checks[follow.target] = Check(follow.spelling, found)
            continue
        if not found:
            checks[follow.target] = Check(follow.spelling, detail="nothing is in it yet")
        for one in found:
            probes[kind, one.remote_id] = (one.name, partial(_probe, connectors, kind, one))
            if trouble := _privacy(follow, one, connectors):
                subject = f"{one.name} in {follow.brief}"
                checks[subject] = Check(subject, trouble)
    return [*parallel.each(lambda probe: _check(*probe), list(probes.values())), *checks.values()]


def _probe(connectors: Connectors, kind: str, found: Found) -> None:
    connectors[kind].probe(found)


def _privacy(follow: Follow, found: Found, connectors: Connectors) -> Trouble | None:
    """Asks what a run would ask, of rows that are never saved."""
    now, mark = clock.now(), Bookmark(follow=follow, source=Source(kind=kind_of(follow.target), **vars(found)))
    short = coverage.shortfall(mark, Want(now), now, follow.brief, connectors)
    return short.trouble if short else None


def _destination(brief: Brief, connectors: Connectors) -> Check:
    def look() -> None:
        if brief.zone_trouble:  # nothing would ever be posted
            raise Trouble(brief.zone_trouble)
        find_at(connectors.destination(brief.target), brief.target, brief.address, brief.share_outside, clock.now())

    return _check(f"{brief} to {brief.destination}", look)


def _check(subject: str, attempt: Callable[[], None]) -> Check:
    try:
        attempt()
    except Trouble as trouble:
        return Check(subject, trouble)
    return Check(subject)
