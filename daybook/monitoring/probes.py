"""`/healthz` and `/metrics`."""

from collections.abc import Callable

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST

from daybook.monitoring import health, metrics

View = Callable[[HttpRequest], HttpResponse]


def answer_probes(get_response: View) -> View:
    """Middleware, ahead of the rest: monitors ask by any host name, over plain HTTP, with no session."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not (probe := PROBES.get(request.path.removesuffix("/"))):
            return get_response(request)
        try:
            return probe(request)
        except DatabaseError:
            return _plain("The database does not answer.", 503)

    return middleware


def _healthz(request: HttpRequest) -> HttpResponse:
    faults = ["The workers are stalled."] if health.is_stalled() else list(health.listeners_down().values())
    return _plain(" ".join(faults), 503) if faults else _plain("ok", 200)


def _metrics(request: HttpRequest) -> HttpResponse:
    if not settings.DAYBOOK_METRICS_TOKEN:
        return _plain("Metrics are off until DAYBOOK_METRICS_TOKEN is set.", 404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.DAYBOOK_METRICS_TOKEN}"):
        refusal = _plain("Send DAYBOOK_METRICS_TOKEN as a bearer token.", 401)
        refusal["WWW-Authenticate"] = "Bearer"
        return refusal
    return HttpResponse(metrics.render(), content_type=CONTENT_TYPE_LATEST)


def _plain(text: str, status: int) -> HttpResponse:
    response = HttpResponse(f"{text}\n", "text/plain", status, headers={"Cache-Control": "no-store"})
    response._has_been_logged = True  # type: ignore[attr-defined]  # or Django logs each failed probe as an error
    return response


PROBES: dict[str, View] = {"/healthz": _healthz, "/metrics": _metrics}
