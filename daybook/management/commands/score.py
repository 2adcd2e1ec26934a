import zlib
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from briefs.advice import asking, settings
from briefs.advice.scoring import USUAL_GUIDANCE, Adviser
from briefs.attention import scoring
from briefs.compose.text import counted, excerpt
from briefs.rules import Rules
from daybook.management.base import DaybookCommand
from ledger.errors import Refused


class Command(DaybookCommand):
    help = "Score the rules for Slack against labelled chat, at the default settings. With --model, a model too."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", metavar="FILE", nargs="+", type=Path, help="JSON lines, plain or gzipped")
        parser.add_argument("--mistakes", action="store_true", help="list each mistake, with the rules' reason")
        parser.add_argument("--model", action="store_true", help="send the chat to DAYBOOK_MODEL, and take its advice")
        parser.add_argument("--guidance", default=USUAL_GUIDANCE, metavar="TEXT", help="for the model")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["model"] and not settings.is_on():
            raise Refused(
                f"No model can be asked: {asking.NOT_INSTALLED if settings.MODEL.text else 'set DAYBOOK_MODEL'}."
            )
        for path in options["files"]:
            try:
                rows = scoring.read(path)
            except (OSError, ValueError, EOFError, zlib.error) as error:
                raise Refused(f"{path} could not be read: {getattr(error, 'strerror', None) or error}.") from error
            if all(row.label is None for row in rows.values()):
                raise Refused(f"{path} has no message with a label.")
            adviser = Adviser(options["guidance"]) if options["model"] else None
            score = scoring.score(rows, Rules.wait_hours * 3600, adviser)
            for name, mistakes in (("missed", score.missed), ("noise", score.noise)) if options["mistakes"] else ():
                self.say(*(f"{name} {one.id}: “{excerpt(one.text, 100)}” ({reason})" for one, reason in mistakes))
            on_top = f"urgent on top {score.urgent_on_top} of {score.urgent}"
            self.say(f"{path.name}: precision {score.precision:.2f}, recall {score.recall:.2f}, {on_top}")
            if adviser:
                self._cost(adviser.replies)

    def _cost(self, replies: list[asking.Reply]) -> None:
        calls, tokens = sum(one.calls for one in replies), sum(one.tokens_in + one.tokens_out for one in replies)
        self.say(f"  {settings.MODEL.text}: {counted(calls, 'call')}, {counted(tokens, 'token')}")
        for trouble, times in Counter(str(one.trouble) for one in replies if one.trouble).items():
            self.say(f"  ! the rules stood in {counted(times, 'time')}, since {trouble}")
