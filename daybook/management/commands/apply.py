from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from briefs.config import editing
from briefs.config.spec import Spec
from briefs.models import Brief
from daybook.config import file, jobs
from daybook.management.base import SHELL, DaybookCommand
from daybook.reports.times import local
from ledger.models import Job
from ledger.transactions import writing


class Command(DaybookCommand):
    help = "Create or update briefs and jobs from a file: all of them or none, without the network."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="briefs and jobs, in TOML")
        parser.add_argument("--archive-missing", action="store_true", help="archive those that the file lacks")

    def handle(self, *args: Any, **options: Any) -> None:
        contents, lines = file.load(options["file"]), []
        specs: list[Spec | jobs.JobSpec] = [*contents.briefs, *contents.jobs]
        with writing():
            known = {job.slug: (job, described) for job, described in file.describe_all()}
            for spec in sorted(specs, key=lambda spec: spec.slug):  # locks are always taken in one order
                saved = editing.save(spec, SHELL) if isinstance(spec, Spec) else jobs.save(spec, SHELL)
                lines.append(_outcome(saved, known.pop(spec.slug)[1] if spec.slug in known else None))
            for job in [job for job, _ in known.values() if not job.archived]:
                if options["archive_missing"]:
                    _archive(job)
                    lines.append(f"{job}: archived, since the file lacks it")
                else:
                    lines.append(f"{job}: not in the file, and left as it is (--archive-missing would archive it)")
        self.say(*lines)


def _archive(job: Job) -> None:
    if isinstance(job, Brief):
        editing.set_archived(job, True, SHELL)
    else:
        jobs.set_archived(job, True, SHELL)


def _outcome(job: Job, before: dict[str, Any] | None) -> str:
    if before is None:
        change = "created"
    elif changed := editing.changed_keys(before, file.describe(job)):
        change = f"changed {', '.join(changed)}"
    else:
        change = "unchanged"
    if job.archived or job.paused:
        return f"{job}: {change}; {'archived' if job.archived else 'paused'}"
    return f"{job}: {change}; {f'next slot {local(job.next_slot, job.zone)}' if job.schedule else 'no schedule'}"
