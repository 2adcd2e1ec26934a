from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from daybook.database import backups
from daybook.management.base import DaybookCommand


class Command(DaybookCommand):
    help = "Copy the database to a file. It is safe while Daybook runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--replace", action="store_true", help="overwrite FILE, once the new backup is whole")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        backups.back_up(file.expanduser(), replace=replace)
        self.stdout.write(f"Backed up to {file}.")
