"""A channel's messages as the conversations that a model is asked about."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from briefs.attention.messages import Message
from briefs.connectors.slack import context, markup
from briefs.connectors.slack.judging import READERS_OWN, Judging
from briefs.verdicts import Candidate, Earned, Occasion, Skipped, Topic, Verdict
from ledger.models import Bookmark

ENOUGH = 20_000  # of a text


def topics(batch: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> Iterator[Topic]:
    """Each thread is one, with whatever the rules take for its answers in the channel."""
    if bookmark.follow.include == "alerts":
        return
    judging = Judging(batch, bookmark, occasion)
    items = {item.remote_id: item for item in judging.items if item.text}
    said = {one.id: _readable(one, items[one.id]) for one in context.messages(items.values(), occasion.urgent)}
    muted = {ts for ts in said if occasion.mute and occasion.mute.find(markup.prose(items[ts].text))}
    threads: dict[str, list[tuple[Candidate, Verdict]]] = defaultdict(list)
    wanted, keys = {item.id for item in batch}, set()
    for item in map(items.__getitem__, said):
        verdict = judging.verdict(item) if item.at >= bookmark.start else None
        key = verdict.line if isinstance(verdict, Earned) else item.thread or item.remote_id
        threads[key].append((item, verdict))
        if item.id in wanted:
            keys.add(key)

    for key in sorted(keys - muted):
        judged = [(item, verdict) for item, verdict in threads[key] if item.at >= bookmark.start]
        leads = [
            (item, verdict) for item, verdict in judged if verdict is not READERS_OWN and item.remote_id not in muted
        ]
        if not leads:
            continue
        stamps = {item.remote_id for item, _ in threads[key]}
        if (conversation := judging.conversations.get(key)) and conversation.first.id == key:
            stamps.update(reply.id for reply in conversation.replies if reply.id in said)
        shown = sorted(stamps - muted)
        waiting = (pair for pair in leads if isinstance(pair[1], Skipped) and pair[1].look_again)
        yield Topic(
            key,
            [said[ts] for ts in shown],
            [items[ts].id for ts in shown],
            [(item, verdict) for item, verdict in judged if isinstance(verdict, Earned)],
            next(waiting, leads[0]),
            only_if_urgent=bookmark.follow.include == "watched",
        )


def _readable(message: Message, item: Candidate) -> Message:
    return message._replace(text=markup.shown(item.text[:ENOUGH], {person: person for person in message.mentions}))
