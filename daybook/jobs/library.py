"""What `import daybook` gives: a run, its sources and its effects, for plain and for async code."""

import os
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Self

from daybook.jobs import positions
from daybook.jobs.calls import Effect, Step
from daybook.jobs.errors import Refused
from daybook.jobs.protocol import Block, Ledger, Runner, Seconds

RemoteId = str | int | None
Plain = Callable[[str], RemoteId]
Async = Callable[[str], Awaitable[RemoteId] | RemoteId]


def run(job: str) -> Opening:
    """Begin a run of a job that `daybook apply` has made. Use it with `with` or `async with`.

    It reaches the ledger over HTTP if `DAYBOOK_API_URL` and `DAYBOOK_API_TOKEN` are set. Otherwise it opens the
    database of `DAYBOOK_HOME` or `DATABASE_URL` in this process, as the commands do.
    """
    return Opening(job)


class Opening:
    """A run that has not begun. `with` gives a `Run`, and `async with` an `AsyncRun`."""

    def __init__(self, job: str) -> None:
        self._job = job

    def __enter__(self) -> Run:
        self._runner = Runner(self._job, connect(self._job))
        try:
            _finish(self._runner.start())
        except BaseException:
            self._runner.ledger.close()
            raise
        return Run(self._runner)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            _finish(self._runner.end(error))
        finally:
            self._runner.ledger.close()

    async def __aenter__(self) -> AsyncRun:
        import asyncio
        from concurrent.futures import ThreadPoolExecutor
        from functools import partial

        self._thread = ThreadPoolExecutor(1)  # one, so that the run has one connection
        self._in_thread = partial(asyncio.get_running_loop().run_in_executor, self._thread)
        self._runner = Runner(self._job, await self._in_thread(connect, self._job), self._in_thread)
        try:
            await self._runner.start()
        except BaseException:
            self._disconnect()
            raise
        return AsyncRun(self._runner)

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            await self._runner.end(error)
        finally:
            self._disconnect()

    def _disconnect(self) -> None:
        self._thread.submit(self._runner.ledger.close)
        self._thread.shutdown(wait=False)


class _Effects:
    def __init__(self, runner: Runner, block: Block | None = None) -> None:
        self._runner, self._block = runner, block

    def _effect(self, key: str, send: Async, find: Async | None, *options: Any) -> Coroutine[Any, Any, Effect]:
        return self._settle(lambda block: self._runner.effect(block, key, send, find, *options))

    def _skip(self, key: str, reason: str) -> Coroutine[Any, Any, Effect]:
        return self._settle(lambda block: self._runner.skip(key, reason, block))

    def _settle(self, step: Callable[[str | None], Awaitable[Step]]) -> Coroutine[Any, Any, Effect]:
        async def with_no_source() -> Effect:
            return (await step(None)).effect

        block = self._block
        return block.settle(lambda: step(block.name)) if block else with_no_source()


class _PlainEffects(_Effects):
    def effect(
        self,
        key: str,
        send: Plain,
        *,
        find: Plain | None = None,
        payload: object = None,
        doubt_after: Seconds = 60,
        idempotent_for: Seconds | None = None,
    ) -> Effect:
        """Call `send(key)`, unless the key is settled or in doubt, and return what the ledger then knows.

        Args:
            key: The effect's lasting name in this job, such as `invoice/102`. Put it where `find` can see it.
            send: Makes one request, and returns the destination's id or `None`. It raises `NotApplied` if the
                destination certainly did nothing. Any other exception, or value, leaves the effect uncertain.
            find: Looks for the key at the destination, before a send and while it is uncertain. It returns an id, or
                `None`, which proves nothing. If it raises, nothing is sent this time.
            payload: A JSON value that reviewers see, and that an approval of a retry covers.
            doubt_after: Seconds after which a `send` that has not returned counts as uncertain.
            idempotent_for: How long the destination honours the key. Within that, an uncertain effect is sent again
                with no approval.
        """
        return _finish(self._effect(key, send, find, payload, doubt_after, idempotent_for))

    def skip(self, key: str, reason: str) -> Effect:
        """Record a decision to do nothing. It changes only a new or pending key, and a later `effect` overrides it."""
        return _finish(self._skip(key, reason))


class _AsyncEffects(_Effects):
    def effect(
        self,
        key: str,
        send: Async,
        *,
        find: Async | None = None,
        payload: object = None,
        doubt_after: Seconds = 60,
        idempotent_for: Seconds | None = None,
    ) -> Coroutine[Any, Any, Effect]:
        """Like `Run.effect`, to be awaited. What `send` and `find` return is awaited, if it can be."""
        return self._effect(key, send, find, payload, doubt_after, idempotent_for)

    def skip(self, key: str, reason: str) -> Coroutine[Any, Any, Effect]:
        """Like `Run.skip`, to be awaited."""
        return self._skip(key, reason)


class _Reading(_Effects):
    _block: Block

    @property
    def bookmark(self) -> Any:
        """Where to resume: the last position reached before the oldest unsettled effect or lost span."""
        return positions.decode(self._block.place.bookmark)

    @property
    def cursor(self) -> Any:
        """The last position reached."""
        return positions.decode(self._block.place.cursor)

    def behind(self) -> None:
        """Say that this read stops early on purpose. Otherwise a block that ends cleanly has read everything."""
        self._block.behind()


class Source(_Reading, _PlainEffects):
    """One read of a source. If its block raises, or never ends, a gap opens until a later read is whole."""

    def __enter__(self) -> Self:
        _finish(self._block.open())
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        _finish(self._block.close(error))

    def advance(self, position: object) -> None:
        """Say that all up to this position has been given to `effect` or `skip`, and that those calls have returned.

        A position is a small JSON value, which may hold aware datetimes and tuples. It is never compared.
        """
        _finish(self._block.advance(position))

    def lost(self, reason: str, *, resume_at: object) -> None:
        """Say that the source has discarded everything from the cursor to `resume_at`, and read on from there.

        The bookmark stays before the span until a person closes its review. Saying it again opens no second one.
        """
        _finish(self._block.advance(resume_at, reason or ""))


class AsyncSource(_Reading, _AsyncEffects):
    """Like `Source`, for `async with`."""

    async def __aenter__(self) -> Self:
        await self._block.open()
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        await self._block.close(error)

    async def advance(self, position: object) -> None:
        """Like `Source.advance`."""
        await self._block.advance(position)

    async def lost(self, reason: str, *, resume_at: object) -> None:
        """Like `Source.lost`."""
        await self._block.advance(resume_at, reason or "")


class Run(_PlainEffects):
    """One run of a job. An effect made on it belongs to no source, and holds no bookmark."""

    def source(self, name: str, start: object = None) -> Source:
        """One read of a source, for a `with` statement. The first `start` is stored, and later ones are ignored."""
        return Source(self._runner, Block(self._runner, name, start))


class AsyncRun(_AsyncEffects):
    """Like `Run`, for async code."""

    def source(self, name: str, start: object = None) -> AsyncSource:
        """Like `Run.source`, for `async with`."""
        return AsyncSource(self._runner, Block(self._runner, name, start))


def connect(job: str) -> Ledger:
    """The ledger that the environment names."""
    url, token = (os.environ.get(name, "").strip() for name in ("DAYBOOK_API_URL", "DAYBOOK_API_TOKEN"))
    if url and token:
        from daybook.jobs.remote import RemoteLedger

        return RemoteLedger(url, token)
    if url or token:
        raise Refused("Set both DAYBOOK_API_URL and DAYBOOK_API_TOKEN to use a server, or neither to use a database.")
    from daybook.jobs.local import LocalLedger

    return LocalLedger(job)


def _finish[R](work: Coroutine[Any, Any, R]) -> R:
    """Run a coroutine that never suspends to its end, in this thread."""
    try:
        work.send(None)
    except StopIteration as end:
        result: R = end.value
        return result
    raise AssertionError("plain code was suspended")
