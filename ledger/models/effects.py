"""What was tried for each slot, and what the destination confirmed."""

from datetime import datetime

from django.conf import settings
from django.db import models
from django.db.models import Q


class Run(models.Model):
    class State(models.TextChoices):
        READING = "reading"
        DONE = "done"
        MISSED = "missed"
        SKIPPED = "skipped"
        RUNNING = "running"  # this and the rest are for a job that starts itself
        FAILED = "failed"
        ABANDONED = "abandoned"

    job = models.ForeignKey("Job", models.PROTECT, related_name="runs")
    slot = models.DateTimeField(null=True, blank=True, help_text="Empty for an extra run.")
    created_at = models.DateTimeField()
    state = models.CharField(max_length=16, choices=State, default=State.READING)
    note = models.TextField(blank=True, help_text="Why it was skipped, or failed.")
    started_at = models.DateTimeField(help_text="It needs reads that began after this.")
    due_at = models.DateTimeField(null=True, blank=True, help_text="When a worker should next take it up.")
    name = models.CharField(max_length=64, blank=True, db_default="", help_text="Chosen by a job that starts itself.")
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["job", "slot"], name="one_run_per_slot"),
            models.UniqueConstraint(fields=["job", "name"], name="one_run_per_name", condition=Q(name__gt="")),
            models.UniqueConstraint(
                fields=["job"], condition=Q(slot__isnull=True, state="reading"), name="one_extra_run_at_a_time"
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_runs"),
            models.Index(fields=["job"], condition=Q(state="running"), name="open_runs"),
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def moment(self) -> datetime:
        return self.slot or self.created_at


# A filter for the effects that cannot be sent yet, because their parent has no id.
WAITS_FOR_PARENT = Q(parent__remote_id="")


class Effect(models.Model):
    """One write to a destination. `reconciliation.effects` has its states and their moves."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENDING = "sending"
        CONFIRMED = "confirmed"
        UNCERTAIN = "uncertain"
        REJECTED = "rejected"
        SUPERSEDED = "superseded"
        FOLDED = "folded"
        UNRECOVERABLE = "unrecoverable"
        SKIPPED = "skipped"

    class Evidence(models.TextChoices):
        RESPONSE = "response"
        READ_BACK = "read_back"
        ATTESTED = "attested"
        REPORTED = "reported"  # an agent's word

    UNSETTLED = (State.PENDING, State.SENDING, State.UNCERTAIN, State.REJECTED)

    job = models.ForeignKey("Job", models.PROTECT, related_name="effects")
    key = models.TextField(help_text="Its name in its job. It travels to the destination, where a look finds it.")
    parent = models.ForeignKey(
        "self",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="dependents",
        db_index=False,
        help_text="An effect whose remote id this one needs before it can be sent.",
    )
    target = models.TextField()
    address = models.TextField(blank=True, help_text="Resolved before the first attempt.")
    payload = models.JSONField(default=dict, help_text="Exactly what is sent.")
    entry_count = models.PositiveIntegerField(default=0)

    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    trouble = models.TextField(blank=True, help_text="Why the latest try or look came to nothing.")
    evidence = models.CharField(max_length=16, choices=Evidence, blank=True)
    remote_id = models.TextField(blank=True)
    link = models.TextField(blank=True)
    confirmed_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")

    due_at = models.DateTimeField(null=True, blank=True, help_text="When to send it or look for it next.")
    tries = models.PositiveIntegerField(default=0, help_text="Fruitless ones in a row, for the backoff.")
    looked_at = models.DateTimeField(null=True, blank=True)
    watch_until = models.DateTimeField(null=True, blank=True)

    # These are for an effect that its job offers and sends itself.
    offered_at = models.DateTimeField(null=True, blank=True, help_text="When its payload was stored.")
    digest = models.CharField(max_length=32, blank=True, db_default="", help_text="Of its payload, if it has one.")
    erased_at = models.DateTimeField(null=True, blank=True, help_text="When its payload was erased.")
    review_at = models.DateTimeField(null=True, blank=True, help_text="When it gets a review, if it is still pending.")
    idempotent_until = models.DateTimeField(null=True, blank=True, help_text="Until then a retry needs no approval.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["job", "key"], condition=~Q(state="superseded"), name="one_live_effect_per_key"
            ),
            models.CheckConstraint(
                condition=~Q(state="confirmed")
                | Q(evidence__in=["response", "reported"])
                | (Q(evidence="read_back") & ~Q(remote_id=""))
                | Q(evidence="attested", decided_by__isnull=False),
                name="confirmed_needs_evidence",
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_effects"),
            models.Index(fields=["state", "job"], name="effects_by_state"),
            models.Index(fields=["key"], name="effects_by_key"),
            models.Index(fields=["parent"], condition=Q(parent__isnull=False), name="dependent_effects"),
            models.Index(fields=["offered_at"], condition=Q(erased_at=None) & ~Q(digest=""), name="stored_payloads"),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def is_proven(self) -> bool:
        """Whether the destination itself has shown it, by an answer or to a look."""
        return self.evidence not in ("", self.Evidence.ATTESTED)

    @property
    def parent_remote_id(self) -> str:
        """Empty without a parent, and until the parent has an id."""
        return Effect.objects.values_list("remote_id", flat=True).get(pk=self.parent_id) if self.parent_id else ""


class Attempt(models.Model):
    """One request. It is committed before it is made."""

    class Outcome(models.TextChoices):
        IN_FLIGHT = "in_flight"
        SUCCEEDED = "succeeded"
        NOT_APPLIED = "not_applied"  # for a passing cause
        REJECTED = "rejected"  # for a lasting one
        UNKNOWN = "unknown"

    FAILED = (Outcome.NOT_APPLIED, Outcome.REJECTED)

    effect = models.ForeignKey(Effect, models.PROTECT, related_name="attempts")
    job = models.ForeignKey(
        "Job", models.PROTECT, null=True, blank=True, related_name="+", db_index=False, help_text="Set with its name."
    )
    name = models.CharField(
        max_length=64, blank=True, db_default="", help_text="Chosen by a job that sends for itself."
    )
    is_retry = models.BooleanField(default=False)
    started_at = models.DateTimeField()
    deadline = models.DateTimeField()
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.IN_FLIGHT)
    detail = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["effect"], condition=Q(outcome="in_flight"), name="one_attempt_in_flight"),
            models.UniqueConstraint(
                fields=["job", "name"], condition=Q(job__isnull=False), name="one_attempt_per_name"
            ),
        ]
        indexes = [models.Index(fields=["job", "id"], condition=Q(job__isnull=False), name="named_attempts")]

    def __str__(self) -> str:
        return f"attempt {self.pk}"


class Copy(models.Model):
    """An id under which the destination is known to have held an effect. A second one is a duplicate."""

    effect = models.ForeignKey(Effect, models.PROTECT, related_name="copies")
    remote_id = models.TextField()
    link = models.TextField(blank=True)
    seen_at = models.DateTimeField()
    delete_wanted = models.BooleanField(default=False)
    deleted_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name_plural = "copies"
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["effect", "remote_id"], name="one_copy_per_remote_id")]

    def __str__(self) -> str:
        return self.remote_id
