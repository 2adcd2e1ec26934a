"""What a person is offered in each kind of review, and what each button will do."""

from dataclasses import dataclass, replace

from briefs.compose.text import counted
from ledger.models import Effect, Gap, Job
from reconciliation import policy
from reconciliation.models import RetryRequest, Review

Kind = Review.Kind


@dataclass(frozen=True)
class Choice:
    action: str
    key: str  # on the keyboard
    label: str
    consequence: str
    button: str
    reasons: tuple[str, ...]
    tone: str = "primary"


_ARRIVED = Choice(
    "confirm",
    "c",
    "Confirm: it arrived",
    "Its items count as reported, and the bookmarks move on. Nothing is sent.",
    "Confirm that it arrived",
    ("I can see it at the destination", "A reader told me that it arrived"),
)
_REPOST = Choice(
    "retry",
    "r",
    "Retry: post it again",
    "Daybook looks for the original once more and, if it is not there, sends this exact text.",
    "Ask for a repost",
    ("I looked, and it is not there", "Readers say that it never came"),
)
_REPOST_UNSEEN = replace(
    _REPOST, consequence="Daybook sends this exact text again. If the first one did arrive, readers get it twice."
)
_FOLD = Choice(
    "fold",
    "f",
    "Retry: fold it into the next edition",
    "This edition is not sent again, and its items go into the next one.",
    "Ask to fold it",
    ("It is not there, and it can wait", "The next edition is due soon"),
)
_GIVE_UP = Choice(
    "unrecoverable",
    "u",
    "Mark unrecoverable",
    "Its items are written off in your name, and the bookmarks move on. Nothing is sent.",
    "Write off its items",
    ("It is too old to matter", "Readers heard of it another way"),
    "danger",
)
_SEND = Choice(
    "retry",
    "r",
    "Retry: send it now",
    "Mend the cause first. Nothing was posted, so it needs no approval. If it is stale, a fresh one goes instead.",
    "Send it now",
    ("The bot has been invited", "The token has been mended", "The destination has been corrected"),
)
_SEND_ON_RESUME = replace(
    _SEND,
    label="Retry: send it after the pause",
    consequence="Nothing is sent while the brief is paused. Once it is resumed, this or a fresh edition goes.",
    button="Send it after the pause",
)
_ACKNOWLEDGE = Choice(
    "confirm",
    "c",
    "Confirm: leave it as it is",
    "The review closes. Nothing is sent or deleted.",
    "Close the review",
    ("It does no harm", "I deleted the extra copy myself"),
)
_DELETE = Choice(
    "delete_extra",
    "x",
    "Confirm: delete the extra copy",
    "Daybook keeps the copy that it saw first and deletes any other. That cannot be undone.",
    "Delete the extra copy",
    ("One copy is enough",),
    "danger",
)
_READ = Choice(
    "retry",
    "r",
    "Retry: read it now",
    "Mend the cause first. If the read covers the span, the review closes and nothing is lost.",
    "Read it now",
    ("The bot has been invited", "The token has been mended", "The outage is over"),
)
_READ_LOST = replace(
    _READ,
    consequence="What has come back is picked up. No read can prove the span whole, so the review stays open.",
    reasons=("The history has been restored",),
)
_CHECKED = Choice(
    "confirm",
    "c",
    "Confirm: I checked it another way",
    "The span is recorded as checked by you, and the bookmark may pass it.",
    "Record that I checked",
    ("I read the span myself", "Nothing was written there then"),
)
_WRITE_OFF = Choice(
    "unrecoverable",
    "u",
    "Mark unrecoverable",
    "History there is recorded as incomplete for good, in your name, and the bookmark may pass it.",
    "Write off the span",
    ("The history is gone", "The source is no longer used"),
    "danger",
)
_APPROVE = Choice(
    "approve", "a", "Approve", "", "", ("I looked too, and it is not there", "Readers need it, even at the risk of two")
)
_DECLINE = Choice(
    "decline",
    "d",
    "Decline",
    "The request ends. Nothing is sent, and the post stays uncertain.",
    "Decline the request",
    ("The original is there", "It is not worth the risk of a duplicate"),
    "",
)
_WITHDRAW = replace(
    _DECLINE, label="Withdraw", button="Withdraw my request", reasons=("I found the original", "I asked by mistake")
)

# A plain job sends and reads for itself, so it gets other words. It is not offered what is missing here.
_FOR_PLAIN_JOBS = {
    _ARRIVED: replace(
        _ARRIVED,
        consequence="The effect is confirmed on your word, and no longer holds a bookmark. Nothing is sent.",
        reasons=("I can see it at the destination", "The recipient told me that it arrived"),
    ),
    _REPOST: replace(
        _REPOST,
        label="Retry: send it again",
        consequence="The retry waits until the job next offers this key with this payload, however far off that is.",
        button="Ask for a retry",
        reasons=("I looked, and it is not there", "The recipient says that it never came"),
    ),
    _GIVE_UP: replace(
        _GIVE_UP,
        consequence="The effect is written off in your name, and no longer holds a bookmark. It is never sent.",
        button="Write off the effect",
        reasons=("It is too old to matter", "It was done another way"),
    ),
    _SEND: replace(
        _SEND,
        label="Retry: let the job send it",
        consequence="Mend the cause first. Nothing was sent, so it needs no approval. It waits for the next offer.",
        button="Let the job send it",
        reasons=("The cause has been mended",),
    ),
    _ACKNOWLEDGE: _ACKNOWLEDGE,
    _CHECKED: _CHECKED,
    _WRITE_OFF: _WRITE_OFF,
    _APPROVE: replace(_APPROVE, reasons=("I looked too, and it is not there", "It is worth the risk of a duplicate")),
    _DECLINE: replace(_DECLINE, consequence="The request ends. Nothing is sent, and the effect stays uncertain."),
    _WITHDRAW: replace(_WITHDRAW, consequence="The request ends. Nothing is sent, and the effect stays uncertain."),
}

# Nothing here sends.
_TOGETHER: dict[str, list[Choice]] = {
    Kind.UNCERTAIN: [_ARRIVED, _GIVE_UP],
    Kind.REJECTED: [_GIVE_UP],
    Kind.DUPLICATE: [_ACKNOWLEDGE],
    Kind.COVERAGE_GAP: [_READ, _CHECKED, _WRITE_OFF],
}


def _worded(job_kind: str, *choices: Choice) -> list[Choice]:
    if job_kind != Job.PLAIN:
        return list(choices)
    return [_FOR_PLAIN_JOBS[choice] for choice in choices if choice in _FOR_PLAIN_JOBS]


def for_all(kind: str, job_kind: str) -> list[Choice]:
    """For several reviews that are decided together."""
    return _worded(job_kind, *_TOGETHER[kind])


def for_review(review: Review, *, has_request: bool, has_extra_copy: bool) -> list[Choice]:
    offered = _worded(review.job.kind, *_offered(review, has_request, has_extra_copy))
    if review.kind != Kind.UNCERTAIN:
        return offered
    return [_with_approvals(one, review.job) if one.action in ("retry", "fold") else one for one in offered]


def _offered(review: Review, has_request: bool, has_extra_copy: bool) -> list[Choice]:
    if review.gap:
        return [_CHECKED, _WRITE_OFF, _READ_LOST] if review.gap.kind == Gap.Kind.LOST else _TOGETHER[review.kind]
    if review.kind == Kind.REJECTED:
        return _for_rejection(review)
    if review.kind == Kind.DUPLICATE:
        return [_ACKNOWLEDGE, _DELETE] if has_extra_copy else [_ACKNOWLEDGE]
    assert review.effect
    retries = (
        [] if has_request else [_FOLD] if review.no_retry or review.job.archived else [_repost(review.effect), _FOLD]
    )
    return [_ARRIVED, *retries, _GIVE_UP]


def _repost(effect: Effect) -> Choice:
    is_unseen = effect.job.kind != Job.PLAIN and not policy.of(effect.job).can_look(effect)
    return _REPOST_UNSEEN if is_unseen else _REPOST


def _for_rejection(review: Review) -> list[Choice]:
    assert review.effect
    if review.job.archived or review.effect.state == Effect.State.PENDING:
        return [_GIVE_UP]
    return [_SEND_ON_RESUME if policy.of(review.job).is_on_hold(review.effect) else _SEND, _GIVE_UP]


def _with_approvals(retry: Choice, job: Job) -> Choice:
    if not job.retry_approvals:
        buttons = {_FOLD: "Fold it now", _REPOST: "Repost it now", _REPOST_UNSEEN: "Repost it now"}
        return replace(retry, button=buttons.get(retry, "Allow the retry"))
    first = f"{counted(job.retry_approvals, 'other person', 'other people')} must approve first."
    return replace(retry, consequence=f"{first} {retry.consequence}")


def for_request(request: RetryRequest, missing: int, *, is_own: bool, has_approved: bool) -> list[Choice]:
    job = request.effect.job
    if is_own:
        return _worded(job.kind, _WITHDRAW)
    if has_approved or not missing:
        return _worded(job.kind, _DECLINE)
    asked, approve, decline = _worded(job.kind, _FOLD if request.fold else _repost(request.effect), _APPROVE, _DECLINE)
    consequence = asked.consequence
    if missing > 1:
        consequence = f"Nothing happens until {counted(missing - 1, 'more approves', 'more approve')}. {consequence}"
    button = f"Approve the {'fold' if request.fold else policy.of(job).words.retry}"
    return [replace(approve, consequence=consequence, button=button), decline]
