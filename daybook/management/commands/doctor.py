from collections import defaultdict
from typing import Any

from briefs.connectors import Check
from briefs.models import Brief
from daybook.management import status_text
from daybook.management.base import FAILED, DaybookCommand
from daybook.reports.doctor import diagnose


class Command(DaybookCommand):
    help = "Check tokens, scopes and access to every source and destination, and say how to mend what is wrong."

    def handle(self, *args: Any, **options: Any) -> None:
        briefs = list(Brief.objects.filter(archived=False))
        found = diagnose(briefs)
        self._section("Services", found.services)
        self._section("Sources", found.sources)
        self._section("Destinations", found.destinations)
        self._section("Slots", found.slots)
        if not briefs:
            self.say(status_text.NO_JOBS, "")
        for app in found.apps:
            self.say(f"This link creates the {app.name}, with the scopes that Daybook needs:", app.url, "")
        if not found.is_well:
            self.say("Mend what is marked FAIL, then run this again.")
            raise SystemExit(FAILED)
        self.say("All is well.")

    def _section(self, heading: str, checks: list[Check]) -> None:
        """Failures with one cause share a line: a dead token is one thing to mend, not fifty."""
        lines, failures = [], defaultdict(list)
        for check in checks:
            if check.trouble:
                failures[str(check.trouble)].append(check.subject)
            else:
                mark = "off" if check.is_off else "ok"
                lines.append(f"  {mark:6}{': '.join(filter(None, [check.subject, check.detail]))}")
        lines += [f"  FAIL  {', '.join(subjects)}: {trouble}" for trouble, subjects in failures.items()]
        if lines:
            self.say(heading, *lines, "")
