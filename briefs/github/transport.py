"""One HTTP request through PyGithub, which is slow to import: nothing loads this before a request is due."""

import json
import ssl
import threading
from pathlib import Path

import jwt
import requests
from django.conf import settings
from github import Auth, Github
from github.Requester import Requester
from urllib3.exceptions import ConnectTimeoutError

from briefs.github.answers import TRY_LATER, Answer, InDoubt, Json, Overloaded
from briefs.github.queries import GRAPHQL
from ledger.errors import Trouble

TIMEOUT = 15


class Transport(threading.local):
    """A requester is not thread-safe, so each thread has its own."""

    _requester: Requester | None = None

    def request(self, verb: str, path: str, token: str, query: Json | None = None, body: Json | None = None) -> Answer:
        requester = self._requester = self._requester or _requester()
        url = requester.graphql_url if path == GRAPHQL else path
        try:
            status, headers, text = requester.requestJson(verb, url, query, {"Authorization": f"Bearer {token}"}, body)
        except requests.RequestException as error:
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
        key = Path(settings.GITHUB_APP_PRIVATE_KEY_FILE).expanduser().read_text(encoding="utf-8-sig")
        return Auth.AppAuth(settings.GITHUB_APP_ID, key or "empty").token
    except (OSError, ValueError, TypeError, AttributeError, jwt.PyJWTError):
        advice = "set GITHUB_APP_PRIVATE_KEY_FILE to the .pem file from the App's settings"
        raise Trouble("the GitHub App's private key cannot be read", advice, lasting=True) from None


def _requester() -> Requester:
    # By default PyGithub sends a failed write again, and sleeps between requests.
    return Github(
        base_url=settings.GITHUB_API_URL.rstrip("/"),
        user_agent="Daybook",
        timeout=TIMEOUT,
        retry=None,
        seconds_between_requests=None,
        seconds_between_writes=None,
    ).requester


def _trouble(error: requests.RequestException) -> Trouble:
    reason = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(reason, ConnectTimeoutError):  # a refused connection and an unknown host are kinds of it
        return Trouble("GitHub could not be reached", TRY_LATER)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in getattr(reason, "args", ())):
        return Trouble("GitHub's certificate is not trusted", "set REQUESTS_CA_BUNDLE to your authority's certificate")
    if isinstance(error, requests.Timeout):
        return Overloaded()
    return InDoubt("the connection to GitHub was lost", TRY_LATER)
