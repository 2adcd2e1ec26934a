"""Signing in through OpenID Connect. django-allauth speaks the protocol, and Daybook decides who gets in.

Only allauth's two views that start and end the exchange are routed, so it adds no way to sign up or to use a password.
This module, like allauth, is loaded only where a provider is configured.
"""

import logging
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from requests import RequestException

from briefs import own
from daybook.web import permissions
from daybook.web.accounts import newcomers, people
from daybook.web.accounts.views import PASSWORD_BACKEND
from ledger.errors import Refused, Trouble
from ledger.items import storable
from ledger.models import Door

logger = logging.getLogger(__name__)

SLACK_MEMBER = "https://slack.com/user_id"
GOOGLE = "https://accounts.google.com"
# What allauth lets through when a provider is out of reach, or its description is not one.
_PROVIDER_FAULTS = (RequestException, KeyError, ValueError)


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]  # allauth has no types
    """Each hook ends the request, so allauth never goes on to make or find an account in its own way."""

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        try:
            response = _admit(request, sociallogin)
        except Refused as refusal:
            response = _turn_away(request, str(refusal))
        except Trouble as trouble:
            response = _turn_away(request, f"Slack could not say whether you are a member: {trouble}.")
        raise ImmediateHttpResponse(response)

    def on_authentication_error(self, request: HttpRequest, provider: Any, **what: Any) -> None:
        if what["error"] == "cancelled":
            raise ImmediateHttpResponse(_turn_away(request, f"Signing in with {provider.name} was cancelled."))
        raise ImmediateHttpResponse(_failed(request, what["exception"] or request.GET.get("error", "a stale attempt")))


def _admit(request: HttpRequest, login: Any) -> HttpResponse:
    answers = login.account.extra_data
    if not (token := answers.get("id_token")) or answers["userinfo"].get("sub") != token.get("sub"):
        raise Refused("The provider did not say who you are, in the way that OpenID Connect asks.")
    claims, is_slack = answers["userinfo"] | token, login.provider.app.provider_id == "slack"
    # Only Slack may name a Slack member, and it admits by membership alone: a guest can have an address of yours.
    member_id, email = (str(claims.get(SLACK_MEMBER, "")), "") if is_slack else ("", _admitted_address(claims))
    identity = storable(claims["iss"]), storable(str(claims["sub"]))
    if login.state.get("process") == "connect" and request.user.is_authenticated:
        if is_slack:
            newcomers.connect_slack(newcomers.require_full_member(member_id), permissions.actor(request))
        else:
            newcomers.connect_identity(*identity, permissions.actor(request))
        messages.success(request, f"Connected. You can now sign in with {login.provider.name}.")
    elif is_slack:
        auth.login(request, newcomers.account_for_member(member_id, Door.WEB), PASSWORD_BACKEND)
    else:
        person = newcomers.account_for_identity(*identity, email.partition("@")[0], email)
        auth.login(request, person, PASSWORD_BACKEND)
    asked_for = login.get_redirect_url(request) or "/"
    has_only_own_brief = own.is_on() and not people.has_role(permissions.person(request))
    return redirect("my_brief" if asked_for == "/" and has_only_own_brief else asked_for)


def _admitted_address(claims: dict[str, Any]) -> str:
    email = storable(str(claims.get("email") or ""))
    if not email or claims.get("email_verified") not in (True, "true"):
        raise Refused("The provider has not verified your email address, so Daybook cannot let you in.")
    name, _, domain = email.rpartition("@")
    # Anyone can keep a private Google account under a work address. Only an organisation's accounts carry `hd`.
    is_private = claims["iss"] == GOOGLE and not claims.get("hd")
    is_plain = name and domain.isascii() and len(email) <= 254
    if is_private or not is_plain or domain.lower() not in settings.DAYBOOK_OIDC_DOMAINS:
        raise Refused(f"{email} is not an account of an organisation that may sign in here.")
    return email


def _turn_away(request: HttpRequest, why: str) -> HttpResponse:
    messages.error(request, why)
    return redirect("account" if request.user.is_authenticated else "login")


def _failed(request: HttpRequest, cause: object) -> HttpResponse:
    logger.warning("A sign-in through a provider failed: %.300r", cause)
    return _turn_away(request, "That sign-in did not work. Try again; if it fails again, the server's log says why.")


@login_not_required
@never_cache
@require_POST
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    """A page that moves on by itself. Browsers hold a form's redirects to the policy, which allows only this site."""
    try:
        address = views.login(request, provider_id)["Location"]
    except _PROVIDER_FAULTS as error:
        return _failed(request, error)
    response = render(request, "accounts/leaving.html", {"address": address})
    response["Refresh"] = f"0; url={address}"
    return response


@login_not_required
@never_cache
def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        response: HttpResponse = views.callback(request, provider_id)
    except _PROVIDER_FAULTS as error:
        return _failed(request, error)
    return response


urlpatterns = [
    path("accounts/oidc/<provider_id>/", start, name="openid_connect_login"),
    path("accounts/oidc/<provider_id>/callback/", finish, name="openid_connect_callback"),
]
