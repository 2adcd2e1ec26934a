"""The ways to reach people. Each stands alone, since the broken thing may be any one of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from html import escape

from django.conf import settings
from django.contrib.auth.models import User

from briefs.compose.rows import DOT, Row, Span
from briefs.config.settings import Setting, words
from briefs.connectors import Connectors, installed
from briefs.connectors.plugins import contained
from daybook.monitoring.alert_rules import Jobs
from ledger.errors import Trouble
from ledger.models import Membership
from reconciliation.destination import NotApplied

TITLE = "Daybook needs a person"
_BROADCAST = re.compile(r"@(?=(?:here|channel|everyone|all)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Route:
    name: str
    job_ids: Collection[int]  # those that it may hear of
    send: Callable[[str, str], None]  # given a text and a link; raises `Trouble`
    is_shared: bool = True  # its readers may be neither admins nor the owner of a job


def for_jobs(jobs: Jobs) -> list[Route]:
    webhook = [Route("webhook", jobs, _post)] if settings.DAYBOOK_ALERT_WEBHOOK else []
    return [*webhook, *_by_email(jobs), *_by_message(jobs)]


def _by_email(jobs: Jobs) -> Iterator[Route]:
    """To the job's owner or its team's members or, where none has an address, to the admins."""
    if not settings.EMAIL_URL:
        return
    people = User.objects.filter(is_active=True).exclude(email="")
    teams, heard = defaultdict(list), defaultdict(set)
    for member in Membership.objects.filter(role=Membership.Role.MEMBER, user__in=people).select_related("user"):
        teams[member.team_id].append(member.user)
    admins, owners = list(people.filter(is_superuser=True)), people.filter(own_job__archived=False).in_bulk()
    for job in jobs.values():
        own = [owners[job.owner_id]] if job.owner_id in owners else []
        for person in own or teams[job.team_id or 0] or admins:
            heard[person].add(job.pk)
    for person, job_ids in heard.items():
        yield Route(f"email:{person.pk}", job_ids, partial(_mail, person.email), is_shared=False)


def _by_message(jobs: Jobs) -> Iterator[Route]:
    """To each person in DAYBOOK_ALERT_<KIND>_USERS, through that connector. `doctor` reports one that is broken."""
    for kind in installed():
        for person in Setting(f"DAYBOOK_ALERT_{kind.upper()}_USERS", read=words).value:
            with suppress(Trouble), contained(kind, "failed"):
                if target := Connectors().for_target(kind).spell_person(person):
                    yield Route(target, jobs, partial(_message, target))


def _post(text: str, url: str) -> None:
    from daybook.monitoring import outbound  # slow to import, and most runs have no use for it

    # Chat services take this text as markup.
    inert = _BROADCAST.sub("@\u200b", escape(text, quote=False))
    outbound.call(settings.DAYBOOK_ALERT_WEBHOOK, {"text": f"{TITLE}. {inert} {url}".strip(), "url": url})


def _mail(address: str, text: str, url: str) -> None:
    from django.core.mail import EmailMessage  # likewise

    from briefs.network import mail

    subject = f"{TITLE}: {' '.join(text.split())[:100]}"
    with mail.connection() as connection:
        connection.send_messages([EmailMessage(subject, f"{text}\n\n{url}".strip(), to=[address])])


def _message(target: str, text: str, url: str) -> None:
    connector = Connectors().for_target(target)
    rows = [Row("title", [Span(TITLE)]), Row("note", [Span(text), *([DOT, Span("Open", url)] if url else [])])]
    address = connector.destination.resolve(target, "", False)
    # One that may have arrived is left to the next reminder, or a lossy hour would bring a dozen copies.
    if isinstance(outcome := connector.destination.send(address, "", connector.payload(rows, [], "alert")), NotApplied):
        raise outcome.trouble
