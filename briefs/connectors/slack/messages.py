"""From Slack's JSON to an item's state. Only what the rules need is kept.

`text` is in Slack's markup, and holds no link's preview. `data` may hold:

    user, bot                   who sent it; `bot` is a name
    own, notice, deleted, unreadable    it is not speech
    reactors, reactions         who reacted, and with which emoji
    replies, latest             for a parent, the count and the newest one's timestamp
    form, requester             a workflow posted it, and the first person that it names
    email                       its text is the subject and the body
    forwarded                   where in the text another person's forwarded words begin
    table, preview              it has a pasted table, or a preview that was left out
    revision                    for one with any of `_NEWER_KEYS`, the time of its last edit, or nothing
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from html import escape
from typing import Any

from django.db.models import QuerySet

from briefs.connectors.slack.names import Names
from briefs.connectors.slack.timestamps import from_ts, to_ts
from briefs.connectors.slack.workspace import Identity
from ledger.items import DELETED, State
from ledger.models import Item

LONGEST = 40_000
TS = re.compile(r"\d{10}\.\d{6}")
# Any other subtype, known or not, is taken for something that a person or a bot said.
_NOTICE = re.compile(
    r"(channel|group|app_conversation)_\w+|(un)?pinned_item|bot_(add|remove|enable|disable)|reminder_add"
    r"|huddle_thread|sh_room_\w+|joiner_notification\w*|ekm_access_denied|tabbed_canvas_updated"
)
_PREVIEW_KEYS = frozenset({"original_url", "from_url", "is_msg_unfurl"})
_NO_FALLBACK = "[no preview available]"
_PERSON = re.compile(r"<@([UW]\w+)")
# Release 0.1.0 stored a message that has any of these in another form.
_NEWER_KEYS = frozenset({"reactions", "form", "email", "forwarded", "table", "preview"})


def has_ts(message: object) -> bool:
    return isinstance(message, dict) and isinstance(ts := message.get("ts"), str) and bool(TS.fullmatch(ts))


def state_of(message: dict[str, Any], me: Identity) -> State:
    ts, thread = message["ts"], message.get("thread_ts")
    thread = thread if isinstance(thread, str) and thread != ts and TS.fullmatch(thread) else ""
    try:
        text, data = _content(message, me)
    except AttributeError, KeyError, TypeError, ValueError, RecursionError:
        text, data = "", {"unreadable": True}
    if not _NEWER_KEYS.isdisjoint(data):
        data["revision"] = str(edited.get("ts", "")) if isinstance(edited := message.get("edited"), dict) else ""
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


def only_reparsed(states: Sequence[State], stored: QuerySet[Item], last_read: datetime) -> dict[str, int]:
    """By timestamp, the change numbers of messages that differ from what is stored only in how Daybook reads them."""
    before = to_ts(last_read)
    unedited = {state.remote_id: state.data for state in states if state.data.get("revision", before) < before}
    if not unedited:
        return {}
    older = stored.filter(remote_id__in=unedited).exclude(data__has_key="revision")
    return {
        ts: change
        for ts, data, change in older.values_list("remote_id", "data", "change")
        if all(data.get(key) == unedited[ts].get(key) for key in ("user", "reactors", "latest", "replies"))
    }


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
        data["reactions"] = sorted({str(reaction.get("name")).partition("::")[0] for reaction in reactions})
    text = message.get("text") or ""
    if "blocks" in message or "attachments" in message or "files" in message:
        text = _lines(_parts(message, text, data))
        if forwarded := _lines(part for one in _attachments(message) if one.get("is_share") for part in _attached(one)):
            data["forwarded"] = len(text)
            text = _lines([text, forwarded])
    if "workflow_id" in message:
        data["form"] = True
        if person := _PERSON.search(text):
            data["requester"] = person[1]
    return str(text)[:LONGEST], data


def _lines(parts: Iterable[str | None]) -> str:
    return "\n".join(dict.fromkeys(filter(None, parts)))


def _attachments(message: dict[str, Any]) -> Sequence[dict[str, Any]]:
    return message.get("attachments") or ()


def _parts(message: dict[str, Any], text: str, data: dict[str, Any]) -> Iterator[str | None]:
    """What the sender wrote, pasted or attached. It marks in `data` what kinds it met."""
    # Rich text repeats `text`. Other blocks take its place on screen, and come first so that they are quoted.
    blocks = [block for block in message.get("blocks") or () if not text or block.get("type") != "rich_text"]
    yield from _block_texts(blocks)
    yield text
    for attachment in _attachments(message):
        if attachment.get("is_share"):
            continue
        if attachment.get("is_app_unfurl") or (text and not _PREVIEW_KEYS.isdisjoint(attachment)):
            data["preview"] = True
        else:
            blocks += attachment.get("blocks") or ()
            yield from _attached(attachment)
    if any(block.get("type") == "table" for block in blocks):
        data["table"] = True
    for file in message.get("files") or ():
        if "plain_text" in file and "subject" in file:
            data["email"] = True
            yield from (escape(file[key] or "", quote=False).strip() for key in ("subject", "plain_text"))
        else:
            yield escape(file.get("name") or file.get("title") or "", quote=False)


def _attached(attachment: dict[str, Any]) -> list[str | None]:
    parts = [attachment.get(key) for key in ("title", "pretext", "text")]
    parts += [f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or ()]
    parts += _block_texts(attachment.get("blocks") or ())
    return parts if any(parts) or attachment.get("fallback") == _NO_FALLBACK else [attachment.get("fallback")]


def _block_texts(blocks: Any) -> list[str]:
    return [_node_text(block).strip() for block in blocks if block.get("type") != "actions"]


def _node_text(node: dict[str, Any]) -> str:
    match node.get("type"):
        case "mrkdwn" | "markdown":
            return str(node["text"])
        case "text" | "plain_text":
            return escape(node["text"], quote=False)
        case "raw_text" | "raw_number":
            return escape(str(node.get("text", node.get("value", ""))), quote=False)
        case "table":
            return "\n".join(" | ".join(_node_text(cell or {}) for cell in row) for row in node["rows"])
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
