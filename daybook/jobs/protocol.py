"""A job's side of the send protocol: look, have the attempt committed, call once, report.

It is written once, as coroutines. The async library awaits them. The plain library steps through them in the caller's
own thread, which works because nothing that it gives them ever suspends.
"""

import inspect
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any, Protocol

from daybook.jobs import calls, positions
from daybook.jobs.calls import Call, Effect, Look, Offer, Place, Report, Step
from daybook.jobs.errors import Error, NotApplied, Overtaken, Refused

Function = Callable[[str], Any]
Seconds = float | timedelta


class Ledger(Protocol):
    """The ledger as one job reaches it: in this process, or over HTTP."""

    is_remote: bool

    def call[A](self, call: Call[A]) -> A:
        """Raises `Refused`, `Overtaken` or `Unreachable`."""

    def close(self) -> None: ...


def new_name() -> str:
    """Names that sort by time keep the ledger's index of them compact."""
    return uuid.uuid7().hex


def describe(error: BaseException) -> str:
    return calls.as_reason(f"{type(error).__name__}: {error}".removesuffix(": "))


class Runner:
    """One run. With `in_thread` it serves async code: it calls the ledger from a thread, and awaits functions."""

    def __init__(self, job: str, ledger: Ledger, in_thread: Callable[..., Awaitable[Any]] | None = None) -> None:
        self.job, self.ledger, self.in_thread, self.name = job, ledger, in_thread, new_name()
        self._last_was_new = False

    async def ask[A](self, call: Call[A]) -> A:
        answer: A = await self.in_thread(self.ledger.call, call) if self.in_thread else self.ledger.call(call)
        return answer

    async def start(self) -> None:
        await self.ask(calls.StartRun(run=self.name, job=self.job))

    async def end(self, error: BaseException | None) -> None:
        with suppress(Error) if error else nullcontext():  # the caller's own exception matters more
            await self.ask(calls.EndRun(run=self.name, error=describe(error) if _is_failure(error) and error else None))

    async def skip(self, key: str, reason: str, block: str | None = None) -> Step:
        return await self.ask(calls.Skip(run=self.name, block=block, key=key, reason=reason))

    async def effect(
        self,
        block: str | None,
        key: str,
        send: Function,
        find: Function | None,
        payload: object,
        doubt_after: Seconds,
        idempotent_for: Seconds | None,
    ) -> Step:
        self._require_function("send", send)
        if find is not None:
            self._require_function("find", find)
        offer = Offer(
            run=self.name,
            block=block,
            key=key,
            attempt=new_name(),
            payload=payload,
            doubt_after=_seconds(doubt_after),
            idempotent_for=None if idempotent_for is None else _seconds(idempotent_for),
            can_look=find is not None,
        )
        # New keys come in series. Looking first then saves a round trip, and a needless look does no harm.
        look = await self._look(find, key, 0) if find and self.ledger.is_remote and self._last_was_new else None
        while True:
            asked_at, step = time.monotonic(), await self.ask(replace(offer, look=look) if look else offer)
            if not (step.action == "look" and find):
                break
            look = await self._look(find, key, step.attempts)
        self._last_was_new = step.action == "send" and step.attempts == 1
        if step.action != "send":
            return step
        step = await self._send(offer, send, is_late=time.monotonic() - asked_at >= offer.doubt_after)
        if step.effect.state == "uncertain" and find:
            look = await self._look(find, key, step.attempts)
            with suppress(Overtaken):  # the newer run looks for itself
                return await self.ask(replace(offer, attempt=None, look=look))
        return step

    async def _send(self, offer: Offer, send: Function, is_late: bool) -> Step:
        assert offer.attempt
        as_report = partial(Report, run=self.name, block=offer.block, attempt=offer.attempt)
        try:
            if is_late:  # a person may have been asked about it by now
                raise NotApplied("the ledger answered only after doubt_after had passed, so nothing was sent")
            answer = await self._call(send, offer.key)
            report = as_report(outcome="sent", remote_id=None if answer is None else _as_id("send", answer))
        except NotApplied as refusal:
            reason = calls.as_reason(str(refusal.reason))
            report = as_report(outcome="rejected" if refusal.lasting else "not_applied", reason=reason)
        except Exception as error:
            report = as_report(outcome="unknown", reason=describe(error))
        except BaseException as interruption:
            with suppress(Error):  # the attempt expires by itself
                await self.ask(as_report(outcome="unknown", reason=describe(interruption)))
            raise
        return await self.ask(report)

    async def _look(self, find: Function, key: str, attempts: int) -> Look:
        try:
            found = await self._call(find, key)
        except Exception as error:
            return Look(attempts, error=describe(error))
        return Look(attempts, None if found is None else _as_id("find", found))

    async def _call(self, function: Function, key: str) -> object:
        answer = function(key)
        return await answer if self.in_thread and inspect.isawaitable(answer) else answer

    def _require_function(self, name: str, function: object) -> None:
        if not callable(function):
            raise TypeError(f"{name} must be a function that takes the key, not {type(function).__name__}.")
        code = function if inspect.isfunction(function) else type(function).__call__
        if not self.in_thread and (inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(code)):
            raise TypeError(f"{name} is a coroutine function: use `async with daybook.run(...)`, and await the effect.")


class Block:
    """One read of a source."""

    def __init__(self, runner: Runner, source: str, start: object) -> None:
        self.runner, self.name = runner, new_name()
        self._opening = calls.OpenSource(run=runner.name, block=self.name, source=source, start=positions.encode(start))
        self._place: Place | None = None
        self._moves = 0
        self._under_way: set[object] = set()  # not a count, which threads could get wrong
        self._is_behind = self._has_raised = False

    @property
    def place(self) -> Place:
        if not self._place:
            raise Refused("The source is not open: use it in a `with` statement.")
        return self._place

    async def open(self) -> None:
        self._place = await self.runner.ask(self._opening)

    async def close(self, error: BaseException | None) -> None:
        closing = calls.CloseSource(run=self.runner.name, block=self.name, how="whole")
        if isinstance(error, Error):
            closing = replace(closing, how="stopped", reason=describe(error))
        elif error and _is_failure(error):
            closing = replace(closing, how="failed", reason=describe(error))
        elif self._is_behind or self._has_raised or self._under_way or error:
            closing = replace(closing, how="behind")
        with suppress(Error) if error else nullcontext():
            self._place = await self.runner.ask(closing)

    def settle(self, step: Callable[[], Awaitable[Step]]) -> Coroutine[Any, Any, Effect]:
        """An `effect` or a `skip` is under way from its call, so that one that nobody awaits still holds `advance`."""
        self._under_way.add(step)
        return self._settle(step)

    async def _settle(self, step: Callable[[], Awaitable[Step]]) -> Effect:
        try:
            with self._noting_errors():
                done = await step()
        finally:
            self._under_way.remove(step)
        self._place = done.place or self._place
        return done.effect

    async def advance(self, position: object, lost_because: str | None = None) -> None:
        if self._has_raised:
            raise Refused(
                "An effect, skip or lost of this source raised, so something may be unrecorded. End the block."
            )
        if self._under_way:
            raise Refused("An effect or skip of this source has not returned yet. Await it, and then advance.")
        with nullcontext() if lost_because is None else self._noting_errors():
            await self._move(position, lost_because)

    async def _move(self, position: object, lost_because: str | None) -> None:
        move = {"run": self.runner.name, "block": self.name, "number": self._moves + 1}
        move["position"] = positions.encode(position)
        call = calls.Advance(**move) if lost_because is None else calls.Lose(**move, reason=lost_because)  # type: ignore[arg-type]
        self._moves += 1
        self._place = await self.runner.ask(call)

    def behind(self) -> None:
        self._is_behind = True

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except Overtaken:  # the ledger refuses every later call in the same words
            raise
        except BaseException:
            self._has_raised = True
            raise


def _is_failure(error: BaseException | None) -> bool:
    return error is not None and not (isinstance(error, SystemExit) and not error.code)


def _seconds(span: Seconds) -> float:
    return span.total_seconds() if isinstance(span, timedelta) else span


def _as_id(function: str, answer: object) -> str:
    if isinstance(answer, str | int) and not isinstance(answer, bool) and str(answer).strip():
        return calls.as_reason(str(answer))
    if inspect.iscoroutine(answer):
        answer.close()
    shown = repr(answer) if isinstance(answer, bool | str) else f"a {type(answer).__name__}"
    raise TypeError(f"{function} must return an id (a non-empty str or an int) or None, not {shown}.")
