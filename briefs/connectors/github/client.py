"""Requests to GitHub: credentials, pauses, and which may be made again. Every failure is a `Trouble`."""

import re
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from briefs.connectors.github import APP_ID, APP_INSTALLATION_ID, TOKEN
from briefs.connectors.github.answers import Answer, Json, Missing, Overloaded, not_understood, trouble_of
from briefs.connectors.github.queries import GRAPHQL
from briefs.network import deadlines
from ledger import clock, throttles
from ledger.errors import Trouble

if TYPE_CHECKING:
    from briefs.connectors.github.transport import Transport

APP_TOKEN_LIFE = timedelta(minutes=50)  # of the hour that GitHub gives it


class Client:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._app_token: tuple[str, datetime] | None = None

    def query(self, text: str, variables: Json, *, can_shrink: bool = False) -> Answer:
        """The answer may hold errors beside its data. With `can_shrink`, the caller deals with `Overloaded`."""

        def ask() -> Answer:
            answer = self._signed("POST", GRAPHQL, body={"query": text, "variables": variables})
            if not answer.data:
                raise trouble_of(answer.errors)
            if any(isinstance(trouble_of([error]), Overloaded) for error in answer.errors):
                raise Overloaded
            return answer

        return _at_most_twice(ask, can_shrink)

    def get(self, path: str, query: Json | None = None) -> Answer:
        return _at_most_twice(lambda: self._signed("GET", path, query))

    def write(self, verb: str, path: str, body: Json | None = None) -> Answer:
        """Make exactly one request. Only `InDoubt` leaves open whether it was applied."""
        return self._signed(verb, path, body=body)

    @cached_property
    def _transport(self) -> Transport:
        from briefs.connectors.github.transport import Transport

        return Transport()

    def _signed(self, verb: str, path: str, query: Json | None = None, body: Json | None = None) -> Answer:
        """One deadline covers an App's request for a token too, and the wait for another thread's."""
        with deadlines.limit():
            return self._request(verb, path, self._token(), query, body)

    def _request(self, verb: str, path: str, token: str, query: Json | None = None, body: Json | None = None) -> Answer:
        scope = "github:graphql" if path == GRAPHQL else "github:rest"  # each has its own allowance
        throttles.check(scope)
        answer = self._transport.request(verb, path, token, query, body)
        if (seconds := answer.pause()) is not None:
            raise throttles.pause(scope, seconds)
        if trouble := answer.trouble():
            raise trouble
        return answer

    def _token(self) -> str:
        if APP_ID.text:
            with self._lock:
                if not self._app_token or self._app_token[1] <= clock.now():
                    self._app_token = self._installation_token(), clock.now() + APP_TOKEN_LIFE
                return self._app_token[0]
        token: str = TOKEN.text
        if not token:
            raise Trouble("there is no GitHub token", "set GITHUB_TOKEN, or set up a GitHub App", lasting=True)
        if not re.fullmatch(r"[!-~]+", token):
            advice = "copy GITHUB_TOKEN again: it holds a space or a character that no token has"
            raise Trouble("the GitHub token is malformed", advice, lasting=True)
        return token

    def _installation_token(self) -> str:
        from briefs.connectors.github.transport import app_signature

        advice = "set GITHUB_APP_INSTALLATION_ID to the number that ends the installation's address"
        not_installed = Trouble("the GitHub App's installation was not found", advice, lasting=True)
        if not (installation := APP_INSTALLATION_ID.text).isdecimal():
            raise not_installed
        try:
            answer = self._request("POST", f"/app/installations/{installation}/access_tokens", app_signature())
            if not isinstance(answer.body, dict) or "token" not in answer.body:
                raise not_understood()
        except Missing:
            raise not_installed from None
        except Trouble as trouble:  # not InDoubt: the request that needed the token was not made
            raise Trouble(
                trouble.cause, trouble.advice, lasting=trouble.lasting, wait_until=trouble.wait_until
            ) from None
        return str(answer.body["token"])


def _at_most_twice(read: Callable[[], Answer], can_shrink: bool = False) -> Answer:
    try:
        return read()
    except Trouble as trouble:
        if trouble.lasting or trouble.wait_until or (can_shrink and isinstance(trouble, Overloaded)):
            raise
    return read()
