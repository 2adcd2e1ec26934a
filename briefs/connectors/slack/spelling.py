"""Channels, people and messages as people type or paste them."""

import re
from typing import NamedTuple

_ID = r"[CGDUW][A-Z0-9]{8,}"
_LINK = re.compile(
    rf"https?://[^/]+/(?:archives|team|messages|client/[TE]\w+)/({_ID})(?:/p(\d{{10}})(\d{{6}}))?(?:[/?#].*)?", re.I
)
_NAME = re.compile(r"[^\s#@<>|,;:/\\'\"*]{1,80}")


class Message(NamedTuple):
    channel: str
    ts: str


def place(text: str) -> str | None:
    """An id, or `#name`. None for what is not Slack's."""
    kind, _, rest = text.strip().strip("<>").partition(":")
    is_ours = kind.strip().lower() == "slack"
    rest = rest.strip() if is_ours else text.strip().strip("<>")
    if link := _LINK.fullmatch(rest):
        return link[1].upper()
    if not is_ours:
        return None
    # In lower case, an id is told from a name such as "developers" by the digit that follows its letter.
    if re.fullmatch(_ID, rest) or (re.fullmatch(_ID, rest.upper()) and rest[1].isdigit()):
        return rest.upper()
    if _NAME.fullmatch(name := rest.removeprefix("#")):
        return f"#{name.lower()}"
    raise ValueError('expected "slack:#name", "slack:" and an id, or a link to the channel')


def is_person(place: str) -> bool:
    return place[0] in "UW"


def source(text: str) -> str | None:
    if (found := place(text)) and found[0] in "DUW":
        raise ValueError("expected a channel: Daybook does not read direct messages")
    return found and f"slack:{found}"


def destination(text: str) -> str | None:
    if (found := place(text)) and found[0] == "D":
        raise ValueError("for a direct message, give the person's member id, which starts with U")
    return found and f"slack:{found}"


def message(link: str) -> Message | None:
    link = link.strip().strip("<>")
    if not (match := _LINK.fullmatch(link)) or not match[2]:
        return None
    return Message(match[1].upper(), f"{match[2]}.{match[3]}")


def permalink(channel_url: str, ts: str, thread: str = "") -> str:
    link = f"{channel_url}/p{ts.replace('.', '')}"
    return f"{link}?thread_ts={thread}" if thread else link
