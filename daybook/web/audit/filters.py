"""Which events a person may see, and which of those they asked for."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from daybook.web.filters import DayFilters, LongSelect
from daybook.web.paging import are_few, narrowed, unindexed
from ledger import access
from ledger.models import Bookmark, Door, Event, Job, Membership

TOPICS = {
    "Reviews": ["review"],
    "Editions": ["run", "edition", "effect"],
    "Effects": ["effect"],
    "Coverage": ["bookmark", "cursor", "gap", "source"],
    "Briefs": ["brief", "item"],
    "Jobs": ["job", "token"],
    "People and teams": ["user", "team"],
}
_ONLY_FOR = {"Editions": "brief", "Briefs": "brief", "Effects": "job", "Jobs": "job"}  # by topic, a kind of job
ANY_PERSON = "*"


def _of_jobs(job_ids: list[int]) -> Q:
    """The jobs' own events, and those of the sources that they follow, which belong to no one job."""
    # As subqueries, these ids and the teams' would keep PostgreSQL from its indexes.
    sources = set(Bookmark.objects.filter(job__in=job_ids).values_list("source", flat=True))
    return Q(job__in=job_ids) | Q(subject_type="source", subject_id__in=sources)


def _of_person(user: User) -> Q:
    """The events of the person's teams and of their own account."""
    teams = list(Membership.objects.filter(user=user).values_list("team", flat=True))
    return Q(subject_type="team", subject_id__in=teams) | Q(subject_type="user", subject_id=user.pk)


class EventFilters(DayFilters):
    about = forms.ChoiceField(required=False)
    who = forms.ChoiceField(required=False, widget=LongSelect)
    field_order = ["brief", "about", "who"]
    is_short = False  # whether `events` found that this person may see only a few

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data, access.visible(Job.objects.all(), user))
        self.user, known = user, User.objects.all()
        if not user.is_superuser:
            teams = Membership.objects.filter(user=user).values("team")
            known = known.filter(Q(is_superuser=True) | Q(memberships__team__in=teams))
        self.person_ids = dict(known.order_by("username").values_list("username", "pk"))
        fields: Any = self.fields
        names = zip(self.person_ids, self.person_ids, strict=True)
        topics = [topic for topic in TOPICS if _ONLY_FOR.get(topic) in (None, *self.job_kinds)]
        fields["about"].choices = [("", "Anything"), *((topic, topic) for topic in topics)]
        fields["who"].choices = [("", "Anyone"), (ANY_PERSON, "People, not Daybook"), *names]

    @property
    def order(self) -> str:
        """Going by id, the database would pass over every event outside the days asked for."""
        return "at" if self.is_valid() and self.within_days() else ""

    def events(self) -> QuerySet[Event]:
        if not self.is_valid():
            return Event.objects.none()
        asked = self.cleaned_data
        found: QuerySet[Event] = Event.objects.all()
        if asked["about"]:
            found = narrowed(found, Q(subject_type__in=TOPICS[asked["about"]]))
        if asked["who"] == ANY_PERSON:
            found = found.exclude(door=Door.WORKER)
        elif asked["who"]:
            found = found.filter(user=self.person_ids[asked["who"]])
        found = found.filter(self.within_days())
        if self.user.is_superuser and not asked["brief"]:
            return found
        visible = _of_jobs(self.job_ids())  # it comes last, as the dearest to test
        if not asked["brief"]:
            visible |= _of_person(self.user)
        self.is_short = are_few(Event.objects.filter(visible))
        return found.filter(visible if self.is_short else unindexed(visible))
