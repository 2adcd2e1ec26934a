"""Which reviews the queue shows, and which of them belong together."""

from dataclasses import dataclass, field

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from daybook.web.filters import Filters
from ledger.models import Membership, Team
from reconciliation import seen
from reconciliation.models import RepostRequest, Review


class QueueFilters(Filters):
    kind = forms.ChoiceField(required=False, choices=[("", "All kinds"), *Review.Kind.choices])
    show = forms.ChoiceField(
        required=False, choices=[("", "Open"), ("approval", "Approval asked for"), ("closed", "Closed")]
    )

    @property
    def shows_closed(self) -> bool:
        return self.data.get("show") == "closed"

    def reviews(self) -> QuerySet[Review]:
        found = listed().filter(brief__in=self.brief_ids(), closed_at__isnull=not self.shows_closed)
        if kind := self.cleaned_data.get("kind"):
            found = found.filter(kind=kind)
        return found.filter(awaiting_approval()) if self.cleaned_data.get("show") == "approval" else found


def awaiting_approval() -> Q:
    return Q(pk__in=RepostRequest.objects.live().values("review"))


def listed() -> QuerySet[Review]:
    """With what it takes to name each."""
    related = ("brief", "closed_by", "effect__edition__run", "gap__follow", "gap__bookmark__source")
    bulky = ("effect__payload", "effect__rows", "effect__edition__coverage", "effect__edition__bookmarks_after")
    return Review.objects.select_related(*related).defer(*bulky, "effect__edition__rules", "brief__rules")


@dataclass(frozen=True)
class Group:
    kind: str
    cause: str
    reviews: list[Review]
    together: list[int] = field(default_factory=list)  # the ids of those that the person may decide


def by_cause(reviews: list[Review]) -> list[Group]:
    """In the order of each group's first review."""
    groups: dict[tuple[str, str], Group] = {}
    for review in reviews:
        groups.setdefault((review.kind, review.cause), Group(review.kind, review.cause, [])).reviews.append(review)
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
    request: RepostRequest | None
    may_decide: bool
    is_ticked: bool


def to_tick(reviews: list[Review], user: User, ticked: list[int] | None) -> list[Row]:
    """A review with a live request is never ticked for the person, since deciding it ends that request."""
    tokens, teams = seen.of_reviews(reviews), decidable_teams(user)
    live = RepostRequest.objects.live().filter(review__in=reviews).select_related("requested_by")
    requests = {request.review_id: request for request in live}
    return [
        Row(
            review,
            tokens[review.pk].token,
            requests.get(review.pk),
            may_decide=review.brief.team_id in teams,
            is_ticked=review.pk not in requests and (ticked is None or review.pk in ticked),
        )
        for review in reviews
    ]
