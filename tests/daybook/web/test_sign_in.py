import pytest
from django.apps import apps
from django.contrib import auth
from django.contrib.auth.models import User
from django.test import Client

from daybook.settings import environment, logs, sign_in
from daybook.web.accounts import links, newcomers, people
from daybook.web.audit.sentences import tell
from ledger.errors import Refused
from ledger.models import MACHINE, Door, Event
from tests.driver import MINUTE

BEN = {"email": "ben@acme.example", "email_verified": True}
NOT_FULL = [
    {"is_restricted": True},
    {"is_ultra_restricted": True},
    {"is_bot": True},
    {"deleted": True},
    {"team_id": "T0OTHER"},
    {"is_stranger": True},
]


def who(client):
    return auth.get_user(client).get_username()


def test_a_full_member_signs_in_with_slack_and_gets_an_account_with_no_role(daybook, slack, provider, client):
    ben = provider.knows_member(slack.add_person("Ben"))
    provider.sign_in(client, "slack", ben)
    provider.sign_in(again := Client(), "slack", ben)

    person = User.objects.get()
    assert who(client) == who(again) == "ben~slack"
    assert (people.slack_id(person), people.has_role(person), person.has_usable_password()) == (ben, False, False)
    assert tell(Event.objects.order_by("pk"))[0].sentence == "ben~slack made their own account, through Slack."


@pytest.mark.parametrize("standing", NOT_FULL)
def test_only_full_members_get_an_account(daybook, slack, standing):
    with pytest.raises(Refused, match="full members"):
        newcomers.account_for_member(slack.add_person("gil", **standing), Door.WEB)
    assert not User.objects.exists()


def test_a_guest_with_a_company_address_cannot_sign_in_with_slack(daybook, slack, provider, client):
    guest = provider.knows_member(slack.add_person("ben", is_restricted=True), **BEN)
    assert "not for guests" in provider.sign_in(client, "slack", guest).text
    assert "not for guests" in provider.sign_in(client, "slack", provider.knows_member("U0NOBODY")).text
    assert not User.objects.exists()


def test_slack_signs_in_to_the_account_that_an_admin_gave_that_id(daybook, slack, provider, client):
    ada = provider.knows_member(slack.add_person("ada"))
    daybook("adduser", "ada", "--role", "member", "--team", "ops", "--slack", ada)
    assert provider.sign_in(client, "slack", ada, next="/reviews/").redirect_chain[-1][0] == "/reviews/"
    assert who(client) == "ada"


def test_a_verified_address_of_the_domain_gets_in_and_takes_over_no_account(daybook, slack, provider, client):
    daybook("adduser", "ben", "--role", "admin", "--email", BEN["email"])
    claims = BEN | {"preferred_username": "ben", "https://slack.com/user_id": slack.add_person("ada")}
    provider.sign_in(client, "sso", provider.knows("first", **claims))
    provider.sign_in(other := Client(), "sso", provider.knows("second", **BEN))

    assert (who(client), who(other)) == ("ben~sso", "ben~sso2")
    assert people.slack_id(auth.get_user(client)) == ""
    assert client.get("/admin/").status_code in (302, 403)
    allauth = [model for model in apps.get_models() if model.__module__.startswith("allauth")]
    assert allauth
    assert not any(model.objects.exists() for model in allauth)


@pytest.mark.parametrize(
    "claims",
    [
        BEN | {"email_verified": False},
        {"email": BEN["email"]},
        {"email_verified": True},
        BEN | {"email": "ben@notacme.example"},
        BEN | {"email": "ben@eu.acme.example"},
        BEN | {"email": "ben@acme.example@other.example"},
    ],
)
def test_any_other_address_is_turned_away(daybook, provider, client, claims):
    assert 'role="alert"' in provider.sign_in(client, "sso", provider.knows("someone", **claims)).text
    assert not User.objects.exists()


def test_with_no_domain_nobody_gets_in_even_if_they_did_before(daybook, provider, client, settings):
    provider.sign_in(Client(), "sso", provider.knows("ben", **BEN))
    settings.DAYBOOK_OIDC_DOMAINS = []
    assert "may sign in here" in provider.sign_in(client, "sso", "ben").text
    assert who(client) == ""


def test_a_deactivated_person_stays_out(daybook, provider, client):
    provider.sign_in(client, "sso", provider.knows("ben", **BEN))
    people.set_active(auth.get_user(client), False, daybook.person("root", "admin"))
    assert who(client) == ""
    assert "deactivated" in provider.sign_in(client, "sso", "ben").text
    assert who(client) == ""


def test_adding_ben_hands_no_team_to_a_stranger_called_ben(daybook, slack):
    stranger = newcomers.account_for_member(slack.add_person("ben"), Door.WEB)
    assert "Added ben," in daybook("adduser", "ben", "--role", "member", "--team", "ops").output
    assert not people.has_role(stranger)
    assert daybook("adduser", "cyd~slack", "--role", "admin").status != 0
    assert daybook("adduser", "ben~slack", "--role", "viewer", "--team", "ops").status == 0
    assert people.has_role(stranger)


def test_someone_with_a_password_connects_providers_and_then_signs_in_through_them(daybook, slack, provider, client):
    member = provider.knows_member(slack.add_person("ben"))
    provider.sign_in(Client(), "sso", provider.knows("ben", **BEN))  # too early, which makes an empty account
    client.force_login(daybook.person("ben").user, "django.contrib.auth.backends.ModelBackend")
    assert "Connect Okta" in client.get("/accounts/").text
    for which, subject in [("sso", "ben"), ("slack", member)]:
        provider.sign_in(client, which, subject, process="connect")
        provider.sign_in(later := Client(), which, subject)
        assert who(later) == "ben"
    assert [person.username for person in User.objects.filter(is_active=True)] == ["ben"]


def test_a_sign_in_that_is_cancelled_or_finished_elsewhere_says_so(daybook, provider, client):
    assert 'role="alert"' in provider.sign_in(client, "sso", None).text
    back = provider.answer(client, "sso", provider.knows("ben", **BEN))
    assert "did not work" in Client().get(back, follow=True).text
    assert not User.objects.exists()


def test_a_sign_in_leads_to_no_other_site(daybook, provider, client):
    back = provider.answer(client, "sso", provider.knows("ben", **BEN), next="https://elsewhere.example/")
    assert client.get(back)["Location"] == "/"


def test_an_issuer_that_is_no_provider_gives_a_sentence(daybook, provider, client, settings):
    settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][1]["settings"]["server_url"] += "/nothing"
    assert "did not work" in client.post("/accounts/oidc/sso/", follow=True).text


def test_there_is_no_second_way_to_sign_up_or_use_a_password(daybook, provider, client):
    client.force_login(daybook.person("root", "admin").user, "django.contrib.auth.backends.ModelBackend")
    for path in ["signup", "password/reset", "email", "3rdparty", "3rdparty/signup", "oidc/other/callback"]:
        assert client.get(f"/accounts/{path}/").status_code == 404
    assert client.get("/admin/socialaccount/socialapp/").status_code == 404


def test_a_link_from_slack_connects_once_and_only_after_a_press(daybook, slack, client):
    member, ben = slack.add_person("benny"), daybook.person("ben")
    stand_in, link = newcomers.account_for_member(member, Door.WEB), links.slack_link(member)
    assert client.get(link)["Location"].startswith("/accounts/login/")
    client.force_login(ben.user, "django.contrib.auth.backends.ModelBackend")

    assert "benny" in client.get(link).text
    assert people.slack_id(ben.user) == ""
    assert client.post(link.replace(member, slack.add_person("ada"))).status_code == 410
    client.post(link)
    stand_in.refresh_from_db()
    assert (people.slack_id(ben.user), stand_in.is_active) == (member, False)
    people.set_slack_id(ben.user, "", ben)
    assert client.post(link).status_code == 410


def test_a_link_from_slack_expires_and_takes_no_id_from_a_real_account(daybook, slack, client):
    member, ada = slack.add_person("ada"), daybook.person("ada")
    people.set_slack_id(ada.user, member, ada)
    client.force_login(daybook.person("ben").user, "django.contrib.auth.backends.ModelBackend")
    assert client.post(link := links.slack_link(member)).status_code == 409
    daybook.wait(16 * MINUTE)
    assert client.get(link).status_code == 410


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("DAYBOOK_OIDC_CLIENT_SECRET", "", "needs DAYBOOK_OIDC_CLIENT_SECRET"),
        ("DAYBOOK_OIDC_ISSUER", "http://login.acme.example", "https://"),
        ("SLACK_BOT_TOKEN", "", "needs SLACK_BOT_TOKEN"),
    ],
)
def test_a_provider_that_is_half_configured_is_named(provider, monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    with pytest.raises(environment.BadSetting, match=said):
        sign_in.providers()


def test_client_secrets_are_hidden_in_logs(provider):
    assert logs.redact("slack-client-secret okta-client-secret") == "[hidden] [hidden]"


def test_an_admin_gives_a_newcomer_a_role_on_their_page(daybook, slack, client):
    newcomer = newcomers.account_for_member(slack.add_person("ben"), Door.WEB)
    client.force_login(daybook.person("root", "admin").user, "django.contrib.auth.backends.ModelBackend")
    typed = {"is_active": "on", "initial-is_active": "True", "memberships-TOTAL_FORMS": 1}
    role = {"memberships-INITIAL_FORMS": 0, "memberships-0-role": "viewer"}
    role["memberships-0-team"] = people.team_called("ops", MACHINE).pk
    assert client.post(f"/admin/auth/user/{newcomer.pk}/change/", typed | role).status_code == 302
    assert people.has_role(newcomer)
