"""What time alone changes for jobs that run themselves. No worker watches them, so every command does this."""

from datetime import timedelta

from django.db.models import Exists, OuterRef

from ledger import clock
from ledger.models import Attempt, Block, Effect, Job, Run
from ledger.transactions import locked
from reconciliation import approvals, attempts, blocks, effects, holds, offers
from reconciliation.models import RetryRequest

LONGEST_SILENT_RUN = timedelta(days=1)


def expire(job: Job | None = None) -> None:
    """For one job, or for all. With nothing overdue it only reads.

    Most queries leave the job out, so that the database uses its small indexes of what is open, not the job's history.
    """
    jobs = [job.pk] if job else list(Job.objects.filter(kind=Job.PLAIN).values_list("pk", flat=True))
    if jobs:
        _expire_attempts(jobs)
        _expire_requests(jobs)
        _abandon(jobs)
        _ask_about_pending(jobs)


def _expire_attempts(jobs: list[int]) -> None:
    late = Attempt.objects.filter(outcome=Attempt.Outcome.IN_FLIGHT, deadline__lte=clock.now())
    for effect_id, job_id in late.order_by().values_list("effect", "job"):
        if job_id in jobs:
            attempts.expire(effects.load(effect_id))


def _expire_requests(jobs: list[int]) -> None:
    lapsed = RetryRequest.objects.filter(state=RetryRequest.State.LIVE, expires_at__lte=clock.now())
    for request in lapsed.select_related("effect").defer("effect__payload"):
        if request.effect.job_id in jobs:
            with locked(request.effect.job_id):
                approvals.expire(request.effect)


def _abandon(jobs: list[int]) -> None:
    now, reading = clock.now(), Block.objects.filter(state=Block.State.READING)
    for pk, job_id in reading.filter(touched_at__lte=now - blocks.SILENCE).values_list("pk", "job"):
        if job_id in jobs:
            with locked(job_id):
                blocks.abandon_if_silent(Block.objects.select_related("cursor").get(pk=pk))
    old = Run.objects.filter(state=Run.State.RUNNING, started_at__lte=now - LONGEST_SILENT_RUN)
    silent = old.filter(~Exists(reading.filter(run=OuterRef("pk"))))
    for job_id in set(silent.values_list("job", flat=True)).intersection(jobs):
        with locked(job_id):
            silent.filter(job=job_id).update(state=Run.State.ABANDONED)


def _ask_about_pending(jobs: list[int]) -> None:
    now, pending = clock.now(), Effect.objects.filter(state=Effect.State.PENDING, job__in=jobs)
    held_back = pending.filter(review_at=None)
    for job_id in set(held_back.values_list("job", flat=True).distinct()):
        if not holds.is_stopped(job_id):  # the wait for a review begins once the job may send again
            with locked(job_id):
                held_back.filter(job=job_id).update(review_at=now + offers.PATIENCE)
    old = pending.filter(review_at__lte=now)
    for job_id in set(offers.unasked(old).values_list("job", flat=True)):
        with locked(job_id):
            offers.ask_about(old.filter(job=job_id), "it has waited a day to be sent")
