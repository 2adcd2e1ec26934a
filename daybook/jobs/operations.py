"""Performs a job's calls on the ledger. Every door ends here, and each call is at most one transaction."""

import json
from datetime import timedelta
from hashlib import sha256
from typing import Any, Literal, Self

from daybook.database import migrating
from daybook.jobs import calls, errors
from daybook.jobs.calls import Done, Place, Step, as_json
from ledger import clock, cursors, rows, runs
from ledger.errors import Refused, Trouble
from ledger.models import Block, Effect, Job, Run
from ledger.transactions import commit_lazily, locked
from reconciliation import attempts, blocks, offers, overdue
from reconciliation.destination import NotApplied, Outcome, Sent, Unknown


class Operations:
    """The ledger as one job may use it."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._last_run: Run | None = None

    @classmethod
    def for_slug(cls, slug: str) -> Self:
        """Migrates the database if it needs that."""
        try:
            migrating.ensure()
            job = Job.objects.filter(slug=calls.as_reason(slug).lower()).first()
            if not job:
                from briefs.config.values import nearest  # only a mistake pays for it

                hint = nearest(slug, list(Job.objects.filter(kind=Job.PLAIN).values_list("slug", flat=True)))
                raise Refused(f"There is no job called {slug}{hint}. Add it as a [[job]], with `daybook apply FILE`.")
            _require_usable(job)
        except Refused as refusal:
            raise _for_the_caller(refusal) from None
        return cls(job)

    def perform[A](self, call: calls.Call[A]) -> A:
        """Raises `Refused` or `Overtaken`, having changed nothing."""
        try:
            answer: A = _HANDLERS[type(call)](self, call)
        except Refused as refusal:
            raise _for_the_caller(refusal) from None
        return answer

    def _start_run(self, call: calls.StartRun) -> Done:
        if call.job.strip().lower() != self.job.slug:
            raise Refused(f"This token serves the job {self.job}, not {call.job}. `daybook token JOB` makes another.")
        with locked(self.job.pk), clock.stopped():
            runs.start(self._usable_job(), call.run)
        overdue.expire(self.job)
        return Done()

    def _end_run(self, call: calls.EndRun) -> Done:
        with locked(self.job.pk), clock.stopped():
            self._last_run = None
            run = runs.find(self.job, call.run)
            blocks.end_left_open(run)
            runs.end(run, call.error or "")
        return Done()

    def _open_source(self, call: calls.OpenSource) -> Place:
        with locked(self.job.pk), clock.stopped():
            self._usable_job()
            block = blocks.begin(self._open_run(call), call.block, call.source, as_json(call.start))
        return Place(json.loads(block.start), json.loads(block.start))

    def _advance(self, call: calls.Advance) -> Place:
        lost_because = call.reason if isinstance(call, calls.Lose) else None
        with locked(self.job.pk), clock.stopped():
            if not lost_because:
                commit_lazily()  # if the machine loses it, some settled keys are offered again
            block = blocks.find(self._run(call), call.block)
            blocks.advance(block, call.number, as_json(call.position), lost_because)
            return _place(block)

    def _close_source(self, call: calls.CloseSource) -> Place:
        with locked(self.job.pk), clock.stopped():
            block = blocks.find(self._run(call), call.block)
            blocks.end(block, call.how, call.reason or "")
            return _place(block)

    def _offer(self, call: calls.Offer) -> Step:
        offer = _as_offer(call)
        if step := self._answer_by_reading(call, offer):
            return step
        with locked(self.job.pk), clock.stopped():
            job = self._usable_job()
            if offer.attempt and (earlier := offers.find_attempt(job, offer.attempt)):
                return _step("send" if offers.may_still_send(earlier, offer.key) else "none", earlier.effect, offer)
            block, effect = self._current_block(call), offers.find(job, offer.key)
            if block:
                blocks.touch(block)
            if effect and effect.state == Effect.State.SENDING:
                attempts.expire(effect)
                effect = offers.find(job, offer.key)
            if step := _without_a_change(effect, offer):
                return step
            effect, may_send = offers.take(job, block, effect, offer)
            return _step("send", effect) if may_send else _step("none", effect, offer, block)

    def _answer_by_reading(self, call: calls.Offer, offer: offers.Offer) -> Step | None:
        """A settled key, and the look before a send, wait for no writer."""
        if step := _without_a_change(offers.find(self.job, offer.key), offer):
            block = self._current_block(call)
            return None if block and blocks.needs_touch(block) else step
        return None

    def _report(self, call: calls.Report) -> Step:
        with locked(self.job.pk), clock.stopped():
            run, attempt = self._run(call), offers.find_attempt(self.job, call.attempt)
            if not attempt:
                raise Refused(f"This job has no attempt called {call.attempt}. Offer the effect first.")
            block = blocks.find(run, call.block) if call.block else None
            if block and blocks.is_current(block):
                blocks.touch(block)
            offers.report(attempt, _as_outcome(call), call.is_word)
            return _step("none", attempt.effect, block=block)

    def _skip(self, call: calls.Skip) -> Step:
        with locked(self.job.pk), clock.stopped():
            if block := self._current_block(call):
                blocks.touch(block)
            return _step("none", offers.skip(self._usable_job(), block, call.key, call.reason), block=block)

    def _usable_job(self) -> Job:
        """As it stands now: it may have been archived, held or released since the run began."""
        rows.refresh(self.job, "archived", "paused", "held_since")
        _require_usable(self.job)
        return self.job

    def _run(self, call: calls.Call[Any]) -> Run:
        run = self._last_run
        if not run or run.name != call.run:
            run = self._last_run = runs.find(self.job, call.run)
        return run

    def _open_run(self, call: calls.Call[Any]) -> Run:
        if (run := self._run(call)).finished_at:
            raise Refused("This run has ended. Start another.")
        return run

    def _current_block(self, call: calls.Offer | calls.Skip) -> Block | None:
        run = self._open_run(call)
        if block := blocks.find(run, call.block) if call.block else None:
            blocks.require_current(block)
        return block


_HANDLERS: dict[type, Any] = {
    calls.StartRun: Operations._start_run,
    calls.EndRun: Operations._end_run,
    calls.OpenSource: Operations._open_source,
    calls.Advance: Operations._advance,
    calls.Lose: Operations._advance,
    calls.CloseSource: Operations._close_source,
    calls.Offer: Operations._offer,
    calls.Report: Operations._report,
    calls.Skip: Operations._skip,
}


def _for_the_caller(refusal: Refused) -> errors.Error:
    return (errors.Overtaken if isinstance(refusal, blocks.Overtaken) else errors.Refused)(str(refusal))


def _require_usable(job: Job) -> None:
    if job.kind != Job.PLAIN:
        raise Refused(f"{job} is a {job.kind}, which Daybook runs itself. Give your job a [[job]] of its own.")
    runs.refuse_archived(job)


def _as_offer(call: calls.Offer) -> offers.Offer:
    look, payload = call.look, "" if call.payload is None else as_json(call.payload)
    return offers.Offer(
        key=call.key,
        attempt=call.attempt or "",
        payload=calls.storable_json(payload) if payload else None,
        digest=payload and sha256(payload.encode()).hexdigest()[:32],
        doubt_after=timedelta(seconds=call.doubt_after),
        idempotent_for=timedelta(seconds=call.idempotent_for) if call.idempotent_for else None,
        can_look=call.can_look or bool(look),
        look=offers.Look(look.attempts, look.remote_id or "", look.error or "", look.is_word) if look else None,
    )


def _as_outcome(call: calls.Report) -> Outcome:
    if call.outcome == "sent":
        return Sent(call.remote_id or "")
    reason = call.reason or "no reason was given"
    if call.outcome == "unknown":
        return Unknown(reason)
    return NotApplied(Trouble(reason, lasting=call.outcome == "rejected"))


def _without_a_change(effect: Effect | None, offer: offers.Offer) -> Step | None:
    if effect and offers.is_settled(effect):
        return _step("none", effect, offer)
    if offers.needs_look(effect, offer):
        return _step("look", effect) if effect else Step("look", calls.Effect(offer.key, "pending"), 0)
    return None


def _step(
    action: Literal["none", "look", "send"],
    effect: Effect,
    offer: offers.Offer | None = None,
    block: Block | None = None,
) -> Step:
    shown = calls.Effect(
        key=effect.key,
        state=str(effect.state),  # type: ignore[arg-type]
        evidence=str(effect.evidence) or None,  # type: ignore[arg-type]
        remote_id=effect.remote_id or None,
        payload_changed=bool(offer and offers.is_settled(effect) and offer.digest != effect.digest),
        reason="" if effect.state == Effect.State.CONFIRMED else effect.trouble,
    )
    attempts_made = 0 if offers.is_settled(effect) else offers.count_attempts(effect)
    return Step(action, shown, attempts_made, _place(block) if block else None)


def _place(block: Block) -> Place:
    return Place(json.loads(block.cursor.position), json.loads(cursors.bookmark(block.cursor)))
