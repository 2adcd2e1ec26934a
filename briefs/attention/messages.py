"""What the rules are given, and what they answer."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Message(NamedTuple):
    """A tuple, since a catch-up judges tens of thousands."""

    id: str
    at: float  # in seconds
    author: str
    text: str  # plain, with "@name" for a mention and backticks around code; see cues.shortened
    thread: str = ""  # the id of the message that it replies to
    is_bot: bool = False
    is_form: bool = False  # a person's request that a workflow or an email delivered
    mentions: tuple[str, ...] = ()
    reactions: tuple[str, ...] = ()  # by name
    urgent_word: str = ""  # one of a team's own that it has
    name: str = ""  # its author's, where it is known and people may type it


class Kind(StrEnum):
    """What a conversation is about. Each value reads as part of a reason."""

    EMERGENCY = "an emergency"
    TROUBLE = "a report of trouble"
    REQUEST = "a request"
    QUESTION = "a question"
    DEADLINE = "a decision or deadline that others must act on"
    ALERT = "an alert"


@dataclass(frozen=True, slots=True)
class Verdict:
    is_open: bool
    reason: str  # a clause that a person can check: "it is a question, and nobody has answered it"
    kind: Kind
    ask: Message  # the message that raised the matter
    turn: Message  # the message with which it last became open
    weight: int = 0  # the heavier comes first

    @property
    def is_urgent(self) -> bool:
        return self.is_open and self.kind is Kind.EMERGENCY


@dataclass(slots=True)
class Conversation:
    """A message, its thread, and what answered or continued it in the channel."""

    first: Message
    replies: list[Message]  # oldest first
    verdict: Verdict
