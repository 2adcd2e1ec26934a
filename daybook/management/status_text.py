"""A brief's status in words, for the terminal."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from briefs.compose.text import counted
from daybook.reports.status import EVIDENCE, BriefStatus, EditionStatus, OpenReview
from daybook.reports.times import local
from reconciliation.models import label

NO_BRIEFS = "There are no briefs yet. `daybook apply FILE` adds them."


def schedule(status: BriefStatus) -> str:
    plan, brief = status.schedule, status.brief
    last = f"last slot {local(plan.last_slot, brief.shown_zone)}" if plan.last_slot else "no slot yet"
    if plan.stuck_since:
        last += f" (overdue: no edition yet from the run of {local(plan.stuck_since, brief.shown_zone)})"
    elif plan.last_note:
        last += f" (skipped: {plan.last_note})"
    elif plan.late_by:
        last += f" (began {counted(plan.late_by // timedelta(minutes=1), 'minute')} late)"
    if plan.next_slot:
        upcoming = f"next {local(plan.next_slot, brief.shown_zone)}{' (overdue: is Daybook running?)' * plan.is_due}"
    else:
        upcoming = "archived" if brief.archived else "paused"
    missed = [f"{counted(plan.missed, 'slot')} missed in 30 days"] if plan.missed else []
    return "; ".join([last, upcoming, *missed])


def coverage(status: BriefStatus) -> str:
    covered = sum(source.state == "covered" for source in status.sources)
    return f"{covered} of {counted(len(status.sources), 'source')} covered"


def edition(shown: EditionStatus, zone: ZoneInfo) -> str:
    name = f"the {'' if shown.slot else 'extra '}edition of {local(shown.slot or shown.created_at, zone)}"
    if shown.evidence:
        return f"{name} is {shown.state} by {EVIDENCE[shown.evidence]} {shown.link}".rstrip()
    return f"{name} is {shown.state}{': there was nothing to post' * (shown.state == 'quiet')}"


def troubles(status: BriefStatus) -> list[str]:
    """One sentence for each, with its advice. Sources that share a cause share a sentence."""
    names: dict[tuple[str, str, str], list[str]] = {}
    for source in status.uncovered:
        how = "has lost history" if source.is_lost else "not covered yet"
        how = "could not be read" if source.state == "unreadable" else how
        names.setdefault((how, source.error, source.advice), []).append(source.name)
    lines = [
        f"{', '.join(sources)} {how}: "
        + ": ".join(filter(None, [error or "the bookmark was moved back, and the next run judges that span", advice]))
        for (how, error, advice), sources in names.items()
    ]
    for effect in status.unsettled:
        lines.append(": ".join(filter(None, [f"a {effect.part} is {effect.state}", effect.trouble])))
    return list(filter(None, [status.schedule.fault, *lines]))


def review(shown: OpenReview) -> str:
    about = f" in {shown.source}" if shown.source else ""
    return f"review {shown.id}, {label(shown.kind).lower()}{about}: {shown.cause}"


def subject(shown: OpenReview, zone: ZoneInfo) -> str:
    """What a decision about this review would cover."""
    if shown.start:
        return f"{shown.source} from {local(shown.start, zone)} to {local(shown.end, zone)}"
    post = f"the {shown.part} of {local(shown.slot, zone)} (edition {shown.edition})"
    return f"{post}, for which {shown.request.by} has asked for a {shown.request.kind}" if shown.request else post


def decided(shown: OpenReview, zone: ZoneInfo) -> str:
    return f"Review {shown.id} of {shown.brief}, {label(shown.kind).lower()}: {subject(shown, zone)}."
