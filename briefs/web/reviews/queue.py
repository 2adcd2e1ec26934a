"""Which reviews the queue shows, and which of them belong together."""

from dataclasses import dataclass

from django import forms
from django.db.models import Q, QuerySet

from briefs.web.filters import Filters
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


def by_cause(reviews: list[Review]) -> list[Group]:
    """In the order of each group's first review."""
    groups: dict[tuple[str, str], Group] = {}
    for review in reviews:
        groups.setdefault((review.kind, review.cause), Group(review.kind, review.cause, [])).reviews.append(review)
    return list(groups.values())
