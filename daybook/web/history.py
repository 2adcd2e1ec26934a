"""Attempts, read-backs and decisions, on one timeline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from django.db.models import Q

from briefs.delivery import restores
from daybook.web.audit.sentences import tell
from ledger.models import Attempt, Effect, Event, Job
from reconciliation import policy

MOST = 40
_OUTCOMES = {
    "in_flight": ("busy", "and is waiting for the answer"),
    "succeeded": ("good", "and the destination accepted it"),
    "not_applied": ("plain", "but it was certainly not {sent}"),
    "rejected": ("bad", "but the destination refused it"),
    "unknown": ("warn", "and got no answer that settles it"),
}


@dataclass(frozen=True)
class Moment:
    at: datetime
    sentence: str
    detail: str
    tone: str = ""
    is_quote: bool = False


def steps(effects: Sequence[Effect], review_ids: Sequence[int]) -> list[Moment]:
    """The latest, oldest first."""
    about = Q(subject_type="effect", subject_id__in=[effect.pk for effect in effects])
    events = Event.objects.filter(about | Q(subject_type="review", subject_id__in=review_ids)).order_by("-pk")
    attempts = Attempt.objects.filter(effect__in=effects).select_related("effect__post", "effect__job").order_by("-pk")
    found = [_attempt(attempt) for attempt in attempts[:MOST]]
    for told in reversed(tell(list(events[:MOST]))):
        found.append(Moment(told.event.at, told.sentence, told.event.reason, is_quote=bool(told.event.user_id)))
    found.sort(key=lambda step: step.at)
    return _without_echoes(found[-MOST:])


def _attempt(attempt: Attempt) -> Moment:
    tone, outcome = _OUTCOMES[attempt.outcome]
    if attempt.detail == restores.CAUSE:  # it stands for a request that may never have been made
        return Moment(attempt.started_at, "Daybook held the post back.", attempt.detail, tone)
    effect = attempt.effect
    did = "The job sent the effect" if effect.job.kind == Job.PLAIN else f"Daybook sent the {effect.post.part}"
    sentence = f"{did}{' again' * attempt.is_retry}, {outcome.format(sent=policy.of(effect.job).words.sent)}."
    return Moment(attempt.started_at, sentence, "" if tone == "good" else attempt.detail, tone)


def _without_echoes(found: list[Moment]) -> list[Moment]:
    """One cause is recorded on the attempt, the effect and the review. It is shown on the first."""
    return [
        replace(step, detail="")
        if before and before.detail == step.detail and before.sentence != step.sentence
        else step
        for before, step in zip([None, *found], found, strict=False)
    ]
