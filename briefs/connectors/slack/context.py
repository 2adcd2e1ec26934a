"""The stored messages around those that are being judged, in the shape that `briefs.attention` reads."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from briefs.attention.channel import has_a_crowd
from briefs.attention.cues import HEAD, shortened
from briefs.attention.messages import Message
from briefs.connectors.slack import markup, names
from briefs.connectors.slack.timestamps import from_ts
from briefs.pipeline import candidates
from briefs.rules import Words
from briefs.verdicts import Candidate
from ledger.items import State

BEFORE = 30  # messages, to tell a channel's pace and what a message may be answering
AFTER = 400  # messages, among which an answer or a recovery is looked for
PAGE = 2 * AFTER


def around(batch: Sequence[Candidate], source_id: int) -> list[Candidate]:
    """The batch, with its neighbours in the channel and the whole of their threads."""
    known = {item.remote_id: item for item in batch}
    firsts = sorted({item.thread or item.remote_id for item in batch})
    known.update((item.remote_id, item) for item in _neighbours(firsts, source_id, [item.id for item in batch]))
    if threads := {item.thread or item.remote_id for item in known.values() if item.thread or "latest" in item.data}:
        rest = candidates.in_threads(source_id, sorted(threads), sorted(threads - known.keys()))
        known = {item.remote_id: item for item in rest} | known
    return [known[ts] for ts in sorted(known)]


def _neighbours(firsts: list[str], source_id: int, loaded: list[int]) -> Iterator[Candidate]:
    """A page at a time. One page serves every message that has enough of it after itself, so mostly one is enough."""
    at = 0
    while at < len(firsts):
        page = candidates.top_level_around(source_id, from_ts(firsts[at]), BEFORE, loaded, PAGE)
        yield from page
        if len(page) < PAGE:
            return
        at = max(at + 1, bisect_right(firsts, page[-AFTER].remote_id))


def with_names(said: tuple[Message, ...]) -> tuple[Message, ...]:
    """Only in a crowd do the rules look for typed names. They get those that are stored, so judging calls nobody."""
    if not has_a_crowd(said):
        return said
    known = names.cached({message.author for message in said})
    return tuple(message._replace(name=known.get(message.author, "")) for message in said)


def people_in_a_crowd(page: Sequence[State]) -> set[str]:
    """Whose names `with_names` will want, so that a read can fetch them beforehand."""
    if not any(state.text.startswith("<@") for state in page):
        return set()
    said = sorted(messages(page, Words(())), key=lambda message: message.at)
    return {message.author for message in said if not message.is_bot} if has_a_crowd(said) else set()


def messages(items: Iterable[Candidate | State], urgent: Words) -> Iterator[Message]:
    """What people and bots said, without notices, Daybook's own posts and what is deleted or erased."""
    has_words = bool(urgent)
    for item in items:
        data, text = item.data, item.text
        if item.is_erased or not (author := data.get("user") or data.get("bot")):
            continue
        if (
            len(data) == 1
            and "user" in data
            and not has_words
            and len(text) < HEAD
            and "<" not in text
            and "&" not in text
        ):
            yield Message(item.remote_id, float(item.remote_id), author, text, item.thread)  # most are this plain
            continue
        is_form = "form" in data or "email" in data
        yield Message(
            item.remote_id,
            float(item.remote_id),
            author,
            shortened(markup.plain(text)),
            item.thread,
            "bot" in data and not is_form,
            is_form,
            markup.mentioned(text) if "<" in text else (),
            tuple(data.get("reactions", ())),
            (has_words and urgent.find(markup.prose(text))) or "",
        )
