"""My brief, and the page on which an admin allows such briefs."""

from dataclasses import fields
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from briefs import own
from briefs.config import values
from briefs.directory import Choice, opened_repositories
from briefs.models import Brief
from daybook.web import permissions
from daybook.web.accounts import people
from daybook.web.briefs import boxes
from daybook.web.briefs.editor import ZONES
from daybook.web.briefs.form import Box, Line, as_sentence
from daybook.web.pickers import Picker, WeeklyField
from ledger.errors import Refused, Trouble
from ledger.models import Actor


class OwnBriefForm(forms.Form):
    """Its fields are those of `own.Wishes`, and `own.save` checks them."""

    sources = Picker(
        "Channels and repositories",
        "A channel is listed once both you and Daybook are in it: type /invite @daybook there. "
        "An admin chooses the repositories.",
    )
    schedule = WeeklyField("Days and time")
    timezone = Line("Time zone", "Of the time, and of the dates below.", list="zones")
    github = Line("Your GitHub login", "For pull requests where it is your turn.")
    watch = Box("Watch for", "Words or phrases that flag a message, with commas.")
    mute = Box("Mute", "Words that skip a message, with commas.", boxes.read_mutes, boxes.show_mutes)
    away_until = Line("Away until", "Your first day back. There is no brief before it.", type="date")
    days_off = Box("Days off", "Dates such as 2027-01-18, with commas.")

    def __init__(self, data: Any, wishes: own.Wishes, choices: list[Choice]) -> None:
        initial = {field.name: getattr(wishes, field.name) or None for field in fields(wishes)}
        super().__init__(data, initial=initial)
        picker = self.fields["sources"]
        assert isinstance(picker, Picker)
        picker.offer(choices, self["sources"].value() or [])

    @property
    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        names = {
            "What it reads": "sources",
            "When it comes": "schedule timezone away_until days_off",
            "What earns a line": "watch mute github",
        }
        return [(heading, [self[name] for name in listed.split()]) for heading, listed in names.items()]

    def save(self, by: Actor) -> bool:
        """False if the form now shows why nothing was saved."""
        try:
            own.save(own.Wishes(**self.cleaned_data), by)
        except values.Invalid as invalid:
            for key, message in invalid.mistakes:
                self.add_error(key if key in self.fields else None, as_sentence(message))
        except (Refused, Trouble) as failure:
            self.add_error(None, f"Nothing was saved. {_sentence(failure)}")
        return not self.errors


def my_brief(request: HttpRequest) -> HttpResponse:
    person, by = permissions.person(request), permissions.actor(request)
    if (action := request.POST.get("action")) in ("pause", "resume", "stop"):
        messages.success(request, _act(action, by))
        return redirect("my_brief")
    brief, member_id = own.brief_of(person), people.slack_id(person)
    is_running = bool(brief and not brief.archived)
    context: dict[str, object] = {"brief": brief, "is_running": is_running, "member_id": member_id, "zones": ZONES}
    if own.is_on() and member_id:
        try:
            choices = own.followable(member_id)
        except (Refused, Trouble) as failure:
            context["obstacle"], choices = _sentence(failure), []
        if request.method == "POST":  # even when Slack cannot be asked, so that what was typed is not lost
            choices = choices or [Choice(one, one) for one in request.POST.getlist("sources")]
        if request.method == "POST" or "obstacle" not in context:
            zone = timezone.get_current_timezone_name()
            wishes = own.wishes_of(brief) if brief else own.first_wishes(choices, zone)
            context["form"] = form = OwnBriefForm(request.POST if request.method == "POST" else None, wishes, choices)
            if form.is_valid() and form.save(by):
                messages.success(request, "Saved." if is_running else "Started. The first one is on its way to you.")
                return redirect("my_brief")
    return render(request, "briefs/own.html", context)


def _act(action: str, by: Actor) -> str:
    assert by.user
    if action == "stop":
        own.stop(by.user, by)
        return "Stopped. Your choices are kept, in case you start it again."
    own.set_paused(action == "pause", by)
    return "Paused. It catches up when you resume it." if action == "pause" else "Resumed."


def _sentence(failure: Refused | Trouble) -> str:
    return as_sentence(str(failure)) if isinstance(failure, Trouble) else str(failure)


class SelfServiceForm(forms.Form):
    is_on = forms.BooleanField(
        label="People may start a brief of their own",
        required=False,
        help_text="Clearing this stops every own brief. Each owner can start theirs again once it is back on.",
    )
    repositories = Box(
        "Repositories that they may follow",
        "One on each line: acme/api, or acme/* for all that there are now. Every full member of the Slack workspace "
        "can then read their pull requests’ titles. One that you take out leaves every own brief.",
        show="\n".join,
        rows=5,
    )


def self_service(request: HttpRequest) -> HttpResponse:
    permissions.require_admin(request)
    initial = {"is_on": own.is_on(), "repositories": [choice.name for choice in opened_repositories()]}
    form = SelfServiceForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        try:
            own.configure(form.cleaned_data["is_on"], form.cleaned_data["repositories"], permissions.actor(request))
        except Refused as refusal:
            form.add_error("repositories", str(refusal))
        else:
            messages.success(request, f"Saved. Own briefs are {'on' if own.is_on() else 'off'}.")
            return redirect("self_service")
    running = Brief.objects.exclude(owner=None).filter(archived=False).count()
    return render(request, "briefs/self_service.html", {"form": form, "running": running})
