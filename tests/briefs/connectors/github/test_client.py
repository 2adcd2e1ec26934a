import time

import pytest

import briefs.connectors.github.transport  # noqa: F401  # loading it would use up a shortened deadline
from briefs.connectors.github.answers import InDoubt
from briefs.connectors.github.client import Client
from briefs.connectors.github.connector import GitHub
from ledger.errors import Trouble


def trouble(connector):
    return connector.checks()[0].trouble


def test_a_read_is_tried_again_once_and_no_more(github, connector):
    github.on("graphql").hang_up()
    assert trouble(connector) is None
    github.on("graphql", times=None).html(200)
    assert "not understood" in trouble(connector).cause
    assert len(github.requests) == 4


@pytest.mark.parametrize("through_graphql", [False, True])
@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("The `acme` organization has an IP allow list enabled, and your IP address is not permitted.", "address"),
        ("The 'acme' organization forbids access via a token if the token's lifetime is over 90 days.", "expiry"),
        ("`acme` forbids access via a personal access token (classic).", "kind of token"),
    ],
)
def test_an_organisations_policy_is_named_and_not_taken_for_a_missing_permission(
    github, connector, message, advice, through_graphql
):
    in_errors = {"errors": [{"type": "FORBIDDEN", "message": message}]}
    github.on("graphql").answer(*([in_errors] if through_graphql else [{"message": message}, 403]))
    found = trouble(connector)
    assert (found.lasting, advice in found.advice, "permission" in str(found)) == (True, True, False)


def test_an_apps_token_that_trickles_ends_at_the_deadline_and_nothing_is_written(github, as_app, db, monkeypatch):
    monkeypatch.setattr("briefs.network.deadlines.REQUEST_SECONDS", 0.5)
    github.on("*").trickle()
    with pytest.raises(Trouble, match="in time") as raised:
        Client().write("POST", "/repos/acme/ops/issues/12/comments", {"body": "brief"})
    assert (isinstance(raised.value, InDoubt), github.calls("comments.create")) == (False, [])


def test_a_pause_is_kept_by_every_worker_and_measured_on_githubs_clock(github, connector):
    github.skew = 3000
    github.on("graphql").rate_limit(120)
    until = trouble(connector).wait_until
    assert until.timestamp() - time.time() == pytest.approx(120, abs=60)
    assert (trouble(GitHub()).wait_until, len(github.requests)) == (until, 1)


def test_a_secondary_limit_that_comes_as_a_success_is_a_pause(github, connector):
    github.on("graphql").answer({"errors": [{"message": "You have exceeded a secondary rate limit."}]})
    assert trouble(connector).wait_until
    assert len(github.requests) == 1


@pytest.mark.parametrize("token", ["", "ghp_dead", "ghp_two\nlines", "ghp_“quoted”"])
def test_a_bad_token_says_how_to_mend_it_and_is_not_shown(connector, settings, token):
    settings.GITHUB_TOKEN = token
    found = trouble(connector)
    assert (found.lasting, "GITHUB_TOKEN" in found.advice, "ghp_" in str(found)) == (True, True, False)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_APP_PRIVATE_KEY_FILE", ""),
        ("GITHUB_APP_PRIVATE_KEY_FILE", __file__),
        ("GITHUB_APP_INSTALLATION_ID", "7"),
        ("GITHUB_APP_INSTALLATION_ID", ""),
    ],
)
def test_a_bad_setting_is_named(connector, as_app, settings, name, value):
    setattr(settings, name, value)
    assert name in trouble(connector).advice


def test_an_app_on_an_enterprise_server_keeps_its_token_until_it_is_old(clock, github, connector, as_app, settings):
    settings.GITHUB_API_URL = github.enterprise_url + "/"
    for seconds in (0, 60, 3600):
        clock.shift(seconds)
        assert connector.checks()[0].detail == "signed in as daybook[bot]"
    assert len(github.calls("app.token")) == 2
    assert {call.path for call in github.calls("graphql")} == {"/api/graphql"}


def test_checks_give_the_tokens_expiry_and_a_missing_scope(github, connector):
    github.token_expires_at = int(time.time()) + 9000
    github.on("graphql").answer({"data": {"viewer": {"login": "bot"}}}, headers={"X-OAuth-Scopes": "repo"})
    token, scopes = connector.checks()
    assert token.expires_at.timestamp() == github.token_expires_at
    assert "read:org" in scopes.trouble.advice


def test_names_are_found_together_and_a_missing_one_fails_alone(github, connector):
    github.add_repository("Acme/API")
    found = connector.find_sources(["github:acme/api", "github:acme/gone"])
    assert [source.name for source in found["github:acme/api"]] == ["Acme/API"]
    assert (found["github:acme/gone"].lasting, len(github.requests)) == (True, 1)


def test_a_wildcard_gives_every_repository_or_none(github, connector):
    for n in range(130):
        github.add_repository(f"acme/r{n}", is_archived=n == 0)
    assert len(connector.find_sources(["github:acme/*"])["github:acme/*"]) == 130
    github.on("graphql", skip=1, times=None).status(500)
    assert isinstance(connector.find_sources(["github:acme/*"])["github:acme/*"], Trouble)


def test_an_owner_with_nothing_in_sight_is_not_taken_for_empty(github, connector):
    github.add_repository("acme/api", is_hidden=True)
    assert all(found.lasting for found in connector.find_sources(["github:acme/*", "github:nobody/*"]).values())


def test_a_probe_fails_only_without_access(github, connector):
    repository = github.add_repository("acme/api", hides_checks=True)
    github.open_pull(repository, "Add retries")
    [found] = connector.find_sources(["github:acme/api"])["github:acme/api"]
    connector.probe(found)
    repository.is_hidden = True
    with pytest.raises(Trouble, match="cannot see"):
        connector.probe(found)
