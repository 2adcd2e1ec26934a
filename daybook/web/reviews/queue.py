"""Which reviews the queue shows, and which of them belong together."""

from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from daybook.web.filters import Filters
from ledger.models import Job, Membership, Team
from reconciliation import seen
from reconciliation.models import RetryRequest, Review, label, shown_kind


class QueueFilters(Filters):
    kind = forms.ChoiceField(required=False)
    show = forms.ChoiceField(
        required=False, choices=[("", "Open"), ("approval", "Approval asked for"), ("closed", "Closed")]
    )

    def __init__(self, query: Any, jobs: QuerySet[Job]) -> None:
        super().__init__(query, jobs)
        self._kinds: dict[str, Q] = {}
        for job_kind in self.job_kinds:
            for kind in Review.Kind:
                shown = shown_kind(kind, job_kind)
                self._kinds[shown] = self._kinds.get(shown, Q()) | Q(kind=kind, job__kind=job_kind)
        fields: Any = self.fields
        fields["kind"].choices = [("", "All kinds"), *((shown, label(shown)) for shown in self._kinds)]

    @property
    def shows_closed(self) -> bool:
        return self.data.get("show") == "closed"

    def reviews(self) -> QuerySet[Review]:
        found = listed().filter(job__in=self.job_ids(), closed_at__isnull=not self.shows_closed)
        if kind := self.cleaned_data.get("kind"):
            found = found.filter(self._kinds[kind])
        return found.filter(awaiting_approval()) if self.cleaned_data.get("show") == "approval" else found


def awaiting_approval() -> Q:
    return Q(pk__in=RetryRequest.objects.live().values("review"))


def listed() -> QuerySet[Review]:
    """With what it takes to name each."""
    related = ("job", "closed_by", "effect__post__edition__run", "gap__follow", "gap__cursor", "gap__bookmark__source")
    bulky = ("rows", "edition__coverage", "edition__bookmarks_after", "edition__rules")
    return Review.objects.select_related(*related).defer(
        "effect__payload", *(f"effect__post__{field}" for field in bulky)
    )


@dataclass(frozen=True)
class Group:
    kind: str
    job_kind: str
    cause: str
    reviews: list[Review]
    together: list[int] = field(default_factory=list)  # the ids of those that the person may decide


def by_cause(reviews: list[Review]) -> list[Group]:
    """In the order of each group's first review."""
    groups: dict[tuple[str, str, str], Group] = {}
    for review in reviews:
        alike = (review.kind, review.job.kind, review.cause)
        groups.setdefault(alike, Group(*alike, [])).reviews.append(review)
    return list(groups.values())


def decidable_teams(user: User) -> set[int]:
    teams = Team.objects.all()
    if not user.is_superuser:
        teams = teams.filter(memberships__user=user, memberships__role=Membership.Role.MEMBER)
    return set(teams.values_list("pk", flat=True))


@dataclass(frozen=True)
class Row:
    """A review on the page that decides several together."""

    review: Review
    seen: str
    request: RetryRequest | None
    may_decide: bool
    is_ticked: bool


def to_tick(reviews: list[Review], user: User, ticked: list[int] | None) -> list[Row]:
    """A review with a live request is never ticked for the person, since deciding it ends that request."""
    tokens, teams = seen.of_reviews(reviews), decidable_teams(user)
    live = RetryRequest.objects.live().filter(review__in=reviews).select_related("requested_by")
    requests = {request.review_id: request for request in live}
    return [
        Row(
            review,
            tokens[review.pk].token,
            requests.get(review.pk),
            may_decide=review.job.team_id in teams,
            is_ticked=review.pk not in requests and (ticked is None or review.pk in ticked),
        )
        for review in reviews
    ]
