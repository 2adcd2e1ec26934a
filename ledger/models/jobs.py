"""Who answers for a job, and what it was told to do."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.conf import settings
from django.db import models

from ledger.errors import Refused


class Team(models.Model):
    slug = models.SlugField(max_length=64, unique=True)

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.slug


class Membership(models.Model):
    """A person's role in a team. Admins need no membership: they are Django's superusers."""

    class Role(models.TextChoices):
        VIEWER = "viewer"
        MEMBER = "member"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role, default=Role.MEMBER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "team"], name="one_role_per_team")]

    def __str__(self) -> str:
        return f"{self.user}, {self.role} of {self.team}"


class Job(models.Model):
    """Owns its runs, bookmarks, effects and reviews. It is the unit that is locked, and that a team may see."""

    PLAIN = "job"

    slug = models.SlugField(max_length=64, unique=True)
    team = models.ForeignKey(Team, models.PROTECT, null=True, blank=True, related_name="jobs")
    owner = models.OneToOneField(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="own_job",
        help_text="In place of a team, the one person who answers for it.",
    )
    kind = models.CharField(max_length=16, default=PLAIN, help_text="Chooses its policy, and the app that runs it.")
    created_at = models.DateTimeField()

    schedule = models.TextField(blank=True)
    timezone = models.TextField()
    next_slot = models.DateTimeField(null=True, blank=True, help_text="The earliest slot that has no run yet.")
    paused = models.BooleanField(default=False)
    resumed_at = models.DateTimeField(null=True, blank=True)
    archived = models.BooleanField(default=False)
    held_since = models.DateTimeField(
        null=True, blank=True, help_text="Restored then. It sends nothing without a look until a person releases it."
    )

    retry_approvals = models.PositiveSmallIntegerField(default=1)

    class Meta:
        ordering = ["slug"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(team__isnull=False, owner=None) | models.Q(team=None, owner__isnull=False),
                name="a_team_or_an_owner",
            )
        ]

    def __str__(self) -> str:
        return self.slug

    @property
    def zone(self) -> ZoneInfo:
        try:
            return ZoneInfo(self.timezone)
        except ZoneInfoNotFoundError:  # it was set on a machine with other zone data
            advice = "upgrade the tzdata package, or choose another zone"
            raise Refused(f"This machine does not know {self.timezone}, the time zone of {self}: {advice}.") from None

    @property
    def zone_trouble(self) -> str:
        try:
            _ = self.zone
        except Refused as refusal:
            return str(refusal)
        return ""

    @property
    def shown_zone(self) -> ZoneInfo:
        """The zone for pages and lists. It never raises, so that one job's unknown zone cannot break a list."""
        return ZoneInfo("UTC") if self.zone_trouble else self.zone


class Follow(models.Model):
    """A source as a job spells it. It resolves to one bookmark or, ending in `*`, to many."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="follows")
    spelling = models.TextField(help_text="As it was typed.")
    target = models.TextField(help_text="The one canonical spelling.")
    position = models.PositiveIntegerField(default=0)
    active = models.BooleanField(default=True)

    include = models.CharField(max_length=16, default="attention")
    retention_days = models.PositiveIntegerField(null=True, blank=True)
    share_private = models.BooleanField(default=False)
    options = models.JSONField(default=dict, blank=True, help_text="Its further keys, as the job's file has them.")
    shared_source = models.ForeignKey(
        "Source",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        help_text="Once the name has moved to a successor, the source that `share_private` was given for.",
    )

    start = models.DateTimeField(help_text="24 hours before it was first saved.")
    resolved_at = models.DateTimeField(null=True, blank=True)
    source = models.ForeignKey("Source", models.PROTECT, null=True, blank=True, related_name="follows")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["job", "target"], name="one_follow_per_spelling")]

    def __str__(self) -> str:
        return self.spelling

    @property
    def is_wildcard(self) -> bool:
        return self.target.endswith("*")

    @property
    def needs_lookup(self) -> bool:
        """Whether a service must say what it means: it has no one source yet, or that one may have a successor."""
        return not self.source or bool(self.source.ended)

    def shares(self, source_id: int | None) -> bool:
        return self.share_private and self.shared_source_id in (None, source_id)
