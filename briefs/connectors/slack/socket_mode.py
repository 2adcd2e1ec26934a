"""Socket Mode: Slack sends what people do over a connection that Daybook opens, so it needs no public address."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from django.db import connection
from slack_sdk.socket_mode.builtin import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from briefs.connectors.slack import APP_TOKEN, blocks
from briefs.connectors.slack.app import socket_url
from ledger.errors import Trouble
from ledger.items import storable

HOME_OPENED = "home_opened"
SECONDS_BETWEEN_TRIES = {False: 2, True: 20}  # by whether the last failure was a lasting one


@dataclass(frozen=True)
class Press:
    """A use of a control, or a visit to the Home tab. Slack vouches for `member`; nothing vouches for `value`."""

    member: str
    action: str
    value: str = ""
    channel: str = ""  # this and the next three are of the message that has the control
    ts: str = ""
    thread: str = ""
    key: str = ""
    has_home: bool = False  # Slack holds a Home tab for them from earlier
    inputs: dict[str, list[str]] = field(default_factory=dict)  # what the Home tab's fields hold, by action id


class Socket(SocketModeClient):
    """slack-sdk's client, which reconnects by itself. An envelope is acknowledged only once `store` has returned."""

    def __init__(self, store: Callable[[str, Press], None]) -> None:
        super().__init__(APP_TOKEN.text, concurrency=2, receive_buffer_size=16_384)
        self._store, self._not_before = store, 0.0
        self.trouble: Trouble | None = None  # of the latest request for a connection
        self.socket_mode_request_listeners.append(self._receive)

    def issue_new_wss_url(self) -> str:
        """Through Daybook's client, for its deadline and its pauses."""
        if self.trouble and time.monotonic() < self._not_before:
            raise self.trouble.with_traceback(None)
        try:
            url, self.trouble = socket_url(), None
        except Trouble as trouble:
            self.trouble, self._not_before = trouble, time.monotonic() + SECONDS_BETWEEN_TRIES[trouble.lasting]
            raise
        finally:
            connection.close()  # the library's threads have nobody else to do it
        return url

    def _receive(self, client: BaseSocketModeClient, request: SocketModeRequest) -> None:
        if found := _read(request):
            self._store(*found)
        self.send_socket_mode_response({"envelope_id": request.envelope_id})


def _read(request: SocketModeRequest) -> tuple[str, Press] | None:
    """With a key that each repeat of it shares, even in another envelope. None for all that Daybook has no use for."""
    payload = request.payload
    if _text(payload, "event", "type") == "app_home_opened" and _text(payload, "event", "tab") == "home":
        press = Press(_text(payload, "event", "user"), HOME_OPENED, has_home=bool(_at(payload, "event", "view")))
        identity = _text(payload, "event_id")
    elif _text(payload, "type") == "block_actions":
        action, message = next(iter(_list(payload, "actions")), None), _at(payload, "message")
        press = Press(
            _text(payload, "user", "id"),
            _text(action, "action_id"),
            _text(action, "selected_option", "value") or _text(action, "value"),
            _text(payload, "container", "channel_id"),
            _text(payload, "container", "message_ts"),
            _text(message, "thread_ts"),
            storable(blocks.key_of(message)) if isinstance(message, dict) else "",
            inputs=_inputs(_at(payload, "view", "state", "values")),
        )
        identity = _text(action, "action_ts")
    else:
        return None
    facts = [identity or request.envelope_id, press.member, press.action, press.value, press.channel, press.ts]
    return (sha256(json.dumps(facts).encode()).hexdigest(), press) if press.member.isalnum() else None


def _inputs(state: Any) -> dict[str, list[str]]:
    inputs = {}
    for block in state.values() if isinstance(state, dict) else ():
        for name, held in block.items() if isinstance(block, dict) else ():
            typed = [_text(held, kind) for kind in ("value", "selected_time", "selected_date")]
            chosen = [_text(option, "value") for option in _list(held, "selected_options")]
            inputs[storable(name)] = [value for value in typed + chosen if value]
    return inputs


def _at(node: Any, *path: str) -> Any:
    for name in path:
        node = node.get(name) if isinstance(node, dict) else None
    return node


def _text(node: Any, *path: str) -> str:
    return storable(found) if isinstance(found := _at(node, *path), str) else ""


def _list(node: Any, name: str) -> list[Any]:
    return found if isinstance(found := _at(node, name), list) else []
