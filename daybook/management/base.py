import re
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from briefs.models import Brief
from daybook.database import migrating
from ledger.errors import Refused
from ledger.items import storable
from ledger.models import Actor, Door, Job
from reconciliation import overdue

FAILED, WRONG_USAGE, NEEDS_ATTENTION = 1, 2, 3
SHELL = Actor(None, Door.SHELL)

_ACTS_ON_A_TERMINAL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]")


class DaybookCommand(BaseCommand):
    """Migrates first, and prints an expected failure as its cause, not as a traceback."""

    _called_from_command_line: bool  # Django sets it
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return self._execute(*args, **options)
        except CommandError as error:
            if not self._called_from_command_line or options.get("traceback"):
                raise
            self.stderr.write(str(error))  # Django would put the exception's name before it
            raise SystemExit(error.returncode) from error

    def _execute(self, *args: Any, **options: Any) -> str | None:
        try:
            migrating.ensure()
            overdue.expire()
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(inert(str(refusal))) from refusal
        except DatabaseError as error:
            raise CommandError(f"The database failed: {' '.join(str(error).split())}") from error

    def say(self, *lines: str) -> None:
        for line in lines:
            self.stdout.write(inert(line))


def inert(text: str) -> str:
    """Other people's words must not move the cursor, set a title or clear the screen."""
    return _ACTS_ON_A_TERMINAL.sub(" ", text)


def add_decider(parser: CommandParser) -> None:
    parser.add_argument("--as", dest="person", required=True, metavar="USER", help="who decides; taken on trust")
    parser.add_argument("--reason", required=True, type=storable, help="why; kept with the decision")


def find_brief(slug: str) -> Brief:
    if brief := Brief.objects.filter(slug=storable(slug).strip().lower()).first():
        return brief
    raise _unknown("brief", slug, list(Brief.objects.values_list("slug", flat=True)), "daybook apply FILE")


def find_job(slug: str) -> Job:
    """Of any kind."""
    if job := Job.objects.filter(slug=storable(slug).strip().lower()).first():
        return job
    raise _unknown("job", slug, list(Job.objects.values_list("slug", flat=True)), "daybook apply FILE")


def find_actor(name: str) -> Actor:
    alike = list(User.objects.filter(username__iexact=storable(name).strip()))
    exact = [user for user in alike if user.username == name]
    if len(found := exact or alike) == 1:
        return Actor(found[0], Door.SHELL)
    raise _unknown("person", name, list(User.objects.values_list("username", flat=True)), "daybook adduser")


def _unknown(what: str, name: str, known: list[str], command: str) -> Refused:
    from briefs.config.values import nearest  # only a mistake pays for it

    return Refused(f"There is no {what} called {name}{nearest(name, known)}. `{command}` adds one.")
