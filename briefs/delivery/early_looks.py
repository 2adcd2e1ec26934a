"""Looking at a destination before a crowded slot, so that the post needs no look of its own when the slot comes.

A restore brings such a look back, though its post may have gone since. So a look counts only while its stamp, which
no copy of the database can reproduce, is intact, and only after a few of its slot's destinations were looked at again.
docs/architecture.md gives the argument.
"""

import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from django.db import connection
from django.db.models import Q, QuerySet

from briefs import parallel
from briefs.connectors import Connectors
from briefs.delivery import keys
from briefs.models import Brief, EarlyLook, Edition, Post
from briefs.pipeline import faults
from ledger import clock, prepared, rows
from ledger.errors import Trouble
from ledger.models import Run
from ledger.transactions import locked, writing
from reconciliation.destination import find_at

MARGIN = timedelta(hours=1)
GOOD_FOR = timedelta(minutes=10)  # after its slot
WITNESSES = 3

_vouching = threading.Lock()


def last_sure_of_the_destination(brief: Brief, slot: datetime) -> datetime:
    """A look from here meets any post that a restored database has forgotten."""
    last = _last_confirmed(brief.pk)
    return min(last[0].run.moment if last else brief.created_at, slot) - MARGIN


@prepared.query
def _last_confirmed(brief_id: int) -> QuerySet[Edition]:
    confirmed = Edition.objects.filter(brief=brief_id, state=Edition.State.CONFIRMED, is_foreign=False)
    return confirmed.select_related("run").only("run", "brief").order_by("-pk")[:1]


def ask_for(brief_ids: Collection[int], slot: datetime) -> None:
    """A look whose slot has just come is left for its post."""
    now = clock.now()
    kept = EarlyLook.objects.filter(Q(slot=slot) | Q(slot__range=(now - GOOD_FOR, now)))
    if unasked := set(brief_ids).difference(kept.values_list("brief", flat=True)):
        with writing():
            EarlyLook.objects.filter(brief__in=unasked).exclude(slot=slot).delete()
            looks = (EarlyLook(brief_id=pk, slot=slot, due_at=now) for pk in sorted(unasked))
            EarlyLook.objects.bulk_create(looks, ignore_conflicts=True)


def make(look_ids: Sequence[int], connectors: Connectors) -> None:
    """A look that fails is not made again, unless the service asked for a pause. Its post then looks for itself."""
    asked, pauses = EarlyLook.objects.filter(pk__in=look_ids, due_at__isnull=False), list[datetime]()

    def one(look: EarlyLook) -> None:
        if pauses:
            return
        stamp = ""
        with faults.isolated(look.brief_id, faults.Step.DELIVERY):
            try:
                _set_stamp(look.brief_id)
                before = _stamp(look.brief_id)
                stamp = before if _finds_nothing_new(look, connectors) else ""
            except Trouble as trouble:
                if trouble.wait_until:
                    pauses.append(trouble.wait_until)
                    return
        with locked(look.brief_id):
            if asked.filter(pk=look.pk).update(due_at=None, stamp=stamp, address=look.address) and stamp:
                unchanged = Brief.objects.filter(pk=look.brief_id, target=look.brief.target, address=look.brief.address)
                unchanged.update(address=look.address)

    parallel.each(one, list(asked.filter(slot__gt=clock.now()).select_related("brief").order_by("pk")))
    with writing():
        asked.filter(slot__lte=clock.now()).update(due_at=None)
        asked.update(due_at=max(pauses, default=None))


def _finds_nothing_new(look: EarlyLook, connectors: Connectors) -> bool:
    """Whether the ledger knows each post of the brief that is there. If not, the post's own look will record it."""
    brief = look.brief
    since, destination = last_sure_of_the_destination(brief, look.slot), connectors.destination(brief.target)
    look.address, found = find_at(destination, brief.target, brief.address, brief.share_outside, since)
    ours = {(one.key, one.remote_id) for one in found if (key := keys.parse(one.key)) and key.slug == brief.slug}
    return ours <= set(brief.posts.filter(key__in=[key for key, _ in ours]).values_list("key", "remote_id"))


def vouch_for(runs: Sequence[Run], connectors: Connectors) -> None:
    """Before any top-up can spend the allowance. If it is spent already, the first post tries again."""
    slots = {run.slot for run in runs if run.slot}
    waiting = EarlyLook.objects.filter(slot__in=slots, is_vouched_for=False).exclude(stamp="")
    for slot in set(waiting.values_list("slot", flat=True)):
        with suppress(Trouble):
            _vouch(slot, connectors)


def _vouch(slot: datetime, connectors: Connectors) -> None:
    """Look again where the slot's first posts would be. If one is there, the ledger has forgotten it."""
    waiting = EarlyLook.objects.filter(slot=slot, is_vouched_for=False).exclude(stamp="")
    with _vouching:
        if not (witnesses := list(waiting.select_related("brief").order_by("brief")[:WITNESSES])):
            return
        verdicts = parallel.each(lambda look: _witness(look, connectors), witnesses)
        with writing():
            if False in verdicts:
                EarlyLook.objects.update(stamp="")
            elif True in verdicts:
                waiting.update(is_vouched_for=True)
            else:
                waiting.filter(pk__in=[look.pk for look in witnesses]).update(stamp="")


def _witness(look: EarlyLook, connectors: Connectors) -> bool | None:
    """None if it shows nothing either way."""
    try:
        is_clean = _finds_nothing_new(look, connectors)
    except Trouble as trouble:
        if trouble.wait_until:
            raise
        return None
    # Another worker may have sent this very post meanwhile.
    return is_clean if EarlyLook.objects.filter(pk=look.pk).exists() else None


def spend(post: Post, connectors: Connectors) -> bool:
    """Call before each request to send. It ends the brief's early look, and says whether that stands in for one now."""
    looks, slot = EarlyLook.objects.filter(brief=post.job_id), post.edition.run.slot
    look, stands_in = rows.first(EarlyLook, "brief_id = %s", post.job_id), False
    if look and post.state == Post.State.PENDING and not post.parent_id:
        is_timely = look.slot == slot and clock.now() < look.slot + GOOD_FOR
        if is_timely and look.address == post.address and look.stamp and look.stamp == _stamp(post.job_id):
            if not look.is_vouched_for:
                _vouch(look.slot, connectors)
            stands_in = looks.filter(is_vouched_for=True, stamp=look.stamp).exists()
    _break_stamp(post.job_id)
    if look:
        with writing():
            looks.delete()
    return stands_in


def _stamp(brief_id: int) -> str:
    """What no copy of the database has: this start of the server and this table's storage, or a file's change time."""
    if connection.vendor == "postgresql":
        storage = "SELECT extract(epoch FROM pg_postmaster_start_time()), pg_relation_filepath(%s)"
        return str(rows.select(storage, EarlyLook._meta.db_table))
    try:
        return str(_stamp_file(brief_id).stat().st_ctime_ns)
    except FileNotFoundError:
        return ""


def _set_stamp(brief_id: int) -> None:
    if connection.vendor == "sqlite":
        _stamp_file(brief_id).parent.mkdir(exist_ok=True)
        _stamp_file(brief_id).touch()


def _break_stamp(brief_id: int) -> None:
    if connection.vendor == "sqlite":
        _stamp_file(brief_id).unlink(missing_ok=True)


def _stamp_file(brief_id: int) -> Path:
    return Path(connection.settings_dict["NAME"]).with_name("looks") / str(brief_id)
