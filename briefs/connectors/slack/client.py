"""Calls to Slack's Web API, with every failure classified."""

import re
import ssl
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.error import URLError

from slack_sdk.errors import SlackApiError

from briefs import parallel
from briefs.config.settings import Setting
from briefs.connectors import Allowance
from briefs.connectors.slack import API_URL, TOKEN, errors
from briefs.connectors.slack.errors import SlackTrouble
from briefs.connectors.slack.transport import DeadlineWebClient
from briefs.network import deadlines
from ledger import throttles
from ledger.errors import Trouble

AT_ONCE = 16
HISTORY, REPLIES = "conversations.history", "conversations.replies"
# Slack publishes "50+ a minute" for each, in a workspace's own app. Most channels have a thread or two a day.
ALLOWANCE = Allowance({HISTORY: 50, REPLIES: 50}, read={HISTORY: 1, REPLIES: 1}, look={HISTORY: 1})
_TIMED_OUT = "Slack did not answer in time"
_CODE = re.compile(r"\w{1,60}")
_TOKEN = re.compile("[!-~]+")
_NEVER_LEFT = (deadlines.Unreachable, ssl.SSLCertVerificationError)


@dataclass(frozen=True)
class Answer:
    body: dict[str, Any]
    headers: Mapping[str, str]

    @property
    def date(self) -> datetime | None:
        return parsedate_to_datetime(self.headers["date"]) if "date" in self.headers else None

    @property
    def cursor(self) -> str:
        return (self.body.get("response_metadata") or {}).get("next_cursor") or ""

    @property
    def has_more(self) -> bool:
        return bool(self.body.get("has_more") or self.cursor)

    def listed(self, key: str) -> list[Any]:
        """A list in the answer. A missing list raises, so that it cannot pass for an empty one."""
        if not isinstance(found := self.body.get(key), list):
            raise incomplete()
        return found


class _Throttled(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


def incomplete() -> Trouble:
    return errors.passing("Slack's answer was incomplete", may_be_applied=True)


def _noting_pause[R](scope: str, work: Callable[[], R]) -> R:
    try:
        return work()
    except _Throttled as pause:
        raise throttles.pause(f"slack:{scope}", pause.seconds) from None


class Client:
    """Threads may share a client. `ask` uses no database; it runs inside `throttled`, `begin` or `for_each`."""

    def __init__(self, token: Setting = TOKEN) -> None:
        url = API_URL.text.rstrip("/") + "/"
        self._web = DeadlineWebClient(
            token.text,
            url,
            ssl=ssl.create_default_context() if url.startswith("https") else None,  # costly, so made once
            retry_handlers=[],  # the default ones send a post again after a dropped connection
        )
        self.bot = "daybook"
        self.places: dict[str, str] = {}  # channel names by id, for advice

    def call(self, method: str, **params: Any) -> Answer:
        return self.throttled(method, lambda: self.ask(method, **params))

    def begin(self, method: str, **params: Any) -> Callable[[], Answer]:
        """Make a call in the background. The function that is returned waits for its answer."""
        throttles.take(f"slack:{method}", ALLOWANCE.per_minute.get(method))
        return partial(_noting_pause, method, parallel.begin(partial(self.ask, method, **params)).result)

    def write(self, method: str, body: dict[str, Any]) -> Answer:
        """Exactly one request. Slack limits these per channel."""
        return self.throttled(f"{method}:{body.get('channel', '')}", lambda: self._request(method, json=body))

    def throttled[R](self, scope: str, work: Callable[[], R]) -> R:
        throttles.take(f"slack:{scope}", ALLOWANCE.per_minute.get(scope))
        return _noting_pause(scope, work)

    def for_each[T, R](self, method: str, work: Callable[[T], R], things: Sequence[T]) -> list[R | Trouble]:
        """Side by side. Once Slack asks for a pause or does not answer in time, no further request is started."""
        if not things:
            return []
        granted = throttles.take(f"slack:{method}", ALLOWANCE.per_minute.get(method), len(things))
        results = self._side_by_side(method, work, things[:granted])
        try:
            return results + self.for_each(method, work, things[granted:])
        except Trouble as pause:
            return results + [pause] * len(things[granted:])

    def _side_by_side[T, R](self, method: str, work: Callable[[T], R], things: Sequence[T]) -> list[R | Trouble]:
        pauses: list[_Throttled] = []
        timeouts: list[Trouble] = []

        def attempt(thing: T) -> R | Trouble | _Throttled:
            try:
                return pauses[0] if pauses else timeouts[0] if timeouts else work(thing)
            except _Throttled as pause:
                pauses.append(pause)
                return pause
            except Trouble as trouble:
                if trouble.cause == _TIMED_OUT:
                    timeouts.append(trouble)
                return trouble

        results = parallel.each(attempt, things, AT_ONCE)
        if not pauses:
            return [result for result in results if not isinstance(result, _Throttled)]
        refused = sum(isinstance(result, _Throttled) for result in results)
        paused = throttles.pause(f"slack:{method}", max(pause.seconds for pause in pauses), refused)
        return [paused if isinstance(result, _Throttled) else result for result in results]

    def ask(self, method: str, **params: Any) -> Answer:
        """For calls that are harmless to repeat: a passing failure gets one more try."""
        try:
            return self._request(method, params=params)
        except SlackTrouble as trouble:
            if trouble.lasting:
                raise
        return self._request(method, params=params)

    def refusal(self, code: str, place: str = "", needed: str = "") -> SlackTrouble:
        """Only a code that is known proves that nothing was applied."""
        known = errors.known(code, place=self.places.get(place, place), bot=self.bot, needed=needed)
        # The library makes up an error from an answer that it cannot parse.
        cause = f"Slack answered {code}" if _CODE.fullmatch(code) else "Slack's answer was garbled"
        return known or errors.passing(cause, may_be_applied=True, code=code)

    def _request(self, method: str, **request: Any) -> Answer:
        if not self._web.token:
            raise self.refusal("not_authed")
        if not _TOKEN.fullmatch(self._web.token):  # it could not even be put in a header
            raise self.refusal("invalid_auth")
        try:
            with deadlines.limit():
                response = self._web.api_call(method, **request)
        except SlackApiError as error:
            sent = request.get("params") or request.get("json") or {}
            raise self._classify(error.response, sent.get("channel") or sent.get("users") or "") from None
        except Exception as error:  # sockets, HTTP and decoding each fail in their own ways
            # Only the kind of error is kept: its text may quote the request, token included.
            reason = error.reason if isinstance(error, URLError) else error
            if isinstance(error, URLError) and isinstance(reason, _NEVER_LEFT):
                raise errors.passing("Slack could not be reached", may_be_applied=False) from None
            cause = _TIMED_OUT if isinstance(reason, TimeoutError) else "Slack's answer was lost"
            raise errors.passing(cause, may_be_applied=True, code=type(reason).__name__) from None
        if not isinstance(response.data, dict):
            raise self.refusal("")
        return Answer(response.data, {name.lower(): value for name, value in response.headers.items()})

    def _classify(self, response: Any, place: str) -> Exception:
        status = getattr(response, "status_code", 0)
        body = data if isinstance(data := getattr(response, "data", None), dict) else {}
        code = str(body.get("error", ""))
        if status == 429 or code in ("ratelimited", "rate_limited"):
            wait = {name.lower(): value for name, value in response.headers.items()}.get("retry-after", "")
            return _Throttled(int(wait) if str(wait).isdigit() else 30)
        if status >= 500 or (status != 200 and not _CODE.fullmatch(code)):
            return errors.passing(f"Slack answered with HTTP {status}", may_be_applied=True)
        return self.refusal(code, place, str(body.get("needed", ""))[:100])
