"""What the doors keep. None of it is the ledger's."""

import uuid

from django.conf import settings
from django.db import models

from briefs.models import Brief
from ledger.models import Job

SELF_MADE = "~"  # in the name of each account that made itself. Django accepts no such name from an admin


class Identity(models.Model):
    """A person as an OpenID Connect provider knows them. An address can pass to someone else, and a subject cannot."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        verbose_name_plural = "identities"
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity")]

    def __str__(self) -> str:
        return f"{self.subject} at {self.issuer}"


class Node(models.Model):
    """One `serve` or `worker`."""

    name = models.CharField(max_length=64, unique=True)
    key_digest = models.CharField(max_length=64, help_text="Tells whether two nodes have the same secret key.")
    beat_at = models.DateTimeField(help_text="When a task last made the trip from its clock to one of its workers.")

    def __str__(self) -> str:
        return self.name


class Request(models.Model):
    """Slow work that a page asked for, and its result."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=16)
    brief = models.ForeignKey(Brief, models.CASCADE, null=True, blank=True, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    created_at = models.DateTimeField()
    result = models.JSONField(null=True, blank=True)
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"{self.name} {self.pk}"


class Chore(models.Model):
    """When a recurring chore, a heartbeat or an alert by one route may next happen. Whoever moves it does it."""

    name = models.TextField(unique=True)
    due_at = models.DateTimeField()
    notes = models.JSONField(default=dict, blank=True)

    def __str__(self) -> str:
        return self.name


class Token(models.Model):
    """Lets one job use the HTTP API."""

    job = models.ForeignKey(Job, models.PROTECT, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True, help_text="SHA-256. The token itself is not kept.")
    ending = models.CharField(max_length=4, help_text="By which a person tells it from the job's others.")
    created_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True, blank=True, help_text="When it last began a run.")
    revoked_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"token {self.pk}"
