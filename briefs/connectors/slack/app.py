"""The calls with which Daybook answers what people do in Slack. Each raises `Trouble`."""

from collections.abc import Sequence
from typing import Any

from briefs.connectors.slack import APP_TOKEN, listings
from briefs.connectors.slack.client import Client, incomplete
from briefs.connectors.slack.controls import Block
from briefs.connectors.slack.errors import SlackTrouble
from briefs.connectors.slack.workspace import Channel
from ledger.errors import Trouble

NEW_APP_TOKEN = (
    "make an app-level token with the scope connections:write, under the app’s Basic Information, "
    f"and put it in {APP_TOKEN.name}"
)
_BAD_TOKEN = ("not_authed", "invalid_auth", "token_revoked", "token_expired", "not_allowed_token_type", "missing_scope")


def socket_url() -> str:
    """Asking opens no connection, and changes nothing."""
    try:
        url = Client(APP_TOKEN).call("apps.connections.open").body.get("url")
    except SlackTrouble as trouble:
        if trouble.code in _BAD_TOKEN:
            cause = f"Slack does not accept the app-level token ({trouble.code})"
            raise Trouble(cause, NEW_APP_TOKEN, lasting=True) from None
        raise
    if not isinstance(url, str):
        raise incomplete()
    return url


class App:
    """It remembers no answer, so it may live long, and threads may share it."""

    def __init__(self) -> None:
        self._client = Client()

    def can_see(self, member_id: str, channel_id: str) -> bool:
        """Whether this full member can read the conversation."""
        raw: Any = self._client.call("conversations.info", channel=channel_id).body.get("channel")
        if not Channel.of(raw).is_private:
            return True
        if raw.get("is_im"):
            return bool(raw.get("user") == member_id)
        return member_id in listings.whole(self._client, "conversations.members", "members", channel=channel_id)

    def update(self, channel_id: str, ts: str, payload: dict[str, Any]) -> None:
        kept = {name: payload[name] for name in ("text", "blocks", "metadata", "parse")}
        self._client.write("chat.update", kept | {"channel": channel_id, "ts": ts})

    def whisper(self, member_id: str, channel_id: str, thread: str, text: str) -> None:
        """Only this person sees it."""
        block = {"type": "section", "text": {"type": "plain_text", "text": text}}
        body = {"channel": channel_id, "user": member_id, "text": "Nothing was changed.", "blocks": [block]}
        self._client.write("chat.postEphemeral", body | ({"thread_ts": thread} if thread else {}))

    def publish_home(self, member_id: str, blocks: Sequence[Block]) -> None:
        self._client.write("views.publish", {"user_id": member_id, "view": {"type": "home", "blocks": blocks}})
