from typing import Any

from briefs.config import editing, file
from briefs.models import Brief
from daybook.management.base import DaybookCommand


class Command(DaybookCommand):
    help = "Print every brief, as a file that `apply` takes."

    def handle(self, *args: Any, **options: Any) -> None:
        briefs = Brief.objects.select_related("team").prefetch_related("follows")
        self.stdout.write(file.dump(map(editing.describe, briefs)), ending="")
