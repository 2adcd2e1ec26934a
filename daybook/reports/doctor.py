"""Whether every token, source and destination works. It asks the services, posts nothing, and keeps only names."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from briefs import audience, directory, parallel
from briefs.advice import asking
from briefs.advice.settings import MODEL
from briefs.config.spec import SourceSpec
from briefs.connectors import App, Check, Connectors, Found, installed, kind_of
from briefs.connectors.plugins import contained
from briefs.models import Brief
from briefs.pipeline import resolving
from daybook.reports import allowance, offline
from ledger import clock
from ledger.errors import Trouble
from ledger.models import Bookmark, Follow, Source
from reconciliation.destination import find_at


@dataclass(frozen=True)
class Diagnosis:
    services: list[Check]
    sources: list[Check]
    destinations: list[Check]
    slots: list[Check]  # only those that are too crowded
    apps: list[App]  # to be made at the services

    @property
    def is_well(self) -> bool:
        return not any(check.trouble for check in [*self.services, *self.sources, *self.destinations, *self.slots])


def diagnose(briefs: Sequence[Brief]) -> Diagnosis:
    """The services that these briefs use or that have credentials. With no briefs, those where set-up begins."""
    connectors = Connectors()
    follows = list(Follow.objects.filter(job__in=briefs, active=True).select_related("job", "source"))
    targets = [follow.target for follow in follows] + [brief.target for brief in briefs]
    loaded = connectors.all()
    used = list(map(kind_of, targets)) or [kind for kind, connector in loaded.items() if connector.app]
    set_up_or_broken = [kind for kind in installed() if kind not in loaded or loaded[kind].is_set_up()]
    kinds = list(dict.fromkeys([*used, *set_up_or_broken]))
    return Diagnosis(
        [check for checks in parallel.each(connectors.checks, kinds) for check in checks] + _model(briefs),
        _sources(follows, connectors),
        _destinations(briefs, connectors),
        allowance.checks({brief.pk for brief in briefs}),
        [connector.app for connector in loaded.values() if connector.app],
    )


def _model(briefs: Sequence[Brief]) -> list[Check]:
    if MODEL.text:
        return [asking.check()]
    guided = ", ".join(brief.slug for brief in briefs if brief.rules.get("guidance"))
    detail = f"{MODEL.name} is not set, so the guidance of {guided} is unused"
    return [Check("Model", detail=detail, is_off=True)] if guided else []


def _sources(follows: Sequence[Follow], connectors: Connectors) -> list[Check]:
    """Each source is probed once, however many briefs follow it."""
    answers = resolving.look_up([follow for follow in follows if not follow.source], connectors)
    checks, meant = [], []
    for follow in follows:
        known = follow.source  # a name keeps its source through a rename
        found = [Found(known.remote_id, known.name, known.url, known.is_private)] if known else answers[follow.target]
        if isinstance(found, Trouble):
            checks.append(Check(follow.spelling, found))
        elif not found:
            checks.append(Check(follow.spelling, detail="nothing is in it yet"))
        else:
            meant += [(follow, one) for one in found]
    distinct = {(kind_of(follow.target), one.remote_id): one for follow, one in meant}
    probes = parallel.each(lambda key: _probe(key[0], distinct[key], connectors), list(distinct))
    probed, spellings = dict(zip(distinct, probes, strict=True)), defaultdict(list)
    for follow, one in meant:
        key = (kind_of(follow.target), one.remote_id)
        checks.append(_unless_ended(follow, probed[key], connectors))
        spellings[follow.job.brief, key].append(follow)
    for (brief, key), own in spellings.items():
        if trouble := _disagreement(own) or _privacy(own, distinct[key], connectors):
            checks.append(Check(f"{distinct[key].name} in {brief}", trouble))
    return list({(check.subject, str(check.trouble), check.detail): check for check in checks}.values())


def _probe(kind: str, found: Found, connectors: Connectors) -> Check:
    return _check(kind, found.name, lambda: connectors[kind].probe(found))


def _unless_ended(follow: Follow, probed: Check, connectors: Connectors) -> Check:
    """For a source that is archived or gone, what the next run will do about it."""
    if not (ended := probed.trouble and probed.trouble.ended):
        return probed
    if follow.is_wildcard and ended == Source.Ended.ARCHIVED:
        return Check(probed.subject, detail="archived")
    if not (known := follow.source):
        return probed
    found = resolving.look_up([follow], connectors)[follow.target]
    if isinstance(found, Trouble) or found[0].remote_id == known.remote_id:
        return probed
    if trouble := resolving.lacks_consent(follow, found[0].remote_id, is_private=found[0].is_private):
        return Check(f"{follow.spelling} in {follow.job.brief}", trouble)
    detail = f"the earlier one is {ended}, and the next run follows the new one of that name"
    return replace(_probe(known.kind, found[0], connectors), detail=detail)


def _disagreement(spellings: Sequence[Follow]) -> Trouble | None:
    """Options of two spellings add up, but one `include` must give way to another."""
    includes = {follow.include for follow in spellings if not follow.is_wildcard} - {SourceSpec.include}
    if len(includes) < 2 or "all" in includes:
        return None
    cause = f"it is listed twice, with include = {' and '.join(sorted(includes))}, and only one of these applies"
    return Trouble(cause, "list it once")


def _privacy(spellings: Sequence[Follow], found: Found, connectors: Connectors) -> Trouble | None:
    """Asks what a run would ask, of rows that are never saved. One spelling that shares the source is enough."""
    trouble = None
    for follow in spellings:
        source = Source(pk=follow.source_id, kind=kind_of(follow.target), **vars(found))
        mark = Bookmark(follow=follow, source=source)
        if not (trouble := audience.destination_trouble(mark, follow.job.brief, connectors)):
            break
    return trouble


def _destinations(briefs: Sequence[Brief], connectors: Connectors) -> list[Check]:
    """They are named last, since looking at one is what learns its name."""
    checks = parallel.each(lambda brief: _destination(brief, connectors), briefs)
    directory.learn_people(brief.target for brief in briefs)
    names = offline.destination_names(Brief.objects.all())
    subjects = (f"{brief} to {offline.destination(brief, names)}" for brief in briefs)
    return [replace(check, subject=subject) for check, subject in zip(checks, subjects, strict=True)]


def _destination(brief: Brief, connectors: Connectors) -> Check:
    def look() -> None:
        if brief.zone_trouble:  # nothing would ever be posted
            raise Trouble(brief.zone_trouble)
        find_at(connectors.destination(brief.target), brief.target, brief.address, brief.share_outside, clock.now())

    return _check(kind_of(brief.target), brief.slug, look)


def _check(kind: str, subject: str, attempt: Callable[[], None]) -> Check:
    try:
        with contained(kind, "failed"):
            attempt()
    except Trouble as trouble:
        return Check(subject, trouble)
    return Check(subject)
