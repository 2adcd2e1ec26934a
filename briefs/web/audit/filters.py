"""Which events a person may see, and which of those they asked for."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.utils import timezone

from briefs.web.filters import Filters, LongSelect
from briefs.web.paging import unindexed
from ledger import access
from ledger.models import Bookmark, Door, Event, Membership

TOPICS = {
    "Reviews": ["review"],
    "Editions": ["run", "edition", "effect"],
    "Coverage": ["bookmark", "gap", "source"],
    "Briefs": ["brief", "item"],
    "People and teams": ["user", "team"],
}
DAILY_TOPICS = ("Editions", "Coverage")
ANY_PERSON = "*"


def _visible_to(user: User) -> Q:
    """Those of their teams' briefs and of the sources that these follow, of the teams, and of their own account."""
    briefs = access.visible_briefs(user)
    return (
        Q(brief__in=briefs)
        | Q(subject_type="source", subject_id__in=Bookmark.objects.filter(brief__in=briefs).values("source"))
        | Q(subject_type="team", subject_id__in=Membership.objects.filter(user=user).values("team"))
        | Q(subject_type="user", subject_id=user.pk)
    )


def _day(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],
        validators=[MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 12, 31))],
        widget=forms.DateInput({"type": "date"}),
    )


class EventFilters(Filters):
    about = forms.ChoiceField(required=False, choices=[("", "Anything"), *((topic, topic) for topic in TOPICS)])
    who = forms.ChoiceField(required=False, widget=LongSelect)
    since = _day("From")
    until = _day("Through")

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data, access.visible_briefs(user))
        self.user, known = user, User.objects.all()
        if not user.is_superuser:
            teams = Membership.objects.filter(user=user).values("team")
            known = known.filter(Q(is_superuser=True) | Q(memberships__team__in=teams))
        self.person_ids = dict(known.order_by("username").values_list("username", "pk"))
        fields: Any = self.fields
        names = zip(self.person_ids, self.person_ids, strict=True)
        fields["who"].choices = [("", "Anyone"), (ANY_PERSON, "People, not Daybook"), *names]

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This is before the first day.")

    def events(self) -> QuerySet[Event]:
        if not self.is_valid():
            return Event.objects.none()
        asked, found = self.cleaned_data, Event.objects.all()
        if asked["brief"]:
            found = found.filter(brief__in=self.brief_ids())
        if asked["about"]:
            about = Q(subject_type__in=TOPICS[asked["about"]])
            found = found.filter(unindexed(about) if asked["about"] in DAILY_TOPICS else about)
        if asked["who"] == ANY_PERSON:
            found = found.exclude(door=Door.WORKER)
        elif asked["who"]:
            found = found.filter(user=self.person_ids[asked["who"]])
        if asked["since"]:
            found = found.filter(at__gte=_midnight(asked["since"]))
        if asked["until"]:
            found = found.filter(at__lt=_midnight(asked["until"] + timedelta(days=1)))
        if asked["brief"] or self.user.is_superuser:
            return found
        return found.filter(unindexed(_visible_to(self.user)))


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())
