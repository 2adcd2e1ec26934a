from collections.abc import Callable
from functools import cache
from urllib.parse import unquote
from zoneinfo import available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

_zones = cache(available_timezones)


class ViewerZoneMiddleware:
    """Shows times in the zone that the browser's script put in a cookie, and in UTC without one."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        name = unquote(request.COOKIES.get("zone", ""))
        with timezone.override(name if name and name in _zones() else "UTC"):
            return self.get_response(request)
