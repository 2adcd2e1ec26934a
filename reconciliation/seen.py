"""What a person saw of a review or a bookmark, as a token that their decision hands back.

A token is no secret and grants nothing. It only lets a decision be refused when its subject has changed since.
"""

import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import Count, Max

from ledger.errors import Refused
from ledger.models import Copy, Event
from reconciliation.models import RetryRequest, Review

_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_TOKEN = re.compile(r"[0-9a-f]{1,15}(\.[0-9a-f]{1,15}){6}")


@dataclass(frozen=True)
class Seen:
    """Each field is 0 where the review has no such thing."""

    review: int
    effect: int  # a rejection's review moves on to each effect that takes its place
    request: int  # the latest for a retry or a fold, whether or not it has ended
    retry: int  # the id of the latest retry's event
    copies: int
    start: int  # of the gap, in microseconds
    end: int

    @property
    def token(self) -> str:
        return ".".join(f"{number:x}" for number in astuple(self))

    @classmethod
    def parse(cls, token: str) -> Seen:
        if not _TOKEN.fullmatch(token := token.strip()):
            raise Refused("That does not name what you saw of a review. Look at the review again, and decide then.")
        return cls(*(int(number, 16) for number in token.split(".")))

    @property
    def gap_end(self) -> datetime:
        return _EPOCH + self.end * _MICROSECOND


def of_reviews(reviews: Iterable[Review]) -> dict[int, Seen]:
    """By review id, in three queries if the reviews come with their gaps."""
    loaded = {review.pk: review for review in reviews}
    requests = dict(RetryRequest.objects.filter(review__in=loaded).values_list("review").annotate(Max("pk")))
    retried = Event.objects.filter(subject_type="review", subject_id__in=loaded, action="retried")
    retries = dict(retried.values_list("subject_id").annotate(Max("pk")))
    duplicated = [review.effect_id for review in loaded.values() if review.kind == Review.Kind.DUPLICATE]
    copies = dict(Copy.objects.filter(effect__in=duplicated).values_list("effect").annotate(Count("pk")))
    return {
        pk: Seen(
            review=pk,
            effect=review.effect_id or 0,
            request=requests.get(pk, 0),
            retry=retries.get(pk, 0),
            copies=copies.get(review.effect_id, 0) if review.kind == Review.Kind.DUPLICATE else 0,
            start=_microseconds(review.gap.start) if review.gap else 0,
            end=_microseconds(review.gap.end) if review.gap else 0,
        )
        for pk, review in loaded.items()
    }


def token_of(review: Review) -> str:
    return of_reviews([review])[review.pk].token


def require_current(review: Review, token: str) -> None:
    """A gap that has only grown is not refused, since most grow all the time. It is closed up to the end seen."""
    saw, now = Seen.parse(token), of_reviews([review])[review.pk]
    if saw.review != now.review:
        raise Refused(f"What you saw was not {review}. Look at it, and decide then.")
    words = review.words
    if saw.effect != now.effect:
        change = f"A newer {words.batch} has taken the place of the one that you saw in {review}"
    elif saw.request != now.request and (request := review.requests.last()):
        asked = "fold" if request.fold else words.retry
        change = f"{request.requested_by} has asked for a {asked} in {review} since you saw it"
    elif saw.retry != now.retry and (retry := Event.objects.filter(pk=now.retry).first()):
        change = f"{retry.actor} has retried {review} since you saw it"
    elif saw.copies != now.copies:
        change = f"Another copy of the {words.effect} in {review} has been found since you saw it"
    elif saw.start != now.start or not now.start <= saw.end <= now.end:
        change = f"The span of {review} is no longer the one that you saw"
    else:
        return
    raise Refused(f"{change}. Look at it, and decide again.")


def bookmark_token(bookmark_id: int, time: datetime) -> str:
    return f"{bookmark_id:x}.{_microseconds(time):x}"


def _microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND
