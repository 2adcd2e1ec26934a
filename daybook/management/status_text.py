"""A brief's or a job's status in words, for the terminal."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from briefs.compose.text import counted
from daybook.reports.jobs import JobStatus
from daybook.reports.status import BACKLOG, EVIDENCE, BriefStatus, EditionStatus, OpenReview, Schedule
from daybook.reports.times import local
from ledger.models import Job, Run
from reconciliation.models import label

NO_JOBS = "There are no briefs or jobs yet. `daybook apply FILE` adds them."


def schedule(plan: Schedule, job: Job) -> str:
    if not job.schedule:
        return "archived" if job.archived else "no schedule"
    last = f"last slot {local(plan.last_slot, job.shown_zone)}" if plan.last_slot else "no slot yet"
    if plan.stuck_since:
        last += f" (overdue: no edition yet from the run of {local(plan.stuck_since, job.shown_zone)})"
    elif job.kind == Job.PLAIN and plan.last_state in (Run.State.MISSED, Run.State.FAILED, Run.State.ABANDONED):
        last += f" ({plan.last_state})"
    elif plan.last_note:
        last += f" (skipped: {plan.last_note})"
    elif plan.late_by:
        last += f" (began {counted(plan.late_by // timedelta(minutes=1), 'minute')} late)"
    if plan.next_slot:
        doubt = "no run has begun" if job.kind == Job.PLAIN else "is Daybook running?"
        upcoming = f"next {local(plan.next_slot, job.shown_zone)}{f' (overdue: {doubt})' * plan.is_due}"
    else:
        upcoming = "archived" if job.archived else "paused"
    missed = [f"{counted(plan.missed, 'slot')} missed in 30 days"] if plan.missed else []
    return "; ".join([last, upcoming, *missed])


def coverage(status: BriefStatus | JobStatus) -> str:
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
    return list(filter(None, [status.schedule.fault, *lines, BACKLOG * status.is_backlogged]))


def job_troubles(status: JobStatus) -> list[str]:
    unread = [
        f"{source.name} {'has lost history' if source.is_lost else 'was not read to its end'}: {source.error}"
        for source in status.sources
        if source.error
    ]
    waiting = [f"{counted(count, 'effect is', 'effects are')} {state}" for state, count in status.unsettled.items()]
    return [*filter(None, [status.schedule.fault]), *status.stops, *unread, *waiting]


def review(shown: OpenReview) -> str:
    about = f" in {shown.source}" if shown.source else ""
    return f"review {shown.id}, {label(shown.kind).lower()}{about}: {shown.cause}"


def subject(shown: OpenReview, zone: ZoneInfo) -> str:
    """What a decision about this review would cover."""
    if shown.job and shown.key is None:
        return f"the gap in {shown.source}"
    if shown.start:
        return f"{shown.source} from {local(shown.start, zone)} to {local(shown.end, zone)}"
    if shown.job:
        sent = f"the effect {shown.key}"
    else:
        sent = f"the {shown.part} of {local(shown.slot, zone)} (edition {shown.edition})"
    return f"{sent}, for which {shown.request.by} has asked for a {shown.request.kind}" if shown.request else sent


def decided(shown: OpenReview, zone: ZoneInfo) -> str:
    said = f"Review {shown.id} of {shown.brief or shown.job}, {label(shown.kind).lower()}: {subject(shown, zone)}."
    return one_line(said)


def one_line(text: str) -> str:
    """A line break in a key or a reason must not pass for a line of Daybook's."""
    return " ".join(text.splitlines())
