from typing import Any

from django.core.management.base import CommandParser

from daybook.management.base import DaybookCommand, add_decider, find_actor, find_job
from daybook.reports.jobs import RELEASED
from reconciliation import holds


class Command(DaybookCommand):
    help = "Let a job that is held since a restore send without looking first. For its team's members, and admins."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="JOB")
        add_decider(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        holds.release(find_job(options["slug"]), find_actor(options["person"]), options["reason"])
        self.say(RELEASED)
