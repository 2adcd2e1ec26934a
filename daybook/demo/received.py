"""A message as Slack holds it, made ready to draw. It is read from what arrived, never from the ledger."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from html import unescape
from typing import Any

from briefs.compose.rows import Row, RowKind, Span
from daybook.demo.world import PEOPLE, person_id
from daybook.sandbox.slack.posts import MARKUP
from daybook.sandbox.slack.socket_mode import Control, controls_of, initial_of

_NAMES = {person_id(name): name.title() for name in PEOPLE}
_BOLD = re.compile(r"^\*([^*]+)\*")
_TICK = re.compile(r"^:white_check_mark: _(.*)_$")
_INPUT_TYPES = {"timepicker": "time", "datepicker": "date"}
_MARKS: list[tuple[RowKind, str, str]] = [("line", "• ", ""), ("warning", ":warning: ", ""), ("heading", "*", "*")]


@dataclass(frozen=True)
class RowWithControls(Row):
    controls: list[Control] = field(default_factory=list)


@dataclass(frozen=True)
class Attachment:
    title: str
    text: str
    table: list[list[str]]


@dataclass(frozen=True)
class Message:
    author: str  # empty for Daybook
    at: datetime
    rows: list[Row]
    is_hidden: bool
    replies: list[Message]
    link_id: str  # as it ends a link
    attachments: list[Attachment]
    ts: str


def message(raw: dict[str, Any]) -> Message:
    if blocks := raw.get("blocks"):
        rows = [row for block in blocks for row in _rows(block)]
        if rows[0].kind == "heading":
            rows[0] = Row("title", rows[0].spans)
    else:
        rows = [Row("note", _spans(_BOLD.sub(r"\1", line))) for line in raw["text"].splitlines()]
    author = raw.get("username") or _NAMES.get(raw["user"], "")
    replies = [message(reply) for reply in raw.get("replies", [])]
    at, link_id = datetime.fromtimestamp(float(raw["ts"]), UTC), f"p{raw['ts'].replace('.', '')}"
    attachments = [_attachment(one) for one in (*raw.get("attachments", ()), *raw.get("files", ()))]
    return Message(author, at, rows, raw["is_hidden"], replies, link_id, attachments, raw["ts"])


def home_block(block: dict[str, Any]) -> dict[str, object]:
    """One block of a Home tab."""
    match block["type"]:
        case "header":
            return {"title": block["text"]["text"]}
        case "actions":
            return {"controls": list(controls_of(block))}
        case "input":
            element = block["element"]
            return {
                "name": element["action_id"],
                "label": block["label"]["text"],
                "type": _INPUT_TYPES.get(element["type"], "text"),
                "options": {option["value"]: option["text"]["text"] for option in element.get("options", ())},
                "held": initial_of(element),
            }
    return {"rows": _rows(block)}


def _attachment(raw: dict[str, Any]) -> Attachment:
    table = [[cell["text"] for cell in row] for block in raw.get("blocks", ()) for row in block["rows"]]
    title = "Forwarded" if raw.get("is_share") else raw.get("title", "")
    return Attachment(title, raw.get("plain_text") or raw.get("text", ""), table)


def _rows(block: dict[str, Any]) -> list[Row]:
    if block["type"] == "context":
        return [Row("footer", _spans(_BOLD.sub(r"\1", " ".join(element["text"] for element in block["elements"]))))]
    *rows, last = [_row(_TICK.sub(r"✓ \1", line)) for line in block.get("text", {"text": ""})["text"].split("\n")]
    return [*rows, RowWithControls(last.kind, last.spans, controls=list(controls_of(block)))]


def _row(line: str) -> Row:
    for kind, opening, closing in _MARKS:
        if line.startswith(opening) and line.endswith(closing):
            return Row(kind, _spans(line.removeprefix(opening).removesuffix(closing)))
    return Row("note", _spans(line))


def _spans(text: str) -> list[Span]:
    first, *rest = MARKUP.split(text)
    spans = [Span(unescape(first))]
    for target, label, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if target.startswith("@"):
            spans.append(Span(f"@{_NAMES.get(target[1:], target[1:])}", mention=target[1:]))
        else:
            spans.append(Span(unescape(label or target), unescape(target)))
        spans.append(Span(unescape(after)))
    return spans
