"""What raises an alert. No alert holds message text."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import BigIntegerField, Max, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.utils.text import Truncator

from briefs import links
from briefs.connectors import Connectors, kind_of
from briefs.models import Brief, Edition
from daybook.models import PeriodicTask
from daybook.monitoring import health, periodic
from daybook.reports.jobs import stops_of
from daybook.reports.status import BACKLOG, backlogged, faults_of, stuck_runs
from ledger import clock
from ledger.models import Follow, Job, Run
from reconciliation import approvals, policy
from reconciliation.models import RetryRequest, Review

GRACE = timedelta(minutes=5)  # most reviews close themselves sooner
UNSENT_TOO_LONG = timedelta(minutes=30)
MISSED_LATELY = timedelta(days=2)
TOKENS, TOKENS_EVERY = "tokens", timedelta(hours=1)
EXPIRES_SOON = timedelta(days=14)
LONGEST_CAUSE = 300  # a job's own words can run to pages

Jobs = Mapping[int, Job]  # each brief among them is a Brief
Briefs = Mapping[int, Brief]


@dataclass(frozen=True)
class Problem:
    cause: str  # those that share it share an alert
    subject: str  # tells apart the problems that share a cause
    job: Job
    text: str
    url: str
    is_review: bool = False
    reminds: bool = True


def current(jobs: Jobs) -> list[Problem]:
    briefs = _briefs_among(jobs)
    return [
        *_tokens(briefs),
        *_listeners(jobs),
        *_reviews(jobs),
        *_approvals(jobs),
        *_overdue_runs(briefs),
        *_unsent_posts(briefs),
        *_backlogs(briefs),
        *_missed_slots(jobs),
        *_faults(jobs),
        *_stops(jobs),
    ]


def _briefs_among(jobs: Jobs) -> Briefs:
    return {pk: job for pk, job in jobs.items() if isinstance(job, Brief)}


def check_tokens(jobs: Jobs) -> None:
    """Ask the services that briefs use, at most hourly, and keep what is wrong for `current`."""

    def check() -> dict[str, object]:
        connectors, briefs = Connectors(), _briefs_among(jobs)
        return {kind: list(_token_faults(connectors, kind)) for kind in {kind for _, kind in _services(briefs)}}

    periodic.do_if_due(TOKENS, check, TOKENS_EVERY)


def _token_faults(connectors: Connectors, kind: str) -> Iterator[tuple[str, str]]:
    for check in connectors.checks(kind):
        if check.trouble and check.trouble.lasting:
            yield check.trouble.cause, f"{check.subject}: {check.trouble}."
        elif check.expires_at and check.expires_at < clock.now() + EXPIRES_SOON:
            yield f"{check.subject} expires", f"{check.subject} expires on {_in_utc(check.expires_at)}: replace it."


def _services(briefs: Briefs) -> set[tuple[int, str]]:
    running = [pk for pk, brief in briefs.items() if not brief.paused]
    follows = Follow.objects.filter(job__in=running, active=True).values_list("job", "target")
    return {(pk, kind_of(target)) for pk, target in [*follows, *((pk, briefs[pk].target) for pk in running)]}


def _tokens(briefs: Briefs) -> Iterator[Problem]:
    checked = PeriodicTask.objects.filter(name=TOKENS, due_at__gt=clock.now() - TOKENS_EVERY).first()
    if checked and any(checked.notes.values()):
        for pk, kind in sorted(_services(briefs)):
            for cause, text in checked.notes.get(kind, ()):
                yield Problem(cause, kind, briefs[pk], text, links.page("/"))


def _listeners(jobs: Jobs) -> Iterator[Problem]:
    for service, text in health.listeners_down().items():
        for job in jobs.values():
            yield Problem(f"{service} listener", service, job, text, links.page("/"))


def _reviews(jobs: Jobs) -> Iterator[Problem]:
    waiting = Review.objects.open().filter(job__in=jobs, opened_at__lte=clock.now() - GRACE)
    for review in waiting.select_related("job", "gap__follow", "gap__cursor", "gap__bookmark__source"):
        place = f" in {review.gap.source_name}" if review.gap else ""
        said = review.cause
        cause = said.partition(": ")[0]  # without the advice, which only some carry
        if review.job.kind == Job.PLAIN:  # jobs share no service, so the same error in two is two causes
            said = Truncator(" ".join(said.split())).chars(LONGEST_CAUSE)
            cause = f"{review.job} {review.kind} {cause[:LONGEST_CAUSE]}"
        text = f"{review.label}{place}: {said.rstrip('.')}. See review {review.pk}."
        yield Problem(cause, str(review), jobs[review.job_id], text, links.review(review.pk), is_review=True)


def _approvals(jobs: Jobs) -> Iterator[Problem]:
    live = RetryRequest.objects.live()
    for request in live.filter(review__job__in=jobs, review__closed_at=None).select_related("effect__job"):
        if request.expires_at and approvals.approvals_missing(request):
            retry = policy.of(request.effect.job).words.retry
            text = (
                f"{request.requested_by} asks for approval of a {'fold' if request.fold else retry}, "
                f"by {_in_utc(request.expires_at)}. See review {request.review_id}."
            )
            url = links.review(request.review_id)
            yield Problem(str(request), str(request), jobs[request.effect.job_id], text, url, reminds=False)


def _overdue_runs(briefs: Briefs) -> Iterator[Problem]:
    for pk, since in sorted(stuck_runs(clock.now()).items()):
        if brief := briefs.get(pk):
            text = f"The run of {_in_utc(since)} is overdue: it has made no edition. The log may say why."
            yield Problem("runs overdue", brief.slug, brief, text, links.job(brief))


def _unsent_posts(briefs: Briefs) -> Iterator[Problem]:
    """A passing cause opens no review, however long it lasts, and fresh editions keep replacing the unsent one."""
    unsent = [Edition.State.PENDING, Edition.State.SENDING, Edition.State.SUPERSEDED]
    long_ago = clock.now() - UNSENT_TOO_LONG
    rejected = Review.objects.open().filter(kind=Review.Kind.REJECTED).values("job")  # these alert as reviews
    running = Brief.objects.filter(pk__in=briefs, paused=False).exclude(resumed_at__gt=long_ago)
    ended = Edition.objects.filter(brief=OuterRef("pk")).exclude(state__in=unsent).order_by("-pk").values("pk")[:1]
    waiting = Edition.objects.filter(brief=OuterRef("pk"), pk__gt=OuterRef("last_ended")).order_by("pk")
    stuck = (
        running.exclude(pk__in=rejected)
        .annotate(last_ended=Coalesce(Subquery(ended), 0, output_field=BigIntegerField()))
        .annotate(since=Subquery(waiting.values("created_at")[:1]))
        .filter(since__lte=long_ago)
    )
    for pk, since in stuck.values_list("pk", "since").order_by("pk"):
        text = f"A post has waited since {_in_utc(since)} for its destination. Daybook keeps trying."
        url = links.job(briefs[pk])
        yield Problem("posts unsent", f"{pk} {since.isoformat()}", briefs[pk], text, url)


def _backlogs(briefs: Briefs) -> Iterator[Problem]:
    for pk in sorted(backlogged(list(briefs))):
        yield Problem("lines waiting", briefs[pk].slug, briefs[pk], BACKLOG, links.job(briefs[pk]))


def _missed_slots(jobs: Jobs) -> Iterator[Problem]:
    """One outage is one cause, however many briefs and slots it took. A job is started by something of its own."""
    missed = Run.objects.filter(job__in=jobs, state=Run.State.MISSED, created_at__gt=clock.now() - MISSED_LATELY)
    for pk, day, slot in missed.values_list("job", "created_at__date").annotate(Max("slot")).order_by("job"):
        job, cause, sequel = jobs[pk], f"slots missed {day}", "A later edition covers its span."
        if job.kind == Job.PLAIN:
            cause, sequel = f"{cause} by {job}", "No run began: check whatever starts the job."
        text = f"The slot of {_in_utc(slot)} was missed. {sequel}"
        yield Problem(cause, "slots", job, text, links.job(job), reminds=False)


def _faults(jobs: Jobs) -> Iterator[Problem]:
    for pk, fault in faults_of(list(jobs.values())).items():
        yield Problem(fault, jobs[pk].slug, jobs[pk], fault, links.page("/"))


def _stops(jobs: Jobs) -> Iterator[Problem]:
    for pk, stops in stops_of([job for job in jobs.values() if job.kind == Job.PLAIN]).items():
        for stop in stops:
            yield Problem(f"{jobs[pk]}: {stop}", "stop", jobs[pk], stop, links.job(jobs[pk]))


def _in_utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
