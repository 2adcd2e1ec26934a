"""What the filters above every list have in common."""

from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.forms.utils import flatatt
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from briefs.models import Brief
from ledger.models import Job


class LongSelect(forms.Select):
    """Django renders a template for each option, which for a hundred takes as long as the rest of the page."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        choices = ((key, " selected" * (key == (value or "")), label) for key, label in self.choices)
        options = format_html_join("", '<option value="{}"{}>{}</option>', choices)
        return format_html(
            '<select name="{}"{}>{}</select>', name, flatatt(self.build_attrs(self.attrs, attrs)), options
        )


class Filters(forms.Form):
    brief = forms.ChoiceField(required=False, widget=LongSelect)  # it chooses a job of any kind

    def __init__(self, query: Any, jobs: QuerySet[Job]) -> None:
        super().__init__(query)
        rows = list(jobs.values_list("slug", "pk", "kind"))
        self._ids = {slug: pk for slug, pk, _ in rows}
        self.job_kinds = sorted({kind for *_, kind in rows}) or [Brief.KIND]
        field, either = self.fields["brief"], " or ".join(self.job_kinds)
        assert isinstance(field, forms.ChoiceField)
        everything = " and ".join(f"{kind}s" for kind in self.job_kinds)
        field.label, field.choices = (
            either.capitalize(),
            [("", f"All {everything}"), *((one, one) for one in self._ids)],
        )
        field.error_messages["invalid_choice"] = f"You have no {either} %(value)s."

    def job_ids(self) -> list[int]:
        """The one that was chosen, or all that the person may see. None while a filter is wrong."""
        if not self.is_valid():
            return []
        slug = self.cleaned_data["brief"]
        return [self._ids[slug]] if slug else list(self._ids.values())


def _day(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],
        validators=[MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 12, 31))],
        widget=forms.DateInput({"type": "date"}),
    )


class DayFilters(Filters):
    since = _day("From")
    until = _day("Through")

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", "This is before the first day.")

    def within_days(self) -> Q:
        """A condition on `at`, by the viewer's days. It is empty if none were given."""
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        start = Q(at__gte=_midnight(since)) if since else Q()
        return start & Q(at__lt=_midnight(until + timedelta(days=1))) if until else start


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone())
