from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from briefs.site import schema
from ledger.errors import Refused

NEEDS_ATTENTION = 3


class DaybookCommand(BaseCommand):
    """Migrates first, and prints an expected failure as its cause, not as a traceback."""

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
            schema.ensure()
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(refusal) from refusal
        except DatabaseError as error:
            raise CommandError(f"The database failed: {' '.join(str(error).split())}") from error
