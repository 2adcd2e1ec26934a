"""A channel's messages as the conversations that a model is asked about."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from briefs.attention.channel import Channel
from briefs.attention.conversations import NEXT, ON_SUBJECT_REACH
from briefs.attention.cues import cues_of
from briefs.attention.messages import Message
from briefs.connectors.slack import context, markup
from briefs.connectors.slack.judging import READERS_OWN, Conversations, Judging
from briefs.verdicts import Candidate, Earned, Occasion, Skipped, Topic, Verdict
from ledger.models import Bookmark

ENOUGH = 20_000  # of a text
MOST_FOLLOW_UPS = 10


def topics(
    batch: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion, shared: Conversations
) -> Iterator[Topic]:
    """Each thread is one, with whatever the rules take for its answers in the channel."""
    if bookmark.follow.include == "alerts":
        return
    judging = Judging(batch, bookmark, occasion, shared)
    items = {item.remote_id: item for item in judging.items if item.text}
    messages = list(context.messages(items.values(), occasion.urgent))
    said = {one.id: _readable(one, items[one.id]) for one in messages}
    muted = {ts for ts in said if occasion.mute and occasion.mute.find(markup.prose(items[ts].text))}
    threads: dict[str, list[tuple[Candidate, Verdict]]] = defaultdict(list)
    wanted, keys = {item.id for item in batch}, set()
    for item in map(items.__getitem__, said):
        verdict = judging.verdict(item) if item.at >= bookmark.start else None
        key = verdict.line if isinstance(verdict, Earned) else item.thread or item.remote_id
        threads[key].append((item, verdict))
        if item.id in wanted:
            keys.add(key)

    channel = Channel([one for one in messages if not one.thread and one.id not in muted])
    places = {one.id: at for at, one in enumerate(channel.messages)}

    def follow_ups(key: str, shown: Sequence[str]) -> list[tuple[int, Message]]:
        later = [ts for ts in _may_settle(channel, places[key]) if ts not in shown] if key in places else []
        return [(items[ts].id, said[ts]) for ts in later[:MOST_FOLLOW_UPS]]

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
            follow_ups=partial(follow_ups, key, shown),
        )


def _may_settle(channel: Channel, at: int) -> Iterator[str]:
    """Later messages that name its author, share its subject or end something. The model does the judging."""
    addressed = set(channel.addressed_after(at, NEXT))
    for other, message in enumerate(channel.messages[at + 1 : at + 1 + context.AFTER], at + 1):
        shared, is_soon = channel.shared(at, other), channel.seconds(at, other) < ON_SUBJECT_REACH
        is_an_end = not cues_of(message.text).isdisjoint(("done", "did", "withdrawn"))
        is_near = other in addressed or (is_an_end and (shared or other == at + 1))
        if (is_soon and is_near) or (shared > 1 and (is_soon or is_an_end)):
            yield message.id


def _readable(message: Message, item: Candidate) -> Message:
    return message._replace(text=markup.shown(item.text[:ENOUGH], {person: person for person in message.mentions}))
