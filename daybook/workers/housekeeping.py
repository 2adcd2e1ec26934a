"""What happens between runs. The workers do it often, and `daybook run` does it as it ends."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet

from briefs.advice import consulting
from briefs.delivery import editions, permission
from briefs.models import Inbox, Listing
from daybook.models import SELF_MADE, Request
from daybook.monitoring import alerts, heartbeats, periodic
from ledger import clock, erasing, runs
from ledger.transactions import writing
from reconciliation import overdue

RESULTS_KEPT = timedelta(minutes=10)  # they hold message text
LEAVERS_EVERY = timedelta(minutes=15)
ERASE_EVERY = timedelta(hours=6)


def run(*, check_tokens: bool = False) -> None:
    """It makes a request only for an alert, a heartbeat, a check of self-service accounts, or `check_tokens`."""
    overdue.expire()
    runs.record_missed()
    alerts.send(check_tokens=check_tokens)  # early, so that slow monitors cannot delay it
    heartbeats.ping()
    if (spent := Request.objects.filter(created_at__lt=clock.now() - RESULTS_KEPT)).exists():
        with writing():
            spent.delete()
    periodic.do_if_due("erasing", _erase, ERASE_EVERY)
    permission.withdraw_erased()
    editions.erase_unposted()
    consulting.erase()
    erasing.clear_journal()
    look_for_leavers()


def look_for_leavers() -> None:
    if _self_served().exists():
        periodic.do_if_due("leavers", _retire_leavers, LEAVERS_EVERY)


def _self_served() -> QuerySet[Inbox]:
    """The inboxes of people whose account or own brief depends on their being a member of the workspace."""
    rests = Q(user__username__contains=SELF_MADE) | Q(user__own_job__archived=False)
    return Inbox.objects.filter(rests, user__is_active=True)


def _retire_leavers() -> None:
    from daybook.web.accounts import newcomers  # slow to import, and most runs have no use for it

    newcomers.retire(_self_served().select_related("user"))


def _erase() -> None:
    before = clock.now() - timedelta(days=settings.DAYBOOK_KEEP_TEXT_DAYS)
    erasing.erase_text(before)
    erasing.erase_payloads(before)
    erasing.prune_reads()
    with writing():
        Listing.objects.filter(started_at__lt=clock.now() - ERASE_EVERY).delete()
