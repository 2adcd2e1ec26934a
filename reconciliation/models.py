"""Questions for people, and their answers."""

from django.conf import settings
from django.db import models
from django.db.models import Q

from ledger import clock
from ledger.models import Attempt, Effect, Gap, Job
from reconciliation import policy


class ReviewQuerySet(models.QuerySet["Review"]):
    def open(self) -> ReviewQuerySet:
        return self.filter(closed_at__isnull=True)


class Review(models.Model):
    class Kind(models.TextChoices):
        UNCERTAIN = "uncertain_effect"
        REJECTED = "rejected_effect"
        DUPLICATE = "duplicate_effect"
        COVERAGE_GAP = "coverage_gap"

    class Resolution(models.TextChoices):
        EVIDENCE = "evidence", "Closed by evidence"
        CAUSE_ENDED = "cause_ended", "Its cause ended"
        CONFIRMED = "confirmed"
        FOLDED = "folded"
        UNRECOVERABLE = "unrecoverable", "Marked unrecoverable"

    job = models.ForeignKey(Job, models.PROTECT, related_name="reviews")
    kind = models.CharField(max_length=16, choices=Kind)
    subject = models.CharField(max_length=64, help_text="A cause that goes on keeps one review under this name.")
    effect = models.ForeignKey(Effect, models.PROTECT, null=True, blank=True, related_name="reviews")
    gap = models.ForeignKey(Gap, models.PROTECT, null=True, blank=True, related_name="reviews")
    cause = models.TextField()
    opened_at = models.DateTimeField()
    no_retry = models.TextField(blank=True, db_default="", help_text="Why its effect may not be sent again.")

    closed_at = models.DateTimeField(null=True, blank=True)
    resolution = models.CharField(max_length=16, choices=Resolution, blank=True)
    closed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    reason = models.TextField(blank=True)

    objects = ReviewQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "subject"], condition=Q(closed_at__isnull=True), name="one_open_review_per_subject"
            ),
            models.CheckConstraint(
                condition=Q(kind="coverage_gap", gap__isnull=False) | Q(effect__isnull=False),
                name="review_needs_its_subject",
            ),
        ]
        indexes = [models.Index(fields=["job"], condition=Q(closed_at__isnull=True), name="open_reviews")]

    def __str__(self) -> str:
        return f"review {self.pk}"

    @property
    def words(self) -> policy.Words:
        return policy.of(self.job).words

    @property
    def shown_kind(self) -> str:
        return shown_kind(self.kind, self.job.kind)

    @property
    def label(self) -> str:
        return label(self.shown_kind)


def shown_kind(kind: str, job_kind: str) -> str:
    """A review's kind in the words of its kind of job, as commands, metrics and addresses give it."""
    return kind.replace("effect", policy.of_kind(job_kind).words.effect)


def label(shown: str) -> str:
    return shown.replace("_", " ").capitalize()


class RequestQuerySet(models.QuerySet["RetryRequest"]):
    def live(self) -> RequestQuerySet:
        return self.filter(Q(expires_at=None) | Q(expires_at__gt=clock.now()), state=RetryRequest.State.LIVE)


class RetryRequest(models.Model):
    """Asks the team to send an uncertain effect again, or to fold its entries into a later one."""

    class State(models.TextChoices):
        LIVE = "live"  # approved or not: that is counted afresh each time, from the votes
        DECLINED = "declined"
        USED = "used"
        VOID = "void"

    review = models.ForeignKey(Review, models.PROTECT, related_name="requests")
    effect = models.ForeignKey(Effect, models.PROTECT, related_name="retry_requests")
    fold = models.BooleanField(default=False)
    requested_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    reason = models.TextField()
    digest = models.CharField(max_length=64, help_text="Of the exact text and destination.")
    approvals_needed = models.PositiveSmallIntegerField()
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True, blank=True, help_text="Empty once it only waits for the next offer.")
    state = models.CharField(max_length=16, choices=State, default=State.LIVE)
    attempt = models.OneToOneField(Attempt, models.PROTECT, null=True, blank=True, related_name="approval")
    trouble = models.TextField(blank=True, db_default="", help_text="What keeps the approved retry from going.")

    objects = RequestQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["effect"], condition=Q(state="live"), name="one_live_request_per_effect")
        ]

    def __str__(self) -> str:
        return f"request {self.pk}"


class Vote(models.Model):
    request = models.ForeignKey(RetryRequest, models.PROTECT, related_name="votes")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="votes")
    approves = models.BooleanField()
    reason = models.TextField()
    at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["request", "user"], name="one_vote_per_person")]

    def __str__(self) -> str:
        return f"vote {self.pk}"
