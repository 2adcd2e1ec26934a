"""Teams and roles, for views. Another team's page is not found (404), and what a role forbids is refused (403)."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from briefs.models import Brief
from ledger import access
from ledger.errors import Refused
from ledger.models import Actor, Door, Job


def person(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def actor(request: HttpRequest) -> Actor:
    return Actor(person(request), Door.WEB)


def jobs(request: HttpRequest) -> QuerySet[Job]:
    """Of every kind, briefs included."""
    return access.visible(Job.objects.all(), person(request))


def briefs(request: HttpRequest) -> QuerySet[Brief]:
    return access.visible(Brief.objects.all(), person(request))


def brief_or_404(request: HttpRequest, slug: str) -> Brief:
    return get_object_or_404(briefs(request).select_related("team"), slug=slug)


def require_member(request: HttpRequest, job: Job) -> None:
    try:
        access.require_member(actor(request), job)
    except Refused as refusal:
        raise PermissionDenied(str(refusal)) from refusal


def require_admin(request: HttpRequest) -> None:
    try:
        access.require_admin(actor(request))
    except Refused as refusal:
        raise PermissionDenied(str(refusal)) from refusal
