"""Where a job that reads for itself stands in each of its sources. Positions are JSON text, and are never compared."""

from django.db import models
from django.db.models import Q


class Cursor(models.Model):
    """One source of a job. Its bookmark is derived from its pins, by `ledger.cursors`."""

    job = models.ForeignKey("Job", models.PROTECT, related_name="cursors", db_index=False)
    name = models.TextField()
    position = models.TextField(help_text="The last one reached.")
    block = models.ForeignKey(
        "Block",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        help_text="The latest, which alone may move it.",
    )

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="one_cursor_per_name")]

    def __str__(self) -> str:
        return self.name


class Block(models.Model):
    """One read of a source."""

    class State(models.TextChoices):
        READING = "reading"
        WHOLE = "whole"
        BEHIND = "behind"  # it stopped early on purpose
        FAILED = "failed"  # it raised
        STOPPED = "stopped"  # by one of Daybook's own exceptions
        OVERTAKEN = "overtaken"  # by a newer block, or by a person who moved the bookmark
        ABANDONED = "abandoned"  # it fell silent, and was never ended

    job = models.ForeignKey("Job", models.PROTECT, related_name="blocks", db_index=False)
    run = models.ForeignKey("Run", models.PROTECT, related_name="blocks")
    cursor = models.ForeignKey(Cursor, models.PROTECT, related_name="blocks")
    name = models.CharField(max_length=64, help_text="Chosen by the caller.")
    state = models.CharField(max_length=16, choices=State, default=State.READING)
    note = models.TextField(blank=True, help_text="Why it failed or was stopped.")
    start = models.TextField(help_text="The bookmark that it began at.")
    moves = models.BigIntegerField(default=0, help_text="The number of its latest advance.")
    started_at = models.DateTimeField()
    touched_at = models.DateTimeField(help_text="When it was last heard from, to within a minute.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "name"], name="one_block_per_name")]
        indexes = [models.Index(fields=["cursor"], condition=Q(state="reading"), name="open_blocks")]

    def __str__(self) -> str:
        return f"block {self.pk}"


class Pin(models.Model):
    """Holds a cursor's bookmark at a position while an effect is unsettled, or a lost span is open."""

    cursor = models.ForeignKey(Cursor, models.PROTECT, related_name="pins", db_index=False)
    effect = models.ForeignKey("Effect", models.PROTECT, null=True, blank=True, related_name="pins", db_index=False)
    gap = models.ForeignKey("Gap", models.PROTECT, null=True, blank=True, related_name="pins", db_index=False)
    block = models.ForeignKey(
        Block, models.PROTECT, related_name="+", db_index=False, help_text="The latest to meet its effect or span."
    )
    position = models.TextField()
    move = models.BigIntegerField(help_text="Orders the pins: how often the cursor's block had advanced by then.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["effect", "cursor"], name="one_pin_per_effect"),
            models.CheckConstraint(
                condition=Q(effect__isnull=False, gap__isnull=True) | Q(effect__isnull=True, gap__isnull=False),
                name="pin_has_one_subject",
            ),
        ]
        indexes = [models.Index(fields=["cursor", "move"], name="pins_in_order")]

    def __str__(self) -> str:
        return f"pin {self.pk}"
