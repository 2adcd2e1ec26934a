"""One HTTP request through PyGithub, which is slow to import: nothing loads this before a request is due."""

import json
import ssl
import threading
from collections.abc import ItemsView
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import jwt
import requests
from github import Auth
from github.Requester import Requester

from briefs.connectors.github import API_URL, APP_ID, APP_PRIVATE_KEY_FILE
from briefs.connectors.github.answers import TRY_LATER, Answer, InDoubt, Json, Overloaded
from briefs.connectors.github.queries import GRAPHQL
from briefs.network import calls, deadlines, web
from ledger.errors import Trouble


class Transport(threading.local):
    """Neither a requester nor a session is thread-safe, so each thread has its own."""

    def __init__(self) -> None:
        self._requester = _requester(web.Session())

    def request(self, verb: str, path: str, token: str, query: Json | None = None, body: Json | None = None) -> Answer:
        """Only inside `deadlines.limit`."""
        requester = self._requester
        url = requester.graphql_url if path == GRAPHQL else path
        try:
            status, headers, text = requester.requestJson(verb, url, query, {"Authorization": f"Bearer {token}"}, body)
        except OSError as error:
            raise _trouble(error) from None  # the original holds the request, and so the token
        except RuntimeError:
            raise InDoubt("GitHub's address redirects elsewhere", "correct GITHUB_API_URL") from None
        try:
            return Answer(status, headers, json.loads(text))
        except ValueError:
            return Answer(status, headers, None)


def app_signature() -> str:
    """The short-lived token with which an App asks for its installation's."""
    try:
        key = Path(APP_PRIVATE_KEY_FILE.text).expanduser().read_text(encoding="utf-8-sig")
        return Auth.AppAuth(APP_ID.text, key or "empty").token
    except OSError, ValueError, TypeError, AttributeError, jwt.PyJWTError:
        advice = "set GITHUB_APP_PRIVATE_KEY_FILE to the .pem file from the App's settings"
        raise Trouble("the GitHub App's private key cannot be read", advice, lasting=True) from None


class _Exchange:
    """What PyGithub takes for a connection and for its response. It makes one for each request."""

    def __init__(self, session: web.Session, host: str, port: int | None, **_: object) -> None:
        self._session, self.host = session, host

    def request(self, verb: str, path: str, body: str | None, headers: dict[str, str], stream: bool) -> None:
        api = urlsplit(API_URL.text)
        calls.count("github")
        self._response = self._session.request(verb, f"{api.scheme}://{api.netloc}{path}", data=body, headers=headers)
        self.status = self._response.status_code

    def getresponse(self) -> _Exchange:
        return self

    def getheaders(self) -> ItemsView[str, str]:
        return self._response.headers.items()

    def read(self) -> str:
        return web.body(self._response).decode(errors="replace")

    def close(self) -> None:
        """The connection is the session's."""


def _requester(session: web.Session) -> Requester:
    class OwnRequester(Requester):
        """Connections are chosen by class. Other users of PyGithub in the process must keep the usual ones."""

    exchange: Any = staticmethod(partial(_Exchange, session))  # as a class attribute it would bind
    OwnRequester.injectConnectionClasses(exchange, exchange)
    # PyGithub's usual client sends a failed write again, and sleeps between requests.
    url = API_URL.text.rstrip("/")
    return OwnRequester(
        None, url, timeout=0, user_agent="Daybook", per_page=30, verify=True, retry=None, pool_size=None
    )


def _trouble(error: OSError) -> Trouble:
    reason = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(error, requests.ConnectTimeout):  # also for a refused connection and an unknown host
        return Trouble("GitHub could not be reached", TRY_LATER)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in getattr(reason, "args", ())):
        return Trouble("GitHub's certificate is not trusted", "set REQUESTS_CA_BUNDLE to your authority's certificate")
    if deadlines.has_passed():
        return Overloaded()
    return InDoubt("the connection to GitHub was lost", TRY_LATER)
