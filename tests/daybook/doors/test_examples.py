import runpy
import subprocess
import sys

import pytest
from aiosmtpd.controller import Controller

from daybook.jobs import tokens
from daybook.management.base import SHELL
from reconciliation.models import Review
from tests.daybook.doors.conftest import add_job, states
from tests.daybook.workers import processes

EXAMPLES = processes.ROOT / "examples" / "jobs"


class Mailbox:
    def __init__(self):
        self.received, self.faults = [], {}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if (fault := self.faults.get(address.partition("@")[0])) not in (None, "drop"):
            return fault
        envelope.rcpt_tos.append(address.partition("@")[0])
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received += envelope.rcpt_tos
        if self.faults.get(envelope.rcpt_tos[0]) == "drop":
            server.transport.abort()
        return "250 OK"


@pytest.fixture
def mailbox(job, monkeypatch):
    smtp = Controller(Mailbox(), "127.0.0.1", processes.free_port())
    monkeypatch.setenv("SMTP_SERVER", f"127.0.0.1:{smtp.port}")
    monkeypatch.setattr(sys, "argv", ["invoice_mailer.py", str(EXAMPLES / "orders.csv")])
    smtp.start()
    yield smtp.handler
    smtp.stop()


def mail_invoices():
    runpy.run_path(EXAMPLES / "invoice_mailer.py")


def test_the_mailer_tries_a_busy_server_again_and_brings_doubt_and_refusal_to_a_person(mailbox):
    mailbox.faults = {"ada": "451 Try later", "ben": "drop", "cyd": "550 No such user"}
    mail_invoices()
    mailbox.faults = {}
    mail_invoices()
    assert mailbox.received == ["ben", "ada"]
    assert states() == {"invoice/101": "confirmed", "invoice/102": "uncertain", "invoice/103": "rejected"}
    assert sorted(review.kind for review in Review.objects.open()) == ["rejected_effect", "uncertain_effect"]


def test_the_mailer_waits_out_a_server_that_is_down(mailbox, monkeypatch):
    with monkeypatch.context() as down:
        down.setenv("SMTP_SERVER", f"127.0.0.1:{processes.free_port()}")
        mail_invoices()
    mail_invoices()
    mail_invoices()
    assert (mailbox.received, Review.objects.count()) == (["ada", "ben", "cyd"], 0)


def test_the_cron_script_hands_a_report_over_once_even_after_it_is_taken_away(env, tmp_path):
    env["DAYBOOK_API_TOKEN"], drop = tokens.create(add_job("uploads"), SHELL), tmp_path / "drop"
    (tmp_path / "june 7.csv").write_text("1,2")

    def night():
        return subprocess.run([EXAMPLES / "upload_reports.sh", tmp_path, drop], env=env).returncode

    assert (night(), states()) == (3, {"report/june 7.csv": "pending"})
    drop.mkdir()
    assert (night(), (drop / "june 7.csv").read_text()) == (0, "1,2")
    (drop / "june 7.csv").unlink()
    assert (night(), list(drop.iterdir())) == (0, [])
