"""A real SMTP server on loopback, which keeps what it accepts and fails on request."""

import socket
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from daybook.settings import environment


class MailServer:
    def __init__(self):
        self.mails, self.recipients = [], []
        self.next = {}  # by command, the reply to give it once; "hang up" gives none

    def _reply(self, command, server):
        if (reply := self.next.pop(command, "250 OK")) == "hang up":
            server.transport.abort()
        return reply

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self._reply("MAIL", server)

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self._reply("RCPT", server)

    async def handle_DATA(self, server, session, envelope):
        if (reply := self._reply("DATA", server))[0] not in "45":
            self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
            self.recipients.append(envelope.rcpt_tos)
        return reply

    def texts(self, subtype="plain"):
        return [mail.get_body([subtype]).get_content() for mail in self.mails]


def use(settings, url):
    settings.EMAIL_URL, settings.MAILERS = url, environment.mailers(url)


@contextmanager
def serving(settings):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    controller = Controller(server := MailServer(), "127.0.0.1", port)
    controller.start()
    server.port = port
    use(settings, f"smtp://127.0.0.1:{port}")
    settings.DEFAULT_FROM_EMAIL = "Daybook <bot@acme.example>"
    settings.DAYBOOK_EMAIL_DOMAINS = "Acme.example, acme.test"
    try:
        yield server
    finally:
        controller.stop()
