"""What a brief adds to a job: its rules and destination, its editions, and the posts that carry them."""

from datetime import datetime

from django.conf import settings
from django.db import models
from django.db.models import Q

from ledger.models import Effect, Entry, Item, Job, Run, Source


class Brief(Job):
    KIND = "brief"

    next_slot: datetime  # a brief always has a schedule

    title = models.TextField()
    destination = models.TextField(help_text="As it was typed.")
    target = models.TextField(help_text="The destination in its one canonical spelling.")
    address = models.TextField(blank=True, help_text="What the target resolved to, once it has.")
    share_outside = models.BooleanField(default=False)
    restored_at = models.DateTimeField(
        null=True, blank=True, help_text="Posts up to this restore may be forgotten, and no look can find them."
    )
    rules = models.JSONField(default=dict, blank=True)

    @property
    def repost_approvals(self) -> int:
        """The job's `retry_approvals`, under the name that the brief file gives it."""
        return self.retry_approvals

    @repost_approvals.setter
    def repost_approvals(self, count: int) -> None:
        self.retry_approvals = count

    @property
    def posts(self) -> models.QuerySet[Post]:
        return Post.objects.filter(job=self.pk)


class Edition(models.Model):
    """The text frozen for one run, or the decision to post nothing."""

    class State(models.TextChoices):
        """Its post's state, or quiet if it has no post."""

        PENDING = "pending"
        SENDING = "sending"
        CONFIRMED = "confirmed"
        QUIET = "quiet"
        UNCERTAIN = "uncertain"
        REJECTED = "rejected"
        SUPERSEDED = "superseded"
        FOLDED = "folded"
        UNRECOVERABLE = "unrecoverable"

    brief = models.ForeignKey(Brief, models.PROTECT, related_name="editions")
    run = models.ForeignKey(Run, models.PROTECT, related_name="editions")
    created_at = models.DateTimeField(db_index=True)
    state = models.CharField(max_length=16, choices=State)
    rules = models.JSONField(default=dict, blank=True)
    coverage = models.JSONField(default=list, blank=True, help_text="Per source: the span and changes judged.")
    bookmarks_after = models.JSONField(default=dict, blank=True, help_text="By bookmark id, once settled.")
    is_foreign = models.BooleanField(default=False, help_text="Found at the destination, unknown to the ledger.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run"], condition=~Q(state="superseded"), name="one_live_edition_a_run")
        ]
        indexes = [
            models.Index(fields=["state", "brief"], name="edition_states"),
            models.Index(fields=["brief", "id"], name="edition_order"),
        ]

    def __str__(self) -> str:
        return f"edition {self.pk}"


class Post(Effect):
    """An effect that carries an edition: the post itself, or the overflow reply, whose parent is the post."""

    class Part(models.TextChoices):
        POST = "post"
        REPLY = "reply"

    edition = models.ForeignKey(Edition, models.PROTECT, related_name="posts", db_index=False)
    part = models.CharField(max_length=8, choices=Part)
    rows = models.JSONField(default=list, help_text="The payload's text, in no service's markup.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["edition", "part"], name="one_post_per_part")]


class Consultation(models.Model):
    """What one run spent on a model. A run that is done again has another."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="consultations", db_index=False)
    run_started_at = models.DateTimeField()
    model = models.TextField()
    expires_at = models.DateTimeField(null=True, blank=True, help_text="Until then, a worker is waiting for the model.")
    calls = models.PositiveIntegerField(default=0)
    answered = models.PositiveIntegerField(default=0, help_text="Conversations.")
    tokens_in = models.PositiveIntegerField(default=0)
    tokens_out = models.PositiveIntegerField(default=0)
    trouble = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "run_started_at"], name="one_consultation_a_run")]

    def __str__(self) -> str:
        return self.model


class Advice(models.Model):
    """A model's latest answer about one conversation."""

    brief = models.ForeignKey(Brief, models.PROTECT, related_name="advice", db_index=False)
    source = models.ForeignKey(Source, models.PROTECT, related_name="+", db_index=False)
    topic = models.TextField()
    items = models.ManyToManyField(Item, related_name="+", help_text="It is erased with the text of any of these.")
    digest = models.CharField(max_length=32, help_text="Of the conversation, the guidance and the model's name.")
    at = models.DateTimeField()
    line = models.BooleanField(null=True, help_text="Empty if the model passed over it.")
    urgency = models.CharField(max_length=8, blank=True)
    summary = models.TextField(blank=True)
    why = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "advice"
        constraints = [models.UniqueConstraint(fields=["brief", "source", "topic"], name="one_advice_per_topic")]

    def __str__(self) -> str:
        return f"advice {self.pk}"


class Dismissal(models.Model):
    """A person's word that a line is done, can wait or was not useful. `briefs.dismissals` makes and undoes it."""

    class Kind(models.TextChoices):
        DONE = "done"
        SNOOZED = "snoozed"
        NOT_USEFUL = "not_useful"

    brief = models.ForeignKey(Brief, models.PROTECT, related_name="dismissals")
    kind = models.CharField(max_length=16, choices=Kind)
    until = models.DateField(null=True, blank=True, help_text="The day on which a snooze ends, if it has one.")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.TextField(help_text="What posts call that person.")
    at = models.DateTimeField()
    undone_at = models.DateTimeField(null=True, blank=True)

    item = models.ForeignKey(Item, models.PROTECT, related_name="dismissals", help_text="The one that led the line.")
    section = models.CharField(max_length=32, blank=True)
    entries: models.ManyToManyField[Entry, HidingEntry] = models.ManyToManyField(
        Entry, through="HidingEntry", related_name="dismissals"
    )

    post = models.ForeignKey(Post, models.PROTECT, null=True, blank=True, related_name="dismissals")
    line = models.BigIntegerField(help_text="The entry id in the line's row. A folded post's entries may be gone.")
    remote_id = models.TextField(blank=True, help_text="Of the copy of the post whose menu was used.")
    show_at = models.DateTimeField(null=True, blank=True, help_text="When to bring that copy up to date.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["post", "line"], condition=Q(undone_at=None), name="one_dismissal_a_line")
        ]
        indexes = [models.Index(fields=["show_at"], condition=Q(show_at__isnull=False), name="dismissals_to_show")]

    def __str__(self) -> str:
        return f"dismissal {self.pk}"


class HidingEntry(models.Model):
    """An entry with which a dismissal hides its line."""

    dismissal = models.ForeignKey(Dismissal, models.PROTECT, related_name="+")
    # Only owed entries are ever deleted. With any other rule, Django would load each of them and write here too.
    entry = models.OneToOneField(Entry, models.DO_NOTHING, related_name="+")

    class Meta:
        verbose_name_plural = "hiding entries"

    def __str__(self) -> str:
        return f"entry {self.entry_id} of dismissal {self.dismissal_id}"


class Inbox(models.Model):
    """The destination that reaches one person alone. It tells which editions were addressed to that account."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="inbox")
    target = models.TextField(unique=True, help_text="As a brief's destination is spelt.")

    class Meta:
        verbose_name_plural = "inboxes"

    def __str__(self) -> str:
        return self.target


class SelfService(models.Model):
    """What admins decided about people's own briefs. There is at most one row, and without it they are off."""

    is_on = models.BooleanField(default=False)
    repositories = models.JSONField(default=list, blank=True, help_text="The targets that own briefs may follow.")

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_self_service")]

    def __str__(self) -> str:
        return "own briefs"


class Fault(models.Model):
    """An exception that stopped one step of a brief's work. The row goes when that step succeeds."""

    class Step(models.TextChoices):
        SLOT = "slot", "Opening its slot"
        RUN = "run", "Making its edition"
        DELIVERY = "delivery", "Delivering a post"
        GAP = "gap", "Covering a gap"

    job = models.ForeignKey(Job, models.PROTECT, related_name="faults", db_index=False)
    step = models.CharField(max_length=16, choices=Step)
    cause = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "step"], name="one_fault_per_step")]

    def __str__(self) -> str:
        return f"{self.get_step_display()} failed: {self.cause.rstrip('.')}."


class EarlyLook(models.Model):
    """A look at a brief's destination before a crowded slot. The row goes when the brief next sends anything."""

    brief = models.OneToOneField(Brief, models.CASCADE, related_name="+")
    slot = models.DateTimeField()
    due_at = models.DateTimeField(null=True, blank=True, help_text="When to make it, until it is made.")
    address = models.TextField(blank=True)
    stamp = models.TextField(blank=True, help_text="Set if it found nothing new. A restore makes it out of date.")
    is_vouched_for = models.BooleanField(default=False, help_text="A few looks at the slot found nothing new either.")

    def __str__(self) -> str:
        return f"early look {self.pk}"


class Listing(models.Model):
    """A service's paged list that was interrupted, and where to go on."""

    name = models.TextField(unique=True)
    started_at = models.DateTimeField()
    cursor = models.TextField()
    rows = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.name


class Tally(models.Model):
    """How many requests were made to a service."""

    service = models.CharField(max_length=32, unique=True)
    calls = models.BigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return self.service
