"""Opening and closing reviews. Callers hold the job's lock."""

from django.db.models import QuerySet

from ledger import clock
from ledger.errors import Refused
from ledger.models import MACHINE, Actor, Effect, Event, Gap
from reconciliation import policy
from reconciliation.models import Review


def open_for_effect(kind: Review.Kind, effect: Effect, cause: str) -> None:
    _open(effect.job_id, kind, subject_of(kind, effect), cause, effect=effect)


def subject_of(kind: Review.Kind, effect: Effect) -> str:
    return policy.of(effect.job).rejection_subject(effect) if kind == Review.Kind.REJECTED else f"effect {effect.pk}"


def open_for_gap(gap: Gap) -> None:
    _open(gap.job_id, Review.Kind.COVERAGE_GAP, f"gap {gap.pk}", gap.cause, gap=gap)


def _open(job_id: int, kind: Review.Kind, subject: str, cause: str, **about: Effect | Gap) -> None:
    if not Review.objects.open().filter(kind=kind, subject=subject).update(cause=cause, **about):
        review = Review.objects.create(
            job_id=job_id, kind=kind, subject=subject, cause=cause, opened_at=clock.now(), **about
        )
        Event.record(job_id, review, "opened", reason=cause, kind=kind)


def close(reviews: QuerySet[Review], how: Review.Resolution, reason: str, by: Actor = MACHINE) -> None:
    for review in reviews.filter(closed_at__isnull=True):
        review.closed_at, review.resolution, review.closed_by, review.reason = clock.now(), how, by.user, reason
        review.save()
        Event.record(review.job_id, review, how, by, reason)


def reopen(kind: Review.Kind, effect: Effect, cause: str) -> None:
    """Reopen the latest review of this subject, because its decision could not be carried out."""
    same = Review.objects.filter(kind=kind, subject=subject_of(kind, effect))
    if not same.open().update(cause=cause):
        review = same.latest("pk")
        review.closed_at, review.resolution, review.closed_by, review.reason, review.cause = None, "", None, "", cause
        review.save()
        Event.record(review.job_id, review, "reopened", reason=cause)


def require_open(review: Review) -> Review:
    """The review as it stands now. Of two people who decide at once, the second is told of the first."""
    review = Review.objects.select_related("effect", "gap", "job").get(pk=review.pk)
    if review.closed_at and review.closed_by:
        how = review.get_resolution_display().lower()
        raise Refused(f"{review.closed_by} has already decided review {review.pk} ({how}): {review.reason}")
    if review.closed_at:
        raise Refused(f"Review {review.pk} has already closed by itself: {review.reason}.")
    return review
