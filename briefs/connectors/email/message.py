"""An edition as a mail, in plain text and simple HTML. People's text stays text, in the subject too."""

from collections.abc import Sequence
from email.charset import QP, Charset
from email.header import Header
from email.headerregistry import Address
from email.mime.multipart import MIMEMultipart
from email.mime.nonmultipart import MIMENonMultipart
from email.policy import compat32
from email.utils import format_datetime, formataddr
from html import escape
from itertools import groupby
from typing import Any

from briefs.compose.rows import Row, Span, as_text
from ledger import clock

_TAGS = {
    "title": "<h2>{}</h2>",
    "heading": "<h3>{}</h3>",
    "warning": "<p><strong>⚠ {}</strong></p>",
    "line": "<li>{}</li>",
    "footer": "<p><small>{}</small></p>",
}
_UTF8 = Charset("utf-8")
_UTF8.body_encoding = QP


def size(row: Row) -> int:
    return len(_html_row(row).encode(errors="replace"))


def payload(rows: Sequence[Row], folded: Sequence[Row], key: str) -> dict[str, Any]:
    everything = [*rows, *folded]
    subject = " ".join("".join(char if char.isprintable() else " " for char in rows[0].text).split())
    return {"key": key, "subject": subject, "text": as_text(map(_with_links, everything)), "html": _html(everything)}


def as_bytes(payload: dict[str, Any], sender: Address, recipient: str) -> bytes:
    message, subject = MIMEMultipart("alternative"), payload["subject"]
    # A reader would decode "=?...?=" in a plain subject.
    message["Subject"] = subject if subject.isascii() and "=?" not in subject else Header(subject, "utf-8")  # type: ignore[assignment]
    message["From"], message["To"] = formataddr((sender.display_name, sender.addr_spec)), recipient
    message["Date"] = format_datetime(clock.now())
    message["Message-ID"] = f"<{payload['key']}@{sender.domain}>"
    message["Auto-Submitted"] = "auto-generated"  # so that no out-of-office reply comes back
    for subtype, text in [("plain", payload["text"]), ("html", payload["html"])]:
        part = MIMENonMultipart("text", subtype)
        part.set_payload(text.encode(errors="replace").decode() + "\n", _UTF8)
        message.attach(part)
    return message.as_bytes(policy=compat32.clone(linesep="\r\n", max_line_length=998))


def _with_links(row: Row) -> Row:
    return Row(row.kind, [Span(f"{span.text} <{span.url}>") if span.url else span for span in row.spans])


def _html(rows: Sequence[Row]) -> str:
    blocks = []
    for kind, run in groupby(rows, lambda row: row.kind):
        block = "\n".join(map(_html_row, run))
        blocks.append(f"<ul>\n{block}\n</ul>" if kind == "line" else block)
    return "\n".join(["<!doctype html>", "<html><body>", *blocks, "</body></html>"])


def _html_row(row: Row) -> str:
    return _TAGS.get(row.kind, "<p>{}</p>").format("".join(map(_html_span, row.spans)))


def _html_span(span: Span) -> str:
    is_link = span.url.startswith(("https://", "http://"))
    return f'<a href="{escape(span.url)}">{escape(span.text)}</a>' if is_link else escape(span.text)
