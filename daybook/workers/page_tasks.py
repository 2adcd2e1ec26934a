"""Slow work for a page: a task does it, and the page polls for the result."""

import dataclasses
import json
from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.serializers.json import DjangoJSONEncoder
from django.utils.module_loading import import_string

from briefs.models import Brief
from daybook.models import Request
from daybook.workers import broker, queues
from daybook.workers.housekeeping import RESULTS_KEPT
from ledger import clock
from ledger.errors import Refused, Trouble
from ledger.transactions import writing


@dataclass(frozen=True)
class Pending:
    pass


@dataclass(frozen=True)
class Failed:
    message: str


def submit(name: Literal["preview", "doctor"], brief: Brief | None, user: User) -> str:
    """The caller has checked that this person may see the result. Asking again while it waits gives the same id."""
    with writing():
        now = clock.now()
        same = Request.objects.filter(name=name, brief=brief, user=user, created_at__gt=now - RESULTS_KEPT / 2)
        if not (request := same.filter(result__isnull=True, error="").first()):
            request = Request.objects.create(name=name, brief=brief, user=user, created_at=now)
            broker.enqueue(queues.REQUEST, f"{__name__}.perform", str(request.pk))
    return str(request.pk)


def result(request_id: str | UUID, user: User) -> Pending | dict[str, Any] | Failed:
    """The dict is the function's dataclass as JSON would carry it: times are ISO text, and tuples are lists."""
    try:
        request = Request.objects.get(pk=request_id, user=user, created_at__gt=clock.now() - RESULTS_KEPT)
    except Request.DoesNotExist, ValidationError:
        return Failed("This result is no longer kept. Ask for it again.")
    if request.error:
        return Failed(request.error)
    return Pending() if request.result is None else dict(request.result)


def perform(request_id: str | UUID) -> None:
    """What the task does. A test with no workers calls it after `submit`."""
    unanswered = Request.objects.filter(pk=request_id, result__isnull=True, error="")
    if not (request := unanswered.select_related("brief").first()):
        return
    answer: dict[str, object] = {"error": "It could not be finished. The server's log has the cause."}
    try:
        answer = {"result": json.loads(json.dumps(dataclasses.asdict(_call(request)), cls=_Encoder))}
    except (Refused, Trouble) as failure:
        answer = {"error": str(failure)}
    finally:
        with writing():
            unanswered.update(**answer)


def _call(request: Request) -> Any:
    if request.name == "preview":
        return import_string("briefs.pipeline.preview.preview")(request.brief).shown_to(request.user, request.brief)
    briefs = [request.brief] if request.brief else list(Brief.objects.filter(archived=False))
    return import_string("daybook.reports.doctor.diagnose")(briefs)


class _Encoder(DjangoJSONEncoder):
    def default(self, o: object) -> object:
        return {"cause": o.cause, "advice": o.advice} if isinstance(o, Trouble) else super().default(o)
