from typing import Any

from django.core.management.base import CommandParser

from daybook.jobs import tokens
from daybook.management.base import SHELL, DaybookCommand, find_job
from daybook.models import Token
from daybook.reports.times import local
from ledger.errors import Refused


class Command(DaybookCommand):
    help = "Print a new token, with which one job can use the HTTP API. Or list or revoke the job's tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job", metavar="JOB")
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--list", action="store_true", help="show each token's number, ending and last run")
        instead.add_argument("--revoke", type=int, metavar="NUMBER", help="end a token, at once and for good")

    def handle(self, *args: Any, **options: Any) -> None:
        job = find_job(options["job"])
        own = Token.objects.filter(job=job).select_related("job").order_by("pk")
        if options["list"]:
            self.say(*[_line(token) for token in own] or [f"{job} has no tokens."])
        elif (number := options["revoke"]) is not None:
            if not (token := own.filter(pk=number).first()):
                raise Refused(f"{job} has no token number {number}. `daybook token {job} --list` shows its tokens.")
            tokens.revoke(token, SHELL)
            self.say(_line(own.get(pk=number)))
        else:
            self.say(tokens.create(job, SHELL))


def _line(token: Token) -> str:
    zone = token.job.shown_zone
    state = f"revoked {local(token.revoked_at, zone)}" if token.revoked_at else "live"
    dates = f"made {local(token.created_at, zone)}; last run {local(token.used_at, zone)}"
    return f"{token.pk}: ends in {token.ending}; {state}; {dates}"
