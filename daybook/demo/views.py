"""The pages that only the demo has."""

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from briefs.models import Edition
from daybook.demo import mailer, received
from daybook.demo.process import ask
from daybook.demo.world import ACCOUNTS, CHANNELS, person_id
from daybook.web import permissions
from daybook.web.accounts.views import PASSWORD_BACKEND
from ledger import runs
from ledger.errors import Refused


class MessageForm(forms.Form):
    channel = forms.ChoiceField(choices=[(name, f"#{name}") for name in CHANNELS])
    text = forms.CharField(
        label="A message from Greta",
        max_length=500,
        help_text="“SEV1”, “outage” or “rollback” earns a line in the team’s brief, and “@ana” in Ana’s.",
    )


@login_not_required
@require_POST
def sign_in(request: HttpRequest) -> HttpResponse:
    accounts = User.objects.filter(username__in=ACCOUNTS, is_active=True)
    name, onward = request.POST.get("account", ""), request.POST.get("next", "")
    if not (person := next((account for account in accounts if account.username == name), None)):
        messages.error(request, "That is not an active demo account.")
        return redirect("login")
    auth.login(request, person, PASSWORD_BACKEND)
    is_local = onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None)
    return redirect(onward if is_local else "/")


def sandbox(request: HttpRequest, channel: str = "", linked: str = "") -> HttpResponse:
    form = MessageForm(request.POST if request.POST.get("action") == "say" else None)
    try:
        if request.method == "POST" and (not form.is_bound or form.is_valid()):
            _act(request, form)
            return redirect(request.path)
    except Refused as refusal:
        messages.error(request, str(refusal))
    try:
        shown = _shown(request, channel, linked)
    except Refused as refusal:
        return render(request, "demo/stopped.html", {"cause": str(refusal)}, status=503)
    return render(request, "demo/sandbox.html", shown | {"form": form}, status=400 if request.POST else 200)


def home(request: HttpRequest) -> HttpResponse:
    """The Home tab of whoever is signed in. As in Slack, a press is answered in place."""
    try:
        blocks = ask("home", _member_id(request), request.POST.get("control", ""), dict(request.POST.lists()))
    except Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("sandbox")
    return render(request, "demo/home.html", {"blocks": [received.home_block(block) for block in blocks]})


def _member_id(request: HttpRequest) -> str:
    return person_id(permissions.person(request).username)


def _act(request: HttpRequest, form: MessageForm) -> None:
    match action := request.POST.get("action"):
        case "say":
            channel, text = form.cleaned_data["channel"], form.cleaned_data["text"]
            ask("say", channel, "greta", text)  # not as Ana, whose brief leaves her own words out
            messages.success(request, f"The message is in #{channel}. Run a brief to have it read.")
        case "press":
            ask("press", *(request.POST.get(name, "") for name in ("channel", "ts", "control")), _member_id(request))
        case "on" | "off":
            ask("turn", request.POST.get("switch", ""), action == "on")
        case "run":
            brief = permissions.brief_or_404(request, request.POST.get("brief", ""))
            permissions.require_member(request, brief)
            runs.open_extra(brief, permissions.actor(request))
        case "run_job":
            permissions.require_member(request, get_object_or_404(permissions.jobs(request), slug="invoices"))
            ask("run_job")
            messages.success(request, "An order was placed, and the invoices job ran.")
        case _:
            raise Refused("That is not something this page does. Reload it and try again.")


def _shown(request: HttpRequest, channel: str, linked: str) -> dict[str, object]:
    channels, briefs = ask("channels"), permissions.briefs(request).filter(archived=False)
    channel = channel or next(iter(channels))
    if channel not in channels:
        raise Http404
    return {
        "channels": channels,
        "channel": channel,
        "is_linked": bool(linked),
        "received": [received.message(raw) for raw in ask("messages", channel, linked)],
        "mailed": mailer.mailed(),
        "switches": ask("switches"),
        "briefs": briefs.order_by("pk"),
        "editions": Edition.objects.filter(brief__in=briefs).select_related("brief").order_by("-pk")[:3],
    }
