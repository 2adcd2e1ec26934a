"""What Slack accepts as a post, what it makes of it, and what people then see."""

import html
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from daybook.sandbox.wire import Json, Refused

SPLIT_AT = 4_000
MOST_BLOCKS, MOST_IN_A_VIEW = 50, 100
MOST_OPTIONS = {"overflow": 5, "checkboxes": 10, "multi_static_select": 100}
MOST_CHARACTERS = 13_000
LONGEST_TEXT = {"header": 150, "section": 3_000, "context": 3_000}
MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
MENTION = re.compile(r"<(?:@|!(?:here|channel|everyone|subteam))")
BARE_MENTION = re.compile(r"(?<![\w/])@\w")
BARE_LINK = re.compile(r"(?<!\S)https?://[^\s<>]+")


@dataclass(frozen=True)
class Post:
    """A message that the bot's call created. It stays on record after a deletion."""

    channel: str
    at: float
    args: Json
    message: Json

    @property
    def ts(self) -> str:
        return str(self.message["ts"])

    @property
    def thread_ts(self) -> str | None:
        return self.message.get("thread_ts")

    @property
    def words(self) -> str:
        return visible_words(self.message)

    @property
    def pings(self) -> bool:
        links_names = is_set(self.args.get("link_names")) or self.args.get("parse") == "full"
        fallback = {"type": "mrkdwn", "text": self.message["text"], "verbatim": not links_names}
        return any(_pings(part) for part in (fallback, *_parts(self.message.get("blocks"))))


def is_set(flag: object) -> bool:
    return str(flag).lower() in ("1", "true")


def visible_words(message: Json) -> str:
    """The text on screen: blocks hide the fallback, and a link shows only its label."""
    parts = _parts(message["blocks"]) if message.get("blocks") else [{"type": "mrkdwn", "text": message["text"]}]
    return "\n".join(filter(None, map(_words, parts)))


def to_messages(args: Json) -> list[Json]:
    """Check a post's limits, and rewrite and split it."""
    text = BARE_LINK.sub(r"<\g<0>>", str(args.get("text") or ""))
    blocks = _decoded(args.get("blocks"), "invalid_blocks_format")
    if not text and not blocks:
        raise Refused("no_text")
    if blocks:
        text = text.replace("\n", " ")
    messages: list[Json] = [{"text": text[start : start + SPLIT_AT]} for start in range(0, len(text) or 1, SPLIT_AT)]
    if blocks:
        if _check(blocks, MOST_BLOCKS) > MOST_CHARACTERS:
            raise Refused("msg_blocks_too_long")
        messages[0]["blocks"] = [{"block_id": f"auto{index}", **block} for index, block in enumerate(blocks)]
    return messages


def check_view(view: Json) -> None:
    _check(view.get("blocks"), MOST_IN_A_VIEW)


def valid_metadata(args: Json) -> Json | None:
    metadata = _decoded(args.get("metadata"), "invalid_metadata_format")
    if not isinstance(metadata, dict) or not isinstance(metadata.get("event_payload"), dict):
        return None
    return metadata if re.fullmatch(r"[\w-]{1,255}", str(metadata.get("event_type", ""))) else None


def _decoded(value: Any, error: str) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise Refused(error) from None


def _check(blocks: Any, most: int) -> int:
    """Returns how many characters they show."""
    if not isinstance(blocks, list) or not all(isinstance(block, dict) and "type" in block for block in blocks):
        raise Refused("invalid_blocks_format")
    ids = [block["block_id"] for block in blocks if "block_id" in block]
    if len(blocks) > most or len(set(ids)) < len(ids) or any(len(block_id) > 255 for block_id in ids):
        raise Refused("invalid_blocks")
    total = 0
    for block in blocks:
        lengths = [len(part["text"]) for part in _parts(block) if "text" in part]
        if longest := LONGEST_TEXT.get(block["type"]):
            if not lengths or not all(0 < length <= longest for length in lengths):
                raise Refused("invalid_blocks")
            if len(block.get("elements") or block.get("fields") or ()) > 10:
                raise Refused("invalid_blocks")
        if (control := block.get("accessory") or block.get("element")) and not _has_valid_options(control):
            raise Refused("invalid_blocks")
        total += sum(lengths)
    return total


def _has_valid_options(control: Json) -> bool:
    if not (most := MOST_OPTIONS.get(control["type"])):
        return True
    groups = [group.get("options", []) for group in control.get("option_groups", [control])]
    options = [option for group in groups for option in group]
    return (
        all(0 < len(group) <= most for group in groups)
        and all(len(option["text"]["text"]) <= 75 and len(option["value"]) <= 150 for option in options)
        and all(option in options for option in control.get("initial_options", ()))
    )


def _parts(node: Any) -> Iterator[Json]:
    """Every text object and rich-text mention in some blocks."""
    if isinstance(node, dict):
        if isinstance(node.get("text"), str) or node.get("type") in ("user", "usergroup", "broadcast"):
            yield node
        else:
            yield from _parts(list(node.values()))
    elif isinstance(node, list):
        for child in node:
            yield from _parts(child)


def _words(part: Json) -> str:
    text: str = part.get("text", "")
    if part.get("type") == "mrkdwn":
        text = MARKUP.sub(lambda markup: markup[2] or markup[1], text)
    return re.sub("&(?:amp|lt|gt);", lambda entity: html.unescape(entity[0]), text)


def _pings(part: Json) -> bool:
    if part.get("type") != "mrkdwn":
        return "text" not in part
    return bool(MENTION.search(part["text"]) or (not part.get("verbatim") and BARE_MENTION.search(part["text"])))
