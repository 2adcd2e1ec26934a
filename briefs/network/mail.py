"""SMTP through Django's backend, within the deadline."""

import io
import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.core.mail import get_connection
from django.core.mail.backends import smtp
from django.core.mail.backends.base import BaseEmailBackend

from briefs.network import deadlines
from ledger.errors import Trouble

_CHECK_ADDRESS = "check the host, port and scheme in EMAIL_URL"


@contextmanager
def connection() -> Iterator[BaseEmailBackend]:
    """Signed in to the server of EMAIL_URL. One deadline covers all that is said on it; a failure is a `Trouble`."""
    backend = get_connection()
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
        if isinstance(backend, Backend) and (server := backend.connection):
            server.ehlo_or_helo_if_needed()
            code, reply = server.mail(settings.DEFAULT_FROM_EMAIL)
            if code != 250:
                raise smtplib.SMTPSenderRefused(code, reply, settings.DEFAULT_FROM_EMAIL)


def _trouble(error: Exception) -> Trouble:
    """The server's own words are never passed on, since they may quote the sign-in."""
    match error:
        case deadlines.Unreachable():
            return Trouble("the mail server could not be reached", _CHECK_ADDRESS)
        case _ if deadlines.has_passed():
            return Trouble("the mail server did not answer in time", _CHECK_ADDRESS)
        case smtplib.SMTPAuthenticationError():
            return Trouble("the mail server refused the sign-in", "check the user and password in EMAIL_URL")
        case ssl.SSLCertVerificationError():
            advice = "set SSL_CERT_FILE to your authority's certificate"
            return Trouble("the mail server's certificate is not trusted", advice)
        case smtplib.SMTPNotSupportedError() | ssl.SSLError():
            return Trouble("the mail server does not offer that kind of encryption or sign-in", _CHECK_ADDRESS)
        case smtplib.SMTPSenderRefused():
            return Trouble("the mail server refused the sender", "check EMAIL_FROM, and the user in EMAIL_URL")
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
