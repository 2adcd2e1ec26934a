"""The words of a message's line, and of an alert channel's."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from briefs.compose.layout import Note
from briefs.compose.rows import DOT, Span, joined
from briefs.compose.sections import Section
from briefs.compose.text import counted, excerpt
from briefs.connectors.slack import markup, names
from briefs.connectors.slack.names import Names
from briefs.connectors.slack.spelling import permalink
from ledger.models import Bookmark, Entry, Item, Source

QUOTE, REPLY_QUOTE, ALERT_QUOTE, NAME = 120, 70, 60, 40
ENOUGH = 4000  # of a text, to find a quote in
ALERT_MEMORY = timedelta(days=7)
ALERT_GROUPS = 3


def lines(leads: Sequence[Entry], directory: Names) -> list[list[Span]]:
    replies = _replies(leads)
    quoted = [lead.item for lead in leads] + [thread[-1] for thread in replies.values()]
    ids = {one for item in quoted for one in markup.named_ids(item.text[:ENOUGH])}
    known = directory.of(ids | {item.data["user"] for item in quoted if "user" in item.data and "bot" not in item.data})
    return [_line(lead, replies.get((lead.item.source_id, lead.topic), []), known) for lead in leads]


def _replies(leads: Sequence[Entry]) -> dict[tuple[int, str], list[Item]]:
    """Each lead's thread, oldest first, without what was deleted."""
    wanted = {(lead.item.source_id, lead.topic) for lead in leads if lead.item.thread or "latest" in lead.item.data}
    if not wanted:
        return {}
    found: dict[tuple[int, str], list[Item]] = {}
    sources, threads = map(set, zip(*wanted, strict=True))
    for reply in Item.objects.filter(source__in=sources, thread__gt="", thread__in=threads).order_by("at"):
        if "user" in reply.data or "bot" in reply.data:
            found.setdefault((reply.source_id, reply.thread), []).append(reply)
    return found


def _line(lead: Entry, replies: list[Item], known: Mapping[str, str]) -> list[Span]:
    item, source = lead.item, lead.bookmark.source
    spans = [
        Span(f"{excerpt(source.name, 81)}, {_author(item, known)}: "),
        Span(_quote(item.text, known, QUOTE), link(item, source)),
    ]
    if replies and replies[-1].at > item.at:
        latest = f"from {_author(replies[-1], known)}"
        latest += "" if replies[-1].is_erased else f": {_quote(replies[-1].text, known, REPLY_QUOTE)}"
        spans += [DOT, Span(f"{len(replies):,} replies, latest {latest}" if replies[1:] else f"1 reply {latest}")]
    elif item.thread:
        spans += [DOT, Span("in a thread")]
    return spans


def _author(item: Item, known: Mapping[str, str]) -> str:
    return excerpt(item.data.get("bot") or known.get(item.data.get("user", "")) or "someone", NAME)


def _quote(text: str, known: Mapping[str, str], most: int) -> str:
    words = excerpt(markup.shown(text[:ENOUGH], known), most)
    return f"“{words}”" if words else "(no text)"


def link(item: Item, source: Source) -> str:
    return permalink(source.url, item.remote_id, item.thread)


def caption(item: Item) -> str:
    text = item.text[:ENOUGH]
    ids = markup.named_ids(text)
    return _quote(text, names.cached(ids) if ids else {}, QUOTE)


def alert_note(bookmark: Bookmark) -> Note | None:
    """One line for all of a channel's alerts, naming the commonest that have not been seen for a week."""
    owed = bookmark.entries.filter(state=Entry.State.OWED, section=Section.NOTE, item__is_erased=False)
    owed = owed.order_by("since")
    ids, counts = [], Counter[str]()
    first: dict[str, tuple[str, datetime, str]] = {}
    for pk, ts, at, text in owed.values_list("pk", "item__remote_id", "since", "item__text").iterator():
        ids.append(pk)
        counts[group := _group(text)] += 1
        first.setdefault(group, (ts, at, _title(text)))
    if not ids:
        return None
    source, began = bookmark.source, min(at for _, at, _ in first.values())
    before = source.items.filter(at__gte=began - ALERT_MEMORY, at__lt=began, thread="")
    seen = set(map(_group, before.values_list("text", flat=True).iterator()))
    new = [(first[group], count) for group, count in counts.most_common() if group not in seen]
    named = [
        [Span(_quote(title, {}, ALERT_QUOTE), permalink(source.url, ts)), *([Span(f" ×{count}")] if count > 1 else [])]
        for (ts, _, title), count in new[:ALERT_GROUPS]
    ]
    others = [Span(f"{len(new) - ALERT_GROUPS} more")] if len(new) > ALERT_GROUPS else []
    news = [Span("; new: "), *joined([*named, others], Span(", "))] if new else [Span(", none of a new kind")]
    count = Span(f": {counted(len(ids), 'message')}")
    return Note([Span(excerpt(source.name, 81), source.url), count, *news], ids, began)


def _title(text: str) -> str:
    return text[:ENOUGH].strip().partition("\n")[0]


def _group(text: str) -> str:
    return re.sub(r"\d+(?:[.,:]\d+)*", "0", markup.shown(_title(text), {})[:200]).casefold()
