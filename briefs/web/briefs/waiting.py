"""A page's view of slow work that it handed to a task."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest

from briefs.models import Request
from briefs.operations import requests
from briefs.web import walls
from ledger.models import Brief


def outcome(request: HttpRequest, request_id: UUID | None, name: str, brief: Brief | None) -> dict[str, Any]:
    """One of `is_waiting`, `failure` and `result`; or none, if this page did not ask for that."""
    if not request_id or Request.objects.filter(pk=request_id).exclude(name=name, brief=brief).exists():
        return {}
    match answer := requests.result(request_id, walls.person(request)):
        case requests.Pending():
            return {"is_waiting": True}
        case requests.Failed(message):
            return {"failure": message}
    return {"result": answer}
