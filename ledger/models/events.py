"""The audit trail."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models

from ledger import clock, rows
from ledger.models.effects import Effect


class Door(models.TextChoices):
    WORKER = "worker"
    WEB = "web"
    ADMIN = "admin"
    SLACK = "slack"
    SHELL = "shell", "Shell, where a name is taken on trust"


@dataclass(frozen=True)
class Actor:
    user: User | None
    door: Door

    def __str__(self) -> str:
        if self.user:
            return self.user.get_username()
        return "Daybook" if self.door == Door.WORKER else "someone at the shell"


MACHINE = Actor(None, Door.WORKER)


class AppendOnly(models.QuerySet["Event"]):
    def update(self, **kwargs: Any) -> NoReturn:
        raise TypeError("Audit events are never changed.")

    def delete(self) -> NoReturn:
        raise TypeError("Audit events are never deleted.")


class Event(models.Model):
    at = models.DateTimeField(db_index=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+")
    actor = models.TextField(help_text="The name at the time.")
    door = models.CharField(max_length=16, choices=Door)
    job = models.ForeignKey("Job", models.PROTECT, null=True, blank=True, related_name="events")
    subject_type = models.CharField(max_length=32)
    subject_id = models.BigIntegerField()
    action = models.CharField(max_length=32)
    reason = models.TextField(blank=True)
    detail = models.JSONField(default=dict, blank=True)

    objects = AppendOnly.as_manager()

    class Meta:
        default_permissions = ["view"]
        indexes = [
            models.Index(fields=["subject_type", "subject_id"], name="events_by_subject"),
            models.Index(fields=["id"], condition=~models.Q(door=Door.WORKER), name="events_by_people"),
            models.Index(fields=["at"], condition=~models.Q(door=Door.WORKER), name="events_by_people_in_time"),
        ]

    def __str__(self) -> str:
        return f"{self.actor}: {self.subject_type} {self.subject_id} {self.action}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("Audit events are never changed.")
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Audit events are never deleted.")

    @classmethod
    def record(
        cls,
        job_id: int | None,
        subject: models.Model,
        action: str,
        by: Actor = MACHINE,
        reason: str = "",
        **detail: object,
    ) -> None:
        rows.create(
            cls,
            at=clock.now(),
            user_id=by.user and by.user.pk,
            actor=str(by),
            door=by.door,
            job_id=job_id,
            subject_type="effect"
            if isinstance(subject, Effect)
            else str(subject._meta.model_name),  # of any kind of job
            subject_id=subject.pk,
            action=action,
            reason=reason,
            detail=detail,
        )

    @staticmethod
    def record_each(kind: type[models.Model], action: str, details: Mapping[int, dict[str, object]]) -> None:
        """The machine did this to many subjects of no job, given by their ids."""
        shared = {"at": clock.now(), "actor": str(MACHINE), "door": MACHINE.door, "subject_type": kind._meta.model_name}
        events = [Event(**shared, subject_id=pk, action=action, detail=own) for pk, own in details.items()]
        Event.objects.bulk_create(events)
