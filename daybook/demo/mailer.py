"""The demo's job: it mails an invoice for each order, through the same library as any other job.

It has no `find`, so that its doubts go to people. Its destination is a file in the demo's folder.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import daybook

FIRST_ORDER = 100
MOST_SHOWN = 5
DOUBT_SECONDS = 5

Mishap = Literal["", "lose", "crash"]  # what befalls the newest order's invoice


def mail_invoices(newest: int, mishap: Mishap = "") -> None:
    def send(key: str) -> str:
        trouble = mishap if key == f"invoice/{newest}" else ""
        if trouble == "lose":
            raise TimeoutError("the mail server did not answer")
        with _outbox().open("a") as outbox:
            print(key, file=outbox)
        if trouble == "crash":
            os._exit(1)
        return f"mail-{key.partition('/')[2]}"

    with daybook.run("invoices") as run, run.source("orders", start=FIRST_ORDER) as orders:
        for order in range(orders.bookmark + 1, newest + 1):
            payload = {"to": f"customer{order}@example.com", "total": f"£{order * 37 % 400 + 20}.00"}
            orders.effect(f"invoice/{order}", send, payload=payload, doubt_after=DOUBT_SECONDS)
            orders.advance(order)


@dataclass
class Shop:
    newest: int = FIRST_ORDER
    crashes: bool = False

    def sell_and_mail(self, mishap: Mishap = "") -> None:
        self.newest += 1
        mail_invoices(self.newest, mishap)

    def sell_and_start_the_job(self) -> None:
        """In a process of its own, so that a crash is a real one."""
        self.newest += 1
        mishap, self.crashes = "crash" * self.crashes, False
        program = (
            f"import django; django.setup(); import {__name__} as job; job.mail_invoices({self.newest}, {mishap!r})"
        )
        subprocess.run([sys.executable, "-c", program], check=False)


def mailed() -> list[str]:
    """The latest keys, newest first."""
    return _outbox().read_text().split()[::-1][:MOST_SHOWN]


def _outbox() -> Path:
    return Path(os.environ["DAYBOOK_HOME"], "outbox")
