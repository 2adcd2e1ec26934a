"""What a model's answer may change of the rules' verdicts. No network.

The rules' verdicts on a conversation    The model: a line                      The model: no line
one is firm (see `is_firm`)              no change                              no change
one earns a line                         it gets a summary, and may move up     skipped, and counted in the post
none does                                a line of its own, carried as any      skipped, with the model's reason
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.db.models import Q

from briefs.advice.prompt import Answer
from briefs.compose.sections import Section
from briefs.compose.text import counted
from briefs.models import Brief, Edition
from briefs.pipeline.transitions import EDITIONS_FOR_FEW
from briefs.still_open import WATCHED_FOR
from briefs.verdicts import FINDING, USUAL_WEIGHT, Amendment, Candidate, Carry, Earned, Occasion, Skipped, Topic
from ledger.models import Bookmark, Entry

# An entry's reason begins with one of these, and ends with the model's own.
CHOSEN = "the model chose it"
REMOVED = "the model took its line away"
PASSED = "the model gave it no line"
REASONS = (CHOSEN, REMOVED, PASSED)
HIGH_WEIGHT = 50


def amendments(topic: Topic, answer: Answer, occasion: Occasion) -> dict[int, Amendment]:
    """By item id."""
    if topic.is_firm:
        return {}
    verdicts: list[tuple[Candidate, Earned | Skipped]] = []
    if not topic.earned:
        verdicts = _unearned(topic, answer, occasion)
    elif not answer.line:
        verdicts = [(item, _removed(item, earned, answer, occasion)) for item, earned in topic.earned]
    elif answer.urgency == "urgent":
        verdicts = [(item, _raised(earned, answer)) for item, earned in topic.earned]
    elif answer.urgency == "high":
        verdicts = [(item, replace(one, weight=one.weight + HIGH_WEIGHT)) for item, one in topic.earned]
    return {item.id: Amendment(item.change, verdict) for item, verdict in verdicts}


def _removed(item: Candidate, earned: Earned, answer: Answer, occasion: Occasion) -> Skipped:
    """While it is open each run looks at it, so it stays counted and comes back if the advice ends.

    That keeps its text from being erased, so it stops at the age limit.
    """
    until = earned.since + min(WATCHED_FOR, timedelta(days=settings.DAYBOOK_KEEP_TEXT_DAYS))
    is_open = earned.carry is not Carry.NEVER and (item.is_open or occasion.now < until)
    return Skipped(reason(REMOVED, answer), occasion.now if is_open else None)


def _raised(earned: Earned, answer: Answer) -> Earned:
    """It keeps its carry: only the rules can have a line repeated without end."""
    return replace(earned, section=Section.URGENT, reason=reason(CHOSEN, answer))


def _unearned(topic: Topic, answer: Answer, occasion: Occasion) -> list[tuple[Candidate, Earned | Skipped]]:
    item, verdict = topic.lead
    if not answer.line:
        return [] if verdict else [(item, Skipped(reason(PASSED, answer)))]
    weight = USUAL_WEIGHT + HIGH_WEIGHT * (answer.urgency == "high")
    line = Earned(Section.PICKED, reason(CHOSEN, answer), FINDING, item.at, topic.key, Carry.FEW, True, weight=weight)
    if answer.urgency == "urgent":
        return [(item, _raised(line, answer))]
    if topic.only_if_urgent:
        return []
    hours = occasion.rules.wait_hours
    if occasion.now < (ripe := item.at + timedelta(hours=hours)):
        return [(item, Skipped(f"{CHOSEN}, but it is not yet {counted(hours, 'hour')} old", ripe))]
    return [(item, line)]


def reason(opening: str, answer: Answer) -> str:
    return f"{opening}: {answer.why}" if answer.why else opening


def count_removed(brief: Brief, marks: Sequence[Bookmark]) -> tuple[int, int]:
    """How many lines the model keeps out of this edition, and how many of those are also among the open matters.

    A line is counted for as many editions as the rules would have given it. After that it is one of the open matters.
    """
    made = brief.editions.exclude(state=Edition.State.SUPERSEDED).order_by("-pk").values_list("created_at", flat=True)
    scheduled = made.filter(run__slot__isnull=False)[EDITIONS_FOR_FEW - 1 :]  # an extra edition uses up no carry
    last, third_last = made.first() or brief.created_at, next(iter(scheduled[:1]), brief.created_at)
    removed = Entry.objects.filter(bookmark__in=marks, is_latest=True, reason__startswith=REMOVED)
    looked_at = removed.filter(Q(created_at__gte=third_last) | Q(item__is_open=True), look_again__isnull=False)
    once = removed.filter(run__in=brief.runs.filter(started_at__gte=last), look_again=None, carried=0)
    rows = (part.values_list("bookmark", "item__thread", "item__remote_id") for part in (looked_at, once))
    still, gone = ({(mark, thread or remote_id) for mark, thread, remote_id in part} for part in rows)
    return len(still | gone), len(still)
