import json

import pytest
from django.db import OperationalError, connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from daybook.api import limits, views
from daybook.config import jobs
from daybook.jobs import calls, tokens
from daybook.management.base import SHELL
from daybook.models import Token
from daybook.settings import logs
from ledger.models import Event
from tests.daybook.doors.conftest import add_job, states

OFFER = {"run": "r", "key": "k", "attempt": "a"}


def caller(token):
    client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})

    def post(path, body, **options):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return client.post(f"/api/v1/{path}", data, "application/json", **options)

    return post


@pytest.fixture
def post(token):
    """With the run `r` begun, and its block `b` open."""
    post = caller(token)
    assert post("runs/start", {"run": "r", "job": "invoices"}).json() == {}
    assert post("sources/open", {"run": "r", "block": "b", "source": "s", "start": 1}).json()["bookmark"] == 1
    return post


def refused(post, *args, **options):
    with CaptureQueriesContext(connection) as queries:
        response = post(*args, **options)
    assert not [query for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    assert not states()
    return response.status_code, response.json()["detail"]


def test_another_language_can_make_an_effect_with_plain_json(post):
    assert post("effects/offer", OFFER | {"block": "b", "payload": {"to": "ada"}}).json()["action"] == "send"
    effect = post("effects/report", {"run": "r", "attempt": "a", "outcome": "sent", "remote_id": "7"}).json()["effect"]
    assert (effect["state"], effect["remote_id"]) == ("confirmed", "7")
    moved = post("sources/advance", {"run": "r", "block": "b", "number": 1, "position": ["x", 2]})
    assert moved.json() == {"cursor": ["x", 2], "bookmark": ["x", 2]}
    assert post("effects/offer", OFFER | {"attempt": "again"}).json()["action"] == "none"


def test_the_description_needs_no_token_and_has_every_call(client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    every = {kind.path for kind in vars(calls).values() if isinstance(kind, type) and "path" in vars(kind)}
    assert set(paths) == {f"/api/v1/{path}" for path in every}


def test_a_token_is_printed_alone_stored_hashed_and_hidden_in_logs(daybook, job):
    [token] = daybook("token", "invoices").output.split()
    assert tokens.find(token).job == job
    assert token not in str([*Token.objects.values(), *Event.objects.values()])
    assert logs.redact(f"Bearer {token}.") == "Bearer [hidden]."


def test_a_revoked_token_is_refused_at_once_and_still_listed(daybook, post, token):
    number = Token.objects.get().pk
    assert f"{number}: ends in {token[-4:]}; live" in daybook("token", "invoices", "--list").output
    add_job("other")
    assert daybook("token", "other", "--revoke", number).status == 1
    assert [daybook("token", "invoices", "--revoke", number).status for _ in range(2)] == [0, 0]
    assert refused(post, "effects/offer", OFFER)[0] == 401
    listed = daybook("token", "invoices", "--list").output
    assert ("revoked" in listed, "none yet" in listed) == (True, False)
    assert [event.action for event in Event.objects.filter(subject_type="token")] == ["created", "revoked"]


def test_a_brief_or_an_unknown_job_gets_no_token(daybook, job, support):
    daybook.follow_all(support)
    assert "is a brief" in daybook("token", "ops").output
    assert "did you mean invoices" in daybook("token", "invoces").output
    assert not Token.objects.exists()


@pytest.mark.parametrize("wrong", ["", "x", "daybook_token_00", "é\x00"])
def test_a_wrong_token_is_refused(post, wrong):
    assert refused(caller(wrong), "effects/offer", OFFER)[0] == 401


def test_an_admins_sign_in_is_no_token(admin_client, job):
    assert (
        admin_client.post("/api/v1/runs/start", {"run": "r", "job": "invoices"}, "application/json").status_code == 401
    )


def test_a_token_opens_no_page(client, token):
    assert client.get("/reviews/", headers={"Authorization": f"Bearer {token}"}).status_code == 302


def test_a_token_serves_only_its_own_job_and_runs(post):
    other = caller(tokens.create(add_job("other"), SHELL))
    assert refused(other, "runs/start", {"run": "x", "job": "invoices"})[0] == 422
    assert refused(other, "effects/offer", OFFER)[0] == 422
    other("runs/start", {"run": "x", "job": "other"})
    assert refused(other, "sources/advance", {"run": "x", "block": "b", "number": 1, "position": 9})[0] == 422


def test_an_archived_jobs_token_sends_nothing(post, job):
    jobs.set_archived(job, True, SHELL)
    assert "archived" in refused(post, "effects/offer", OFFER)[1]


def with_payload(text):
    return json.dumps(OFFER).encode()[:-1] + b', "payload": ' + text + b"}"


BAD_BODIES = {
    "not JSON": (b"key=k", 400, "not JSON"),
    "not UTF-8": (b'{"key": "\xff"}', 400, "not JSON"),
    "a list": ([], 422, "The body"),
    "null": (b"null", 422, "The body"),
    "too large": (b" " * (limits.LARGEST_BODY + 1), 413, "1,000,000 bytes"),
    "endless nesting": (b"[" * 500_000, 400, "nested too deeply"),
    "deep payload": (with_payload(b"[" * 300 + b"]" * 300), 422, "nested"),
    "NaN": (with_payload(b"NaN"), 422, "JSON value"),
    "endless number": (with_payload(b"9" * 5000), 400, "parse"),
    "large payload": (OFFER | {"payload": "x" * calls.LARGEST_PAYLOAD}, 422, "100,000"),
    "long key": (OFFER | {"key": "k" * 501}, 422, "500"),
    "null character": (OFFER | {"key": "a\x00"}, 422, "null character"),
    "half a pair": (OFFER | {"key": "\ud800"}, 422, "key"),
    "half a pair as a field": (OFFER | {"\ud800": 1}, 422, "string"),
    "misspelt field": (OFFER | {"idempotent": 5}, 422, "idempotent"),
    "text for a flag": (OFFER | {"can_look": "false"}, 422, "can_look"),
    "huge time": (OFFER | {"doubt_after": 10**400}, 422, "doubt_after"),
    "empty id": (OFFER | {"look": {"attempts": 0, "remote_id": ""}}, 422, "remote_id"),
    "no key": ({"run": "r"}, 422, "key"),
    "unknown run": (OFFER | {"run": "x"}, 422, "run"),
}


def test_a_bad_body_is_refused_with_its_cause_and_changes_nothing(post):
    for name, (body, status, words) in BAD_BODIES.items():
        answered, detail = refused(post, "effects/offer", body)
        assert (answered, words in detail) == (status, True), f"{name}: {detail}"


def test_a_body_without_a_length_and_an_unknown_call_are_refused_in_json(post):
    assert refused(post, "effects/offer", OFFER, CONTENT_LENGTH="")[0] == 411
    assert [refused(post, path, OFFER)[0] for path in ("", "reviews/1")] == [404, 404]


def test_a_token_over_its_rate_is_told_to_wait_and_slows_no_other(post, settings, job):
    settings.DAYBOOK_API_CALLS_PER_MINUTE = 3
    assert [post("effects/offer", {}).status_code for _ in range(3)] == [422] * 3
    assert refused(post, "effects/offer", OFFER) == (429, "A token may make 3 calls a minute. Slow down.")
    assert post("effects/offer", OFFER).headers["Retry-After"] == "1"
    assert caller(tokens.create(job, SHELL))("effects/offer", OFFER).status_code == 200


def test_a_failed_database_asks_for_the_call_again(post, monkeypatch):
    def fail(*args):
        raise OperationalError("database is locked")

    monkeypatch.setattr(views.Operations, "perform", fail)
    assert refused(post, "effects/offer", OFFER)[0] == 503
