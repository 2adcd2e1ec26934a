"""Asking for approval by direct message. A ballot is drawn from its request, so it follows a decision made anywhere."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.contrib.auth.models import User

from briefs import links
from briefs.audience import Clearance
from briefs.compose.rows import Row, Span
from briefs.compose.text import counted, excerpt
from briefs.connectors import Connectors
from briefs.connectors.slack import blocks, controls
from briefs.connectors.slack.app import App
from briefs.connectors.slack.members import Members
from briefs.connectors.slack.socket_mode import Press
from briefs.models import Brief
from daybook.models import Ballot, Envelope
from daybook.reports import positions
from daybook.slack_app import envelopes
from daybook.web.accounts import newcomers, people
from ledger import access, clock
from ledger.backoff import backoff
from ledger.errors import Refused, Trouble
from ledger.models import Actor, Door
from ledger.transactions import writing
from reconciliation import approvals, decisions, seen
from reconciliation.destination import NotApplied, Sent
from reconciliation.models import RetryRequest

logger = logging.getLogger(__name__)

APPROVE, DECLINE = ACTIONS = ("approve", "decline")
REASON = "pressed in Slack"
KEY = "ballot/"
LEASE = timedelta(minutes=2)  # also how long history gets to show a message whose answer was lost
LONGEST_WAIT = timedelta(hours=1)
ROOM_FOR_REASON, ROOM_FOR_TEXT = 2900, 6500
LONGEST_QUOTE = 550  # escaping can make it five times as long, and a section takes 3,000


def act(app: App, envelope: Envelope, press: Press) -> None:
    saw = seen.Seen.parse(press.value)
    ballot = Ballot.objects.filter(request=saw.request, request__review=saw.review, address=press.channel).first()
    if not ballot or not press.channel or press.key != f"{KEY}{ballot.pk}":
        raise Refused("Daybook does not know that request.")
    newcomers.require_full_member(press.member)
    if not (person := User.objects.filter(inbox__target=people.SLACK + press.member).first()):
        raise Refused("Only a member of the team may decide this, and no account has your Slack id.")
    with envelopes.spending(envelope):
        approves = press.action == APPROVE
        decisions.vote(ballot.request.review, Actor(person, Door.SLACK), REASON, approves=approves, seen=press.value)
        Ballot.objects.filter(pk=ballot.pk, remote_id="").update(remote_id=press.ts, due_at=clock.now())
    _show(app, Ballot.objects.get(pk=ballot.pk))


def hand_out() -> None:
    """To each person whose approval a request still lacks, and whose Slack id is known."""
    now = clock.now()
    for request in RetryRequest.objects.live().filter(expires_at__isnull=False, review__closed_at=None):
        unasked = approvals.approvers(request).filter(inbox__target__startswith=people.SLACK)
        unasked = unasked.exclude(pk__in=request.ballots.values("user")).exclude(votes__request=request)
        if (inboxes := list(unasked.values_list("pk", "inbox__target"))) and approvals.approvals_missing(request):
            with writing():
                for user_id, target in inboxes:
                    fields = {"target": target, "created_at": now, "due_at": now}
                    Ballot.objects.get_or_create(request=request, user_id=user_id, defaults=fields)


def show_due(app: App) -> None:
    due = Ballot.objects.filter(due_at__lte=clock.now())
    for ballot in due.select_related("user", "request__review__job", "request__effect", "request__requested_by"):
        _show(app, ballot)


def _show(app: App, ballot: Ballot) -> None:
    """Send the message, or bring it up to date. Once it tells how the request ended, it is left alone."""
    ending = _ending(ballot)
    payload = _payload(ballot, ending)
    digest = sha256(json.dumps(payload, sort_keys=True).encode()).hexdigest()
    now, own = clock.now(), Ballot.objects.filter(pk=ballot.pk)
    if digest == ballot.shown or not ballot.due_at or ballot.due_at > now:
        return
    with writing():
        if not own.filter(due_at=ballot.due_at).update(due_at=now + LEASE):
            return
    try:
        if ballot.remote_id or _find(ballot):
            app.update(ballot.address, ballot.remote_id, payload)
        elif ending or not Members().full_member(ballot.target.removeprefix(people.SLACK)):
            ending = "There is nothing to ask them."
        elif not _send(ballot, payload):
            return
    except Trouble as trouble:
        logger.warning("The message to %s about %s will be tried again: %s", ballot.user, ballot.request, trouble)
        due_at = trouble.wait_until or now + backoff(ballot.tries, LONGEST_WAIT)
        with writing():
            own.update(due_at=None if ending and trouble.lasting else due_at, tries=ballot.tries + 1)
    else:
        with writing():
            own.update(remote_id=ballot.remote_id, shown=digest, due_at=None if ending else clock.now(), tries=0)


def _find(ballot: Ballot) -> bool:
    """Whether an earlier try got through. The address is stored just before the first."""
    if ballot.address:
        found = Connectors().destination(ballot.target).find(ballot.address, "", ballot.created_at - LEASE)
        ballot.remote_id = next((one.remote_id for one in found if one.key == f"{KEY}{ballot.pk}"), "")
    return bool(ballot.remote_id)


def _send(ballot: Ballot, payload: dict[str, Any]) -> bool:
    """False if the answer was lost."""
    destination = Connectors().destination(ballot.target)
    ballot.address = destination.resolve(ballot.target, ballot.address, False)
    with writing():
        Ballot.objects.filter(pk=ballot.pk).update(address=ballot.address)
    match destination.send(ballot.address, "", payload):
        case Sent() as sent:
            ballot.remote_id = sent.remote_id
        case NotApplied() as outcome:
            raise outcome.trouble
    return bool(ballot.remote_id)


def _ending(ballot: Ballot) -> str:
    """How the request ended for this person, or nothing while it is open."""
    request, review = ballot.request, ballot.request.review
    if people.SLACK + people.slack_id(ballot.user) != ballot.target or not access.may_decide(ballot.user, review.job):
        return "This is no longer yours to decide."
    votes = list(request.votes.select_related("user"))
    if against := next((vote for vote in votes if not vote.approves), None):
        return f"{'Withdrawn' if against.user == request.requested_by else 'Declined'} by {against.user}."
    if request.state == RetryRequest.State.USED or not approvals.approvals_missing(request):
        return f"Approved by {', '.join(str(vote.user) for vote in votes)}."
    if review.closed_at:
        who = f", by {review.closed_by}" if review.closed_by else ""
        return f"No longer needed. {review.get_resolution_display()}{who}."
    if approvals.live_request(request.effect) != request:
        return "The request expired or was stopped before it was approved."
    return ""


def _payload(ballot: Ballot, ending: str) -> dict[str, Any]:
    request, review = ballot.request, ballot.request.review
    asked = "fold" if request.fold else review.words.retry
    title = Row("title", [Span(f"{request.requested_by} asks for a {asked} in {review.job}")])
    link = Row("footer", [Span(str(review).capitalize(), links.review(review.pk))])
    if ending:
        return blocks.payload([title, _note(ending), link], f"{KEY}{ballot.pk}")
    if request.votes.filter(user=ballot.user).exists():
        missing = counted(approvals.approvals_missing(request), "more approval")
        return blocks.payload([title, _note(f"You approved. It needs {missing}."), link], f"{KEY}{ballot.pk}")
    reason = _fitting(_quoted(f"Reason: {request.reason}"), ROOM_FOR_REASON)
    rows = [title, *reason, _note(_effect_of_approval(request)), *_fitting(_text(ballot), ROOM_FOR_TEXT), link]
    payload, token = blocks.payload(rows, f"{KEY}{ballot.pk}"), seen.token_of(review)
    choices = controls.button("Approve", APPROVE, token, "primary"), controls.button("Decline", DECLINE, token)
    return payload | {"blocks": [*payload["blocks"], controls.buttons(*choices)]}


def _effect_of_approval(request: RetryRequest) -> str:
    doubt = f"Nobody knows whether this {request.review.words.effect} arrived."
    if request.fold:
        return f"{doubt} Once this is approved, its items go into the next edition."
    return f"{doubt} Once this is approved it is sent again, so it may arrive twice."


def _text(ballot: Ballot) -> list[Row]:
    """What would be sent, as far as this person may see it."""
    effect, job = ballot.request.effect, ballot.request.review.job
    if job.kind != Brief.KIND:
        payload = f"Payload: {positions.as_text(effect.payload)}" if effect.digest and not effect.erased_at else ""
        return [*_quoted(f"Key: {effect.key}"), *_quoted(payload)]
    return Clearance(ballot.user, job.brief).rows_of(effect.post)


def _fitting(rows: Sequence[Row], room: int) -> list[Row]:
    shown: list[Row] = []
    for row in rows:
        if (room := room - blocks.ROOM.size(row)) < 0:
            return [*shown, _note("The rest is on the review’s page.")]
        shown.append(_inert(row))
    return shown


def _inert(row: Row) -> Row:
    """A quoted row pings nobody, and has no menu."""
    spans: Sequence[Span] = [replace(span, mention="") for span in row.spans]
    return Row("heading" if row.kind == "title" else row.kind, spans)


def _quoted(text: str) -> list[Row]:
    text = excerpt(text, 2 * ROOM_FOR_TEXT) if text else ""
    return [_note(text[at : at + LONGEST_QUOTE]) for at in range(0, len(text), LONGEST_QUOTE)]


def _note(text: str) -> Row:
    return Row("note", [Span(text)])
