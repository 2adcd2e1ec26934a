"""The words of a message's line, and of an alert channel's."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from briefs.attention import bot_alerts, cues, matters, turns
from briefs.attention.messages import Message
from briefs.compose.layout import Note
from briefs.compose.rows import Span, joined
from briefs.compose.sections import Section
from briefs.compose.text import counted, excerpt
from briefs.connectors.slack import markup, names
from briefs.connectors.slack.names import Names
from briefs.connectors.slack.spelling import permalink
from briefs.connectors.slack.timestamps import from_ts
from briefs.rules import Words
from briefs.verdicts import Occasion
from ledger.models import Bookmark, Entry, Item, Source

QUOTE, REPLY_QUOTE, ALERT_QUOTE, NAME = 120, 70, 60, 40
ENOUGH = 4000  # of a text, to find a quote in
ALERT_MEMORY = timedelta(days=7)
ALERT_GROUPS = 3
ALERT_TEXT = 400  # of an alert, to find its name and its status in
LAST_REPLIES = 20  # among which one that says something is looked for
_CAPTIONS = {"notice": "(a notice)", "own": "(a post of Daybook’s)", "deleted": "(deleted)"}
_CONVERSATIONS = (Section.URGENT, Section.UNANSWERED, Section.DEADLINE, Section.FIRING)


def lines(leads: Sequence[Entry], directory: Names, occasion: Occasion) -> list[list[Span]]:
    threads, starts = _replies(leads), _starts(leads)
    replies = [threads.get((lead.item.source_id, lead.topic), []) for lead in leads]
    latest = [_last_word(lead.item, thread) for lead, thread in zip(leads, replies, strict=True)]
    quoted = [*(lead.item for lead in leads), *filter(None, latest), *starts.values()]
    ids = {one for item in quoted for one in markup.named_ids(item.text[:ENOUGH])}
    known = directory.of(ids | {person for item in quoted if (person := _person(item))})
    return [
        joined([_opening(lead, known, occasion), _start(lead, starts, known), _since(lead, len(thread), last, known)])
        for lead, thread, last in zip(leads, replies, latest, strict=True)
    ]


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


def _starts(leads: Sequence[Entry]) -> dict[tuple[int, str], Item]:
    """The first message of each conversation that a later one stands for. "Still broken" says little without it."""
    later = [lead for lead in leads if lead.section in _CONVERSATIONS and lead.topic != lead.item.remote_id]
    if not later:
        return {}
    sources, stamps = {lead.item.source_id for lead in later}, {lead.topic for lead in later}
    found = Item.objects.filter(source__in=sources, remote_id__in=stamps).exclude(text="")
    return {(item.source_id, item.remote_id): item for item in found}


def _last_word(item: Item, replies: Sequence[Item]) -> Item | None:
    """The last reply that says something. One whose text was erased may have."""
    later = [reply for reply in replies[-LAST_REPLIES:] if reply.at > item.at]
    saying = (one for one in reversed(later) if one.is_erased or turns.says_something(markup.plain(one.text[:ENOUGH])))
    return next(saying, None)


def _opening(lead: Entry, known: Mapping[str, str], occasion: Occasion) -> list[Span]:
    item, source = lead.item, lead.bookmark.source
    words = markup.shown(cues.shortened(item.text), known)
    if lead.section != Section.FLAGGED:
        words = matters.asking_sentence(words, QUOTE)
    elif len(words) > QUOTE and (watch := occasion.at(lead.bookmark.follow).watch).find(markup.prose(item.text)):
        words = _from_watch_word(markup.shown(item.text, known), watch)
    url = link(item, source) if item.thread else permalink(source.url, lead.topic)
    return [Span(f"{excerpt(source.name, 81)}, {_author(item, known)}: "), Span(_in_quotes(words, QUOTE), url)]


def _from_watch_word(words: str, watch: Words) -> str:
    """The text from the first sentence that has one, unless the quote would show it anyway."""
    if watch.find(words[: QUOTE - 20]):
        return words
    sentences = re.split(r"(?<=[.!?])\s+|\n", words)
    return "\n".join(next((sentences[n : n + 5] for n, one in enumerate(sentences) if watch.find(one)), sentences))


def _start(lead: Entry, starts: Mapping[tuple[int, str], Item], known: Mapping[str, str]) -> list[Span]:
    if lead.section in _CONVERSATIONS and (start := starts.get((lead.item.source_id, lead.topic))):
        return [Span(f"after {_asking(start, known, QUOTE)}")]
    return []


def _since(lead: Entry, count: int, last: Item | None, known: Mapping[str, str]) -> list[Span]:
    if not last:
        if count and not lead.item.thread:
            return [Span(counted(count, "reply", "replies"))]
        return [Span("in a thread")] if lead.item.thread and lead.section not in _CONVERSATIONS else []
    said = f"from {_author(last, known)}" + ("" if last.is_erased else f": {_asking(last, known, REPLY_QUOTE)}")
    return [Span(f"{count:,} replies, latest {said}" if count > 1 else f"1 reply {said}")]


def _person(item: Item) -> str:
    return str(item.data.get("requester") or ("" if "bot" in item.data else item.data.get("user", "")))


def _author(item: Item, known: Mapping[str, str]) -> str:
    return excerpt(known.get(_person(item)) or item.data.get("bot") or "someone", NAME)


def _quote(text: str, known: Mapping[str, str], most: int) -> str:
    return _in_quotes(markup.shown(text[:ENOUGH], known), most)


def _asking(item: Item, known: Mapping[str, str], most: int) -> str:
    return _in_quotes(matters.asking_sentence(markup.shown(cues.shortened(item.text), known), most), most)


def _in_quotes(text: str, most: int) -> str:
    words = excerpt(markup.on_one_line(text[:ENOUGH]), most)
    return f"“{words}”" if words else "(no text)"


def link(item: Item, source: Source) -> str:
    return permalink(source.url, item.remote_id, item.thread)


def caption(item: Item) -> str:
    if flag := next((flag for flag in _CAPTIONS if flag in item.data), None):
        return _CAPTIONS[flag]
    text = item.text[:ENOUGH]
    ids = markup.named_ids(text)
    return _quote(text, names.cached(ids) if ids else {}, QUOTE)


def alert_note(bookmark: Bookmark) -> Note | None:
    """One line for all of a channel's alerts. It names those still firing, and kinds not seen for a week."""
    owed = bookmark.entries.filter(state=Entry.State.OWED, section=Section.NOTE, item__is_erased=False)
    ids, said = [], []
    for pk, ts, text in owed.order_by("since").values_list("pk", "item__remote_id", "item__text").iterator():
        ids.append(pk)
        said.append(Message(ts, float(ts), "", markup.plain(text[:ALERT_TEXT]), is_bot=True))
    if not ids:
        return None
    source, began = bookmark.source, from_ts(said[0].id)
    followed = bot_alerts.follow(said)
    firing = [(alert.messages[-1].id, len(alert.messages)) for alert in followed if not alert.recovery]
    resolved = len(followed) - len(firing)
    with_status = {one.id for alert in followed for one in (*alert.messages, alert.recovery) if one}
    new = _new_kinds([one for one in said if one.id not in with_status], source, began)
    parts = [
        [Span(excerpt(source.name, 81), source.url), Span(f": {counted(len(ids), 'message')}")],
        _named("still firing", firing, source),
        _named("new", new, source),
        [Span(f"{resolved:,} resolved")] if resolved else [],
    ]
    spans = joined(parts, Span("; ")) if followed or new else [*parts[0], Span(", none of a new kind")]
    return Note(spans, ids, began)


def _new_kinds(said: Sequence[Message], source: Source, began: datetime) -> list[tuple[str, int]]:
    """The latest message of each, and how many there were."""
    if not said:
        return []
    before = source.items.filter(at__gte=began - ALERT_MEMORY, at__lt=began, thread="")
    seen = {_group(markup.plain(text[:ALERT_TEXT])) for text in before.values_list("text", flat=True).iterator()}
    counts, latest = Counter[str](), {}
    for message in said:
        counts[group := _group(message.text)] += 1
        latest[group] = message.id
    return [(latest[group], count) for group, count in counts.items() if group not in seen]


def _named(label: str, found: Sequence[tuple[str, int]], source: Source) -> list[Span]:
    """The commonest few, each quoted from its latest message, which has its latest value."""
    if not (commonest := sorted(found, key=lambda pair: -pair[1])[:ALERT_GROUPS]):
        return []
    texts = dict(source.items.filter(remote_id__in=dict(commonest)).values_list("remote_id", "text"))
    named = [
        [
            Span(_quote(_title(texts[ts]), {}, ALERT_QUOTE), permalink(source.url, ts)),
            *([Span(f" ×{count}")] if count > 1 else []),
        ]
        for ts, count in commonest
    ]
    others = [Span(f"{len(found) - ALERT_GROUPS} more")] if len(found) > ALERT_GROUPS else []
    return [Span(f"{label}: "), *joined([*named, others], Span(", "))]


def _title(text: str) -> str:
    return text[:ENOUGH].strip().partition("\n")[0]


def _group(text: str) -> str:
    return re.sub(r"\d+(?:[.,:]\d+)*", "0", re.sub(r"https?://\S+", "", _title(text))[:200]).casefold()
