from typing import Any

from briefs.management.base import DaybookCommand
from briefs.site import supervisor


class Command(DaybookCommand):
    help = "Run the clock and the workers without the site, until stopped."

    def handle(self, **options: Any) -> None:
        supervisor.run(None)
