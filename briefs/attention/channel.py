"""A channel's top-level messages, indexed so that finding a message's neighbours takes a bounded time."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from briefs.attention.cues import subjects_of
from briefs.attention.messages import Message

MINUTE, HOUR = 60, 3600
BUSY = 24  # messages within an hour on either side
RUSH = 100  # messages in as many minutes


class Channel:
    def __init__(self, messages: Sequence[Message]) -> None:
        """`messages` are people's, oldest first. Each is known by its place among them."""
        self.messages = messages
        self._subjects: dict[int, frozenset[str]] = {}

    @cached_property
    def _written(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for at, message in enumerate(self.messages):
            places[message.author].append(at)
        return places

    @cached_property
    def _mentioned(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for at, message in enumerate(self.messages):
            for name in message.mentions:
                if name != message.author:
                    places[name].append(at)
        return places

    @cached_property
    def _times(self) -> list[float]:
        return [message.at for message in self.messages]

    @cached_property
    def _addressed_so_far(self) -> list[int]:
        return list(accumulate((message.text.startswith("@") for message in self.messages), initial=0))

    def own_after(self, at: int, most: int) -> list[int]:
        """The next messages of the same author."""
        return _after(self._written[self.messages[at].author], at, most)

    def own_before(self, at: int, most: int) -> list[int]:
        return _before(self._written[self.messages[at].author], at, most)

    def addressed_after(self, at: int, most: int) -> list[int]:
        """The next messages that mention its author."""
        return _after(self._mentioned.get(self.messages[at].author, []), at, most)

    def addressed_before(self, at: int, most: int) -> list[int]:
        return _before(self._mentioned.get(self.messages[at].author, []), at, most)

    def seconds(self, one: int, other: int) -> float:
        return abs(self.messages[one].at - self.messages[other].at)

    def following(self, at: int, seconds: float) -> int:
        """How many messages come within so long after it."""
        return bisect_right(self._times, self.messages[at].at + seconds) - at - 1

    def subjects(self, at: int) -> frozenset[str]:
        if at not in self._subjects:
            self._subjects[at] = subjects_of(self.messages[at].text)
        return self._subjects[at]

    def shared(self, one: int, other: int) -> int:
        return len(self.subjects(one) & self.subjects(other))

    def _around(self, at: int) -> tuple[int, int]:
        moment = self.messages[at].at
        return bisect_left(self._times, moment - HOUR), bisect_right(self._times, moment + HOUR)

    def is_busy(self, at: int) -> bool:
        """Whether messages come every few minutes here."""
        first, last = self._around(at)
        return last - first >= BUSY

    def rush(self) -> list[bool]:
        """For each message, whether they come more than once a minute around it."""
        times = self._times
        spans = [last - first <= RUSH * MINUTE for first, last in zip(times, times[RUSH:], strict=False)]
        if not spans:
            return [False] * len(times)
        return [spans[0]] * (RUSH // 2) + spans + [spans[-1]] * (RUSH // 2)

    def is_crowded(self, at: int) -> bool:
        """Whether several conversations run through each other here, as they do where people use no threads."""
        first, last = self._around(at)
        addressed = self._addressed_so_far[last] - self._addressed_so_far[first]
        return last - first >= BUSY and addressed >= max(4, (last - first) / 12)


def has_a_crowd(messages: Sequence[Message]) -> bool:
    """`messages` are a channel's, oldest first."""
    channel = Channel([message for message in messages if not message.thread])
    return any(channel.is_crowded(at) for at, message in enumerate(channel.messages) if message.mentions)


def _after(places: list[int], at: int, most: int) -> list[int]:
    start = bisect_right(places, at)
    return places[start : start + most]


def _before(places: list[int], at: int, most: int) -> list[int]:
    end = bisect_left(places, at)
    return places[max(end - most, 0) : end]
