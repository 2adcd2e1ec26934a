"""What each job has accounted for."""

from datetime import datetime
from typing import Any, Self

from django.conf import settings
from django.db import models
from django.db.models import F, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce, Least


class BookmarkQuerySet(models.QuerySet["Bookmark"]):
    def followed(self) -> Self:
        return self.filter(retired=False, follow__active=True)

    def with_time(self) -> Self:
        """Derive `time`. A stored time would race with the entries and gaps that hold the bookmark back."""

        def earliest(rows: models.QuerySet[Any], field: str) -> Coalesce:
            first = rows.filter(bookmark=OuterRef("pk")).order_by(field).values(field)[:1]
            return Coalesce(Subquery(first), F("decided_through"))

        pin = earliest(Entry.objects.filter(pin__isnull=False), "pin")
        gap = earliest(Gap.objects.filter(state=Gap.State.OPEN), "start")
        return self.annotate(time=Least("decided_through", pin, gap))


class Bookmark(models.Model):
    class Notice(models.TextChoices):
        SUCCESSOR = "successor"
        ARCHIVED = "archived"

    job = models.ForeignKey("Job", models.PROTECT, related_name="bookmarks")
    source = models.ForeignKey("Source", models.PROTECT, related_name="bookmarks")
    follow = models.ForeignKey("Follow", models.PROTECT, related_name="bookmarks")
    listed = models.BooleanField(default=True, help_text="Its follow meant it at the latest lookup.")
    retired = models.BooleanField(default=False, help_text="Not listed, and nothing more is asked of it.")

    start = models.DateTimeField(help_text="Nothing older is owed, unless it is still open.")
    decided_through = models.DateTimeField()
    seen_change = models.BigIntegerField(default=0)
    rejudge = models.BooleanField(default=True, help_text="New or moved back: unchanged items need judging too.")
    rules_digest = models.CharField(max_length=32, blank=True)

    notice = models.CharField(max_length=16, choices=Notice, blank=True, help_text="What its job must say once.")
    noticed_at = models.DateTimeField(null=True, blank=True)

    objects = BookmarkQuerySet.as_manager()
    time: datetime  # see with_time

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "source"], name="one_bookmark_per_source")]

    def __str__(self) -> str:
        return f"{self.source} in {self.job}"

    @property
    def is_replaced(self) -> bool:
        """Its follow's name has moved on to a successor."""
        return not self.listed and not self.follow.is_wildcard

    @property
    def share_private(self) -> bool:
        """Whether the job shares this very source, under any of its spellings."""
        if self.follow.shares(self.source_id):
            return True
        if not self.source_id:  # doctor asks about sources that are not stored yet
            return False
        spellings = self.source.follows.filter(job=self.follow.job_id, active=True, share_private=True)
        return any(follow.shares(self.source_id) for follow in spellings)


class Entry(models.Model):
    """What a job did about one state of an item. When the item changes, a newer entry takes over."""

    class State(models.TextChoices):
        OWED = "owed"
        HELD = "held"
        REPORTED = "reported"
        SKIPPED = "skipped"
        WRITTEN_OFF = "written_off"

    bookmark = models.ForeignKey(Bookmark, models.PROTECT, related_name="entries", db_index=False)
    item = models.ForeignKey("Item", models.PROTECT, related_name="entries")
    run = models.ForeignKey("Run", models.PROTECT, null=True, blank=True, related_name="entries")
    created_at = models.DateTimeField()
    is_latest = models.BooleanField(default=True)

    finding = models.TextField(help_text="What the job would say of the item. News is a change in this.")
    reason = models.TextField()
    section = models.CharField(max_length=32, blank=True)
    topic = models.TextField(blank=True, help_text="Entries of a bookmark that share this are told together.")
    since = models.DateTimeField(help_text="Where its age counts from.")
    weight = models.SmallIntegerField(null=True, blank=True, help_text="The heavier comes first. Empty is the usual.")

    state = models.CharField(max_length=16, choices=State)
    effect = models.ForeignKey("Effect", models.PROTECT, null=True, blank=True, related_name="entries")
    pin = models.DateTimeField(null=True, blank=True, help_text="The bookmark stays here until this is settled.")
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")

    look_again = models.DateTimeField(null=True, blank=True)
    carried = models.PositiveIntegerField(default=0)
    extras = models.PositiveIntegerField(db_default=0, help_text="Extra runs that told it, its own included.")
    scheduled_at = models.DateTimeField(null=True, blank=True, help_text="When a scheduled run last took it.")
    counted = models.BooleanField(db_default=False, help_text="Skipped, but counted in each run's summary.")
    snoozed = models.BooleanField(default=False)
    possibly_sent = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "entries"
        constraints = [
            models.UniqueConstraint(fields=["bookmark", "item"], condition=Q(is_latest=True), name="one_latest_entry"),
            models.CheckConstraint(condition=~Q(state="owed") | Q(is_latest=True), name="only_the_latest_is_owed"),
            models.CheckConstraint(
                condition=~Q(state__in=["held", "reported"]) | Q(effect__isnull=False), name="posted_needs_an_effect"
            ),
            models.CheckConstraint(
                condition=~Q(state="written_off") | Q(decided_by__isnull=False), name="write_off_needs_a_person"
            ),
            models.CheckConstraint(condition=~Q(reason=""), name="entry_needs_a_reason"),
            models.CheckConstraint(
                condition=Q(state__in=["owed", "held"]) | Q(pin__isnull=True), name="settled_pins_nothing"
            ),
        ]
        indexes = [
            models.Index(fields=["bookmark", "pin"], condition=Q(pin__isnull=False), name="pins"),
            models.Index(fields=["bookmark", "look_again"], condition=Q(look_again__isnull=False), name="to_look_at"),
            models.Index(fields=["bookmark"], condition=Q(state="owed"), name="owed_entries"),
            models.Index(fields=["bookmark"], condition=Q(counted=True, is_latest=True), name="counted_entries"),
            models.Index(fields=["bookmark"], condition=Q(snoozed=True, is_latest=True), name="snoozed_entries"),
        ]

    def __str__(self) -> str:
        return f"entry {self.pk}"

    @property
    def is_carried(self) -> bool:
        """Whether later runs repeat the entry for as long as its item is unchanged."""
        return bool(self.look_again) and self.state != self.State.SKIPPED

    def is_asleep(self, now: datetime) -> bool:
        """It is snoozed, and its date has not come."""
        return self.snoozed and (self.look_again is None or now < self.look_again)


class Gap(models.Model):
    """A span that a job could not cover. It has no bookmark while its follow is unresolved.

    A job that reads for itself has a cursor in place of both. Its `start` and `end` say when the trouble was met.
    """

    class Kind(models.TextChoices):
        UNREADABLE = "unreadable"
        BEHIND = "behind"
        PRIVATE = "private"  # read, but not for this job's destination
        LOST = "lost"  # no read can close it
        MOVED = "moved"  # a person moved the bookmark over it

    class State(models.TextChoices):
        OPEN = "open"
        COVERED = "covered"
        CHECKED = "checked"
        WRITTEN_OFF = "written_off"
        TAKEN_BACK = "taken_back"  # the bookmark was moved back over it

    job = models.ForeignKey("Job", models.PROTECT, related_name="gaps")
    cursor = models.ForeignKey("Cursor", models.PROTECT, null=True, blank=True, related_name="gaps")
    follow = models.ForeignKey("Follow", models.PROTECT, null=True, blank=True, related_name="gaps")
    bookmark = models.ForeignKey(Bookmark, models.PROTECT, null=True, blank=True, related_name="gaps")
    kind = models.CharField(max_length=16, choices=Kind)
    start = models.DateTimeField()
    end = models.DateTimeField()
    after = models.TextField(blank=True, db_default="", help_text="The cursor's position where the span begins.")
    resume_at = models.TextField(blank=True, db_default="", help_text="The position where a lost span ends.")
    cause = models.TextField()
    advice = models.TextField(blank=True)
    opened_at = models.DateTimeField()
    due_at = models.DateTimeField(null=True, blank=True, help_text="When to try to cover it, outside any run.")

    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    closed_at = models.DateTimeField(null=True, blank=True)
    closed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    reason = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["bookmark"], condition=Q(state="open") & ~Q(kind="lost"), name="one_growing_gap_per_bookmark"
            ),
            models.UniqueConstraint(
                fields=["follow"], condition=Q(state="open", bookmark__isnull=True), name="one_growing_gap_per_follow"
            ),
            models.UniqueConstraint(
                fields=["cursor"], condition=Q(state="open") & ~Q(kind="lost"), name="one_growing_gap_per_cursor"
            ),
            models.CheckConstraint(
                condition=~Q(state__in=["checked", "written_off"]) | Q(closed_by__isnull=False),
                name="passing_a_gap_needs_a_person",
            ),
            models.CheckConstraint(condition=Q(start__lte=F("end")), name="gap_runs_forward"),
        ]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_gaps")]

    def __str__(self) -> str:
        return f"gap {self.pk}"

    @property
    def source_name(self) -> str:
        if not self.follow:
            return str(self.cursor)
        return self.bookmark.source.name if self.bookmark else self.follow.target.partition(":")[2]
