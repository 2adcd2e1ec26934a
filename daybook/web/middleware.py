from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote
from zoneinfo import available_timezones

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from ledger.access import LONGEST_REASON
from ledger.errors import Refused

_zones = cache(available_timezones)


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Keeps a reason that was sent after the sign-in expired. Its page gets it back, once, as `request.draft`."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if request.POST.get("reason"):
            typed = {name: request.POST.get(name, "")[: 2 * LONGEST_REASON] for name in ("action", "reason", "link")}
            request.session["draft"] = typed | {"path": request.path}
        return super().handle_no_permission(request, view_func)

    def process_view(self, request: Any, *args: Any) -> Any:
        if refusal := super().process_view(request, *args):
            return refusal
        is_back = request.method == "GET" and not request.htmx and request.user.is_authenticated
        if is_back and request.session.get("draft", {}).get("path") == request.path:
            request.draft = request.session.pop("draft")
            reason = request.draft["reason"]
            messages.warning(request, f"Your sign-in had expired, so nothing was changed. You wrote: “{reason}”")
        return None


class ViewerZoneMiddleware:
    """Shows times in the zone that the browser's script put in a cookie, and in UTC without one."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        name = unquote(request.COOKIES.get("zone", ""))
        with timezone.override(name if name and name in _zones() else "UTC"):
            return self.get_response(request)


class RefusalMiddleware(MiddlewareMixin):
    """A refusal that no view expected still tells its cause."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refused):
            return None
        return render(request, "409.html", {"refusal": error}, status=HTTPStatus.CONFLICT)
