from collections.abc import Callable
from functools import cache
from http import HTTPStatus
from urllib.parse import unquote
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from ledger.errors import Refused

_zones = cache(available_timezones)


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
