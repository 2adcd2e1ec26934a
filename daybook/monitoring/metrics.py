"""Prometheus metrics. They are read from the database when asked for, so every node gives the same ones."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Count, OuterRef, Subquery
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from briefs.models import Brief, Edition, Post, Tally
from daybook.monitoring import health
from daybook.reports.jobs import job_statuses, plain
from daybook.reports.status import stuck_runs
from ledger import clock
from ledger.models import Bookmark, Effect, Job
from reconciliation.models import Review, shown_kind


def render() -> bytes:
    return generate_latest(Ledger())


class Ledger(Collector):
    def collect(self) -> Iterator[Metric]:
        ages = _bookmark_ages(clock.now())
        yield _gauge("bookmark_age_seconds", "How far a bookmark is behind now.", ["brief", "source"], ages)
        counts = Review.objects.open().values_list("job__slug", "kind", "job__kind").annotate(Count("pk")).order_by()
        reviews = [(slug, shown_kind(kind, job_kind), count) for slug, kind, job_kind, count in counts]
        yield _gauge("open_reviews", "Reviews that wait for a person.", ["brief", "kind"], reviews)
        states = dict(Effect.objects.values_list("state").annotate(count=Count("*")))  # so that the index serves
        effects = [(state, states.get(state, 0)) for state in Effect.State.values]
        yield _gauge("effects", "Writes to destinations.", ["state"], effects)
        yield _gauge("post_delay_seconds", "From slot to confirmation, for the latest post.", ["brief"], _post_delays())
        yield _gauge(
            "overdue_runs", "Briefs whose run has made no edition in time.", [], [(len(stuck_runs(clock.now())),)]
        )
        yield from _of_jobs(clock.now())
        yield _gauge("working_nodes", "Servers whose clock and workers both work.", [], [(health.working().count(),)])
        calls = CounterMetricFamily("daybook_api_calls", "Requests made to a service.", labels=["service"])
        for tally in Tally.objects.all():
            calls.add_metric([tally.service], tally.calls)
        yield calls


def _gauge(name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Metric:
    gauge = GaugeMetricFamily(f"daybook_{name}", meaning, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, number)
    return gauge


def _of_jobs(now: datetime) -> Iterator[Metric]:
    """Their label is `slug`, since Prometheus puts its own `job` on everything that it scrapes."""
    found = {status.job.slug: status for status in job_statuses(list(plain(Job.objects.filter(archived=False))))}
    ages = [(slug, (now - one.last_run.started_at).total_seconds()) for slug, one in found.items() if one.last_run]
    yield _gauge("job_run_age_seconds", "Since a job's latest run began.", ["slug"], ages)
    missed = [(slug, one.schedule.missed) for slug, one in found.items()]
    yield _gauge("job_missed_slots", "A job's slots with no run, in the last 30 days.", ["slug"], missed)
    waiting = [(slug, state, one.unsettled.get(state, 0)) for slug, one in found.items() for state in Effect.UNSETTLED]
    yield _gauge("job_unsettled_effects", "A job's effects that are not settled.", ["slug", "state"], waiting)
    stopped = [(slug, int(bool(one.stops))) for slug, one in found.items()]
    yield _gauge("job_stopped", "1 while a job is stopped by uncertain attempts, or held.", ["slug"], stopped)


def _bookmark_ages(now: datetime) -> list[tuple[str, str, float]]:
    marks = Bookmark.objects.followed().filter(job__archived=False).with_time()
    rows = marks.order_by("-time").values_list("job__slug", "source__name", "time")  # type: ignore[misc]
    # A name can pass from one source to another. Its label then shows the older bookmark.
    times = {(slug, name): time for slug, name, time in rows}
    return [(*labels, (now - time).total_seconds()) for labels, time in times.items()]


def _post_delays() -> list[tuple[str, float]]:
    # From editions, which are indexed by brief and id. From effects, either database may pass over them all.
    own = Edition.objects.filter(brief=OuterRef("pk"), state=Edition.State.CONFIRMED, run__slot__isnull=False)
    latest = Brief.objects.filter(archived=False).values(edition=Subquery(own.order_by("-pk").values("pk")[:1]))
    chosen = Post.objects.filter(edition__in=latest, part=Post.Part.POST)
    rows = chosen.values_list("job__slug", "confirmed_at", "edition__run__slot")
    return [(slug, (confirmed - slot).total_seconds()) for slug, confirmed, slot in rows if confirmed and slot]
