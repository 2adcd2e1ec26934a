"""The ledger over HTTP. Every call may be repeated, so a lost answer is simply asked for again."""

import time
from dataclasses import asdict
from typing import Any, TypeVar

import requests

from daybook.jobs import calls
from daybook.jobs.errors import Overtaken, Refused, Unreachable

A = TypeVar("A")

PAUSES = (0.1, 0.5, 2, 5)  # seconds between tries
TIMEOUT = 35  # seconds: the server waits up to 30 for SQLite's writer


class RemoteLedger:
    is_remote = True

    def __init__(self, url: str, token: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise Refused("DAYBOOK_API_URL must be the site's address, such as https://daybook.example.com.")
        if not (token.isascii() and token.isprintable()):
            raise Refused("DAYBOOK_API_TOKEN is not a token. `daybook token JOB` prints one.")
        self._url = f"{url.rstrip('/').removesuffix('/api/v1')}/api/v1/"
        self._session = requests.Session()
        self._session.headers["Authorization"] = f"Bearer {token}"

    def call(self, call: calls.Call[A]) -> A:
        for pause in PAUSES:
            try:
                return self._try(call)
            except Unreachable:
                time.sleep(pause)
        return self._try(call)

    def close(self) -> None:
        self._session.close()

    def _try(self, call: calls.Call[A]) -> A:
        try:
            response = self._session.post(
                self._url + call.path, json=asdict(call), timeout=TIMEOUT, allow_redirects=False
            )
            body = response.json()
        except requests.RequestException as error:
            raise Unreachable(f"Daybook did not answer at DAYBOOK_API_URL ({type(error).__name__}).") from None
        if response.status_code == 200:
            answer: A = _answer(call.answer, body)
            return answer
        if response.status_code >= 500 or response.status_code == 429:
            raise Unreachable(f"Daybook answered HTTP {response.status_code}: {body.get('detail')}")
        raise (Overtaken if response.status_code == 409 else Refused)(body.get("detail"))


def _answer(kind: type, body: dict[str, Any]) -> Any:
    if kind is calls.Step:
        place = body["place"] and calls.Place(**body["place"])
        return calls.Step(body["action"], calls.Effect(**body["effect"]), body["attempts"], place)
    return kind(**body)
