"""Mail one invoice for each order. Try it against a mail server that only prints:

python -m aiosmtpd -n -l 127.0.0.1:8025 &
daybook apply jobs.toml
python invoice_mailer.py orders.csv
"""

import csv
import os
import smtplib
import sys
from contextlib import closing
from email.message import EmailMessage
from functools import partial

import daybook

SERVER = os.environ.get("SMTP_SERVER", "127.0.0.1:8025")


def mail(order: dict[str, str], key: str) -> str:
    """SMTP has no way to look for a message, so a connection that drops in mid-send goes to a person."""
    message = EmailMessage()
    message["From"], message["To"] = "billing@example.com", order["email"]
    message["Subject"] = f"Invoice for order {order['id']}"
    message["Message-ID"] = message_id = f"<{key}@example.com>"  # a reviewer can search the server's log for it
    message.set_content(f"Your total is {order['total']}.")
    try:
        server = smtplib.SMTP(SERVER, timeout=10)
    except OSError as error:
        raise daybook.NotApplied(f"no connection to the mail server: {error}") from error
    with closing(server):
        try:
            server.send_message(message)
        except smtplib.SMTPRecipientsRefused as error:
            [(code, _)] = error.recipients.values()
            raise daybook.NotApplied(f"the address was refused with {code}", lasting=code >= 500) from error
        except smtplib.SMTPSenderRefused as error:
            raise daybook.NotApplied(f"the sender was refused with {error.smtp_code}") from error
    return message_id


def orders_after(path: str, last_id: int) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        newer = [order for order in csv.DictReader(file) if int(order["id"]) > last_id]
    return sorted(newer, key=lambda order: int(order["id"]))


with daybook.run("invoices") as run, run.source("orders", start=100) as orders:
    for order in orders_after(sys.argv[1], orders.bookmark):
        effect = orders.effect(f"invoice/{order['id']}", partial(mail, order), payload=order)
        orders.advance(int(order["id"]))
        print(effect.key, effect.state, effect.reason)
