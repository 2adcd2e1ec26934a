"""Each client against answers that never end. The deadline is shortened."""

import gzip
import socket
import threading
from contextlib import ExitStack, suppress

import pytest
from django.core.mail import EmailMessage

import briefs.connectors.github.transport  # noqa: F401  # loading it would use up a shortened deadline
from briefs.connectors.github.answers import InDoubt
from briefs.connectors.github.client import Client as GitHub
from briefs.connectors.slack.client import Client as Slack
from briefs.models import Tally
from briefs.network import calls, deadlines, mail
from daybook.monitoring import outbound
from ledger.errors import Trouble
from reconciliation import attempts
from tests import mail_server

OK = b"HTTP/1.1 200 OK\r\n"
CLIENTS = {
    "slack": lambda url: Slack().write("chat.postMessage", {"channel": "C1"}),
    "github": lambda url: GitHub().write("POST", "/repos/acme/ops/issues/1/comments", {"body": "brief"}),
    "webhook": lambda url: outbound.call(url, {"text": "alert"}),
}


@pytest.fixture
def hurry(monkeypatch):
    monkeypatch.setattr(deadlines, "REQUEST_SECONDS", 0.3)


class Endless:
    """Gives one caller an opening, then repeats itself until the caller hangs up."""

    def __init__(self, listener, opening, again, every):
        self.port, self.was_hung_up_on = listener.getsockname()[1], threading.Event()
        threading.Thread(target=self._serve, args=(listener, opening, again, every), daemon=True).start()

    def _serve(self, listener, opening, again, every):
        with suppress(OSError), listener.accept()[0] as caller:
            caller.sendall(opening)
            while not self.was_hung_up_on.wait(every):
                caller.sendall(again)
        self.was_hung_up_on.set()


@pytest.fixture
def endless(db, settings):
    def start(opening, again=b" ", every=0.02, scheme="http"):
        server = Endless(stack.enter_context(socket.create_server(("127.0.0.1", 0))), opening, again, every)
        server.url = settings.SLACK_API_URL = settings.GITHUB_API_URL = f"{scheme}://127.0.0.1:{server.port}"
        settings.SLACK_BOT_TOKEN = settings.GITHUB_TOKEN = "token"
        mail_server.use(settings, f"smtp://127.0.0.1:{server.port}")
        return server

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(("scheme", "opening"), [("http", OK + b"X-Padding:"), ("https", b"\x16\x03\x03\x40\x00")])
def test_trickling_headers_or_handshake_end_at_the_deadline_and_the_socket_is_closed(
    endless, hurry, client, scheme, opening
):
    server = endless(opening, scheme=scheme)
    with pytest.raises(Trouble, match="in time"):
        CLIENTS[client](server.url)
    assert server.was_hung_up_on.wait(30)


@pytest.mark.parametrize("client", ["slack", "github"])
@pytest.mark.parametrize(
    "head", [b"\r\n", b"Content-Length: 99999\r\n\r\n", b"Transfer-Encoding: chunked\r\n\r\nfff\r\n"]
)
def test_a_trickling_body_leaves_a_write_in_doubt(endless, hurry, client, head):
    server = endless(OK + head)
    with pytest.raises(Trouble, match="in time") as raised:
        CLIENTS[client](server.url)
    assert isinstance(raised.value, InDoubt) or raised.value.may_be_applied
    assert server.was_hung_up_on.wait(30)


@pytest.mark.parametrize("client", ["slack", "github"])
@pytest.mark.parametrize("head", [b"\r\n", b"Content-Length: 999999999999\r\n\r\n"])
def test_a_huge_body_is_not_read_to_its_end(endless, client, head):
    server = endless(OK + head, b" " * 2**20, every=0)
    with pytest.raises(Trouble, match="lost"):
        CLIENTS[client](server.url)
    assert server.was_hung_up_on.wait(30)


def test_a_small_body_that_unpacks_to_a_huge_one_is_refused(endless, monkeypatch):
    monkeypatch.setattr(deadlines, "LARGEST_ANSWER", 2**20)
    packed = gzip.compress(b"{}" + b" " * 2**21)
    server = endless(OK + b"Content-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(packed), packed), every=1)
    with pytest.raises(InDoubt, match="lost"):
        CLIENTS["github"](server.url)


def test_a_webhook_that_has_said_yes_is_not_waited_for(endless):
    server = endless(OK + b"\r\n")
    CLIENTS["webhook"](server.url)
    assert server.was_hung_up_on.wait(30)


@pytest.mark.parametrize(("opening", "again"), [(b"220 ", b"a"), (b"220 hello\r\n", b"250-more\r\n")])
def test_a_trickling_mail_server_is_left_at_the_deadline(endless, hurry, opening, again):
    server = endless(opening, again)
    with pytest.raises(Trouble, match="in time"), mail.connection() as connection:
        connection.send_messages([EmailMessage("Alert", "Text", to=["ana@example.com"])])
    assert server.was_hung_up_on.wait(30)


@pytest.mark.parametrize("client", ["slack", "github"])
def test_a_name_that_is_never_resolved_proves_that_nothing_was_sent(db, slack, github, hurry, monkeypatch, client):
    released = threading.Event()
    with monkeypatch.context() as patch, pytest.raises(Trouble, match="could not be reached") as raised:  # noqa: PT012
        patch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait(30))
        CLIENTS[client]("")
    released.set()
    assert not isinstance(raised.value, InDoubt)
    assert not getattr(raised.value, "may_be_applied", False)


def test_a_connection_that_is_used_again_gets_a_deadline_of_its_own(db, github, monkeypatch):
    client = GitHub()
    client.query("{ viewer { login } }", {})
    monkeypatch.setattr(deadlines, "REQUEST_SECONDS", 0.3)
    github.on("graphql").trickle("headers")
    assert client.query("{ viewer { login } }", {}).data["viewer"]
    assert len(github.requests) == 3


def test_the_latest_request_ends_before_its_attempt_does():
    assert attempts.LAST_START.total_seconds() + deadlines.REQUEST_SECONDS < attempts.DEADLINE.total_seconds()


def test_each_client_counts_its_own_requests(db, slack, github):
    calls.record()
    Tally.objects.all().delete()
    slack.on("auth.test").hang_up()
    Slack().call("auth.test")
    GitHub().query("{ viewer { login } }", {})
    calls.record()
    assert dict(Tally.objects.values_list("service", "calls")) == {"slack": 2, "github": 1}
