"""Whose turn it is in a conversation. Each reply moves it from one state to another.

    From             A reply by          That                               To
    any              anyone              says it is done, or withdraws it   closed
    any              the asker           asks more, or says it persists     open
    open             another person      echoes, declines or refers it on   open
    any but closed   another person      promises, or is at work on it      open
    any but closed   another person      asks something back                the asker's turn
    open             another person      says anything else                 answered
    the asker's turn a third person      says anything else                 answered
    the asker's turn the asker           gives what was asked for           open

An emergency and a deadline are not settled by being answered: only an end closes them.
"""

import re
from collections.abc import Sequence
from enum import Enum

from briefs.attention import matters
from briefs.attention.cues import Cues, cues_of, sentences_of
from briefs.attention.messages import Kind, Message, Verdict

BRIEF = 25  # words: a longer reply says more than its "+1" or "no idea"
_DONE_REACTION = re.compile(
    r"check(?!ing|ered)|(?<![a-z])(done|tick|resolved|solved|fixed|completed?|merged|approved|shipped|answered|handled"
    r"|closed|sorted|lgtm)(?![a-z])"
)
_NO_WORD = re.compile(r":[\w+-]{1,40}:|@\S+|(?<=http)s?://\S+")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,4}|\w[\w'’]*")
_ENDS_IT = re.compile(r"\b(done|handled|(hot)?fix)\b", re.I)
_TROUBLESHOOTS = re.compile(r"^(which\b.*\?|(did|have) you (try|tried|check)|try\b|since when|how long has)", re.I)
_YES_OR_NO = re.compile(r"(yes|yep|no|nope)[,.!] +(?!i\b|will\b)\w", re.I)
_UNDER_WAY = re.compile(r"(?!\w*thing|missing|using|working)[a-z]{2,}ing (the|a|an|it|this|them|now)\b", re.I)
_EXCLAIMS = re.compile(
    r"(oh|wow|ugh|argh|omg|damn|hmm*|yeah|that['’]?s (a|so|not|really)|what a|not again)\b\D*$", re.I
)
_NOT_DONE = re.compile(r"(?<![a-z])(not|un|almost)[-_]")


class State(Enum):
    """Each value ends a reason."""

    UNANSWERED = "nobody has answered it"
    ECHOED = "its replies only echo it, bump it or pass it on"
    PROMISED = "somebody promised to see to it, but has not said that it is done"
    REOPENED = "it was reopened"
    FOLLOWED_UP = "the asker's latest reply has no answer"
    GOING_ON = "nobody has said that it is over"
    ANSWERED = "it has been answered"
    WAITING = "it is waiting on the asker"
    WITHDRAWN = "the asker has settled or withdrawn it"
    DONE = "a reply says that it is done"
    TICKED = "a reaction marks it done"


_OPEN = (State.UNANSWERED, State.ECHOED, State.PROMISED, State.REOPENED, State.FOLLOWED_UP, State.GOING_ON)
_CLOSED = (State.WITHDRAWN, State.DONE, State.TICKED)
_EXTRA_WEIGHT = {State.REOPENED: 6, State.ECHOED: 4, State.PROMISED: -4}


def is_ticked(message: Message) -> bool:
    return any(_DONE_REACTION.search(name) and not _NOT_DONE.search(name) for name in message.reactions)


def is_seconded(replies: Sequence[Message]) -> bool:
    """Whether the first replies treat a message as a matter that waits."""
    short = [reply for reply in replies[:3] if len(reply.text) < 80]
    if any(cues_of(one.text) & {"echo", "bump", "persists", "promise", "done", "unable", "referral"} for one in short):
        return True
    return any(_TROUBLESHOOTS.search(one.text) for one in short)


def verdict(ask: Message, kind: Kind, replies: Sequence[Message]) -> Verdict:
    """`replies` are those after `ask`, oldest first."""
    state = State.GOING_ON if kind is Kind.EMERGENCY else State.UNANSWERED
    asker = ask.mentions[0] if ask.is_form and ask.mentions else ask.author
    turn, cues_so_far, speaker = ask, cues_of(ask.text), asker
    for reply in replies:
        cues, before = cues_of(reply.text), state
        if reply.is_bot:
            state = _after_bot(state, cues, ask.is_bot)
        elif kind is Kind.EMERGENCY:
            state = _after_emergency(state, cues, reply, asker)
        elif reply.author == asker:
            state = _after_asker(state, cues, reply, kind)
            if state is State.UNANSWERED and _answers_itself(ask, kind, reply, cues):
                state = State.WITHDRAWN
        elif kind is not Kind.DEADLINE:
            state = _after_other(state, cues, reply, asker, kind, goes_on=reply.author == speaker)
        speaker = reply.author
        if state in _OPEN and is_ticked(reply):
            state = State.TICKED
        if state in _OPEN and before not in _OPEN:
            turn = reply
        if not reply.is_bot:
            cues_so_far |= cues & {"wide", "pressing", "stake", "deadline"}
    if state in _OPEN and is_ticked(ask) and state is not State.REOPENED:
        state = State.TICKED
    if state not in _OPEN:
        return Verdict(False, state.value, kind, ask, turn)
    weight = matters.weight_of(cues_so_far) + _EXTRA_WEIGHT.get(state, 0)
    reason = f"it is {kind}" if kind is Kind.DEADLINE else f"it is {kind}, and {state.value}"
    if ask.urgent_word and kind is Kind.EMERGENCY:
        reason = f"it has the urgent word “{ask.urgent_word}”, and {state.value}"
    return Verdict(True, reason, kind, ask, turn, weight)


def _after_bot(state: State, cues: Cues, is_alert: bool) -> State:
    """A bot's acknowledgement of a person's request answers nothing."""
    if is_alert and matters.is_firing(cues):
        return state if state in _OPEN else State.REOPENED
    return State.DONE if (matters.is_recovery(cues) if is_alert else "done" in cues) else state


def _after_emergency(state: State, cues: Cues, reply: Message, asker: str) -> State:
    if "persists" in cues and (state in _OPEN or "done" not in cues):
        return state if state in _OPEN else State.REOPENED
    is_over = "done" in cues or ("did" in cues and _ENDS_IT.search(reply.text))  # not "updated the status page"
    if is_over and cues.isdisjoint(("trouble", "request", "pressing")):
        return State.DONE
    if reply.author == asker and "retracted" in cues and not matters.asks(cues) and "trouble" not in cues:
        return State.WITHDRAWN
    return state


def _after_asker(state: State, cues: Cues, reply: Message, kind: Kind) -> State:
    is_settled = "done" in cues or "withdrawn" in cues
    is_asking = "mark" in cues or (
        matters.asks(cues) and "promise" not in cues and ("request" in cues or not is_settled)
    )
    if state in _OPEN:
        if is_asking or "persists" in cues:
            return state
        is_own_doing = state is State.UNANSWERED and not cues.isdisjoint(("taken", "did"))
        is_grateful = "thanks" in cues and (
            bool(reply.mentions)
            if state is State.UNANSWERED
            else state is State.FOLLOWED_UP and _words(reply.text) < 12
        )
        return State.WITHDRAWN if is_settled or is_own_doing or is_grateful else state
    is_content = "thanks" in cues and cues.isdisjoint(("fault", "lack", "contrast"))  # "the same thing, thanks"
    if "persists" in cues and ("trouble" in cues or not (is_content or "promise" in cues)):
        return State.REOPENED
    if is_asking and "rhetorical" not in cues and "social" not in cues:
        return State.FOLLOWED_UP
    if is_settled:
        return State.WITHDRAWN
    if "promise" in cues:
        return state
    is_bad_news = (
        "trouble" in cues
        or {"lack", "fault"} <= cues
        or (kind is Kind.TROUBLE and cues & {"fault", "lack", "contrast"})
    )
    if is_bad_news and cues.isdisjoint(("thanks", "joke", "aside", "harmless")) and state is not State.WITHDRAWN:
        return State.REOPENED
    if state is State.WAITING:
        is_brief = _words(reply.text) < BRIEF or "cheer" in cues
        is_only_thanks = "thanks" in cues and "did" not in cues and is_brief
        return State.WAITING if is_only_thanks else State.FOLLOWED_UP
    if state is State.ANSWERED and "did" in cues and "thanks" not in cues and _words(reply.text) < 4:
        return State.FOLLOWED_UP
    return State.FOLLOWED_UP if "bump" in cues and "thanks" not in cues else state


def _answers_itself(ask: Message, kind: Kind, reply: Message, cues: Cues) -> bool:
    """A short question, and then a short statement of its asker's with no sign of waiting or of more detail."""
    if kind is not Kind.QUESTION or len(ask.text) > matters.LONG or not 1 < _words(reply.text) < 15 or reply.mentions:
        return False
    is_detail = any(sign in reply.text.lower() for sign in ("`", "://", "also", "context", "e.g", "i mean", "for "))
    return (
        cues <= {"answer", "recovered", "passed", "joke", "cheer", "stake", "own", "lack"}
        and ("lack" not in cues or "answer" in cues)
        and not is_detail
        and matters.is_english(reply.text + ask.text)
    )


def _after_other(state: State, cues: Cues, reply: Message, asker: str, kind: Kind, goes_on: bool) -> State:
    """`goes_on`: the reply before it has the same author."""
    length = _words(reply.text)
    if (
        kind is not Kind.QUESTION
        and "persists" in cues
        and length < BRIEF
        and cues.isdisjoint(("done", "mark", "promise", "request", "duty"))
    ):
        return State.ECHOED if state in _OPEN else State.REOPENED
    if cues & {"done", "did"} and "promise" not in cues and "mark" not in cues:
        return State.DONE
    if state in _CLOSED:
        return state
    if _is_empty(reply, cues, length, asker):
        return State.ECHOED if state is State.UNANSWERED else state
    if kind is not Kind.QUESTION and length < 8 and cues.isdisjoint(("mark", "promise")):
        if _UNDER_WAY.match(reply.text):
            return state if state is State.ANSWERED else State.PROMISED
        is_refusal = "lack" in cues and "answer" not in cues  # one person's "can't, sorry" leaves it to the others
        if is_refusal or (kind is Kind.TROUBLE and _EXCLAIMS.match(reply.text)):
            return State.ECHOED if state is State.UNANSWERED else state
    if kind is Kind.QUESTION and _YES_OR_NO.match(reply.text) and "mark" not in cues:
        return State.ANSWERED  # whatever it goes on to promise
    if "promise" in cues and "mark" not in cues and length < 2 * BRIEF:
        return state if state is State.ANSWERED else State.PROMISED
    if "mark" in cues or "request" in cues:
        return State.WAITING if _asks_back(reply.text) and "rhetorical" not in cues else State.ANSWERED
    is_more_trouble = "trouble" in cues or "pressing" in cues or ("lack" in cues and length < 10)
    if kind in (Kind.TROUBLE, Kind.ALERT) and is_more_trouble and length < BRIEF and "answer" not in cues:
        return State.ECHOED if state is State.UNANSWERED else state  # "nothing here either"
    return state if state is State.WAITING and goes_on else State.ANSWERED


def _is_empty(reply: Message, cues: Cues, length: int, asker: str) -> bool:
    """It adds a voice or a name, and no answer."""
    if length >= BRIEF + 10 * ("echo" in cues):
        return False
    is_passed_on = "referral" in cues or (reply.text.startswith("@") and asker not in reply.mentions and length < 8)
    if any(name != asker for name in reply.mentions) and (length < 3 or matters.asks(cues) or is_passed_on):
        return True
    if "echo" in cues or "bump" in cues:
        return "promise" not in cues and length <= (12 if "answer" in cues else BRIEF)
    return not length or (
        "unable" in cues and "promise" not in cues and (length < 12 or "answer" not in cues or "mark" in cues)
    )


def _asks_back(text: str) -> bool:
    """A question that closes a long answer, such as "does that help?", asks for no details."""
    return len(sentences_of(text)) < 5


def says_something(text: str) -> bool:
    """Whether a reply is more than an echo, a bump, thanks, "no idea" or an emoji."""
    return _words(text) > (6 if cues_of(text) & {"echo", "bump", "thanks", "referral", "unable"} else 0)


def _words(text: str) -> int:
    """Emoji and mentions are no words. A script without spaces has one for every four characters."""
    text = _NO_WORD.sub(" ", text[:600])
    return len(_WORD.findall(text))
