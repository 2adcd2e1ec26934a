"""Turning the schedule into runs."""

from datetime import datetime

from briefs.models import Brief
from briefs.pipeline import faults
from briefs.rules import Rules
from ledger import clock, runs, schedule

AWAY = "the reader was away"


def open_due(brief: Brief, *, first_at_once: bool = False) -> None:
    """Record every slot that has come. With `first_at_once`, a brief that never ran takes its latest past one."""
    if brief.paused or brief.archived or brief.zone_trouble:  # an unknown zone leaves it overdue, and raises an alert
        return
    with faults.isolated(brief.pk, faults.Step.SLOT):
        _open(brief, first_at_once)


def _open(brief: Brief, first_at_once: bool) -> None:
    now, due, upcoming = clock.now(), [], brief.next_slot
    later = schedule.slots_after(brief.schedule, brief.zone, upcoming)
    while upcoming <= now:
        due.append(upcoming)
        upcoming = next(later)
    if not due and first_at_once and not brief.runs.exists():
        due = list(filter(None, [schedule.latest_slot(brief.schedule, brief.zone, now)]))
    if due:
        rules = Rules.load(brief.rules)
        runs.record_slots(brief, [(slot, _why_skipped(brief, rules, slot, slot == due[-1])) for slot in due], upcoming)


def is_edition_due(brief: Brief) -> bool:
    """Whether a slot has passed that `open_due` will run, and not skip."""
    now = clock.now()
    if brief.archived or brief.zone_trouble or brief.next_slot > now:
        return False
    latest = max(brief.next_slot, schedule.latest_slot(brief.schedule, brief.zone, now) or brief.next_slot)
    return not _why_skipped(brief, Rules.load(brief.rules), latest, is_latest=True)


def will_run(brief: Brief) -> bool:
    """Whether its next slot is no day off, and its reader is not away."""
    return not _why_skipped(brief, Rules.load(brief.rules), brief.next_slot, is_latest=True)


def _why_skipped(brief: Brief, rules: Rules, slot: datetime, is_latest: bool) -> str:
    day = slot.astimezone(brief.zone).date()
    if day in rules.days_off:
        return "a day off"
    if rules.is_away_on(day):
        return AWAY
    if not is_latest and brief.resumed_at and slot < brief.resumed_at:
        return "the brief was paused"
    return ""
