"""The tables of the site, the API and the workers. None of them is part of the ledger."""

import uuid

from django.conf import settings
from django.db import models

from briefs.models import Brief
from ledger.models import Job
from reconciliation.models import RetryRequest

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


class PeriodicTask(models.Model):
    """When a periodic task, a heartbeat or an alert is next due. The node that moves `due_at` on does the work."""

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


class Connection(models.Model):
    """One node's listener for one service."""

    node = models.CharField(max_length=64)
    service = models.CharField(max_length=32)
    heard_at = models.DateTimeField(help_text="When it was last connected, or else when its node started.")
    trouble = models.TextField(blank=True, help_text="Why it is not connected now.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["node", "service"], name="one_connection_a_node")]

    def __str__(self) -> str:
        return f"{self.service} on {self.node}"


class Envelope(models.Model):
    """Something that a person did at a service. It is stored before it is acknowledged, and acted on afterwards."""

    key = models.CharField(max_length=64, unique=True, help_text="The same for each repeat of it.")
    body = models.JSONField(default=dict, blank=True, help_text="Emptied once it has been acted on.")
    received_at = models.DateTimeField(db_index=True)
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="Empty once it has been acted on.")
    tries = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return f"envelope {self.pk}"


class Ballot(models.Model):
    """The direct message that asks one person to approve one request."""

    request = models.ForeignKey(RetryRequest, models.PROTECT, related_name="ballots", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    target = models.TextField(help_text="The person's inbox at the time.")
    created_at = models.DateTimeField()
    address = models.TextField(blank=True)
    remote_id = models.TextField(blank=True)
    shown = models.CharField(max_length=64, blank=True, help_text="A digest of what the message says.")
    due_at = models.DateTimeField(null=True, blank=True, db_index=True, help_text="Empty once it shows the outcome.")
    tries = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "user"], name="one_ballot_per_person")]

    def __str__(self) -> str:
        return f"ballot {self.pk}"
