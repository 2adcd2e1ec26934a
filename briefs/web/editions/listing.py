"""The history: runs, since a slot that was missed or skipped has no edition."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from briefs.web.filters import Filters
from briefs.web.paging import are_many, narrowed, unindexed
from ledger.models import Edition, Effect, Run

_WITHOUT_EDITION = (Run.State.MISSED, Run.State.SKIPPED)


def _day(label: str) -> forms.DateField:
    limits = [MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 1, 1))]
    return forms.DateField(label=label, required=False, validators=limits, widget=forms.DateInput({"type": "date"}))


class HistoryFilters(Filters):
    state = forms.ChoiceField(
        required=False,
        choices=[
            ("", "All states"),
            *Edition.State.choices,
            *((state.value, state.label) for state in _WITHOUT_EDITION),
        ],
    )
    since = _day("From")
    until = _day("To")

    def clean(self) -> dict[str, Any]:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This is before the first day.")
        return self.cleaned_data

    def runs(self) -> QuerySet[Run]:
        ids = self.brief_ids()
        found = narrowed(Run.objects.all(), Q(brief__in=ids)).alias(at=Coalesce("slot", "created_at"))
        if (state := self.cleaned_data.get("state")) in _WITHOUT_EDITION:
            found = found.filter(state=state)
        elif state:
            found = found.filter(_has_edition(state, ids))
        if since := self.cleaned_data.get("since"):
            found = found.filter(at__gte=_midnight(since))
        if until := self.cleaned_data.get("until"):
            found = found.filter(at__lt=_midnight(until + timedelta(1)))
        return found.prefetch_related("brief")


def _has_edition(state: str, brief_ids: list[int]) -> Q:
    """A rare state is looked up. A common one soon turns up among the runs."""
    editions = Edition.objects.filter(state=state, brief__in=brief_ids)
    if not are_many(editions):
        return Q(pk__in=editions.values("run"))
    return Q(Exists(Edition.objects.filter(unindexed(Q(state=state)), run=OuterRef("pk"))))


def _midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))


@dataclass(frozen=True)
class Line:
    run: Run
    edition: Edition | None = None
    effects: tuple[Effect, ...] = ()  # its post first

    @property
    def items(self) -> int:
        return sum(effect.entry_count for effect in self.effects)

    @property
    def covered(self) -> int:
        return sum(span["state"] == "covered" for span in self.edition.coverage) if self.edition else 0


def lines(runs: list[Run], state: str) -> list[Line]:
    """One for each edition in this state, or in any, and one for each run that has none."""
    effects, editions = defaultdict(list), defaultdict(list)
    sent = Effect.objects.filter(edition__run__in=runs).select_related("decided_by").defer("payload", "rows")
    for effect in sent.order_by("part"):
        effects[effect.edition_id].append(effect)
    for edition in Edition.objects.filter(run__in=runs).defer("rules", "bookmarks_after").order_by("-pk"):
        if state in ("", edition.state):
            editions[edition.run_id].append(edition)
    found = []
    for run in sorted(runs, key=lambda run: run.moment, reverse=True):
        if run.state != Run.State.DONE and state in ("", run.state):
            found.append(Line(run))
        found += [Line(run, edition, tuple(effects[edition.pk])) for edition in editions[run.pk]]
    return found
