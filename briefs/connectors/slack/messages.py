"""From Slack's JSON to an item's state. Only what the rules need is kept.

`text` is in Slack's markup. `data` may hold: user, bot (its name), own, notice, deleted, unreadable,
reactors, ticked, and for a parent replies and latest.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from briefs.connectors.slack.names import Names
from briefs.connectors.slack.timestamps import from_ts
from briefs.connectors.slack.workspace import Identity
from ledger.items import DELETED, State

LONGEST = 40_000
TS = re.compile(r"\d{10}\.\d{6}")
_TICKS = {"white_check_mark", "heavy_check_mark", "ballot_box_with_check"}
# Any other subtype, known or not, is taken for something that a person or a bot said.
_NOTICE = re.compile(
    r"(channel|group|app_conversation)_\w+|(un)?pinned_item|bot_(add|remove|enable|disable)|reminder_add"
    r"|huddle_thread|sh_room_\w+|joiner_notification\w*|ekm_access_denied|tabbed_canvas_updated"
)


def has_ts(message: object) -> bool:
    return isinstance(message, dict) and isinstance(ts := message.get("ts"), str) and bool(TS.fullmatch(ts))


def state_of(message: dict[str, Any], me: Identity) -> State:
    ts, thread = message["ts"], message.get("thread_ts")
    thread = thread if isinstance(thread, str) and thread != ts and TS.fullmatch(thread) else ""
    try:
        text, data = _content(message, me)
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        text, data = "", {"unreadable": True}
    latest = message.get("latest_reply")
    if latest and not thread and TS.fullmatch(str(latest)):
        data.update(latest=latest, replies=count if isinstance(count := message.get("reply_count"), int) else 1)
    return State(ts, from_ts(ts), text, data, thread)


def credit_people(states: Sequence[State], names: Names) -> None:
    """What a person writes through an app looks like a bot's message. Only the user behind it tells them apart."""
    if in_doubt := [state.data for state in states if "bot" in state.data and "user" in state.data]:
        people = names.people_among({data["user"] for data in in_doubt})
        for data in in_doubt:
            if data["user"] in people:
                del data["bot"]


def _content(message: dict[str, Any], me: Identity) -> tuple[str, dict[str, Any]]:
    data: dict[str, Any] = {}
    if subtype := message.get("subtype"):
        if subtype == "tombstone":
            return "", {DELETED: True}
        if _NOTICE.fullmatch(subtype):
            return "", {"notice": True}
    if me.wrote(message):
        return "", {"own": True}
    if user := message.get("user"):
        data["user"] = str(user)
    if subtype == "bot_message" or "bot_id" in message or user == "USLACKBOT":
        data["bot"] = str(message.get("username") or (message.get("bot_profile") or {}).get("name") or "a bot")[:80]
    if reactions := message.get("reactions"):
        data["reactors"] = sorted({str(user) for reaction in reactions for user in reaction.get("users", ())})
        if any(reaction.get("name") in _TICKS for reaction in reactions):
            data["ticked"] = True
    text = message.get("text") or ""
    if "blocks" in message or "attachments" in message or "files" in message:
        text = "\n".join(dict.fromkeys(filter(None, _parts(message, text))))
    return str(text)[:LONGEST], data


def _parts(message: dict[str, Any], text: str) -> Iterator[str]:
    # Rich text repeats `text`. Other blocks take its place on screen, and come first so that they are quoted.
    blocks = [block for block in message.get("blocks") or () if not text or block.get("type") != "rich_text"]
    yield from _block_texts(blocks)
    yield text
    for attachment in message.get("attachments") or ():
        if text and "original_url" in attachment and not attachment.get("is_share"):
            continue  # a link's preview is not its author's words
        parts = [attachment.get(key) for key in ("title", "pretext", "text")]
        parts += [f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or ()]
        parts += _block_texts(attachment.get("blocks") or ())
        yield from parts if any(parts) else [attachment.get("fallback")]
    for file in message.get("files") or ():
        yield escape(file.get("name") or file.get("title") or "", quote=False)


def _block_texts(blocks: Any) -> list[str]:
    return [_node_text(block).strip() for block in blocks if block.get("type") != "actions"]


def _node_text(node: dict[str, Any]) -> str:
    match node.get("type"):
        case "mrkdwn" | "markdown":
            return str(node["text"])
        case "text" | "plain_text":
            return escape(node["text"], quote=False)
        case "user":
            return f"<@{node['user_id']}>"
        case "channel":
            return f"<#{node['channel_id']}>"
        case "usergroup":
            return f"<!subteam^{node['usergroup_id']}>"
        case "broadcast":
            return f"<!{node['range']}>"
        case "emoji":
            return f":{node['name']}:"
        case "link":
            return f"<{node['url']}|{escape(node['text'], quote=False)}>" if node.get("text") else f"<{node['url']}>"
    children = [node.get("text"), *node.get("fields", ()), *node.get("elements", ())]
    separator = "" if str(node.get("type")).endswith(("_section", "_quote", "_preformatted")) else "\n"
    return separator.join(_node_text(child) for child in children if isinstance(child, dict))
