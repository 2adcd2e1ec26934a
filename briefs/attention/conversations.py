"""From a channel's messages to its conversations, each with its verdict."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from briefs.attention import bot_alerts, crowds, matters, turns, typed_names
from briefs.attention.channel import BUSY, HOUR, MINUTE, Channel, has_a_crowd
from briefs.attention.cues import cues_of, stands_out, subjects_of
from briefs.attention.messages import Conversation, Kind, Message, Verdict

REACH = 24 * HOUR  # how long after a message an answer in the channel is looked for
ON_SUBJECT_REACH = 4 * REACH  # and one that names the asker and the subject, which may come after a weekend
NEXT = 6  # messages after it that may answer it without naming its author
EMERGENCY_NEXT = 400
OPENING = 30  # characters: an answer shows itself at once
_FOR_ITSELF = re.compile(r"\b(me|my|our|us)\b", re.I)  # whoever asks for something of their own is not asking back
_COMMAND = re.compile(r"!\w")
_ANY_EMERGENCY = subjects_of(
    "sev0 sev1 sev2 incident outage down customers users everyone investigating resolved fixed production update"
)
_SOCIAL = re.compile(
    r"(?<![a-z])(random|social(?!.?(media|ads))|fun|memes|banter|chit.?chat|off.?topic|water.?cooler|break.?room|lounge"
    r"|lunch|pets|kudos|shout.?outs)(?![a-z])"
)


def is_for_small_talk(channel_name: str) -> bool:
    return bool(_SOCIAL.search(channel_name.lower()))


@dataclass(frozen=True)
class Setting:
    """What is known of a channel."""

    is_social: bool = False  # it is for small talk
    all_ask: bool = False  # every top-level message in it is a question

    def kind_of(self, message: Message, is_seconded: bool = False) -> Kind | None:
        cues = cues_of(message.text)
        if message.urgent_word:
            is_over = matters.is_recovery(cues) if message.is_bot else "done" in cues and "persists" not in cues
            if not is_over:
                return Kind.EMERGENCY
        kind = matters.kind_of(message, cues, self.is_social and not self.all_ask, is_seconded)
        if self.all_ask and not message.thread and not message.is_bot and kind in (None, Kind.DEADLINE):
            return Kind.QUESTION
        return kind


def conversations(messages: Iterable[Message], setting: Setting) -> Iterator[Conversation]:
    """Those that raise a matter. `messages` are one channel's, oldest first, with whole threads."""
    people, bots, threads = list[Message](), list[Message](), defaultdict(list)
    for message in messages:
        if message.thread:
            threads[message.thread].append(message)
        elif not message.is_bot or message.text.startswith("@"):
            people.append(message)
        elif not _obeys_a_command(message, people):
            bots.append(message)
    yield from _Talk(Channel(people), threads, setting).conversations()
    yield from _alerts(bots, threads, setting)
    for replies in threads.values():  # under a message that raised nothing
        if conversation := _raised_in_thread(replies, setting):
            yield conversation


def _obeys_a_command(message: Message, earlier: list[Message]) -> bool:
    """In a crowd, people call a help bot with "!topic". Its answer may speak of failures, and is no alert."""
    if not any(message.at - one.at <= MINUTE and _COMMAND.match(one.text) for one in earlier[-3:]):
        return False
    is_alarm = bool(message.urgent_word) or "severe" in cues_of(message.text)
    return not is_alarm and has_a_crowd(earlier[-2 * BUSY :])


def _judged(first: Message, kind: Kind, replies: list[Message], setting: Setting) -> Conversation:
    """A matter becomes an emergency with the first reply that reports one."""
    if kind is not Kind.EMERGENCY:
        for at, reply in enumerate(replies):
            if reply.thread and _is_alarm(reply, setting):
                verdict = turns.verdict(reply, Kind.EMERGENCY, replies[at + 1 :])
                if verdict.is_open and not turns.is_ticked(first):
                    return Conversation(first, replies, verdict)
                break
    return Conversation(first, replies, turns.verdict(first, kind, replies))


def _is_alarm(reply: Message, setting: Setting) -> bool:
    """A reply must name the emergency outright: a thread about trouble is full of weaker signs."""
    cues = cues_of(reply.text)
    is_named = "severe" in cues and (len(reply.text) < 2 * matters.LONG or "pressing" in cues)
    return (is_named or bool(reply.urgent_word)) and setting.kind_of(reply) is Kind.EMERGENCY


def _raised_in_thread(replies: list[Message], setting: Setting) -> Conversation | None:
    for at, reply in enumerate(replies):
        if _is_alarm(reply, setting):
            return Conversation(reply, replies[at + 1 :], turns.verdict(reply, Kind.EMERGENCY, replies[at + 1 :]))
    for at, reply in enumerate(replies):
        cues = cues_of(reply.text)
        is_plain = "mark" in cues and ("request" in cues or "trouble" in cues)
        if is_plain and not reply.is_bot and (kind := setting.kind_of(reply)):
            return Conversation(reply, replies[at + 1 :], turns.verdict(reply, kind, replies[at + 1 :]))
    return None


def _alerts(bots: list[Message], threads: dict[str, list[Message]], setting: Setting) -> Iterator[Conversation]:
    """Only an alert's latest message can be open, so that its line has the latest value."""
    followed = set()
    for alert in bot_alerts.follow(bots):
        for message in alert.messages:
            followed.add(message.id)
            kind, replies = setting.kind_of(message) or Kind.ALERT, threads.pop(message.id, [])
            if alert.recovery or message is not alert.messages[-1]:
                reason = "the alert has resolved" if alert.recovery else "the alert has fired again since"
                yield Conversation(message, replies, Verdict(False, reason, kind, message, message))
            else:
                yield _judged(message, kind, replies, setting)
    for message in bots:
        if message.urgent_word and message.id not in followed and setting.kind_of(message) is Kind.EMERGENCY:
            yield _judged(message, Kind.EMERGENCY, threads.pop(message.id, []), setting)


class _Talk:
    """People's messages. It takes out of `threads` those that it judges."""

    def __init__(self, channel: Channel, threads: dict[str, list[Message]], setting: Setting) -> None:
        self.channel, self.messages, self.threads, self.setting = channel, channel.messages, threads, setting
        self.rush = [False] * len(self.messages) if setting.all_ask else channel.rush()
        self.kinds = [
            setting.kind_of(one, one.id in threads and turns.is_seconded(threads[one.id]))
            if not is_rush
            or stands_out(one.text)
            or one.mentions
            or one.is_form
            or one.urgent_word
            or one.id in threads
            else None
            for one, is_rush in zip(self.messages, self.rush, strict=True)
        ]
        self.joined: set[int] = set()  # the places of messages that belong to an earlier one

    def conversations(self) -> Iterator[Conversation]:
        for at, kind in enumerate(self.kinds):
            message = self.messages[at]
            if not kind and "?" in message.text and not message.is_bot and self.channel.is_crowded(at):
                kind = Kind.QUESTION if "mark" in cues_of(message.text) else None  # there, the learned weights decide
            if kind and at not in self.joined and (conversation := self._conversation(at, kind)):
                yield conversation

    def _conversation(self, at: int, kind: Kind) -> Conversation | None:
        channel, first = self.channel, self.messages[at]
        if kind is Kind.EMERGENCY and channel.is_crowded(at) and not _is_alarm(first, self.setting):
            kind = Kind.TROUBLE  # among strangers' problems, "nobody can" seldom means an outage
        is_plain = kind is not Kind.EMERGENCY and not first.is_form and not self.setting.all_ask
        if is_plain and first.id not in self.threads and channel.is_crowded(at):
            return self._in_a_crowd(at, kind)
        if is_plain and self._is_remark(at):
            return None
        places = self._aftermath(at) if kind is Kind.EMERGENCY else self._answers(at)
        self.joined.update(places)
        replies = self.threads.pop(first.id, [])
        if places:
            replies = sorted([*replies, *(self.messages[other] for other in places)], key=lambda reply: reply.at)
        return _judged(first, kind, replies, self.setting)

    def _is_remark(self, at: int) -> bool:
        """In the middle of a talk, a word such as "failing" reports nothing, and "maybe it is...?" asks nothing."""
        channel, message = self.channel, self.messages[at]
        cues = cues_of(message.text)
        if self.kinds[at] is Kind.DEADLINE:
            return False
        if matters.asks(cues) and not message.text.lower().startswith(("maybe", "perhaps", "thanks", "thank you")):
            return False
        if channel.is_busy(at) and "trouble" not in cues and message.id not in self.threads:
            return not matters.asks(cues)
        near = [other for other in range(max(at - 4, 0), at) if channel.seconds(other, at) < 3 * HOUR]
        if not near or "trouble" in cues or "request" in cues:
            return False
        is_talk = len(near) > 1 and channel.seconds(near[-1], at) < 20 * MINUTE
        is_reply = not cues_of(message.text[:OPENING]).isdisjoint(("thanks", "answer"))
        is_on_subject = any(channel.shared(other, at) > 2 for other in near)
        return is_on_subject or (is_talk and (is_reply or message.id not in self.threads))

    @cached_property
    def _crowd(self) -> Channel:
        return Channel(typed_names.as_mentions(self.messages))

    def _in_a_crowd(self, at: int, kind: Kind) -> Conversation:
        first = self.messages[at]
        verdict = turns.verdict(first, kind, [])
        if verdict.is_open and not crowds.is_left_alone(self._crowd, at):
            verdict = replace(verdict, is_open=False, reason=crowds.why_not(self._crowd, at))
        return Conversation(first, [], verdict)

    def _answers(self, at: int) -> list[int]:
        """The later top-level messages that belong to this one."""
        channel, first = self.channel, self.messages[at]
        reach = 5 * MINUTE if self.rush[at] else REACH
        own = [other for other in channel.own_after(at, NEXT) if channel.seconds(at, other) < reach]
        found = {other for other in channel.addressed_after(at, NEXT) if self._is_addressed_answer(at, other, own)}
        if (first.id not in self.threads or not found) and not self.rush[at]:  # in a rush, the next is seldom a reply
            found.update(self._adjacent(at))
        for other in own:
            if self._continues(at, other, found):
                found.add(other)
        return sorted(other for other in found if self.messages[other].id not in self.threads)

    def _is_addressed_answer(self, at: int, other: int, own: list[int]) -> bool:
        channel, seconds = self.channel, self.channel.seconds(at, other)
        if seconds > ON_SUBJECT_REACH or "news" in (cues := cues_of(self.messages[other].text)):
            return False
        shared = channel.shared(at, other)
        if seconds > REACH and not shared:
            return False
        later = [one for one in own if one < other and self.kinds[one] and channel.seconds(at, one) > 5 * MINUTE]
        if later and shared <= max(channel.shared(one, other) for one in later):
            return False  # it answers what they asked since
        if shared or seconds < 20 * MINUTE:
            return True
        is_addressed = self.messages[other].text.startswith("@") or "answer" in cues or "done" in cues
        return (
            is_addressed and not self.kinds[other] and "thanks" not in cues and self.messages[at].id not in self.threads
        )

    def _adjacent(self, at: int) -> Iterator[int]:
        """Messages of others that name nobody, up to the next matter."""
        channel, first = self.channel, self.messages[at]
        is_next = True  # nothing unrelated has come between
        for other in range(at + 1, min(at + 1 + NEXT, len(self.messages))):
            message, seconds = self.messages[other], channel.seconds(at, other)
            if seconds > REACH:
                return
            if message.author == first.author:
                if self.kinds[other] and seconds > 5 * MINUTE:
                    return
                continue
            cues = cues_of(message.text)
            if message.id in self.threads or message.is_form or (message.mentions and message.text.startswith("@")):
                is_next = False
            elif self._replies(at, other, is_next):
                yield other
            elif self.kinds[other]:
                return
            else:
                is_next = is_next and "social" in cues and seconds < 5 * MINUTE

    def _replies(self, at: int, other: int, is_next: bool) -> bool:
        channel, first, message = self.channel, self.messages[at], self.messages[other]
        cues, seconds = cues_of(message.text), channel.seconds(at, other)
        is_soon = is_next and seconds < 30 * MINUTE
        if "echo" in cues:
            return is_soon or (is_next and channel.shared(at, other) > 0)
        if not cues.isdisjoint(("news", "social")) or ("greeting" in cues and not (is_soon and "you" in message.text)):
            return False
        shared, is_answer = channel.shared(at, other), "answer" in cues_of(message.text[:OPENING])
        if matters.asks(cues) and self.kinds[other]:  # a question back, or an answer that ends in one
            is_back = " you" in message.text.lower() and "?" in message.text
            if is_back and is_soon:
                return not _FOR_ITSELF.search(message.text) and self._is_near(at, other)
            return is_next and shared > 2 and "request" not in cues and not message.text.rstrip().endswith("?")
        if first.id in self.threads:
            return "done" in cues and shared > 1
        if self.kinds[other]:
            return is_next and "trouble" not in cues and shared + is_answer > (1 if is_soon else 2)
        if is_next and (
            (message.author in first.mentions and (is_soon or is_answer)) or self._is_acknowledged(at, other)
        ):
            return True
        is_answer = is_answer or not cues.isdisjoint(("done", "did", "promise"))
        if is_soon:
            return is_answer or self._is_near(at, other)
        is_bare = is_answer and len(channel.subjects(other)) < 2 and seconds < 4 * HOUR  # "Go ahead!"
        return shared + is_answer + is_next > 2 or (is_next and is_bare)

    def _is_near(self, at: int, other: int) -> bool:
        """It comes at once in a calm channel, or soon and on the same subject."""
        channel = self.channel
        if channel.is_busy(at):
            return False
        is_asked = matters.asks(cues_of(self.messages[at].text)) and len(self.messages[other].text) < matters.LONG
        return channel.shared(at, other) > 0 or (is_asked and 0 < channel.seconds(at, other) <= 10 * MINUTE)

    def _is_acknowledged(self, at: int, other: int) -> bool:
        """The asker's next words are thanks."""
        for one in range(other + 1, min(other + 4, len(self.messages))):
            if self.messages[one].author == self.messages[at].author:
                is_thanks = not cues_of(self.messages[one].text).isdisjoint(("thanks", "done"))
                return is_thanks and not self.kinds[one] and self.channel.seconds(other, one) < 2 * HOUR
        return False

    def _continues(self, at: int, other: int, found: set[int]) -> bool:
        """Whether the asker's later message is about this one, and raises no matter of its own."""
        channel, message = self.channel, self.messages[other]
        cues, seconds = cues_of(message.text), channel.seconds(at, other)
        is_next = other - 1 == at or other - 1 in found
        if self.setting.all_ask and cues.isdisjoint(("withdrawn", "bump", "thanks")):
            return False
        if not cues.isdisjoint(("withdrawn", "done", "bump", "persists")):
            is_next = is_next and (seconds < 2 * HOUR or len(channel.subjects(other)) < 3)
            is_own_matter = self.kinds[other] and len(channel.subjects(other)) > 3
            if (is_next and not is_own_matter) or (not channel.is_busy(at) and channel.shared(at, other) > 1):
                return True
            return "withdrawn" in cues and seconds < HOUR and other == channel.own_after(at, 1)[0] and not is_own_matter
        if other - 1 in found and self.messages[other - 1].author != message.author:
            return channel.seconds(other - 1, other) < 30 * MINUTE and (not self.kinds[other] or "answer" in cues)
        return (
            is_next
            and seconds < 5 * MINUTE
            and "mark" in cues
            and len(channel.subjects(other)) < 2
            and "request" in cues
        )

    def _aftermath(self, at: int) -> list[int]:
        """The later top-level messages that update an emergency or end it."""
        channel, found, voices = self.channel, list[int](), {self.messages[at].author}
        is_the_only = True
        for other in range(at + 1, min(at + 1 + EMERGENCY_NEXT, len(self.messages))):
            message = self.messages[other]
            cues, is_emergency = cues_of(message.text), self.kinds[other] is Kind.EMERGENCY
            if other in self.joined or (
                cues.isdisjoint(("done", "persists", "promise", "withdrawn")) and not is_emergency
            ):
                continue
            subjects = channel.subjects(other) - _ANY_EMERGENCY
            if is_emergency and not ("persists" in cues and subjects <= channel.subjects(at)):
                is_the_only = False  # it may be another one
                continue
            is_next, is_short = other - 1 in (at, *found[-1:]), len(subjects) < 5
            is_involved = message.author in voices and channel.seconds(at, other) < REACH
            is_on_subject = len(subjects & channel.subjects(at)) >= (1 if is_short or is_next or is_involved else 2)
            names_no_other = is_the_only and len(subjects) < 2 and (is_involved or "severe" in cues)
            if is_on_subject or names_no_other or (is_short and is_next):
                found.append(other)
                voices.add(message.author)
        return found
