"""A message as Slack holds it, made ready to draw. It is read from what arrived, never from the ledger."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from html import unescape
from typing import Any

from briefs.compose.rows import Row, RowKind, Span
from daybook.demo.world import PEOPLE, person_id
from daybook.sandbox.slack.posts import MARKUP

_NAMES = {person_id(name): name.title() for name in PEOPLE}
_BOLD = re.compile(r"^\*([^*]+)\*")
_MARKS: list[tuple[RowKind, str, str]] = [("line", "• ", ""), ("warning", ":warning: ", ""), ("heading", "*", "*")]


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
    replies: list["Message"]
    link_id: str  # as it ends a link
    attachments: list[Attachment]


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
    return Message(author, at, rows, raw["is_hidden"], replies, link_id, attachments)


def _attachment(raw: dict[str, Any]) -> Attachment:
    table = [[cell["text"] for cell in row] for block in raw.get("blocks", ()) for row in block["rows"]]
    title = "Forwarded" if raw.get("is_share") else raw.get("title", "")
    return Attachment(title, raw.get("plain_text") or raw.get("text", ""), table)


def _rows(block: dict[str, Any]) -> list[Row]:
    if block["type"] == "context":
        return [Row("footer", _spans(_BOLD.sub(r"\1", " ".join(element["text"] for element in block["elements"]))))]
    return [_row(line) for line in block["text"]["text"].split("\n")]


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
