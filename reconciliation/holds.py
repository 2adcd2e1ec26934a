"""What keeps a job that sends for itself from sending: three doubts in a row, or a restored database."""

from ledger import access, clock, rows
from ledger.errors import Refused
from ledger.models import Actor, Attempt, Effect, Event, Job
from ledger.transactions import locked, writing
from reconciliation import approvals
from reconciliation.models import RetryRequest

DOUBTS_IN_A_ROW = 3
STOPPED = "three attempts in a row ended uncertain, so nothing new is sent until one of them is settled"
RESTORED = "the database was restored, so nothing is sent without a `find` until a person releases the job"

_LATEST = f"""
    SELECT outcome, (SELECT state FROM ledger_effect WHERE id = effect_id) FROM ledger_attempt
    WHERE job_id = %s AND NOT is_retry AND outcome <> 'in_flight' ORDER BY id DESC LIMIT {DOUBTS_IN_A_ROW}
"""


def is_stopped(job_id: int) -> bool:
    """Whether the job's latest first attempts are all still uncertain. A stopped job may still make retries."""
    latest = rows.select(_LATEST, job_id)
    doubts = [outcome == Attempt.Outcome.UNKNOWN and state in Effect.UNSETTLED for outcome, state in latest]
    return sum(doubts) == DOUBTS_IN_A_ROW


def hold_all(by: Actor) -> list[Job]:
    """A restored database has forgotten what was sent since its backup, so an unknown key may not be new.

    An approval in the backup may have been used since, so people must give it again.
    """
    with writing():
        jobs = list(Job.objects.filter(kind=Job.PLAIN))
        Job.objects.filter(kind=Job.PLAIN).update(held_since=clock.now())
        for job in jobs:
            Event.record(job.pk, job, "held", by, "the database was restored")
        for effect in Effect.objects.filter(job__kind=Job.PLAIN, retry_requests__state=RetryRequest.State.LIVE):
            approvals.stop_retry(effect, "the database was restored, and the retry may have been made since")
    return jobs


def release(job: Job, by: Actor, reason: str) -> None:
    access.require_member(by, job)
    access.require_reason(reason)
    with locked(job.pk):
        if not Job.objects.filter(pk=job.pk, held_since__isnull=False).update(held_since=None):
            raise Refused(f"{job} is not held, so there is nothing to release.")
        Event.record(job.pk, job, "released", by, reason)
