"""What people may do with a review. The site and the command line both come through here.

Each function raises `Refused`, having changed nothing, or returns a sentence that says what follows.
`seen` is the token of what the person saw (`reconciliation.seen`). Without it, the review is decided as it stands.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ledger import access, clock, windows
from ledger.errors import Refused, Trouble
from ledger.models import Actor, Effect, Event, Gap
from ledger.transactions import locked
from reconciliation import approvals, effects, gaps, policy, reviews
from reconciliation.destination import Destinations
from reconciliation.models import RetryRequest, Review
from reconciliation.seen import Seen, require_current

Kind, Resolution, State = Review.Kind, Review.Resolution, Effect.State


@contextmanager
def _deciding(review: Review, by: Actor, reason: str, seen: str | None) -> Iterator[Review]:
    with locked(review.job_id):
        access.require_member(by, review.job)
        access.require_reason(reason)
        review = reviews.require_open(review)
        if seen is not None:
            require_current(review, seen)
        yield review


def _is_plain(review: Review) -> bool:
    """Whether the job reads, looks and sends for itself, so whatever is decided waits for that job's next run."""
    return policy.of(review.job).sends_itself


def _at_rest(review: Review) -> Effect:
    assert review.effect
    if review.effect.state == State.SENDING:
        longest = "" if _is_plain(review) else ", a minute at most"
        raise Refused(f"It is being sent at this moment. Wait for the outcome{longest}.")
    if review.effect.state == State.SUPERSEDED:
        raise Refused(f"A fresh {review.words.batch} is being made in its place. Wait for that one's outcome.")
    return review.effect


def _require_look(effect: Effect, instead: str) -> None:
    if not policy.of(effect.job).can_look(effect):
        raise Refused(f"Daybook cannot look at this destination. {instead}")


def _close(review: Review, how: Review.Resolution, by: Actor, reason: str) -> None:
    reviews.close(Review.objects.filter(pk=review.pk), how, reason, by)


def _pass_gap(gap: Gap, how: Gap.State, by: Actor, reason: str, seen: str | None) -> str:
    """Close as much of the gap as the person saw, and say what that frees."""
    rest = gaps.close_through(gap, Seen.parse(seen).gap_end if seen else gap.end, how, reason, by)
    if gap.cursor_id and gap.kind != Gap.Kind.LOST:
        stays = "The bookmark stays where it is, and the job's next run reads from there."
        return f"{stays} A read has failed since, which is open as {rest.reviews.get()}." if rest else stays
    if not rest:
        return "The bookmark may pass it."
    return f"The bookmark may pass what you saw. The gap has grown since, and the rest is open as {rest.reviews.get()}."


def confirm(review: Review, by: Actor, reason: str, *, delete_extra: bool = False, seen: str | None = None) -> str:
    """Confirm on the person's word, with no evidence from the destination."""
    with _deciding(review, by, reason, seen) as review:
        if delete_extra and review.kind != Kind.DUPLICATE:
            raise Refused(f"Only a duplicate {review.words.effect} has an extra copy to delete.")
        if delete_extra and _is_plain(review):
            raise Refused("Daybook cannot delete what a job has sent. Remove the copy yourself, and then confirm.")
        if review.gap:
            freed = _pass_gap(review.gap, Gap.State.CHECKED, by, reason, seen)
            return f"Recorded that {by} checked the span. {freed}"
        effect = _at_rest(review)
        if review.kind == Kind.REJECTED:
            raise Refused(f"It was certainly not {review.words.sent}. Retry it, or mark it unrecoverable.")
        _close(review, Resolution.CONFIRMED, by, reason)
        if review.kind == Kind.UNCERTAIN:
            effects.attest(effect, by, reason)
            follows = "It is never sent again" if _is_plain(review) else "Its items count as reported"
            return f"Confirmed on {by}'s word. {follows}."
        extras = effect.copies.filter(deleted_at__isnull=True).exclude(remote_id=effect.remote_id)
        if delete_extra and extras.update(delete_wanted=True):
            Effect.objects.filter(pk=effect.pk).update(due_at=clock.now(), tries=0)
            return "Acknowledged. Daybook asks for the extra copy to be deleted, and reopens this if that is refused."
        return "Acknowledged. Nothing is deleted."


def confirm_by_link(
    review: Review, by: Actor, reason: str, link: str, destinations: Destinations, *, seen: str | None = None
) -> str:
    """The link is checked against the destination, so this counts as a read-back."""
    with _deciding(review, by, reason, seen) as review:
        if review.kind != Kind.UNCERTAIN:
            raise Refused(f"Only an uncertain {review.words.effect} is confirmed with a link.")
        effect = _at_rest(review)
        _require_look(effect, "Confirm it without a link, on your word.")
    try:
        copy = destinations(effect.target).find_linked(effect.address, effect.parent_remote_id, link.strip())
    except Trouble as trouble:
        raise Refused(f"The link could not be checked, because {trouble}.") from trouble
    if not copy:
        raise Refused(
            f"That link does not lead to a {review.words.effect} by Daybook that can be found at this destination."
        )
    if copy.key != effect.key:
        raise Refused(f"That link leads to another of Daybook's {review.words.effect}s ({copy.key}), not to this one.")
    with _deciding(review, by, reason, seen) as review:
        assert review.effect
        _close(review, Resolution.CONFIRMED, by, reason)
        effects.saw_copy(review.effect, copy.remote_id, copy.link, Effect.Evidence.READ_BACK)
    return f"The {review.words.effect} is there. Its items count as reported."


def retry(review: Review, by: Actor, reason: str, *, fold: bool = False, seen: str | None = None) -> str:
    with _deciding(review, by, reason, seen) as review:
        if fold and _is_plain(review):
            raise Refused(
                "A job's effect cannot be folded into a later one. Ask for a retry, or mark it unrecoverable."
            )
        if fold and review.kind != Kind.UNCERTAIN:
            raise Refused(f"Only an uncertain {review.words.effect} can be folded into the next {review.words.batch}.")
        if review.gap:
            _read_now(review.gap)
            Event.record(review.job_id, review, "retried", by, reason)
            if _is_plain(review):
                return _next_read(review.gap)
            if review.gap.kind == Gap.Kind.LOST:
                return "The span will be read again, but no read can prove that it is whole."
            return "The span will be read again. The review closes if that covers it."
        if review.kind == Kind.DUPLICATE:
            raise Refused(f"A duplicate {review.words.effect} can only be confirmed.")
        if review.job.archived and not fold:
            raise Refused(f"{review.job} is archived, so nothing is sent. Bring it back first.")
        if review.kind == Kind.UNCERTAIN:
            return _standing(approvals.ask(review, _at_rest(review), by, reason, fold))
        return _retry_rejected(review, by, reason)


def _retry_rejected(review: Review, by: Actor, reason: str) -> str:
    if review.effect and review.effect.state == State.SUPERSEDED:
        return f"A fresh {review.words.batch} is already being made. The review closes if that gets through."
    effect = _at_rest(review)
    if effect.state == State.PENDING and not _is_plain(review):
        raise Refused("It is already queued for another try.")
    effect.due_at, effect.tries = clock.now(), 0
    effects.move(effect, State.PENDING, by, reason)
    Event.record(review.job_id, review, "retried", by, reason)
    if _is_plain(review):
        return "Retry recorded. It is sent when the job next offers it, and the review closes if it gets through."
    if policy.of(review.job).is_on_hold(effect):
        return f"Nothing is sent while the {review.words.job} is paused. Resume it, and this is tried again."
    return "Retry recorded. The review closes if it gets through, and stays open if it is rejected again."


def _read_now(gap: Gap) -> None:
    if gap.bookmark and gap.kind == Gap.Kind.LOST:
        windows.read_again(gap.bookmark, gap.start)
    elif not gap.cursor_id:
        Gap.objects.filter(pk=gap.pk).update(due_at=clock.now())


def _next_read(gap: Gap) -> str:
    if gap.kind == Gap.Kind.LOST:
        return "The job's next run reads from before the span, but no read can prove that it is whole."
    return "Daybook does not start this job. The review closes if its next run reads the whole source."


def vote(review: Review, by: Actor, reason: str, *, approves: bool, seen: str | None = None) -> str:
    with _deciding(review, by, reason, seen) as review:
        request = approvals.live_request(_at_rest(review)) if review.kind == Kind.UNCERTAIN else None
        if not request:
            raise Refused(f"Review {review.pk} has no request waiting: none was made, or it has ended or expired.")
        approvals.vote(request, by, reason, approves)
        if approves:
            return _standing(request)
        ending = "Withdrawn" if by.user == request.requested_by else "Declined"
        return f"{ending}. Nothing is sent, and the {review.words.effect} stays uncertain."


def _standing(request: RetryRequest) -> str:
    if missing := approvals.approvals_missing(request):
        waiting = f"It needs {missing} more approval{'s' * (missing > 1)} within a day."
        if approvals.approvers(request).count() < request.approvals_needed:
            return f"{waiting} Too few people could give that: add a member to the team."
        return waiting
    if request.fold:
        return f"Folded. Its items go into the next {request.review.words.batch}."
    if _is_plain(request.review):
        return "Approved. It is sent when the job next offers it with the same payload, unless the job finds it first."
    if not policy.of(request.effect.job).can_look(request.effect):
        return "Approved. Daybook cannot look for the original, so it sends this again now."
    return "Approved. Daybook looks for the original once more, and sends again only if it is not there."


def mark_unrecoverable(review: Review, by: Actor, reason: str, *, seen: str | None = None) -> str:
    with _deciding(review, by, reason, seen) as review:
        if review.gap:
            freed = _pass_gap(review.gap, Gap.State.WRITTEN_OFF, by, reason, seen)
            return f"History there is recorded as incomplete. {freed}"
        if review.kind == Kind.DUPLICATE:
            raise Refused(f"A duplicate {review.words.effect} can only be confirmed.")
        effects.write_off(_at_rest(review), by, reason)
        _close(review, Resolution.UNRECOVERABLE, by, reason)
        return f"{'It is' if _is_plain(review) else 'Its items are'} written off in {by}'s name. Nothing is sent."


def check_again(review: Review, by: Actor) -> str:
    """Look for evidence now, not at the next backoff. It decides nothing, so it needs no reason."""
    with _deciding(review, by, "check again", None) as review:
        if review.gap:
            _read_now(review.gap)
            return _next_read(review.gap) if _is_plain(review) else "Reading the source again."
        if review.kind == Kind.REJECTED:
            raise Refused(f"It was certainly not {review.words.sent}, so there is nothing to look for.")
        if _is_plain(review):
            return "Only the job can look. If it has a `find`, it looks for an uncertain effect when it next offers it."
        _require_look(effect := _at_rest(review), "Ask someone who reads there.")
        Effect.objects.filter(pk=effect.pk).update(due_at=clock.now(), tries=0)
        return "Looking at the destination again."
