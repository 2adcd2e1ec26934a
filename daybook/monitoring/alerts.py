"""Sending alerts: one alert per cause and route, and a daily reminder while the cause lasts."""

import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from briefs import links, parallel
from briefs.models import Brief
from daybook.models import PeriodicTask
from daybook.monitoring import alert_routes, alert_rules, periodic
from daybook.monitoring.alert_routes import Route
from daybook.monitoring.alert_rules import Problem
from daybook.reports.jobs import plain
from ledger.models import Job

PREFIX = "alert "
REMINDER = timedelta(hours=23, minutes=45)  # under a day, or a daily cron job would remind every other day
MOST_NAMED = 5
ROUTE_SECONDS = 30  # after which a slow route's other alerts wait for the next look

Alerts = dict[str, list[Problem]]  # by the name of the periodic task that sends each


def send(*, check_tokens: bool) -> None:
    jobs = {**plain(Job.objects.filter(archived=False)).in_bulk(), **Brief.objects.filter(archived=False).in_bulk()}
    if not (ways := alert_routes.for_jobs(jobs)):
        return
    if check_tokens:
        alert_rules.check_tokens(jobs)
    current = alert_rules.current(jobs)
    planned = [(route, alerts) for route in ways if (alerts := _grouped(route, current))]
    _forget_ended({name: group for _, alerts in planned for name, group in alerts.items()})
    parallel.each(lambda pair: _send_by(*pair), planned, spare=parallel.SPARE_THREADS)


def _grouped(route: Route, current: Sequence[Problem]) -> Alerts:
    alerts = defaultdict(list)
    for problem in current:
        is_personal = problem.is_review and problem.job.owner_id  # it can name a channel that only the owner is in
        if problem.job.pk in route.job_ids and not (is_personal and route.is_shared):
            alerts[f"{PREFIX}by {route.name} of {problem.cause}"].append(problem)
    return alerts


def _forget_ended(alerts: Alerts) -> None:
    """Forget an alert once all the problems that it named have ended, so that a new problem alerts at once."""
    told = dict(PeriodicTask.objects.filter(name__in=alerts).exclude(notes={}).values_list("name", "notes"))
    ended = {name for name, notes in told.items() if not any(one.subject in notes["subjects"] for one in alerts[name])}
    periodic.keep_only(PREFIX, alerts.keys() - ended)


def _send_by(route: Route, alerts: Alerts) -> None:
    end = time.monotonic() + ROUTE_SECONDS
    for name, group in alerts.items():
        if time.monotonic() > end:
            return
        periodic.do_if_due(name, partial(_tell, route, group), REMINDER if group[0].reminds else periodic.NEVER_AGAIN)


def _tell(route: Route, group: Sequence[Problem]) -> dict[str, object]:
    slugs = sorted({problem.job.slug for problem in group})
    others = f" and {len(slugs) - MOST_NAMED} more" if len(slugs) > MOST_NAMED else ""
    text, url = f"{', '.join(slugs[:MOST_NAMED])}{others}: {group[0].text}", group[0].url
    if (reviews := sum(problem.is_review for problem in group)) > 1:
        text, url = f"{text} {reviews} reviews have this cause.", links.page("/reviews/")
    route.send(text, url)
    return {"subjects": sorted({problem.subject for problem in group})}
