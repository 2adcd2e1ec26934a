"""What GitHub said, and what each way of saying no means."""

import re
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from ledger import clock
from ledger.errors import Trouble
from ledger.models import Source

Json = dict[str, Any]

TRY_LATER = "Daybook tries again by itself; if it goes on, check GITHUB_API_URL and GitHub's status page"
GRANT_ACCESS = "check the name, and that the token or App has been given access to it"
PERMISSIONS = "grant read access to pull requests and, for a destination, write access to issues or pull requests"
SCOPES = "give the token the scopes repo and read:org"
_USUAL_PAUSE = 60  # what GitHub asks of a client that was not told how long to wait
_LIMIT_WORDS = re.compile("rate limit|abuse detection", re.IGNORECASE)  # the second is an older name for the first


class InDoubt(Trouble):
    """The request may have been applied. After any other trouble it certainly was not."""


class Overloaded(InDoubt):
    """GitHub gave up on the request. A smaller one may get through."""

    def __init__(self) -> None:
        super().__init__("GitHub did not answer in time", TRY_LATER)


class Missing(Trouble):
    """GitHub did not find it. GitHub answers the same when the token has lost access."""

    ended = Source.Ended.GONE

    def __init__(self) -> None:
        super().__init__("it does not exist on GitHub, or the token cannot see it", GRANT_ACCESS, lasting=True)


class Archived(Trouble):
    ended = Source.Ended.ARCHIVED

    def __init__(self) -> None:
        super().__init__("the repository is archived", "unarchive it, or take it out of the brief", lasting=True)


def not_understood() -> InDoubt:
    return InDoubt("GitHub's answer was not understood", TRY_LATER)


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict[str, str]  # by names in lower case
    body: Any  # None unless it was JSON

    @property
    def time(self) -> datetime:
        """By GitHub's clock."""
        return parsedate_to_datetime(self.headers["date"]) if "date" in self.headers else clock.now()

    @property
    def data(self) -> Json:
        return self._field("data") or {}

    @property
    def errors(self) -> list[Json]:
        return [error for error in self._field("errors") or () if isinstance(error, dict)]

    def errors_under(self, alias: str) -> list[Json]:
        return [error for error in self.errors if (error.get("path") or [alias])[0] == alias]

    def pause(self) -> float | None:
        """The seconds to wait, if this is a rate limit. GraphQL's comes with status 200."""
        asked, is_spent = self.headers.get("retry-after", ""), self.headers.get("x-ratelimit-remaining") == "0"
        is_limit = (
            self.status == 429
            or (self.status == 403 and (asked or is_spent or _LIMIT_WORDS.search(self._message)))
            or (self.status == 422 and "too quickly" in str(self.errors))
            or any(map(_is_limit, self.errors))
        )
        if not is_limit:
            return None
        if asked.isdecimal():
            return int(asked)
        reset = self.headers.get("x-ratelimit-reset", "")
        return int(reset) - self.time.timestamp() if is_spent and reset.isdecimal() else _USUAL_PAUSE

    def trouble(self) -> Trouble | None:
        """What the status means. GitHub's own words are never passed on, since they hold names."""
        match self.status:
            case 200 | 201:
                return not_understood() if self.body is None else None
            case 204:
                return None
            case 301 | 302 | 307 | 308:
                return Trouble("it has just been moved on GitHub", TRY_LATER)
            case 401:
                advice = "replace GITHUB_TOKEN, or check the App's id and private key"
                return Trouble("GitHub does not accept the token", advice, lasting=True)
            case 403 if self.body is None:  # from a proxy or GitHub's edge, which know nothing of permissions
                return Trouble("the request to GitHub was turned away with HTTP 403", TRY_LATER)
            case 403:
                return _forbidden(self._message)
            case 404 | 410:
                return Missing()
            case 422 if "resolve to a node" in str(self.errors):
                # GitHub at times fails to find what it was just asked to create, and may have created it.
                return InDoubt("GitHub lost track of the request", TRY_LATER)
            case 400 | 413 | 422 | 451:
                advice = "check that the token's account can do the same on GitHub's site"
                return Trouble(f"GitHub refused the request with HTTP {self.status}", advice, lasting=True)
            case 502 | 504:
                return Overloaded()
        return InDoubt(f"GitHub answered with HTTP {self.status}", TRY_LATER)

    @property
    def _message(self) -> str:
        return str(self._field("message")).lower()

    def _field(self, name: str) -> Any:
        return self.body.get(name) if isinstance(self.body, dict) else None


def trouble_of(errors: list[Json]) -> Trouble:
    """What the first of a query's errors means."""
    error = errors[0] if errors else {}
    message = str(error.get("message")).lower()
    match error.get("type"):
        case "NOT_FOUND":
            return Missing()
        case "FORBIDDEN":
            return _forbidden(message)
        case "INSUFFICIENT_SCOPES":
            return lacks_scopes()
        case "RESOURCE_LIMITS_EXCEEDED" | "MAX_NODE_LIMIT_EXCEEDED":
            return Overloaded()
    return Overloaded() if "timeout" in message else InDoubt("GitHub could not answer the query", TRY_LATER)


def lacks_scopes() -> Trouble:
    return Trouble("the GitHub token lacks a scope", SCOPES, lasting=True)


def _is_limit(error: Json) -> bool:
    """GitHub's manual promises a message, but no type."""
    return error.get("type") in ("RATE_LIMITED", "RATE_LIMIT") or bool(_LIMIT_WORDS.search(str(error.get("message"))))


def _forbidden(message: str) -> Trouble:
    if "saml" in message:
        advice = "authorise the token for the organisation, under Configure SSO in its settings"
        return Trouble("the GitHub token lacks single sign-on", advice, lasting=True)
    if "ip allow list" in message:
        advice = "ask an owner of the organisation to add this machine's address to the list"
        return Trouble("the organisation's IP allow list keeps Daybook out", advice, lasting=True)
    if "lifetime" in message:
        advice = "give the token an earlier expiry, within the limit in the organisation's settings"
        return Trouble("the organisation refuses tokens that last this long", advice, lasting=True)
    if "forbids access via" in message:
        advice = "use the kind of token that the organisation allows, or a GitHub App"
        return Trouble("the organisation refuses this kind of token", advice, lasting=True)
    if "oauth app access restrictions" in message:
        advice = "ask an owner of the organisation to approve the app that made it, or use a token of your own"
        return Trouble("the organisation refuses tokens from that OAuth app", advice, lasting=True)
    if "suspended" in message:
        advice = "ask an owner of the organisation to lift the suspension"
        return Trouble("the GitHub App's installation or the token's account is suspended", advice, lasting=True)
    if "archived" in message:
        return Trouble("the repository is archived", "unarchive it, or choose another destination", lasting=True)
    if "commenting is disabled" in message:
        return Trouble("the issue holds as many comments as GitHub allows", "choose another issue", lasting=True)
    if "is locked" in message:
        return Trouble("the issue is locked", "unlock it, or choose another destination", lasting=True)
    return Trouble("the GitHub token lacks a permission", PERMISSIONS, lasting=True)
