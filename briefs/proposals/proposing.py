"""Choosing the changes to propose, and a person's answer to one.

A proposal is worked out for each request and never stored, so its words go when their text is erased.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from django.contrib.auth.models import User

from briefs.audience import Clearance
from briefs.config import editing, spec
from briefs.models import Brief, Dismissal
from briefs.proposals import changes, told
from briefs.proposals.changes import Change
from briefs.proposals.told import Line
from briefs.verdicts import Occasion
from ledger import clock
from ledger.errors import Refused
from ledger.models import Actor, Event
from ledger.transactions import locked

MOST_PROPOSALS = 3
MOST_EVIDENCE = 50  # the newest lines that were put away
MOST_TRIED = 20  # changes, each against every line
PUT_AWAY_PER_USEFUL = 3


@dataclass(frozen=True)
class Proposal:
    change: Change
    removed: list[Line]  # what it would have kept out
    told: int
    since: datetime | None  # if the brief is too busy for the whole month to be counted

    @property
    def put_away(self) -> list[Line]:
        return [line for line in self.removed if line.was_put_away]

    @property
    def useful(self) -> list[Line]:
        return [line for line in self.removed if line.was_useful]

    @property
    def is_sound(self) -> bool:
        put_away = len(self.put_away)
        is_mostly_unwanted = 2 * put_away >= len(self.removed) and put_away >= PUT_AWAY_PER_USEFUL * len(self.useful)
        return is_mostly_unwanted and not any(line.is_urgent for line in self.removed)


def for_editor(brief: Brief, user: User) -> list[Proposal]:
    """None for a person who may not edit the brief. Each rests on lines that no other rests on."""
    if brief.archived or not editing.may_edit(user, brief):
        return []
    if told.dismissals(brief).exclude(kind=Dismissal.Kind.DONE)[: Change.fewest_lines].count() < Change.fewest_lines:
        return []
    lines, since = told.lines(Clearance(user, brief))
    tried = [
        (Proposal(change, list(filter(change.removes, lines)), len(lines), since), evidence)
        for change, evidence in _candidates(brief, lines)
    ]
    chosen, used = [], set[Line]()
    for proposal, evidence in sorted(tried, key=lambda pair: _rank(pair[0])):
        if proposal.is_sound and len(evidence.intersection(proposal.removed) - used) >= proposal.change.fewest_lines:
            chosen.append(proposal)
            used.update(proposal.removed)
    return chosen[:MOST_PROPOSALS]


def _candidates(brief: Brief, lines: list[Line]) -> list[tuple[Change, set[Line]]]:
    """Changes that enough lines speak for. The lines of a dismissed proposal do not speak again, for another word."""
    answers = Event.objects.filter(subject_type="brief", subject_id=brief.pk, action="proposal_dismissed")
    dismissed = list(answers.values_list("detail", flat=True))
    keys, spent = {one["key"] for one in dismissed}, {pk for one in dismissed for pk in one["items"]}
    put_away = [line for line in lines if line.was_put_away and not line.is_urgent and spent.isdisjoint(line.items)]
    occasion, evidence = Occasion(brief, clock.now()), defaultdict(set)
    for line in put_away[:MOST_EVIDENCE]:
        for change in changes.that_remove(line, occasion):
            evidence[change].add(line)
    found = [(one, own) for one, own in evidence.items() if len(own) >= one.fewest_lines and one.key not in keys]
    return sorted(found, key=lambda pair: (-len(pair[1]), -pair[0].narrowness, str(pair[0])))[:MOST_TRIED]


def _rank(proposal: Proposal) -> tuple[int, ...]:
    """A source is turned down only for what no word explains."""
    put_away, narrowness = len(proposal.put_away), proposal.change.narrowness
    return not narrowness, -put_away, len(proposal.removed) - put_away, -narrowness


def accept(brief: Brief, key: str, by: Actor) -> Proposal:
    with locked(brief.pk):
        proposal, described = _standing(brief, key, by), editing.describe(brief)
        proposal.change.apply(described)
        try:
            checked = spec.parse(described | {"slug": "any"})  # no file may have the slug of a person's own brief
        except spec.Invalid as invalid:
            raise Refused(f"The brief cannot take that change: {invalid}.") from invalid
        editing.save(replace(checked, slug=brief.slug), by, brief.owner)
        Event.record(brief.pk, brief, "proposal_accepted", by, kind=proposal.change.kind)
    return proposal


def dismiss(brief: Brief, key: str, by: Actor) -> None:
    with locked(brief.pk):
        proposal = _standing(brief, key, by)
        items = sorted(pk for line in proposal.put_away for pk in line.items)
        Event.record(brief.pk, brief, "proposal_dismissed", by, kind=proposal.change.kind, key=key, items=items)


def _standing(brief: Brief, key: str, by: Actor) -> Proposal:
    brief.refresh_from_db()
    if not by.user or not editing.may_edit(by.user, brief):
        raise Refused("Only someone who may edit this brief can answer a proposal.")
    if proposal := next((one for one in for_editor(brief, by.user) if one.change.key == key), None):
        return proposal
    raise Refused("That proposal no longer stands. It was answered, or the lines behind it have changed.")
