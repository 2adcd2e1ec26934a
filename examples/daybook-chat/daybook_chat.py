"""Briefs to a chat's incoming webhook, such as Mattermost's. A webhook cannot be read back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import requests

from briefs.compose.rows import Row, Span
from briefs.config.settings import address
from briefs.config.values import Text
from briefs.connectors import Check, DestinationConnector, Setting
from briefs.network import calls, deadlines, web
from ledger.errors import Trouble
from reconciliation.destination import Destination, NotApplied, Outcome, Sent, Unknown

WEBHOOK = Setting("CHAT_WEBHOOK_URL", secret=True, read=address, example="https://chat.example.com/hooks/…")

_NOT_SET = Trouble("the chat has no webhook", "set CHAT_WEBHOOK_URL", lasting=True)
_MARKS = {"title": "**{}**", "heading": "\n**{}**", "warning": "⚠ {}", "line": "- {}", "footer": "\n{}"}


class Webhook(Destination):
    """It says nothing of who reads the chat, so a brief needs `share_outside`."""

    def send(self, address: str, parent: str, payload: dict[str, Any]) -> Outcome:
        if not WEBHOOK.value:
            return NotApplied(_NOT_SET)
        calls.count("chat")
        # An error's own words would quote the address, so they are never passed on.
        try:
            with deadlines.limit(), web.Session() as session, session.post(WEBHOOK.value, json=payload) as response:
                status = response.status_code
        except requests.ConnectTimeout:  # no connection was made
            return NotApplied(Trouble("the chat could not be reached"))
        except requests.RequestException:
            return Unknown("the chat's answer was lost")
        if 200 <= status < 300:
            return Sent()
        if status in (408, 429):
            return NotApplied(Trouble("the chat is busy"))
        if 400 <= status < 500:
            return NotApplied(Trouble(f"the chat refused it (HTTP {status})", "check CHAT_WEBHOOK_URL", lasting=True))
        return Unknown(f"the chat answered HTTP {status}")


@dataclass(frozen=True)
class Options:
    username: Text = "Daybook"


class Chat(DestinationConnector):
    title = "Chat"
    settings = (WEBHOOK,)
    options = Options
    setup = "Make an incoming webhook in the chat, and put its address in CHAT_WEBHOOK_URL."
    destination = Webhook()

    def payload(self, rows: Sequence[Row], folded: Sequence[Row], key: str, options: Any = None) -> dict[str, Any]:
        lines = [_MARKS.get(row.kind, "{}").format("".join(map(_markdown, row.spans))) for row in [*rows, *folded]]
        return {"text": "\n".join(lines), "username": options.username}

    def checks(self) -> list[Check]:
        if not WEBHOOK.value:
            return [Check("Chat webhook", _NOT_SET)]
        return [Check("Chat webhook", detail="it is set, but only a post can try it")]


def _markdown(span: Span) -> str:
    """People's text must not ping, link or format."""
    text = re.sub(r"[\\`*_~\[\]<>|]", r"\\\g<0>", span.text).replace("@", "@\u200b").replace("://", ":\u200b//")
    return f"[{text}]({quote(span.url, safe=':/?&=#%')})" if span.url else text
