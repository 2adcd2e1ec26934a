"""Creating and editing a brief."""

from zoneinfo import ZoneInfo, available_timezones

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from briefs import directory
from briefs.config import values
from briefs.config.weekly import Weekly
from daybook.web import permissions
from daybook.web.briefs import descriptions
from daybook.web.briefs.form import BriefForm, as_sentence
from daybook.web.pickers import Picker, WeeklyField
from daybook.workers import page_tasks
from ledger.errors import Refused, Trouble
from ledger.models import Team

ZONES = sorted(name for name in available_timezones() if "/" in name or name == "UTC")
WEEKDAY_MORNINGS = "30 8 * * 1-5"


class Pickers(forms.Form):
    """These only write into the brief form's own fields, in the browser. What they send is not read."""

    weekly = WeeklyField("Days and time", required=False)
    picked = Picker("Sources")


def edit(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    brief = permissions.brief_or_404(request, slug) if slug else None
    if brief and brief.owner_id:
        if brief.owner != request.user:
            raise Refused(f"This is {brief.owner}’s own brief, so only they edit it. You can pause or archive it.")
        return redirect("my_brief")
    permissions.require_admin(request)
    typed = request.POST if request.method == "POST" else None
    form = BriefForm(typed, brief, schedule=WEEKDAY_MORNINGS, timezone=timezone.get_current_timezone_name())
    if form.is_valid():
        try:
            saved = form.save(permissions.actor(request))
        except Refused as refusal:
            form.add_error(None if brief else "slug", str(refusal))
        else:
            if "preview" in request.POST:
                return redirect(
                    "brief_previewed", saved.slug, page_tasks.submit("preview", saved, permissions.person(request))
                )
            messages.success(request, "Saved." if brief else "Created. It first runs at its next slot.")
            if trouble := form.destination_trouble:
                messages.warning(request, _destination_warning(saved.destination, trouble))
            return redirect("brief", saved.slug)
    context = {
        "brief": brief,
        "form": form,
        "pickers": Pickers(),
        "teams": Team.objects.all(),
        "zones": ZONES,
        **_timetable(form["schedule"].value(), form["timezone"].value()),
    }
    context.pop("timetable_error", None)  # its field says so already
    return render(request, "briefs/form.html", context)


def _destination_warning(destination: str, trouble: Trouble) -> str:
    if trouble.lasting:
        return f"Daybook cannot post to {destination} yet, because {trouble}."
    return f"{destination} was not checked, because {trouble.cause}. A preview checks it again."


def choices(request: HttpRequest) -> HttpResponse:
    """The form asks for these once it is shown, since the services may be slow."""
    permissions.require_admin(request)
    found, form = directory.for_admins(), Pickers()
    picker = form.fields["picked"]
    assert isinstance(picker, Picker)
    picker.offer([*found.channels, *found.repositories])
    return render(request, "briefs/choices.html", {"form": form, "directory": found})


def timetable(request: HttpRequest) -> HttpResponse:
    permissions.require_admin(request)
    context = _timetable(request.GET.get("schedule"), request.GET.get("timezone"))
    return render(request, "briefs/timetable.html", context)


def _timetable(cron: str | None, zone: str | None) -> dict[str, object]:
    shown: dict[str, object] = {"weekly": Weekly.of(cron or "")}
    if not cron or not zone:
        return shown
    try:
        return shown | {"timetable": descriptions.timetable(values.cron(cron), ZoneInfo(values.timezone(zone)))}
    except ValueError as error:
        return shown | {"timetable_error": as_sentence(str(error))}
