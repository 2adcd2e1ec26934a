from collections.abc import Sequence
from typing import Any

from django.core.management.base import CommandError, CommandParser

from briefs.compose.rows import as_text
from briefs.models import Brief
from daybook.management import status_text
from daybook.management.base import NEEDS_ATTENTION, SHELL, WRONG_USAGE, DaybookCommand, find_job
from daybook.management.progress import Progress
from daybook.reports import offline
from daybook.reports.jobs import JobStatus, job_statuses, plain
from daybook.reports.status import BriefStatus, latest_editions, statuses
from daybook.workers import housekeeping
from daybook.workers.cron import run_once
from ledger import runs
from ledger.errors import Refused
from ledger.models import Job

EDITIONS_COMPARED = 3


class Command(DaybookCommand):
    help = "Do all due work once: read and post for each brief that is due, record jobs' missed slots, and send alerts."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slugs", nargs="*", metavar="SLUG", help="only these briefs and jobs")
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument("--extra", action="store_true", help="make an extra edition now, outside the schedule")
        mode.add_argument("--dry-run", action="store_true", help="print the edition; post nothing and settle nothing")

    def handle(self, *args: Any, **options: Any) -> None:
        if (options["extra"] or options["dry_run"]) and not options["slugs"]:
            raise CommandError("--extra and --dry-run need the slug of a brief.", returncode=WRONG_USAGE)
        if not options["dry_run"]:
            housekeeping.look_for_leavers()  # first, so that someone who has left gets no further edition
        briefs, jobs = _chosen(options["slugs"])
        if jobs and (options["extra"] or options["dry_run"]):
            raise Refused(f"{jobs[0]} is a job, and Daybook does not start a job: run its own program.")
        if not briefs and not jobs:
            self._run([], [], is_extra=False)  # archived briefs have left text to erase, and posts to look for
            self.say(status_text.NO_JOBS)
        elif options["dry_run"]:
            deliverable = [self._preview(brief) for brief in briefs]
            if not all(deliverable):
                raise SystemExit(NEEDS_ATTENTION)
        else:
            self._run(briefs, jobs, options["extra"])

    def _run(self, briefs: list[Brief], jobs: list[Job], is_extra: bool) -> None:
        ids = [brief.pk for brief in briefs]
        before = latest_editions(ids, EDITIONS_COMPARED)
        with Progress(self.stderr) as progress:
            try:
                run_once(briefs, extra_by=SHELL if is_extra else None, on_pause=progress.pausing)
            except Exception:
                housekeeping.run()  # a fault that ends every run must not silence the alerts too
                raise
            housekeeping.run()
        after = statuses(Brief.objects.filter(pk__in=ids), EDITIONS_COMPARED)
        for status in after:
            changed = [edition for edition in reversed(status.editions) if edition not in before[status.brief.pk]]
            self._report(status, [status_text.edition(edition, status.brief.shown_zone) for edition in changed])
        watched = job_statuses(list(Job.objects.filter(pk__in=[job.pk for job in jobs])))
        for one in watched:
            self._report_job(one)
        if any(status.needs_attention for status in after) or any(status.needs_attention for status in watched):
            raise SystemExit(NEEDS_ATTENTION)

    def _report_job(self, status: JobStatus) -> None:
        self.say(
            f"{status.job}: {status_text.coverage(status)}; {status_text.schedule(status.schedule, status.job)}",
            *(f"  ! {status_text.one_line(line)}" for line in status_text.job_troubles(status)),
        )
        if status.reviews:
            self.say(f"  ! open reviews: {status.reviews}; `daybook status` lists them")

    def _report(self, status: BriefStatus, news: list[str]) -> None:
        self.say(
            f"{status.brief}: {status_text.coverage(status)}; {status_text.schedule(status.schedule, status.brief)}",
            *(f"  {line}" for line in news or ["no new edition"]),
            *(f"  ! {line}" for line in status_text.troubles(status)),
        )
        if status.reviews:
            ids = ", ".join(f"{review.id} ({review.kind.replace('_', ' ')})" for review in status.reviews)
            self.say(f"  ! open reviews: {ids}; decide them on the site or with `daybook review`")

    def _preview(self, brief: Brief) -> bool:
        """Returns whether its destination would take the edition."""
        from briefs.pipeline.preview import preview  # a scheduled run has no use for it

        with Progress(self.stderr):
            shown = preview(brief)
        if shown.model:
            self.say(f"With {shown.model}, for {shown.tokens:,} tokens:", "")
        self.say(as_text(shown.post))
        if shown.overflow:
            self.say("", "Past the cap:", as_text(shown.overflow))
        if shown.model:
            self.say("", "By the rules alone:", "", as_text(shown.by_rules))
        if shown.left_out:
            self.say("", f"Left out ({shown.left_out_count:,}), newest first:")
            self.say(*(f"  {item.source}: {item.text} ({item.reason})" for item in shown.left_out))
            if more := shown.left_out_count - len(shown.left_out):
                self.say(f"  and {more:,} older")
        if shown.undeliverable:
            place = offline.destination(brief, offline.destination_names(Brief.objects.filter(pk=brief.pk)))
            self.say("", f"! This could not be posted to {place} now: {shown.undeliverable}")
        silent = ' A real run would post nothing either: when_quiet is "silent".' * shown.is_silent
        self.say("", f"This was a dry run of {brief}: nothing was posted.{silent}")
        return not shown.undeliverable


def _chosen(slugs: Sequence[str]) -> tuple[list[Brief], list[Job]]:
    """The briefs and the plain jobs with these slugs, or all that are not archived."""
    if not slugs:
        return list(Brief.objects.filter(archived=False)), list(plain(Job.objects.filter(archived=False)))
    named = list(dict.fromkeys(map(find_job, slugs)))
    for job in named:
        runs.refuse_archived(job)
    return [job.brief for job in named if job.kind == Brief.KIND], [job for job in named if job.kind == Job.PLAIN]
