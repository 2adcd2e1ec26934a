"""A model's part in the scoring of labelled chat. It gets the same prompts, budget and limits as in an edition."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from briefs.advice import asking, limits
from briefs.advice.prompt import Answer, Briefing, Question
from briefs.attention.messages import Conversation, Kind, Message, Verdict

USUAL_GUIDANCE = "Whatever still needs somebody's attention."


class Adviser:
    """Gives `briefs.attention.scoring.score` each morning's verdicts, and counts what they cost."""

    def __init__(self, guidance: str) -> None:
        self.guidance = guidance
        self.answers: dict[str, Answer | None] = {}  # by digest
        self.replies: list[asking.Reply] = []

    def __call__(
        self, now: float, channels: Mapping[str, Sequence[Message]], ruled: Sequence[Conversation]
    ) -> list[Verdict]:
        briefing = Briefing(self.guidance, datetime.fromtimestamp(now, UTC))
        by_thread = {one.first.thread or one.first.id: one for one in ruled}
        questions = {briefing.digest(question): question for question in _questions(channels, by_thread)}
        new = [digest for digest in questions if digest not in self.answers]
        for reply in asking.ask(briefing, [questions[digest] for digest in new]):
            self.replies.append(reply)
            self.answers.update((new[place], answer) for place, answer in reply.answers.items())
        verdicts = []
        for digest, question in questions.items():
            conversation = by_thread.get((first := question.messages[0]).id)
            if verdict := _amended(first, conversation.verdict if conversation else None, self.answers.get(digest)):
                verdicts.append(verdict)
        return verdicts


def _questions(channels: Mapping[str, Sequence[Message]], ruled: Mapping[str, Conversation]) -> Iterator[Question]:
    for name, said in channels.items():
        threads = defaultdict(set)
        for message in said:
            threads[message.thread or message.id].add(message)
        for key, messages in threads.items():
            messages.update(ruled[key].replies if key in ruled else ())
            yield Question(f"#{name}", sorted(messages, key=lambda one: (one.id != key, one.at, one.id)))


def _amended(first: Message, ruled: Verdict | None, answer: Answer | None) -> Verdict | None:
    if not answer or (ruled and ruled.is_urgent):
        return ruled
    verdict = ruled if ruled and ruled.is_open else Verdict(False, "", Kind.REQUEST, first, first)
    opening = limits.CHOSEN if answer.line else limits.REMOVED if verdict.is_open else limits.PASSED
    return replace(
        verdict,
        is_open=answer.line,
        reason=limits.reason(opening, answer),
        kind=Kind.EMERGENCY if answer.urgency == "urgent" else verdict.kind,
        weight=verdict.weight + limits.HIGH_WEIGHT * (answer.urgency == "high"),
    )
