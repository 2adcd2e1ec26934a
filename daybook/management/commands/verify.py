from itertools import groupby
from typing import Any

from daybook.management.base import FAILED, DaybookCommand
from daybook.reports.verify import verify


class Command(DaybookCommand):
    help = "Check the ledger against Daybook's six promises. It changes nothing and uses no network."

    def handle(self, *args: Any, **options: Any) -> None:
        results = verify()
        for promise, own in groupby(results, lambda result: result.promise):
            self.say(promise)
            for result in own:
                examples = "" if result.holds else f"; not so for {', '.join(result.examples)}"
                self.say(f"  {'ok  ' if result.holds else 'FAIL'}  {result.check}{examples}")
        if failed := sum(not result.holds for result in results):
            self.say("", f"{failed} of {len(results)} checks failed.")
            raise SystemExit(FAILED)
        self.say("", f"All {len(results)} checks hold.")
