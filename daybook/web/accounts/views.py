from functools import cache
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from briefs import own
from briefs.connectors.slack import names
from daybook.web import permissions
from daybook.web.accounts import forms, links, newcomers, people
from ledger.errors import Refused, Trouble
from ledger.models import Actor, Door
from ledger.transactions import writing

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


def context(request: HttpRequest) -> dict[str, object]:
    """For every page."""
    providers = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"]
    return {
        "providers": [{"id": one["provider_id"], "name": one["name"]} for one in providers],
        "has_own_briefs": cache(own.is_on),
    }


class SignIn(views.LoginView):
    template_name = "accounts/login.html"
    form_class = forms.SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"has_people": User.objects.exists()}


class ChangePassword(views.PasswordChangeView):
    template_name = "accounts/change_password.html"
    form_class = forms.ChangePasswordForm
    success_url = "/"

    def form_valid(self, form: Any) -> HttpResponse:
        with writing():
            people.record(form.user, "password_set", Actor(form.user, Door.WEB))
            messages.success(self.request, "Your password is changed, and your other sessions have ended.")
            return super().form_valid(form)


class SetPassword(views.PasswordResetConfirmView):
    template_name = "accounts/set_password.html"
    form_class = forms.NewPasswordForm
    token_generator = links.password_tokens
    post_reset_login = True
    post_reset_login_backend = PASSWORD_BACKEND
    success_url = "/"

    def get_user(self, uidb64: str) -> Any:
        person = super().get_user(uidb64)
        return person if person and person.is_active else None

    def form_valid(self, form: Any) -> HttpResponse:
        with writing():
            people.record(form.user, "password_set", Actor(form.user, Door.WEB))
            return super().form_valid(form)


@login_not_required
@never_cache
@sensitive_post_parameters()
def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    if not links.admits_first_admin(token):
        return render(request, "accounts/first_admin.html", status=410)
    form = forms.FirstAdminForm(request.POST or None)
    if form.is_valid():
        try:
            person = _make_first_admin(token, form.cleaned_data["username"], form.cleaned_data["password1"])
        except Refused as refusal:
            form.add_error(None, str(refusal))
        else:
            auth.login(request, person, PASSWORD_BACKEND)
            return redirect("/")
    return render(request, "accounts/first_admin.html", {"form": form})


def _make_first_admin(token: str, name: str, password: str) -> User:
    with people.changing():
        if not links.admits_first_admin(token):
            raise Refused("Somebody else has just used this link. Ask them to add you.")
        person = people.add(name, None, password=password)
        people.set_admin(person, True, Actor(person, Door.WEB))
    return person


def account(request: HttpRequest) -> HttpResponse:
    member_id = people.slack_id(permissions.person(request))
    context = {"member_id": member_id, "member_name": names.cached([member_id]).get(member_id)}
    return render(request, "accounts/account.html", context)


@never_cache
def connect_slack(request: HttpRequest, token: str) -> HttpResponse:
    """Opening the link changes nothing: the person first sees whom it would connect them with."""
    if not (member_id := links.member_of_slack_link(token)):
        return render(request, "accounts/connect_slack.html", status=410)
    try:
        member = newcomers.require_full_member(member_id)
    except Trouble as trouble:
        raise Refused(f"Slack could not say who that is: {trouble}.") from trouble
    if request.method != "POST":
        return render(request, "accounts/connect_slack.html", {"member": member})
    with people.changing():
        if not links.member_of_slack_link(token):
            raise Refused("This link has just been used.")
        newcomers.connect_slack(member, permissions.actor(request))
    messages.success(request, f"Connected with {member.name} in Slack.")
    return redirect("my_brief" if own.is_on() else "account")
