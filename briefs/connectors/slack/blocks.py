"""An edition as a Slack message. Text stays text: it is escaped, and `verbatim` keeps Slack from linking it."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from briefs.compose.layout import Room
from briefs.compose.rows import Row, Span
from briefs.compose.text import excerpt
from briefs.connectors.slack import controls

EVENT_TYPE = "daybook_edition"
BLOCK_PREFIX = "daybook:"
LONGEST_SECTION = 2900
LONGEST_QUIET_NOTE = 120
NOTIFICATION = 200
_NO_MARKUP = str.maketrans("*_~<>&", "      ")
_MARKS = {"line": "• {}", "warning": ":warning: {}", "heading": "*{}*", "title": "*{}*"}

LINE_MENU, UNDO = "line", "undo"
CHOICES = {
    "done": "Done",
    "tomorrow": "Snooze until tomorrow",
    "next_week": "Snooze until next week",
    "not_useful": "Not useful",
}
LONGEST_MARK = 90
MENU_SIZE = 2 * LONGEST_MARK  # its labels, or else the mark and Undo that take their place
# A line with a menu is a block, and a message takes 50. So sized, 33 lines fill it, which leaves blocks for the rest.
LEAST_WITH_MENU = 275


class Mark(NamedTuple):
    """What somebody chose in a line's menu."""

    dismissal_id: int
    words: str


def _escaped(text: str) -> str:
    # A backtick could open a code span that swallows a link.
    return escape(text, quote=False).replace("`", "'")


def _span(span: Span) -> str:
    if span.mention:
        return f"<@{span.mention}>"
    return f"<{_escaped(span.url).replace('|', '%7C')}|{_escaped(span.text)}>" if span.url else _escaped(span.text)


def markup(row: Row) -> str:
    return _MARKS.get(row.kind, "{}").format("".join(map(_span, row.spans)))


def _size(text: str) -> int:
    """A row's length in UTF-16 units, which is how Slack counts."""
    return len(text.encode("utf-16-le", "replace")) // 2 + 1


ROOM = Room(lambda row: _size(markup(row)), post=10_000, overflow=10_000, has_threads=True)


def _size_with_menu(row: Row) -> int:
    return max(ROOM.size(row) + MENU_SIZE, LEAST_WITH_MENU) if row.entry_id else ROOM.size(row)


ROOM_WITH_MENUS = Room(_size_with_menu, ROOM.post, ROOM.overflow, has_threads=True)


def payload(rows: Sequence[Row], key: str, marks: Mapping[int, Mark] | None = None) -> dict[str, Any]:
    """With `marks`, by entry id, each line has a menu. The rows must then have been laid out in `ROOM_WITH_MENUS`."""
    blocks = _one_line(rows) if _is_quiet(rows) else sections(rows, marks)
    # The key goes in twice, since Slack may drop metadata with only a warning.
    blocks[0]["block_id"] = BLOCK_PREFIX + key
    return {
        "text": _escaped(_notification(rows)),
        "blocks": blocks,
        "metadata": {"event_type": EVENT_TYPE, "event_payload": {"key": key}},
        "mrkdwn": False,
        "parse": "none",
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _text(text: str) -> dict[str, Any]:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _section(text: str) -> dict[str, Any]:
    """Without `expand`, Slack folds all but the first few lines behind "Show more"."""
    return {"type": "section", "text": _text(text), "expand": True}


def _is_quiet(rows: Sequence[Row]) -> bool:
    return [row.kind for row in rows] == ["title", "note", "footer"] and len(rows[1].text) <= LONGEST_QUIET_NOTE


def _one_line(rows: Sequence[Row]) -> list[dict[str, Any]]:
    title, note, footer = map(markup, rows)
    return [{"type": "context", "elements": [_text(f"{title} {note}"), _text(footer)]}]


def sections(rows: Sequence[Row], marks: Mapping[int, Mark] | None = None) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    previous = ""
    for row in rows:
        text = markup(row)
        if marks is not None and row.entry_id:
            blocks.append(_with_menu(text, row.entry_id, marks.get(row.entry_id)))
        elif row.kind == "footer":
            blocks.append({"type": "context", "elements": [_text(text)]})
        elif _continues(previous, row) and _size(joined := f"{blocks[-1]['text']['text']}\n{text}") < LONGEST_SECTION:
            blocks[-1] = _section(joined)
        else:
            blocks.append(_section(text))
        previous = "" if "accessory" in blocks[-1] else row.kind
    return blocks


def _with_menu(text: str, line: int, mark: Mark | None) -> dict[str, Any]:
    if mark:
        # The name is of its owner's choosing, so it gets no markup and no more room than was kept for it.
        words = _escaped(excerpt(mark.words.translate(_NO_MARKUP), LONGEST_MARK))
        text, choices = f"{text}\n:white_check_mark: _{words}_", {f"{UNDO}:{mark.dismissal_id}": "Undo"}
    else:
        choices = {f"{choice}:{line}": label for choice, label in CHOICES.items()}
    return _section(text) | {"accessory": controls.menu(LINE_MENU, choices)}


def _notification(rows: Sequence[Row]) -> str:
    """What a phone's screen shows: the title and the first line. A word joiner keeps a quoted "@" from pinging."""
    if rows[0].kind != "title":
        return "More from this brief"
    lead = next(row for kind in ("line", "warning", "note", "footer", "title") for row in rows if row.kind == kind)
    return f"{rows[0].text}: {excerpt(lead.text, NOTIFICATION)}".replace("@", "@\u2060")


def _continues(previous: str, row: Row) -> bool:
    return row.kind == previous or (previous, row.kind) == ("heading", "line")


def key_of(message: dict[str, Any]) -> str:
    """A message's key. It is never taken from the text, which Slack rewrites and which quotes other people."""
    metadata = message.get("metadata") or {}
    if metadata.get("event_type") == EVENT_TYPE and (key := (metadata.get("event_payload") or {}).get("key")):
        return str(key)
    ids = (str(block.get("block_id", "")) for block in message.get("blocks") or ())
    return next((one.removeprefix(BLOCK_PREFIX) for one in ids if one.startswith(BLOCK_PREFIX)), "")
