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

    brief = models.ForeignKey("Brief", models.PROTECT, related_name="runs")
    slot = models.DateTimeField(null=True, blank=True, help_text="Empty for an extra run.")
    created_at = models.DateTimeField()
    state = models.CharField(max_length=16, choices=State, default=State.READING)
    note = models.TextField(blank=True, help_text="Why it was skipped.")
    started_at = models.DateTimeField(help_text="It needs reads that began after this.")
    due_at = models.DateTimeField(null=True, blank=True, help_text="When a worker should next take it up.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["brief", "slot"], name="one_run_per_slot"),
            models.UniqueConstraint(
                fields=["brief"], condition=Q(slot__isnull=True, state="reading"), name="one_extra_run_at_a_time"
            ),
        ]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_runs")]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def moment(self) -> datetime:
        return self.slot or self.created_at


class Fault(models.Model):
    """An exception that stopped one step of a brief's work. The row goes when that step succeeds."""

    class Step(models.TextChoices):
        SLOT = "slot", "Opening its slot"
        RUN = "run", "Making its edition"
        DELIVERY = "delivery", "Delivering a post"
        GAP = "gap", "Covering a gap"

    brief = models.ForeignKey("Brief", models.PROTECT, related_name="faults", db_index=False)
    step = models.CharField(max_length=16, choices=Step)
    cause = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["brief", "step"], name="one_fault_per_step")]

    def __str__(self) -> str:
        return f"{self.get_step_display()} failed: {self.cause.rstrip('.')}."


class DeliveryState(models.TextChoices):
    PENDING = "pending"
    SENDING = "sending"
    CONFIRMED = "confirmed"
    QUIET = "quiet"  # editions only
    UNCERTAIN = "uncertain"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"
    FOLDED = "folded"
    UNRECOVERABLE = "unrecoverable"


class Edition(models.Model):
    """The text frozen for one run, or the decision to post nothing. Its state is its post's."""

    State = DeliveryState

    brief = models.ForeignKey("Brief", models.PROTECT, related_name="editions")
    run = models.ForeignKey(Run, models.PROTECT, related_name="editions")
    created_at = models.DateTimeField(db_index=True)
    state = models.CharField(max_length=16, choices=DeliveryState)
    rules = models.JSONField(default=dict, blank=True)
    coverage = models.JSONField(default=list, blank=True, help_text="Per source: the span and changes judged.")
    bookmarks_after = models.JSONField(default=dict, blank=True, help_text="By bookmark id, once settled.")
    is_foreign = models.BooleanField(default=False, help_text="Found at the destination, unknown to the ledger.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run"], condition=~Q(state="superseded"), name="one_live_edition_per_run")
        ]
        indexes = [
            models.Index(fields=["state", "brief"], name="editions_by_state"),
            models.Index(fields=["brief", "id"], name="editions_in_order"),
        ]

    def __str__(self) -> str:
        return f"edition {self.pk}"


class Effect(models.Model):
    """One write to a destination."""

    State = DeliveryState

    class Part(models.TextChoices):
        POST = "post"
        REPLY = "reply"

    class Evidence(models.TextChoices):
        RESPONSE = "response"
        READ_BACK = "read_back"
        ATTESTED = "attested"

    brief = models.ForeignKey("Brief", models.PROTECT, related_name="effects")
    edition = models.ForeignKey(Edition, models.PROTECT, related_name="effects")
    part = models.CharField(max_length=8, choices=Part)
    key = models.TextField()
    target = models.TextField()
    address = models.TextField(blank=True, help_text="Resolved before the first attempt.")
    thread = models.TextField(blank=True, help_text="For a reply, its post's remote id.")
    payload = models.JSONField(default=dict, help_text="Exactly what is sent.")
    rows = models.JSONField(default=list, help_text="The same text, in no service's markup.")
    entry_count = models.PositiveIntegerField(default=0)

    state = models.CharField(max_length=16, choices=DeliveryState, default=DeliveryState.PENDING)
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

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=~Q(state="superseded"), name="one_live_effect_per_key"),
            models.UniqueConstraint(fields=["edition", "part"], name="one_effect_per_part"),
            models.CheckConstraint(
                condition=~Q(state="confirmed")
                | (Q(evidence__in=["response", "read_back"]) & ~Q(remote_id=""))
                | Q(evidence="attested", decided_by__isnull=False),
                name="confirmed_needs_evidence",
            ),
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_effects"),
            models.Index(fields=["state", "brief"], name="effects_by_state"),
            models.Index(fields=["key"], name="effects_by_key"),
        ]

    def __str__(self) -> str:
        return self.key

    @property
    def waits_for_resume(self) -> bool:
        """A pause holds back scheduled posts, but not extra ones or replies."""
        is_paused = self.brief.paused and not self.brief.archived
        return is_paused and self.part == self.Part.POST and bool(self.edition.run.slot)


class Attempt(models.Model):
    """One request. It is committed before it is made."""

    class Outcome(models.TextChoices):
        IN_FLIGHT = "in_flight"
        SUCCEEDED = "succeeded"
        NOT_APPLIED = "not_applied"  # for a passing cause
        REJECTED = "rejected"  # for a lasting one
        UNKNOWN = "unknown"

    effect = models.ForeignKey(Effect, models.PROTECT, related_name="attempts")
    is_repost = models.BooleanField(default=False)
    started_at = models.DateTimeField()
    deadline = models.DateTimeField()
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.IN_FLIGHT)
    detail = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["effect"], condition=Q(outcome="in_flight"), name="one_attempt_in_flight")
        ]

    def __str__(self) -> str:
        return f"attempt {self.pk}"


class Copy(models.Model):
    """A post that the destination is known to have held. An effect should have one."""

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
