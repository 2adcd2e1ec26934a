"""SMTP through Django's backend, within the deadline."""

import io
import re
import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.errors import MessageError
from email.headerregistry import Address
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import mailers
from django.core.mail.backends import smtp
from django.core.mail.backends.base import BaseEmailBackend

from briefs.network import deadlines
from ledger.errors import Trouble

_CHECK_ADDRESS = "check the host, port and scheme in EMAIL_URL"
_CHECK_SENDER = "check EMAIL_FROM, and the user in EMAIL_URL"


class InDoubt(Trouble):
    """The message was handed over, and no answer says whether the server took it."""


def sender() -> Address:
    name, address = parseaddr(settings.DEFAULT_FROM_EMAIL)
    with suppress(ValueError, IndexError, MessageError):
        if address.isascii():
            return Address(name, addr_spec=address)
    raise Trouble("the sender is no email address", "mend EMAIL_FROM", lasting=True)


@contextmanager
def connection() -> Iterator[BaseEmailBackend]:
    """Signed in to the server of EMAIL_URL. One deadline covers all that is said on it; a failure is a `Trouble`."""
    backend = mailers.default
    with deadlines.limit():
        try:
            backend.open()
            yield backend
        except (OSError, ValueError) as error:
            raise _trouble(error) from None
        finally:
            with suppress(OSError):  # a goodbye that fails does not undo a mail that was taken
                backend.close()


def check() -> None:
    """Sign in and name the sender, but send nothing."""
    with connection() as backend:
        if isinstance(backend, Backend):
            _begin(backend)


def send(recipient: str, message: bytes) -> None:
    """Raises `InDoubt` if the server may have taken the message, and another `Trouble` if it certainly did not."""
    with connection() as backend:
        assert isinstance(backend, Backend)
        server = _begin(backend)
        _require(server.rcpt(recipient), "the address", "check the brief's destination")
        _require(server.docmd("DATA"), "the message", accepted=range(354, 355))
        try:
            server.send(re.sub(rb"(?m)^\.", b"..", message).removesuffix(b"\r\n") + b"\r\n.\r\n")
            reply = server.getreply()
        except OSError:
            server.close()
            raise InDoubt("the connection to the mail server was lost after the message was handed over") from None
        if reply[0] not in range(200, 300) and reply[0] not in range(400, 600):
            raise InDoubt("the mail server's answer to the message was not understood")
        _require(reply, "the message")


def _begin(backend: Backend) -> smtplib.SMTP:
    server: smtplib.SMTP | None = backend.connection
    assert server
    server.ehlo_or_helo_if_needed()
    _require(server.mail(sender().addr_spec), "the sender", _CHECK_SENDER)
    return server


def _require(
    reply: tuple[int, bytes],
    what: str,
    advice: str = "the mail server's log says why",
    accepted: range = range(200, 300),
) -> None:
    if reply[0] not in accepted:
        raise _refusal(reply[0], what, advice)


def _refusal(code: int, what: str, advice: str) -> Trouble:
    """In SMTP a 4xx passes and a 5xx lasts."""
    return Trouble(f"the mail server refused {what}", f"{advice} (SMTP {code})", lasting=code in range(500, 600))


def _trouble(error: Exception) -> Trouble:
    """The server's own words are never passed on, since they may quote the sign-in."""
    match error:
        case deadlines.Unreachable():
            return Trouble("the mail server could not be reached", _CHECK_ADDRESS)
        case _ if deadlines.has_passed():
            return Trouble("the mail server did not answer in time", _CHECK_ADDRESS)
        case smtplib.SMTPAuthenticationError():
            return _refusal(error.smtp_code, "the sign-in", "check the user and password in EMAIL_URL")
        case ssl.SSLCertVerificationError():
            advice = "set SSL_CERT_FILE to your authority's certificate"
            return Trouble("the mail server's certificate is not trusted", advice, lasting=True)
        case smtplib.SMTPNotSupportedError() | ssl.SSLError():
            cause = "the mail server does not offer that kind of encryption or sign-in"
            return Trouble(cause, _CHECK_ADDRESS, lasting=isinstance(error, smtplib.SMTPNotSupportedError))
        case smtplib.SMTPSenderRefused():
            return _refusal(error.smtp_code, "the sender", _CHECK_SENDER)
        case smtplib.SMTPConnectError() | smtplib.SMTPHeloError():
            return _refusal(error.smtp_code, "the connection", _CHECK_ADDRESS)
    return Trouble(f"the mail was not taken ({type(error).__name__})")


class _SMTP(smtplib.SMTP):
    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        return deadlines.connect(host, port)

    def send(self, s: Any) -> None:
        if self.sock:
            self.sock.settimeout(deadlines.seconds_left())
        super().send(s)

    def getreply(self) -> tuple[int, bytes]:
        if self.sock and not self.file:  # at the start, and again after STARTTLS
            self.file = io.BufferedReader(deadlines.DeadlineReader(self.sock))
        return super().getreply()


class _SecureSMTP(smtplib.SMTP_SSL, _SMTP):
    """The standard library wraps the socket that `_SMTP` makes."""


class Backend(smtp.EmailBackend):
    @property
    def connection_class(self) -> type[smtplib.SMTP]:
        return _SecureSMTP if self.use_ssl else _SMTP

    def _close_connection(self, connection: smtplib.SMTP) -> None:
        try:
            connection.quit()
        finally:
            connection.close()
