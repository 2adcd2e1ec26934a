from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from daybook.database import backups
from daybook.management.base import DaybookCommand


class Command(DaybookCommand):
    help = "Load a backup into an empty database, SQLite or PostgreSQL, whichever it was made from."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, file: Path, **options: Any) -> None:
        backups.restore(file.expanduser())
        self.stdout.write(f"Restored {file}.")
