"""One address as a destination, through the mail server of EMAIL_URL."""

import re
from collections.abc import Sequence
from typing import Any

from briefs.compose.layout import Room
from briefs.compose.rows import Row
from briefs.config.settings import Setting, words
from briefs.connectors import Check, DestinationConnector
from briefs.connectors.email import message
from briefs.network import mail
from ledger.errors import Trouble
from reconciliation.destination import Destination, NotApplied, Outcome, Sent, Unknown

SERVER = Setting("EMAIL_URL", secret=True)
DOMAINS = Setting("DAYBOOK_EMAIL_DOMAINS", read=lambda text: [one.removeprefix("@") for one in words(text.lower())])

# No %, ! or quotes: with those, a server may pass the mail on to another domain.
_WORD, _LABEL = r"[a-z0-9_+'=&#$^~-]+", r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_ADDRESS = re.compile(rf"({_WORD}(?:\.{_WORD})*)@({_LABEL}(?:\.{_LABEL})*)", re.IGNORECASE | re.ASCII)
_LONGEST_ADDRESS = 254
_NO_SERVER = Trouble("no mail server is set", "set EMAIL_URL and EMAIL_FROM", lasting=True)


class Mailbox(Destination):
    def resolve(self, target: str, address: str, share_outside: bool) -> str:
        if not SERVER.text:
            raise _NO_SERVER
        address = self.address_of(target)
        domain = address.rpartition("@")[2]
        if not share_outside and domain not in (DOMAINS.value or []):
            advice = f"add it to {DOMAINS.name} if it is yours, or set share_outside = true"
            raise Trouble(f"{domain} is not known as one of the organisation's domains", advice, lasting=True)
        return address

    def send(self, address: str, parent: str, payload: dict[str, Any]) -> Outcome:
        try:
            sender = mail.sender()
            mail.send(address, message.as_bytes(payload, sender, address))
        except mail.InDoubt as doubt:
            return Unknown(doubt.cause)
        except Trouble as trouble:
            return NotApplied(trouble)
        return Sent()


class Email(DestinationConnector):
    title = "Email"
    settings = (SERVER, DOMAINS)
    setup = "Needed only for briefs or alerts by email: set EMAIL_URL, EMAIL_FROM and DAYBOOK_EMAIL_DOMAINS."
    destination = Mailbox()
    room = Room(message.size, post=40_000, overflow=40_000, has_threads=False)  # Gmail clips a mail at 102 kB

    def spell_destination(self, text: str) -> str | None:
        kind, _, address = text.partition(":")
        if kind.strip().lower() not in ("email", "mailto"):
            return None
        address = address.strip()
        if len(address) > _LONGEST_ADDRESS or not (match := _ADDRESS.fullmatch(address)):
            raise ValueError('expected one plain address, as "email:leads@acme.example"; for several, use a list\'s')
        return f"email:{match[1]}@{match[2].lower()}"

    def payload(self, rows: Sequence[Row], folded: Sequence[Row], key: str, options: Any = None) -> dict[str, Any]:
        return message.payload(rows, folded, key)

    def checks(self) -> list[Check]:
        try:
            if not SERVER.text:
                raise _NO_SERVER
            mail.check()
        except Trouble as trouble:
            return [Check("Email", trouble)]
        return [Check("Email")]
