from typing import Any

from daybook.config import file
from daybook.management.base import DaybookCommand


class Command(DaybookCommand):
    help = "Print every brief and job, as a file that `apply` takes."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(file.dump((job.kind, described) for job, described in file.describe_all()), ending="")
