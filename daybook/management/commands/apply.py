from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from briefs.config import editing, file
from briefs.models import Brief
from daybook.management.base import SHELL, DaybookCommand
from daybook.reports.times import local
from ledger.transactions import writing


class Command(DaybookCommand):
    help = "Create or update briefs from a file: all of them or none, without the network."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="a brief file, in TOML")
        parser.add_argument("--archive-missing", action="store_true", help="archive the briefs that the file lacks")

    def handle(self, *args: Any, **options: Any) -> None:
        specs, lines = file.load(options["file"]), []
        with writing():
            known = Brief.objects.select_related("team").prefetch_related("follows")
            before = {brief.slug: editing.describe(brief) for brief in known}
            for spec in sorted(specs, key=lambda spec: spec.slug):  # locks are always taken in one order
                lines.append(_outcome(editing.save(spec, SHELL), before.get(spec.slug)))
            for brief in Brief.objects.filter(archived=False).exclude(slug__in=[spec.slug for spec in specs]):
                if options["archive_missing"]:
                    editing.set_archived(brief, True, SHELL)
                    lines.append(f"{brief}: archived, since the file lacks it")
                else:
                    lines.append(f"{brief}: not in the file, and left as it is (--archive-missing would archive it)")
        self.say(*lines)


def _outcome(brief: Brief, before: dict[str, Any] | None) -> str:
    if before is None:
        change = "created"
    elif changed := editing.changed_keys(before, editing.describe(brief)):
        change = f"changed {', '.join(changed)}"
    else:
        change = "unchanged"
    if brief.archived or brief.paused:
        return f"{brief}: {change}; {'archived' if brief.archived else 'paused'}"
    return f"{brief}: {change}; next slot {local(brief.next_slot, brief.zone)}"
