"""The codes are those of Slack's reference for the methods that Daybook calls."""

import pytest

from briefs.connectors.slack.connector import Slack
from reconciliation.destination import NotApplied, Unknown

LASTING = """
    access_denied accesslimited account_inactive cannot_reply_to_message channel_not_found deprecated_endpoint
    ekm_access_denied enterprise_is_restricted invalid_arguments invalid_auth invalid_blocks invalid_metadata_schema
    is_archived messages_tab_disabled metadata_too_large missing_scope msg_blocks_too_long no_permission no_text
    not_authed not_in_channel restricted_action restricted_action_read_only_channel restricted_action_thread_locked
    slack_connect_canvas_sharing_blocked slack_connect_lists_sharing_blocked team_not_found token_revoked
"""
UNCLEAR = "fatal_error internal_error org_login_required request_timeout service_unavailable team_added_to_org new_code"


@pytest.fixture
def connector(db, slack):
    return Slack()


@pytest.fixture
def post(connector, slack, support):
    def answered(code):
        slack.on("chat.postMessage").error(code)
        return connector.destination.send(support.id, "", {"text": "brief"})

    return answered


def test_a_refusal_of_the_token_the_channel_or_the_post_is_lasting_and_has_advice(post):
    for code in LASTING.split():
        outcome = post(code)
        assert isinstance(outcome, NotApplied), code
        assert (outcome.trouble.lasting, bool(outcome.trouble.advice)) == (True, True), code


@pytest.mark.parametrize("code", ["message_limit_exceeded", "rate_limited", "ratelimited"])
def test_a_limit_is_not_applied_and_passes(post, code):
    outcome = post(code)
    assert isinstance(outcome, NotApplied)
    assert not outcome.trouble.lasting


def test_a_code_that_proves_nothing_leaves_the_post_unknown_and_sent_once(post, slack):
    assert {type(post(code)) for code in UNCLEAR.split()} == {Unknown}
    assert len(slack.calls("chat.postMessage")) == len(UNCLEAR.split())


@pytest.mark.parametrize(
    ("code", "lasting"),
    [
        ("channel_is_limited_access", True),
        ("invalid_limit", True),
        ("invalid_types", True),
        ("method_not_supported_for_channel_type", True),
        ("missing_argument", True),
        ("invalid_cursor", False),
        ("fetch_members_failed", False),
    ],
)
def test_a_failed_read_is_made_again_only_if_that_may_help(connector, slack, support, code, lasting):
    slack.on("users.conversations", times=None).error(code)
    [trouble] = connector.find_sources(["slack:#support"]).values()
    assert (trouble.lasting, len(slack.calls("users.conversations"))) == (lasting, 1 if lasting else 2)


def test_a_persons_token_is_told_from_a_dead_one(connector, slack):
    slack.on("auth.test").answer({"ok": True, "url": slack.team_url, "user_id": "U0SOMEONE"})
    assert "not a bot's" in connector.checks()[0].trouble.cause


@pytest.mark.parametrize("body", [{"detail": "Not Found"}, "<h1>Not Found</h1>"])
def test_an_answer_without_a_code_is_named_by_its_status_and_proves_nothing(connector, slack, support, body):
    slack.on("chat.postMessage").answer(body, 404)
    assert connector.destination.send(support.id, "", {"text": "brief"}) == Unknown("Slack answered with HTTP 404")


@pytest.mark.parametrize("token", ["“xoxb-1”", "xoxb-1\nxoxb-2"])
def test_token_pasted_badly_is_a_lasting_cause(db, slack, settings, token):
    settings.SLACK_BOT_TOKEN = token
    [check] = Slack().checks()
    assert check.trouble.lasting
    assert "SLACK_BOT_TOKEN" in check.trouble.advice
    assert not slack.requests
