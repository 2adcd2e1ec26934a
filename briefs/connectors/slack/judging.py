"""Which messages earn a line. `briefs.attention` judges the conversations, and a brief's settings decide the rest.

A conversation's line belongs to the message with which it last became open, so one that is reopened is news again.
"""

import threading
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from briefs.attention import matters
from briefs.attention.conversations import Setting, conversations, is_for_small_talk
from briefs.attention.cues import cues_of
from briefs.attention.messages import Conversation, Kind, Message
from briefs.compose.sections import Section
from briefs.compose.text import counted
from briefs.connectors.slack import context, groups, markup
from briefs.pipeline import candidates
from briefs.rules import Words
from briefs.verdicts import FINDING, USUAL_WEIGHT, WATCHED_WEIGHT, Candidate, Carry, Earned, Occasion, Skipped, Verdict
from ledger.items import DELETED
from ledger.models import Bookmark

SILENT_EMERGENCY = timedelta(days=14)  # after so long without a word, it is carried like any open matter
GROUP_WAIT = timedelta(days=3)
SHARED_CHANNELS, SHARED_MESSAGES = 128, 500  # of so many messages at most, which bounds their memory

_NOT_SPEECH = {
    "notice": Skipped("it is a notice, such as someone joining"),
    "own": Skipped("it is one of Daybook's own posts"),
    "deleted": Skipped("it was deleted"),
    "unreadable": Skipped("Slack sent it in a shape that Daybook does not know"),
}
_SECTIONS = {Kind.ALERT: Section.FIRING, Kind.DEADLINE: Section.DEADLINE}
READERS_OWN = Skipped("the reader wrote it")
BOT = Skipped("a bot wrote it")
SEEN = Skipped("the reader has replied or reacted")
IN_PASSING = Skipped("it mentions the reader, but asks nothing of them")
SETTLED = Skipped("it mentions the reader, but has been settled")
BELONGS = Skipped("it belongs to the conversation of an earlier message")
ANSWER_ERASED = Skipped("it has a reply that is past the age limit, and may have settled it")
MOVED_ON = Skipped("a later reply stands for its conversation")


class Surroundings(NamedTuple):
    items: Sequence[Candidate]  # a batch, with its neighbours and its threads
    mentions: Sequence[Message]  # those that mention anybody
    conversations: Mapping[str, Conversation]  # by the id of each of their messages
    last_erased: Mapping[str, str]  # by thread, the last reply that has lost its text to the age limit


class Conversations:
    """Briefs that are judged together mostly see the same messages of a channel, and share its conversations."""

    def __init__(self) -> None:
        self._shared: dict[Hashable, Surroundings] = {}
        self._lock = threading.Lock()  # or each thread would work out the same ones at once

    def around(self, batch: Sequence[Candidate], source_id: int, urgent: Words, setting: Setting) -> Surroundings:
        if len(batch) > SHARED_MESSAGES:
            return _surroundings(batch, source_id, urgent, setting)
        changes = candidates.newest_change(source_id), *((item.id, item.change, item.is_erased) for item in batch)
        key = source_id, changes, urgent.pattern, setting
        with self._lock:
            if not (found := self._shared.get(key)):
                found = _surroundings(batch, source_id, urgent, setting)
                if len(found.items) <= SHARED_MESSAGES:
                    self._shared[key] = found
                if len(self._shared) > SHARED_CHANNELS:
                    del self._shared[next(iter(self._shared))]
        return found


def _surroundings(batch: Sequence[Candidate], source_id: int, urgent: Words, setting: Setting) -> Surroundings:
    items = context.around(batch, source_id)
    said = context.with_names(tuple(context.messages(items, urgent)))
    by_message = {message.id: one for one in conversations(said, setting) for message in (one.first, *one.replies)}
    erased = {item.thread: item.remote_id for item in items if item.is_erased and DELETED not in item.data}
    return Surroundings(items, [message for message in said if message.mentions], by_message, erased)


class Judging:
    def __init__(
        self, batch: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion, shared: Conversations
    ) -> None:
        self.occasion, self.bookmark, self.include = occasion, bookmark, bookmark.follow.include
        self.reader = occasion.rules.reader.slack if occasion.rules.reader else ""
        self.wants_matters = self.include == "questions" or (self.include == "attention" and not occasion.rules.reader)
        self.has_mutes, self.has_words = bool(occasion.mute), bool(occasion.watch or occasion.mute)

        setting = Setting(is_for_small_talk(bookmark.source.name), all_ask=self.include == "questions")
        surroundings = shared.around(batch, bookmark.source_id, occasion.urgent, setting)
        self.items, mentions, self.conversations, self.last_erased = surroundings

        self.readers_names, self.unlisted = {self.reader} - {""}, set[str]()
        if self.reader and (named := {group for item in batch for group in groups.mentioned(item.text)}):
            listed = groups.cached()
            self.readers_names.update(name for name, group in listed.items() if self.reader in group.members)
            self.unlisted = named - listed.keys()
        self.mentions = {one.id: one for one in mentions if not self.readers_names.isdisjoint(one.mentions)}
        self.reader_last_at: dict[str, str] = defaultdict(str)  # by thread
        for item in self.items if self.mentions else ():
            if self.reader in (item.data.get("user"), *item.data.get("reactors", ())):
                self.reader_last_at[item.thread or item.remote_id] = item.remote_id

    def verdict(self, item: Candidate) -> Verdict:
        """The first rule that fits wins."""
        data, occasion = item.data, self.occasion
        if "user" not in data and (flag := next((flag for flag in _NOT_SPEECH if flag in data), None)):
            return _NOT_SPEECH[flag]
        if self.reader and data.get("user") == self.reader:
            return READERS_OWN
        conversation = self.conversations.get(item.remote_id)
        if conversation and self._is_urgent(conversation) and self._stands_for(item, conversation):
            return self._open(item, conversation, Section.URGENT, Carry.ALWAYS)

        watched = None
        if self.has_words:
            prose = markup.prose(item.text)
            if self.has_mutes and (muted := occasion.mute.find(prose)):
                return Skipped(f"it has the muted words “{muted}”")
            watched = occasion.watch.find(prose)
        mention = self.mentions.get(item.remote_id)
        asked = self._mention(item, mention, conversation) if mention and (watched or not mention.is_bot) else None
        if isinstance(asked, Earned):
            return asked
        if watched:
            return _earned(item, Section.FLAGGED, f"it has the watch word “{watched}”", weight=WATCHED_WEIGHT)
        if self.include == "all":
            return _earned(item, Section.FLAGGED, "every new message here earns a line")
        if asked is SEEN:
            return SEEN
        if self.include == "alerts":
            return None if item.thread else _earned(item, Section.NOTE, "it is counted among the channel's alerts")
        if conversation and self.wants_matters:
            return self._matter(item, conversation)
        if (
            self.unlisted
            and self.unlisted.intersection(groups.mentioned(item.text))
            and occasion.now < item.at + GROUP_WAIT
        ):
            return Skipped("Slack has not said who is in the group that it mentions", look_again=occasion.now)
        return asked or (BOT if "bot" in data else None)

    def _mention(self, item: Candidate, mention: Message, conversation: Conversation | None) -> Earned | Skipped:
        answers = conversation.replies if conversation else ()
        if self.reader_last_at[item.thread or item.remote_id] >= item.remote_id or any(
            reply.author == self.reader and reply.at > mention.at for reply in answers
        ):
            return SEEN
        if not matters.asks_of(mention, self.readers_names):
            return IN_PASSING
        is_personal = self.reader in mention.mentions
        if not is_personal and conversation and not conversation.verdict.is_open:
            return SETTLED  # any member may answer for a group
        reason = "it mentions the reader" if is_personal else "it mentions a group that the reader is in"
        return _earned(item, Section.REPLY, reason, Carry.FEW, USUAL_WEIGHT + matters.weight_of(cues_of(mention.text)))

    def _matter(self, item: Candidate, conversation: Conversation) -> Verdict:
        verdict = conversation.verdict
        if not self._stands_for(item, conversation):
            if item.remote_id == verdict.ask.id:
                return MOVED_ON if verdict.is_open else Skipped(verdict.reason)
            return None if item.thread else BELONGS
        if not verdict.is_open:
            return Skipped(verdict.reason)
        if self.last_erased.get(item.thread or item.remote_id, "") > verdict.turn.id:
            return ANSWER_ERASED
        if self.has_mutes and (muted := self.occasion.mute.find(markup.prose(verdict.ask.text))):
            return Skipped(f"it has the muted words “{muted}”")
        hours = self.occasion.rules.wait_hours
        if self.occasion.now < (ripe := item.at + timedelta(hours=hours)):
            return Skipped(f"it is {verdict.kind}, but not yet {counted(hours, 'hour')} old", look_again=ripe)
        return self._open(item, conversation, _SECTIONS.get(verdict.kind, Section.UNANSWERED), Carry.FEW)

    def _open(self, item: Candidate, conversation: Conversation, section: Section, carry: Carry) -> Verdict:
        verdict, first = conversation.verdict, conversation.first
        earned = _earned(item, section, verdict.reason, carry, verdict.weight)
        return replace(earned, line=item.thread or first.thread or first.id)

    def _is_urgent(self, conversation: Conversation) -> bool:
        silence = self.occasion.now.timestamp() - _last_at(conversation)
        return conversation.verdict.is_urgent and silence < SILENT_EMERGENCY.total_seconds()

    def _stands_for(self, item: Candidate, conversation: Conversation) -> bool:
        """If the conversation became open before the brief's start, its first reply since then stands for it."""
        turn, start = conversation.verdict.turn, self.bookmark.start.timestamp()
        if turn.at < start:
            turn = next((reply for reply in conversation.replies if reply.at >= start), turn)
        return item.remote_id == turn.id


def _last_at(conversation: Conversation) -> float:
    return (conversation.replies[-1] if conversation.replies else conversation.first).at


def _earned(
    item: Candidate, section: Section, reason: str, carry: Carry = Carry.NEVER, weight: int = USUAL_WEIGHT
) -> Earned:
    """The finding is always the same, so neither an edit nor a move to another section makes a message news twice."""
    line = item.thread or item.remote_id
    return Earned(section, reason, FINDING, item.at, line, carry, once=True, weight=weight)
