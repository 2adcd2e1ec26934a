"""The ledger, checked against the six promises, for what its constraints cannot see.

Each check is one statement, so it sees one moment even while workers write.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, Count, Exists, F, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast, Coalesce
from django.db.models.lookups import Exact

from briefs.models import Edition, Post
from ledger.models import Attempt, Block, Bookmark, Copy, Cursor, Effect, Entry, Gap, Item, Job, Pin, Run, Source
from reconciliation import gaps
from reconciliation.models import RetryRequest, Review, Vote

MOST_EXAMPLES = 10

State = Effect.State
_MOVING = (State.PENDING, State.SENDING, State.UNCERTAIN)
_MAYBE_APPLIED = (Attempt.Outcome.IN_FLIGHT, Attempt.Outcome.SUCCEEDED, Attempt.Outcome.UNKNOWN)

Rows = QuerySet[Any]


@dataclass(frozen=True)
class Result:
    promise: str
    check: str  # what should be true
    examples: list[str]  # the first rows of which it is not, such as "entry 12"

    @property
    def holds(self) -> bool:
        return not self.examples


def verify() -> list[Result]:
    return [Result(promise, check, _examples(find())) for promise in CHECKS for check, find in CHECKS[promise].items()]


def _examples(rows: Rows) -> list[str]:
    ids = rows.order_by().values_list("pk", flat=True)[:MOST_EXAMPLES]
    return [f"{rows.model._meta.verbose_name} {pk}" for pk in sorted(ids)]


def _held_by_a_settled_effect() -> Rows:
    return Entry.objects.filter(state=Entry.State.HELD).exclude(effect__state__in=[*_MOVING, State.REJECTED])


def _unpinned() -> Rows:
    return Entry.objects.filter(state__in=[Entry.State.OWED, Entry.State.HELD], carried=0, pin=None)


def _past_the_cursor() -> Rows:
    passed = Gap.objects.filter(
        bookmark=OuterRef("pk"), state__in=gaps.BY_A_PERSON, end__gte=OuterRef("decided_through")
    )
    ahead = Q(source__cursor=None) | Q(decided_through__gt=F("source__cursor"))
    return Bookmark.objects.filter(ahead, ~Exists(passed), decided_through__gt=F("start"))


def _numbered_past_the_counter() -> Rows:
    items = Item.objects.filter(source=OuterRef("pk"), change__gt=OuterRef("changes"))
    marks = Bookmark.objects.filter(source=OuterRef("pk"), seen_change__gt=OuterRef("changes"))
    return Source.objects.filter(Exists(items) | Exists(marks))


def _stray_pins() -> Rows:
    """A pin counts only in its own job, and never stands later than its cursor."""
    is_own = Q(effect__job=F("cursor__job")) | Q(gap__cursor=F("cursor"))
    live = Pin.objects.filter(Q(effect__state__in=Effect.UNSETTLED) | Q(gap__state=Gap.State.OPEN))
    return live.filter(
        ~is_own
        | ~Q(block__cursor=F("cursor"))
        | Q(move__gt=Coalesce("cursor__block__moves", 0, output_field=BigIntegerField()))
    )


def _unpinned_losses() -> Rows:
    lost = Gap.objects.filter(cursor__isnull=False, kind=Gap.Kind.LOST, state=Gap.State.OPEN)
    return lost.exclude(Exists(Pin.objects.filter(cursor=OuterRef("cursor"), gap=OuterRef("pk"))))


def _cursors_with_other_readers() -> Rows:
    """An earlier block may be reading too: one that crashed is closed only once it has long been silent."""
    own = Block.objects.filter(cursor=OuterRef("pk"))
    is_wrong = Exists(own.filter(pk__gt=OuterRef("block"))) | ~Exists(own.filter(pk=OuterRef("block")))
    return Cursor.objects.filter(is_wrong, block__isnull=False)


def _unapproved_second_attempts() -> Rows:
    maybe_applied = Attempt.objects.filter(outcome__in=_MAYBE_APPLIED)
    # Compared as text, or SQLite might go through all of the job's effects for each one.
    same_job = Exact(Cast("effect__job", TextField()), Cast(OuterRef("effect__job"), TextField()))
    earlier = maybe_applied.filter(same_job, effect__key=OuterRef("effect__key"), pk__lt=OuterRef("pk"))
    approval = RetryRequest.objects.filter(attempt=OuterRef("pk"), state=RetryRequest.State.USED)
    is_honoured = Q(started_at__lte=F("effect__idempotent_until"))  # the destination takes the key only once
    return maybe_applied.filter(Exists(earlier), ~Exists(approval)).exclude(is_honoured)


def _doubt_taken_for_unsent() -> Rows:
    maybe_applied = Attempt.objects.filter(effect=OuterRef("pk"), outcome__in=_MAYBE_APPLIED)
    unsent = [State.PENDING, State.REJECTED, State.SUPERSEDED, State.SKIPPED]
    return Effect.objects.filter(Exists(maybe_applied), state__in=unsent)


def _self_approvals() -> Rows:
    return Vote.objects.filter(approves=True, user=F("request__requested_by"))


def _short_of_approvals() -> Rows:
    used = RetryRequest.objects.filter(state=RetryRequest.State.USED)
    return used.alias(given=Count("votes", filter=Q(votes__approves=True))).filter(given__lt=F("approvals_needed"))


def _reported_unconfirmed() -> Rows:
    return Entry.objects.filter(state=Entry.State.REPORTED).exclude(effect__state=State.CONFIRMED)


def _evidence_not_on_record() -> Rows:
    copy = Copy.objects.filter(effect=OuterRef("pk"), remote_id=OuterRef("remote_id"))
    answer = Attempt.objects.filter(effect=OuterRef("pk"), outcome=Attempt.Outcome.SUCCEEDED)
    needs_copy = ~Q(job__kind=Job.PLAIN) & ~Q(remote_id="")  # a plain job's first id is on the effect alone
    lacking = (needs_copy & ~Exists(copy)) | (Q(evidence=Effect.Evidence.RESPONSE) & ~Exists(answer))
    return Effect.objects.filter(lacking, state=State.CONFIRMED).exclude(evidence=Effect.Evidence.ATTESTED)


def _unlike_its_post() -> Rows:
    post = Post.objects.filter(edition=OuterRef("pk"), part=Post.Part.POST)
    needs_none = ~Exists(post) & Q(state__in=[Edition.State.QUIET, State.SUPERSEDED])
    return Edition.objects.exclude(Exists(post.filter(state=OuterRef("state"))) | needs_none)


def _quiet_but_unread() -> Rows:
    # The two databases search JSON arrays differently, but print them alike.
    unread = Q(*(Q(printed__contains=f'"state": "{kind}"') for kind in Gap.Kind), _connector=Q.OR)
    return Edition.objects.alias(printed=Cast("coverage", TextField())).filter(unread, state=Edition.State.QUIET)


def _gaps_without_review() -> Rows:
    followed = Gap.objects.filter(Q(follow=None) | Q(follow__active=True), state=Gap.State.OPEN, job__archived=False)
    return followed.exclude(Exists(Review.objects.open().filter(gap=OuterRef("pk"))))


def _uncertain_without_review() -> Rows:
    review = Review.objects.open().filter(kind=Review.Kind.UNCERTAIN, effect=OuterRef("pk"))
    return Effect.objects.filter(~Exists(review), state=State.UNCERTAIN)


def _rejected_without_review() -> Rows:
    review = Review.objects.open().filter(kind=Review.Kind.REJECTED, job=OuterRef("job"))
    return Effect.objects.filter(~Exists(review), state=State.REJECTED)


def _copies_without_review() -> Rows:
    review = Review.objects.filter(kind=Review.Kind.DUPLICATE, effect=OuterRef("effect"))
    return Copy.objects.filter(~Exists(review)).exclude(remote_id=F("effect__remote_id"))


def _stuck_effects() -> Rows:
    waits_for_its_parent = Q(parent__state__in=[*_MOVING, State.REJECTED])
    unplanned = Effect.objects.filter(state__in=_MOVING, due_at=None).exclude(waits_for_its_parent)
    return unplanned.exclude(job__kind=Job.PLAIN)  # these wait for their job's next offer


def _sending_without_attempt() -> Rows:
    in_flight = Attempt.objects.filter(effect=OuterRef("pk"), outcome=Attempt.Outcome.IN_FLIGHT)
    return Effect.objects.filter(~Exists(in_flight), state=State.SENDING)


def _stuck_runs() -> Rows:
    ended_empty = Q(state=Run.State.DONE) & ~Exists(Edition.objects.filter(run=OuterRef("pk")))
    return Run.objects.filter(Q(state=Run.State.READING, due_at=None) | ended_empty).exclude(job__kind=Job.PLAIN)


CHECKS: dict[str, dict[str, Callable[[], Rows]]] = {
    "Nothing is silently missed": {
        "no entry is held by a settled effect": _held_by_a_settled_effect,
        "every new owed or held entry pins its bookmark": _unpinned,
        "a bookmark passes the cursor only over a person's span": _past_the_cursor,
        "no change number is past its source's counter": _numbered_past_the_counter,
        "every pin is its own job's, and no later than its cursor": _stray_pins,
        "every open lost span of a job pins its bookmark": _unpinned_losses,
        "only a cursor's latest block may move it": _cursors_with_other_readers,
    },
    "The machine never posts twice": {
        "a second attempt that may have been applied used an approval": _unapproved_second_attempts,
        "nothing that may have been applied counts as unsent": _doubt_taken_for_unsent,
        "nobody approved their own request": _self_approvals,
        "every used request had its approvals": _short_of_approvals,
    },
    "Confirmed means evidence": {
        "every reported entry has a confirmed effect": _reported_unconfirmed,
        "every response and read-back is on record": _evidence_not_on_record,
        "every edition has its post's state": _unlike_its_post,
    },
    "An unread source is never a quiet day": {
        "no quiet edition had an unread source": _quiet_but_unread,
        "every open gap of a followed source has a review": _gaps_without_review,
    },
    "Doubt stays visible": {
        "every uncertain effect has a review": _uncertain_without_review,
        "every rejected effect has a review": _rejected_without_review,
        "every extra copy has had a review": _copies_without_review,
    },
    "It recovers by itself": {
        "every unsettled effect has something due": _stuck_effects,
        "every effect that is being sent has an attempt with a deadline": _sending_without_attempt,
        "every run has an edition or something due": _stuck_runs,
    },
}
