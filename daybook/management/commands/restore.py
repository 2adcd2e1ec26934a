from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from daybook.database import backups
from daybook.management.base import SHELL, DaybookCommand
from ledger.models import Job


class Command(DaybookCommand):
    help = "Load a backup into an empty database, SQLite or PostgreSQL, whichever it was made from."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, file: Path, **options: Any) -> None:
        backups.restore(file.expanduser(), SHELL)
        self.stdout.write(f"Restored {file}.")
        if held := ", ".join(Job.objects.filter(held_since__isnull=False).values_list("slug", flat=True)):
            self.say(
                f"These jobs are held, and their tokens are revoked: {held}.",
                "Each sends nothing without looking first, until `daybook release JOB` or its page releases it.",
            )
