"""`daybook doctor` signs in to the mail server, and sends nothing."""

import socket
import threading
from contextlib import suppress

import pytest

from tests import mail_server


@pytest.fixture
def smtp(settings):
    """The server's replies by command, to which it adds None for each other command that it hears."""
    replies = {b"EHLO": b"250-hello\r\n250 AUTH PLAIN", b"AUTH": b"235 ok", b"QUIT": b"221 bye"}

    def serve():
        with suppress(OSError), listener.accept()[0] as caller, caller.makefile("rb") as lines:
            caller.sendall(b"220 hello\r\n")
            for line in lines:
                caller.sendall((replies.setdefault(line[:4].upper(), None) or b"250 ok") + b"\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        mail_server.use(settings, f"smtp://ana:very-secret@127.0.0.1:{listener.getsockname()[1]}")
        threading.Thread(target=serve, daemon=True).start()
        yield replies


def test_a_mail_server_that_works_is_well(daybook, smtp):
    result = daybook("doctor")
    assert (result.status, "ok    Email" in result.output, b"DATA" in smtp) == (0, True, False)


@pytest.mark.parametrize(
    ("command", "reply", "advice"), [(b"AUTH", b"535", "password"), (b"MAIL", b"550", "EMAIL_FROM")]
)
def test_a_refusal_says_what_to_mend_and_does_not_quote_the_server(daybook, smtp, command, reply, advice):
    smtp[command] = reply + b" no, very-secret"
    result = daybook("doctor")
    assert (result.status, advice in result.output, "very-secret" in result.output) == (1, True, False)
