from typing import Any

from daybook.management.base import DaybookCommand
from daybook.workers import supervisor


class Command(DaybookCommand):
    help = "Run the clock and the workers without the site, until stopped."

    def handle(self, **options: Any) -> None:
        supervisor.run(None)
