"""Fields for choosing in place of typing. Each works without JavaScript, which only adds the search."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from briefs.config.weekly import DAYS, Weekly
from briefs.directory import Choice


class Checklist(forms.CheckboxSelectMultiple):
    template_name = "parts/checklist.html"

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        """Through the site's templates, which Django's own renderer of widgets does not see."""
        return render_to_string(self.template_name, self.get_context(name, value, attrs))


class Picker(forms.MultipleChoiceField):
    """A searchable list of names. It gives their targets, and leaves it to the caller to say which are allowed."""

    widget = Checklist

    def __init__(self, label: str, advice: str = "") -> None:
        super().__init__(label=label, help_text=advice, required=False)

    def offer(self, choices: Iterable[Choice], chosen: Iterable[str] = ()) -> None:
        """What is chosen already comes first, where it is seen without scrolling."""
        first = set(chosen)
        self.choices = [(one.target, one.name) for one in sorted(choices, key=lambda one: one.target not in first)]

    def valid_value(self, value: str) -> bool:
        return True


class _DaysAndTime(forms.MultiWidget):
    def __init__(self) -> None:
        days = forms.CheckboxSelectMultiple({"class": "days"}, [(day, name[:3]) for day, name in DAYS.items()])
        at = forms.TimeInput({"type": "time", "aria-label": "Time"}, "%H:%M")
        super().__init__({"days": days, "at": at})

    def decompress(self, value: Weekly | None) -> list[Any]:
        return [sorted(value.days), value.at] if value else [[], None]


class WeeklyField(forms.MultiValueField):
    """Days and a time, as a `Weekly`."""

    widget = _DaysAndTime

    def __init__(self, label: str, advice: str = "", required: bool = True) -> None:
        days = forms.TypedMultipleChoiceField(
            coerce=int, choices=list(DAYS.items()), error_messages={"incomplete": "Choose at least one day."}
        )
        at = forms.TimeField(error_messages={"incomplete": "Give a time, such as 08:30."})
        super().__init__(
            [days, at],
            label=label,
            help_text=advice,
            required=required,
            require_all_fields=False,
            error_messages={"required": "Choose at least one day, and a time."},
        )

    def compress(self, data_list: list[Any]) -> Weekly | None:
        return Weekly(frozenset(data_list[0]), data_list[1]) if data_list else None
