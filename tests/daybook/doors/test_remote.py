import socket
import traceback

import pytest

import daybook
from daybook.jobs import remote
from ledger.models import Attempt, Gap, Run
from tests.daybook.doors.conftest import states


def every_call(name, sent):
    def lose(key):
        sent.append(key)
        raise TimeoutError

    with daybook.run("invoices") as run, run.source(name, start=0) as source:
        source.effect(f"{name}/sent", sent.append, find=lambda key: None)
        source.advance(1)
        source.effect(f"{name}/found", lose, find=lambda key: "id" if key in sent else None)
        source.skip(f"{name}/skipped", "a test order")
        source.advance(2)
        source.lost("expired", resume_at=5)
    return source.cursor, source.bookmark


def test_a_lost_answer_at_each_call_changes_nothing(server):
    every_call("whole", [])
    calls, sent = list(server.calls), []
    server.calls.clear()
    server.lose = lambda number: number % 2
    assert every_call("lossy", sent) == (5, 2)
    assert (server.calls[::2], server.calls[1::2], len(set(calls))) == (calls, calls, 9)
    assert sent == ["lossy/sent", "lossy/found"]
    assert [states()[f"lossy/{key}"] for key in ("sent", "found", "skipped")] == ["confirmed", "confirmed", "skipped"]
    assert (Run.objects.count(), Attempt.objects.count(), Gap.objects.count()) == (2, 4, 2)


@pytest.mark.parametrize("find", [None, lambda key: None])
def test_a_new_effect_takes_two_round_trips_and_its_advance_one(server, find):
    with daybook.run("invoices") as run, run.source("orders") as orders:
        orders.effect("first", lambda key: None, find=find)  # not known to be new, so it may be asked about first
        for number in range(3):
            server.calls.clear()
            orders.effect(f"invoice/{number}", lambda key: None, find=find)
            orders.advance(number)
            assert server.calls == ["effects/offer", "effects/report", "sources/advance"]


def test_nothing_is_sent_if_the_offer_is_never_answered(server):
    sent, server.lose = [], lambda number: number > 1
    with pytest.raises(daybook.Unreachable, match="Nothing answered"), daybook.run("invoices") as run:
        run.effect("k", sent.append)
    assert not sent


def test_a_server_that_stalls_is_given_up_at_the_deadline(token, monkeypatch):
    monkeypatch.setattr(remote, "CALL_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("DAYBOOK_API_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("DAYBOOK_API_TOKEN", token)
        with pytest.raises(daybook.Unreachable), daybook.run("invoices"):
            pass


def answering(server, *answers):
    """Something in front of Daybook gives these answers first."""
    site, left = server.application, list(answers)

    def application(environ, start_response):
        if not left:
            return site(environ, start_response)
        status, body = left.pop(0)
        environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        start_response(f"{status} Status", [("Location", f"{server.url}/elsewhere")])
        return [body.encode()]

    server.application = application


def test_a_proxys_failure_and_a_rate_limit_are_waited_out(server, monkeypatch):
    monkeypatch.setattr(remote, "SLOW_DOWN_SECONDS", 0)
    answering(server, (502, "<html>"), *[(429, "")] * 5, (200, "<html>"))
    with daybook.run("invoices") as run:
        assert run.effect("k", lambda key: 7).state == "confirmed"


@pytest.mark.parametrize("status", [301, 401, 409, 500])
def test_no_error_shows_the_token_and_no_redirect_is_followed(server, token, status):
    answering(server, *[(status, f'{{"detail": "bad header {token}"}}')] * 3)
    with pytest.raises(daybook.Error) as caught, daybook.run("invoices"):
        pass
    assert token not in "".join(traceback.format_exception(caught.value))
    assert set(server.calls) == {"runs/start"}


@pytest.mark.parametrize(
    ("name", "value"),
    [("URL", "localhost:8000"), ("URL", "http://"), ("URL", "http://127.0.0.1:x"), ("TOKEN", "a\nb"), ("TOKEN", "x")],
)
def test_a_wrong_address_or_token_is_refused_without_a_second_try(server, monkeypatch, name, value):
    monkeypatch.setenv(f"DAYBOOK_API_{name}", value)
    with pytest.raises(daybook.Refused, match=f"(?i){name}"), daybook.run("invoices"):
        pass
    assert len(server.calls) <= 1
