"""In a crowded channel with no threads: how likely it is that a message opens a conversation which nobody joins.

This is a logistic regression. training.py makes its weights, which are in crowds.json.
"""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from briefs.attention.channel import MINUTE, Channel
from briefs.attention.cues import EDGE, cues_of, word_set, words_of

WEIGHTS = Path(__file__).with_name("crowds.json")
LIKELY, LIKELY_WITHOUT_A_MARK = 0.25, 0.9
_NAMES_SOMEONE = re.compile(r"[^\s:,]{2,20}[:,] ")
_GOES_ON = word_set("and but so or ok okay oh well also then like yes yeah no hmm right now because")
_REACTS = word_set("ok okay k oh ah yes yeah yep no nope thanks thank thx ty cool hmm lol right well")
_OWN_CUES = frozenset({"mark", "request", "question", "trouble", "greeting", "thanks", "joke", "answer", "bump"})


def is_left_alone(channel: Channel, at: int) -> bool:
    weights, message = _weights(), channel.messages[at]
    has_mark = "mark" in cues_of(message.text)
    if not has_mark and (message.mentions or any(other < at + 10 for other in channel.addressed_after(at, 1))):
        return False  # it would hardly reach the higher bar, and the features are costly
    odds = math.exp(sum(weights.get(feature, 0.0) for feature in features(channel, at)))
    return odds / (1 + odds) >= (LIKELY if has_mark else LIKELY_WITHOUT_A_MARK)


def why_not(channel: Channel, at: int) -> str:
    """The plainest of the signs that it has company."""
    if any(channel.seconds(at, other) < 30 * MINUTE for other in channel.addressed_after(at, 1)):
        return "somebody answered its author in the channel"
    return "it reads as part of a conversation that was going on in the channel"


def features(channel: Channel, at: int) -> set[str]:
    groups = (_wording, _before, _after, _others, _partners, _new_words, _unnamed_replies)
    return {"always"}.union(*(group(channel, at) for group in groups))


def _wording(channel: Channel, at: int) -> Iterator[str]:
    message = channel.messages[at]
    cues, words = cues_of(message.text), [word for word in words_of(message.text) if word not in (EDGE, "?")]
    yield from (f"has the cue {cue}" for cue in cues & _OWN_CUES)
    yield f"has {_band(len(words), (3, 6, 10, 20))} words"
    yield f"has {_band(len(channel.subjects(at)), (1, 2, 4))} subject words"
    if message.mentions or message.text.startswith("@"):
        yield "mentions somebody"
    elif _NAMES_SOMEONE.match(message.text) and "greeting" not in cues:
        yield "starts like a name"
    if words and words[0] in _GOES_ON:
        yield "starts as if going on"
    for name, some in (("you", {"you", "your", "u"}), ("I", {"i", "my", "im"}), ("that", {"that", "it", "this"})):
        if not some.isdisjoint(words):
            yield f"says {name}" + (" in few words" if len(words) < 10 else "")


def _before(channel: Channel, at: int) -> Iterator[str]:
    own, addressed = _within_an_hour(channel, at, channel.own_before(at, 6)), channel.addressed_before(at, 1)
    if not own:
        yield "its author is new"
    else:
        earlier, is_bare = channel.messages[own[-1]], len(channel.subjects(own[-1])) < 2
        yield f"its author {'said little' if is_bare else 'spoke'} {_minutes(channel, own[-1], at)} before"
        yield f"its author had spoken {_band(len(own), (2, 5))} times"
        yield f"its author spoke {_band(at - own[-1], (2, 4, 8, 40))} messages before"
        if all(len(channel.subjects(other)) < 2 for other in own):
            yield "its author had said nothing of substance"
        if addressed and addressed[0] > own[-1]:
            yield f"its author was spoken to {_band(at - addressed[0], (4, 10))} messages before, and had not replied"
        if channel.seconds(own[-1], at) < 10 * MINUTE:
            length = _band(len(channel.subjects(own[-1])), (1, 6))
            yield f"its author said {length} subject words {_band(at - own[-1], (2, 4, 10))} messages before"
        if earlier.mentions:
            yield "its author was talking to somebody"
        if shared := max(channel.shared(other, at) for other in own):
            yield f"shares {_band(shared, (2, 4))} words with what its author said"
            if 2 * shared > len(channel.subjects(at)):
                yield "repeats what its author said"
        if any("mark" in cues_of(channel.messages[other].text) for other in own[-2:]):
            yield "its author had just asked something"
        if "thanks" in cues_of(earlier.text):
            yield "its author had just said thanks"
    if _within_an_hour(channel, at, addressed):
        yield f"its author was addressed {_minutes(channel, addressed[0], at)} before"
        if any(channel.shared(other, at) for other in channel.addressed_before(at, 2)):
            yield "takes up words that were addressed to its author"


def _after(channel: Channel, at: int) -> Iterator[str]:
    own = _within_an_hour(channel, at, channel.own_after(at, 6))
    addressed = _within_an_hour(channel, at, channel.addressed_after(at, 4))
    addressed = [other for other in addressed if "echo" not in cues_of(channel.messages[other].text)]
    if addressed:
        yield f"its author is addressed {_minutes(channel, at, addressed[0])} after"
        yield f"its author is addressed {_band(addressed[0] - at, (6, 15, 40))} messages after"
        yield f"its author is addressed {_band(len(addressed), (2, 4))} times"
        if any(channel.shared(at, other) for other in addressed):
            yield "its author is addressed on its subject"
        yield from _first_address(channel, at, addressed[0], [other for other in own if other < addressed[0]])
    else:
        yield "its author is not addressed after"
    prefix = "addressed, its author" if addressed else "unaddressed, its author"
    if not own:
        yield f"{prefix} says no more"
        return
    yield f"{prefix} speaks {_minutes(channel, at, own[0])} after"
    soon = [other for other in own if channel.seconds(at, other) < 12 * MINUTE]
    yield f"{prefix} soon speaks {_band(len(soon), (1, 2, 4))} times"
    for other in soon:
        message, cues = channel.messages[other], cues_of(channel.messages[other].text)
        if message.mentions:
            yield f"{prefix} soon talks to somebody"
        if cues & {"thanks", "done", "withdrawn"}:
            yield f"{prefix} soon thanks or settles"
        if "bump" in cues or 2 * channel.shared(at, other) > len(channel.subjects(at)):
            yield f"{prefix} soon repeats it"
        elif "answer" in cues:
            yield f"{prefix} soon answers somebody"


def _first_address(channel: Channel, at: int, address: int, between: list[int]) -> Iterator[str]:
    """The first message to its author may answer it, or what its author has said `between` the two."""
    yield f"its author speaks {_band(len(between), (1, 2, 4))} times before being addressed"
    if asked := [other for other in between if "mark" in cues_of(channel.messages[other].text)]:
        yield f"its author first asks {'again' if channel.shared(at, asked[-1]) else 'something else'}"
    if between:
        last = between[-1]
        what = "its subject" if channel.shared(at, last) else "little" if len(channel.subjects(last)) < 3 else "another"
        when = "at once" if channel.seconds(at, last) < 2 * MINUTE else "later"
        yield f"before being addressed, its author speaks of {what} {when}"
    if any(channel.messages[other].mentions for other in between):
        yield "its author first talks to somebody"
    if any(channel.shared(other, address) > channel.shared(at, address) for other in between):
        yield "its author is addressed on a later subject"
    for cue in cues_of(channel.messages[address].text) & {"mark", "thanks"}:
        yield f"its author is addressed with the cue {cue}"


def _partners(channel: Channel, at: int) -> Iterator[str]:
    """Whom its author was talking with, and whom they turn to next."""
    messages, author = channel.messages, channel.messages[at].author
    own, addressed = channel.own_before(at, 6), channel.addressed_before(at, 6)
    partners = {name for one in _within_an_hour(channel, at, own) for name in messages[one].mentions}
    partners.update(messages[one].author for one in _within_an_hour(channel, at, addressed))
    if any(one.author in partners and not one.mentions for one in messages[at + 1 : at + 10]):
        yield "its author's partner soon speaks to nobody by name"
    if any(messages[one].author in partners for one in channel.addressed_after(at, 1)):
        yield "its author is next addressed by a partner"
    if any(messages[one].author not in partners and one < at + 25 for one in channel.addressed_after(at, 4)):
        yield f"its author, who has {'a' if partners else 'no'} partner, is soon addressed by somebody new"
    turn = next((one for one in channel.own_after(at, 4) if messages[one].mentions), None)
    if turn is None or channel.seconds(at, turn) > 15 * MINUTE:
        return
    name = messages[turn].mentions[0]
    said = [one for one in messages[at + 1 : min(turn, at + 60)] if one.author == name]
    if any(author in one.mentions for one in said):
        how = "has addressed them"
    elif any(not one.mentions for one in said):
        how = "has asked something" if "?" in said[0].text and len(said[0].text) > 50 else "has spoken"
    else:
        how = "has addressed others" if said else "has been silent"
    yield f"its author turns to {'a partner' if name in partners else 'somebody new'} who {how}"


def _new_words(channel: Channel, at: int) -> Iterator[str]:
    """A new conversation brings words that the channel was not using, and whoever joins it takes them up."""
    messages, author = channel.messages, channel.messages[at].author
    new = channel.subjects(at).difference(*map(channel.subjects, range(max(at - 40, 0), at)))
    yield f"brings {_band(len(new), (1, 2, 4, 7))} new words"
    yield f"{_band(len({one.author for one in messages[max(at - 20, 0) : at + 20]}), (7, 11, 16))} people are talking"
    for other in range(at + 1, min(at + 25, len(messages))):
        message = messages[other]
        if message.author != author and not new.isdisjoint(channel.subjects(other)):
            whom = "its author" if author in message.mentions else "another" if message.mentions else "nobody"
            yield f"a message to {whom} takes up its new words" + (" soon" if other < at + 8 else "")


def _others(channel: Channel, at: int) -> Iterator[str]:
    author = channel.messages[at].author
    yield f"{_band(channel.following(at, 5 * MINUTE), (3, 10, 25))} messages follow"
    for other in range(max(at - 8, 0), min(at + 13, len(channel.messages))):
        message = channel.messages[other]
        if message.author == author or channel.seconds(at, other) > 6 * MINUTE:
            continue
        if other < at:
            if channel.shared(at, other):
                yield "somebody has just spoken of its subject"
        elif not message.mentions:
            cues = cues_of(message.text)
            is_regular = any(channel.messages[one].mentions for one in channel.own_before(other, 5))
            who = "a regular" if is_regular else "somebody"
            if shared := channel.shared(at, other):
                yield f"{who} then uses {_band(shared, (2,))} of its words"
            if other <= at + 4:
                if message.text.startswith("!"):
                    yield "somebody soon calls a bot"
                elif "answer" in cues:
                    yield f"{who} soon says what reads as an answer"
                elif is_regular:
                    yield "a regular soon speaks to nobody by name"


def _unnamed_replies(channel: Channel, at: int) -> Iterator[str]:
    """A reply that names nobody shows in whose words it uses, and in how the asker takes it."""
    messages, author = channel.messages, channel.messages[at].author
    for other in range(at + 1, min(at + 13, len(messages))):
        message = messages[other]
        if message.author == author or message.mentions or channel.seconds(at, other) > 6 * MINUTE:
            continue
        rivals = (one for one in range(max(other - 12, 0), other) if messages[one].author != author)
        if (shared := channel.shared(at, other)) and all(channel.shared(one, other) < shared for one in rivals):
            yield "a message to nobody fits it better than any other"
        if other < at + 4 and (words := set(words_of(message.text))).isdisjoint(("i", "my", "im", "anyone")):
            yield "somebody soon speaks of " + ("a thing" if words.isdisjoint(("you", "your", "u")) else "“you”")
    for other in channel.own_after(at, 1):
        is_unnamed = other > at + 1 and not messages[other].mentions and channel.seconds(at, other) < 10 * MINUTE
        if is_unnamed and words_of(messages[other].text)[1] in _REACTS:
            yield "its author next reacts to somebody"


def _within_an_hour(channel: Channel, at: int, places: list[int]) -> list[int]:
    return [other for other in places if channel.seconds(at, other) < 60 * MINUTE]


def _minutes(channel: Channel, one: int, other: int) -> str:
    return f"{_band(channel.seconds(one, other) / MINUTE, (1.5, 4, 10, 25))} minutes"


def _band(value: float, limits: tuple[float, ...]) -> str:
    at = bisect_right(limits, value)
    return f"under {limits[at]}" if at < len(limits) else f"{limits[-1]} or more"


@cache
def _weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS.read_text()))
