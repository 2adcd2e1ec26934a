import zlib
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from briefs.attention import scoring
from briefs.compose.text import excerpt
from briefs.rules import Rules
from daybook.management.base import DaybookCommand
from ledger.errors import Refused


class Command(DaybookCommand):
    help = "Score the rules for Slack against labelled chat, at the default settings. It uses no network."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path, help="JSON lines, plain or gzipped")
        parser.add_argument("--mistakes", action="store_true", help="list each mistake, with the rules' reason")

    def handle(self, *args: Any, **options: Any) -> None:
        for path in options["files"]:
            try:
                rows = scoring.read(path)
            except (OSError, ValueError, EOFError, zlib.error) as error:
                raise Refused(f"{path} could not be read: {getattr(error, 'strerror', None) or error}.") from error
            if all(row.label is None for row in rows.values()):
                raise Refused(f"{path} has no message with a label.")
            score = scoring.score(rows, wait=Rules.wait_hours * 3600)
            for name, mistakes in (("missed", score.missed), ("noise", score.noise)) if options["mistakes"] else ():
                self.say(*(f"{name} {one.id}: “{excerpt(one.text, 100)}” ({reason})" for one, reason in mistakes))
            on_top = f"urgent on top {score.urgent_on_top} of {score.urgent}"
            self.say(f"{path.name}: precision {score.precision:.2f}, recall {score.recall:.2f}, {on_top}")
