"""Which messages earn a line. The first rule that fits wins."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from briefs.compose.sections import Section
from briefs.connectors.slack import markup
from briefs.verdicts import Candidate, Carry, Earned, Occasion, Skipped, Verdict
from ledger.models import Bookmark, Item

QUESTION_WAIT = timedelta(hours=4)

_NOT_SPEECH = {
    "notice": Skipped("it is a notice, such as someone joining"),
    "own": Skipped("it is one of Daybook's own posts"),
    "deleted": Skipped("it was deleted"),
    "unreadable": Skipped("Slack sent it in a shape that Daybook does not know"),
}
READERS_OWN = Skipped("the reader wrote it")
BOT = Skipped("a bot wrote it")
ANSWERED = Skipped("it has been answered")
SEEN = Skipped("the reader has replied or reacted")


class Judging:
    def __init__(self, candidates: Sequence[Candidate], bookmark: Bookmark, occasion: Occasion) -> None:
        self.occasion, self.include = occasion, bookmark.follow.include
        self.reader = occasion.rules.reader.slack if occasion.rules.reader else ""
        self.wants_questions = self.include == "questions" or (
            self.include == "attention" and not occasion.rules.reader
        )
        self.has_words = bool(occasion.watch or occasion.mute)
        self.repliers: dict[str, set[str | None]] = defaultdict(set)  # by thread, as is the next
        self.reader_last_at: dict[str, str] = {}
        if parents := {item.thread or item.remote_id for item in candidates if self._needs_its_thread(item)}:
            replies = Item.objects.filter(source=bookmark.source_id, thread__gt="", thread__in=parents)
            for thread, ts, data in replies.values_list("thread", "remote_id", "data"):
                if "bot" not in data:
                    self.repliers[thread].add(data.get("user"))
                if self._is_readers_doing(data):
                    self.reader_last_at[thread] = max(ts, self.reader_last_at.get(thread, ""))

    def _needs_its_thread(self, item: Candidate) -> bool:
        return bool(item.thread or "latest" in item.data) and (self._is_mention(item) or self._is_question(item))

    def _is_mention(self, item: Candidate) -> bool:
        return bool(self.reader) and markup.mentions(item.text, self.reader)

    def _is_question(self, item: Candidate) -> bool:
        return self.wants_questions and not item.thread and (self.include == "questions" or markup.asks(item.text))

    def verdict(self, item: Candidate) -> Verdict:
        data, occasion = item.data, self.occasion
        if "user" not in data and (flag := next((flag for flag in _NOT_SPEECH if flag in data), None)):
            return _NOT_SPEECH[flag]
        if self.reader and data.get("user") == self.reader:
            return READERS_OWN
        watched = None
        if self.has_words:
            prose = markup.prose(item.text)
            if muted := occasion.mute.find(prose):
                return Skipped(f"it has the muted words “{muted}”")
            watched = occasion.watch.find(prose)
        if "bot" in data and not watched and self.include not in ("all", "alerts"):
            return BOT

        is_mention = self._is_mention(item)
        if is_mention and not self._reader_has_answered(item):
            return _earned(item, Section.REPLY, "it mentions the reader", Carry.FEW)
        if watched:
            return _earned(item, Section.FLAGGED, f"it has the watch word “{watched}”")
        if self.include == "all":
            return _earned(item, Section.FLAGGED, "every new message here earns a line")
        if is_mention:
            return SEEN
        if self.include == "alerts":
            return None if item.thread else _earned(item, Section.NOTE, "it is counted among the channel's alerts")
        return self._question(item) if self._is_question(item) else None

    def _reader_has_answered(self, item: Candidate) -> bool:
        last_at = self.reader_last_at.get(item.thread or item.remote_id, "")
        return last_at > item.remote_id or self._is_readers_doing(item.data)

    def _is_readers_doing(self, data: dict[str, Any]) -> bool:
        """They wrote it, or reacted to it."""
        return self.reader in (data.get("user"), *data.get("reactors", ()))

    def _question(self, item: Candidate) -> Verdict:
        if item.data.get("ticked") or self.repliers[item.remote_id] - {None, item.data.get("user")}:
            return ANSWERED
        if self.occasion.now < (ripe := item.at + QUESTION_WAIT):
            return Skipped("the question is not yet four hours old", look_again=ripe)
        return _earned(item, Section.UNANSWERED, "nobody has answered it", Carry.FEW)


def _earned(item: Candidate, section: Section, reason: str, carry: Carry = Carry.NEVER) -> Earned:
    """The finding is always the same, so neither an edit nor a move to another section makes a message news twice."""
    return Earned(section, reason, "earns a line", item.at, item.thread or item.remote_id, carry, once=True)
