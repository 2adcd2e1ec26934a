"""Putting questions to the model, in few calls and within one edition's tokens and time. No database."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from briefs import parallel
from briefs.advice import settings
from briefs.advice.prompt import Answer, Briefing, Question
from briefs.attention.messages import Message
from briefs.connectors import Check
from briefs.network import deadlines
from ledger import clock
from ledger.errors import Trouble

CALL_QUESTIONS, CALL_TOKENS = 80, 12_000  # at most, in what one call sends
ANSWER_TOKENS, THINKING_TOKENS = 70, 2_000  # allowed for each answer, and for each call
BYTES_PER_TOKEN = 3  # English has about four
OVER_BUDGET = Trouble("there was more than the model’s budget allows", "raise DAYBOOK_MODEL_TOKENS")
TOO_LATE = Trouble("the model did not answer in time", "raise DAYBOOK_MODEL_SECONDS, or choose a quicker model")
FORGETFUL = Trouble("the model passed over some conversations")
NOT_INSTALLED = Trouble("the model extra is not installed", "install daybook-briefs[model]", lasting=True)


@dataclass
class Reply:
    answers: dict[int, Answer | None] = field(default_factory=dict)  # None: the model passed over it
    tokens_in: int = 0
    tokens_out: int = 0
    trouble: Trouble | None = None
    calls: int = 1


def ask(briefing: Briefing, questions: Sequence[Question]) -> Iterator[Reply]:
    """A reply for each call, by the questions' places. Where the budget is short, the earlier questions are asked."""
    if not questions:
        return
    from briefs.advice import client

    try:
        model, seconds = client.load(), settings.SECONDS.value
        packed = _packed(briefing, questions, settings.TOKENS.value)
    except Trouble as trouble:
        yield Reply(trouble=trouble, calls=0)
        return

    def call(places: list[int]) -> Reply:
        data = briefing.data([questions[place] for place in places])
        reply = client.call(model, briefing.instructions, data, THINKING_TOKENS + ANSWER_TOKENS * len(places))
        known = {place: reply.answers.get(number) for number, place in enumerate(places, 1)}
        if not any(known.values()):
            return Reply({}, reply.tokens_in, reply.tokens_out, reply.trouble or client.UNUSABLE)
        return Reply(known, reply.tokens_in, reply.tokens_out, None if all(known.values()) else FORGETFUL)

    with deadlines.limit(seconds):
        replies = parallel.each(call, packed)
    yield from replies
    if sum(map(len, packed)) < len(questions):
        yield Reply(trouble=OVER_BUDGET, calls=0)


def _packed(briefing: Briefing, questions: Sequence[Question], budget: int) -> list[list[int]]:
    """The places of each call's questions. A channel's conversations stay in order, since one may answer another."""
    overhead = _tokens(briefing.instructions) + THINKING_TOKENS
    sizes: dict[int, int] = {}
    for place, question in enumerate(questions):
        size = _tokens(briefing.data([question]))
        if size + ANSWER_TOKENS <= budget - overhead:
            sizes[place] = size
    places = list(sizes)

    def cost(count: int) -> int:
        calls = _calls(places[:count], questions, sizes)
        return sum(sizes[place] + ANSWER_TOKENS for place in places[:count]) + overhead * len(calls)

    return _calls(places[: bisect_right(range(1, len(places) + 1), budget, key=cost)], questions, sizes)


def _calls(places: Sequence[int], questions: Sequence[Question], sizes: dict[int, int]) -> list[list[int]]:
    by_audience: dict[int, list[list[int]]] = defaultdict(lambda: [[]])
    for place in sorted(places, key=lambda place: (questions[place].source, questions[place].messages[0].at)):
        calls = by_audience[questions[place].audience]
        is_full = len(calls[-1]) == CALL_QUESTIONS or sum(map(sizes.__getitem__, [*calls[-1], place])) > CALL_TOKENS
        if is_full and calls[-1]:
            calls.append([])
        calls[-1].append(place)
    return [call for calls in by_audience.values() for call in calls]


def _tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN


def check() -> Check:
    """For `doctor`. It sends one invented message."""
    subject, now = f"Model {settings.MODEL.text}", clock.now()
    if not settings.is_installed():
        return Check(subject, NOT_INSTALLED)
    message = Message("1", now.timestamp(), "someone", "Could somebody renew the test certificate?")
    reply, *_ = ask(Briefing("Whatever waits on somebody.", now), [Question("#example", [message])])
    return Check(subject, reply.trouble, f"it answered a test in {reply.tokens_in + reply.tokens_out:,} tokens")
