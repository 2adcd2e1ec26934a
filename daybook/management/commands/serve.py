from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from briefs import links
from daybook.management.base import DaybookCommand
from daybook.web.accounts.links import first_admin_link
from daybook.workers import supervisor, webserver


class Command(DaybookCommand):
    help = "Run the site, the clock and the workers, until stopped."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--bind",
            type=webserver.address,
            default="127.0.0.1:8000",
            metavar="HOST:PORT",
            help="where to listen (default: %(default)s)",
        )

    def handle(self, *, bind: tuple[str, int], **options: Any) -> None:
        supervisor.run(bind, self._announce)

    def _announce(self) -> None:
        self.stdout.write(f"Daybook is at {settings.DAYBOOK_URL}")
        if path := first_admin_link():
            self.stdout.write(f"There is no admin yet. This link makes one, once: {links.page(path)}")
        self.stdout.flush()
