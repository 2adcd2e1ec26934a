"""The ledger over HTTP. Every call may be repeated, so a lost answer is simply asked for again."""

import json
import time
from collections.abc import Iterator
from dataclasses import fields
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import HTTPError

from briefs.network import deadlines, web
from daybook.jobs import calls
from daybook.jobs.errors import Overtaken, Refused, Unreachable

PAUSES = (0, 0.1, 0.5, 2, 5)  # seconds between tries: enough for a restart of the server
SLOW_DOWN_SECONDS = 1.0
REQUEST_SECONDS = 35.0  # the server waits up to 30 for SQLite's writer
CALL_SECONDS = 60.0  # for all the tries of one call


class _TooFast(Unreachable):
    """The token is over its rate. Waiting mends that, so it is tried for as long as the call may take."""


class RemoteLedger:
    is_remote = True

    def __init__(self, url: str, token: str) -> None:
        if not _is_address(url):
            raise Refused("DAYBOOK_API_URL must be the site's address, such as https://daybook.example.com.")
        if not (token.isascii() and token.isprintable()):
            raise Refused("DAYBOOK_API_TOKEN is not a token. `daybook token JOB` prints one.")
        self._url, self._token = f"{url.rstrip('/').removesuffix('/api/v1')}/api/v1/", token
        self._session = web.Session()
        self._session.headers.update({"Authorization": f"Bearer {token}", "Content-Type": "application/json"})
        # requests would search the environment for proxies and certificates at every call.
        self._options = self._session.merge_environment_settings(self._url, {}, None, None, None)
        self._session.trust_env = False

    def call[A](self, call: calls.Call[A]) -> A:
        body, pauses = json.dumps(vars(call), default=vars).encode(), iter(PAUSES)
        end = time.monotonic() + CALL_SECONDS
        while True:
            try:
                status, answer = self._post(call.path, body, min(REQUEST_SECONDS, end - time.monotonic()))
                result: A = self._read(call.answer, status, answer)
                return result
            except Unreachable as error:
                _wait(error, pauses, end)

    def close(self) -> None:
        self._session.close()

    def _post(self, path: str, body: bytes, seconds: float) -> tuple[int, Any]:
        try:
            with deadlines.limit(seconds):
                response = self._session.post(self._url + path, body, **self._options)
                content = web.body(response)
        except requests.exceptions.SSLError:
            raise Unreachable("No secure connection could be made to DAYBOOK_API_URL: check its certificate.") from None
        except (OSError, HTTPError) as error:  # their own words may quote the request
            advice = "check the address, and that `daybook serve` is running"
            raise Unreachable(f"Nothing answered at DAYBOOK_API_URL ({type(error).__name__}): {advice}.") from None
        try:
            return response.status_code, json.loads(content)
        except ValueError, RecursionError:
            return response.status_code, None

    def _read(self, kind: type, status: int, answer: Any) -> Any:
        if status == HTTPStatus.OK:
            try:
                return _answer(kind, answer)
            except TypeError, KeyError:
                raise Unreachable("What answered at DAYBOOK_API_URL is not Daybook, or was cut off.") from None
        detail = answer.get("detail") if isinstance(answer, dict) else None
        detail = calls.as_reason(detail.replace(self._token, "[hidden]")) if isinstance(detail, str) else None
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            raise _TooFast(detail or "DAYBOOK_API_URL answered HTTP 429: there were too many requests.")
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT:
            raise Unreachable(detail or f"DAYBOOK_API_URL answered HTTP {status}: see the server's log.")
        if not detail:
            raise Refused(f"DAYBOOK_API_URL answered HTTP {status}. Set it to the server's own DAYBOOK_URL.")
        raise (Overtaken if status == HTTPStatus.CONFLICT else Refused)(detail)


def _wait(error: Unreachable, pauses: Iterator[float], end: float) -> None:
    """Raises the error if there are no tries left, or no time."""
    pause = SLOW_DOWN_SECONDS if isinstance(error, _TooFast) else next(pauses, None)
    if pause is None or time.monotonic() + pause >= end:
        raise Unreachable(str(error)) from None
    time.sleep(pause)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_plain = not (parts.query or parts.fragment or parts.username) and len(url.split()) == 1
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and is_plain
    except ValueError:
        return False


def _answer(kind: type, body: Any) -> Any:
    """Fields that a newer server has added are left out."""
    if not isinstance(body, dict):
        raise TypeError
    given = {field.name: body[field.name] for field in fields(kind)}
    if kind is calls.Step:
        given["effect"] = _answer(calls.Effect, given["effect"])
        given["place"] = given["place"] and _answer(calls.Place, given["place"])
    return kind(**given)
