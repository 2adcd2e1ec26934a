"""What has been read. It is shared by all jobs."""

from django.db import models
from django.db.models import Q


class Source(models.Model):
    class Ended(models.TextChoices):
        ARCHIVED = "archived"
        GONE = "gone"  # deleted, given a new id, or hidden from Daybook

    kind = models.CharField(max_length=32)
    remote_id = models.TextField()
    name = models.TextField()
    url = models.TextField(blank=True)
    is_private = models.BooleanField(
        default=False, help_text="Not everyone may read it, so its text is shown only where that is allowed."
    )
    ended = models.CharField(max_length=16, choices=Ended, blank=True, help_text="As the latest read found it.")
    live_until = models.DateTimeField(null=True, blank=True, help_text="Its cursor when it was found to have ended.")
    notes = models.JSONField(default=dict, blank=True, help_text="What its reader remembers between reads.")

    floor = models.DateTimeField(null=True, blank=True, help_text="Everything from here to the cursor is stored.")
    cursor = models.DateTimeField(null=True, blank=True, help_text="By the source's own clock.")
    backfill_from = models.DateTimeField(null=True, blank=True, help_text="A bookmark needs a read from here.")
    changes = models.BigIntegerField(default=0, help_text="The latest change number given to an item.")

    fence = models.BigIntegerField(default=0, help_text="Raised by each new reader, which shuts the earlier out.")
    lease_until = models.DateTimeField(null=True, blank=True)
    wait_until = models.DateTimeField(null=True, blank=True, help_text="The service asked for a pause.")

    read_at = models.DateTimeField(null=True, blank=True, help_text="When the latest whole read began.")
    topped_up_at = models.DateTimeField(null=True, blank=True)
    is_busy = models.BooleanField(default=False, help_text="Slow enough to be read ahead of a slot.")
    ahead_of = models.DateTimeField(null=True, blank=True, help_text="The latest crowded slot that it was read for.")
    due_at = models.DateTimeField(null=True, blank=True, help_text="When to backfill it or read it ahead of a slot.")
    sweep_due_at = models.DateTimeField(null=True, blank=True)

    error = models.TextField(blank=True)
    advice = models.TextField(blank=True)
    failed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "remote_id"], name="one_source_per_remote_id")]

    def __str__(self) -> str:
        return self.name

    @property
    def targets(self) -> set[str]:
        """The spellings by which a follow that is not resolved yet may mean this source."""
        return {f"{self.kind}:{self.remote_id}", f"{self.kind}:{self.name.lower()}"}


class Read(models.Model):
    """A window of a source, and how far into it the reader got."""

    class Purpose(models.TextChoices):
        FORWARD = "forward"  # the only one that moves the cursor
        TOP_UP = "top_up"
        BACKFILL = "backfill"
        SWEEP = "sweep"

    source = models.ForeignKey(Source, models.PROTECT, related_name="reads")
    purpose = models.CharField(max_length=16, choices=Purpose)
    since = models.DateTimeField()
    until = models.DateTimeField()
    progress = models.JSONField(default=dict, blank=True, help_text="Where its reader resumes.")
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, blank=True, help_text="Set only once the window is whole.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["source", "purpose"], condition=Q(finished_at__isnull=True), name="one_open_window"
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_purpose_display()} read {self.pk}"


class Loss(models.Model):
    """A span that the source had already discarded when it was read."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="losses")
    start = models.DateTimeField()
    end = models.DateTimeField()
    cause = models.TextField()

    class Meta:
        verbose_name_plural = "losses"

    def __str__(self) -> str:
        return f"loss {self.pk}"


class Item(models.Model):
    source = models.ForeignKey(Source, models.PROTECT, related_name="items", db_index=False)
    remote_id = models.TextField()
    thread = models.TextField(blank=True, help_text="The remote id of the item that this one is filed under.")
    at = models.DateTimeField()
    text = models.TextField(blank=True, help_text="What people wrote. It is kept nowhere else, so it can be erased.")
    data = models.JSONField(default=dict)
    is_open = models.BooleanField(default=False, help_text="Owed however old it is.")
    is_erased = models.BooleanField(default=False)
    fingerprint = models.CharField(max_length=32)
    change = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "remote_id"], name="one_item_per_remote_id")]
        indexes = [
            models.Index(fields=["source", "change"], name="items_by_change"),
            models.Index(fields=["source", "at"], name="items_by_time"),
            models.Index(fields=["source", "thread"], condition=Q(thread__gt=""), name="items_by_thread"),
            models.Index(fields=["source"], condition=Q(is_open=True), name="open_items"),
            models.Index(fields=["source", "at"], condition=~Q(text=""), name="items_with_text"),
        ]

    def __str__(self) -> str:
        return self.remote_id


class Name(models.Model):
    """A cached name for one of a service's ids, such as a person's or a source's."""

    kind = models.CharField(max_length=32)
    remote_id = models.TextField()
    name = models.TextField()
    is_person = models.BooleanField(default=False)
    fetched_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "remote_id"], name="one_name_per_remote_id")]

    def __str__(self) -> str:
        return self.name


class Throttle(models.Model):
    """A pause that a service asked for, and the pace after it. Every worker keeps both."""

    scope = models.TextField(unique=True)
    until = models.DateTimeField()
    counted_from = models.DateTimeField(null=True, blank=True, help_text="When the first pause of a series ended.")
    accepted = models.PositiveIntegerField(default=0, help_text="Requests since then.")
    pace = models.FloatField(null=True, blank=True, help_text="Requests a minute, once the service has refused again.")
    paid_until = models.DateTimeField(null=True, blank=True, help_text="How far the requests so far use up that pace.")

    def __str__(self) -> str:
        return self.scope
