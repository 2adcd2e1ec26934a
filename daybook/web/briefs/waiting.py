"""A page's view of slow work that it handed to a task."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest

from briefs.models import Brief
from daybook.models import Request
from daybook.web import permissions
from daybook.workers import page_tasks


def outcome(request: HttpRequest, request_id: UUID | None, name: str, brief: Brief | None) -> dict[str, Any]:
    """One of `is_waiting`, `failure` and `result`; or none, if this page did not ask for that."""
    if not request_id or Request.objects.filter(pk=request_id).exclude(name=name, brief=brief).exists():
        return {}
    match answer := page_tasks.result(request_id, permissions.person(request)):
        case page_tasks.Pending():
            return {"is_waiting": True}
        case page_tasks.Failed(message):
            return {"failure": message}
    return {"result": answer}
