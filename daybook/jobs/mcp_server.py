"""`daybook mcp JOB`: the job's calls as tools for an agent, on standard input and output.

An agent acts between two calls, where the library calls `send` inside one. So an effect is two tools here:
`begin_effect` commits the attempt, and `report_effect` its outcome. Every answer opens with what to do next.
"""

import argparse
import asyncio
import functools
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any, Literal

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import PlainValidator

from daybook.jobs import calls, errors, library, positions
from daybook.jobs.protocol import Block, Ledger, Runner, new_name

DOUBT_AFTER = 15 * 60  # seconds
INSTRUCTIONS = """Daybook keeps the bookmarks and effects of the job "{job}". Keep no notes of your own about either.
1. Call open_source for each source, and read what comes after its bookmark, oldest first.
2. Before anything that changes the world, call begin_effect with a key made from the item's own id. Act only if
`act` is true, act once, and then call report_effect. If an item needs nothing, call skip.
3. After each item, call advance. After the last one, call close_source.
4. Call finish_run."""

# The MCP library parses any text that looks like JSON, unless it is told to expect text. A page token must stay text.
Position = Annotated[
    str, PlainValidator(lambda given: given, json_schema_input_type=str | float | list[Any] | dict[str, Any])
]
_OUTCOMES: dict[str, Literal["sent", "not_applied", "rejected", "unknown"]] = {
    "done": "sent",
    "not_done": "not_applied",
    "refused": "rejected",
    "unknown": "unknown",
}
_WHY_NOT = {
    "confirmed": "It is done.",
    "sending": "An attempt is under way, or its outcome was never reported.",
    "uncertain": "It may have happened, so a person will review it. If you can see that it did, call found_effect.",
    "rejected": "The destination refused it, and a person will review it.",
    "pending": "It has not happened. Offer it again in the next run.",
    "skipped": "It is skipped.",
    "unrecoverable": "A person has written it off.",
}


class Unfinished(Exception):
    """The agent could not read a source to its end, or went away before it said so."""


@dataclass(frozen=True)
class AboutEffect:
    next: str
    act: bool
    key: str
    state: calls.State
    remote_id: str | None
    reason: str


@dataclass(frozen=True)
class AboutSource:
    next: str
    bookmark: Any
    cursor: Any


class Session:
    """What one agent has open. A run begins with the first call, since a host may start the server long before."""

    def __init__(self, job: str, ledger: Ledger, in_thread: Callable[..., Awaitable[Any]]) -> None:
        self._new_runner = functools.partial(Runner, job, ledger, in_thread)
        self._runner: Runner | None = None
        self._blocks: dict[str, Block] = {}
        self._unreported: dict[str, calls.Offer] = {}

    async def open_source(self, source: str, start: Position = None) -> AboutSource:  # type: ignore[assignment]
        """Begin to read a source, and learn where to resume. `start` is the bookmark of the very first read only."""
        block = Block(await self._run(), source, start)
        await block.open()
        self._blocks[source] = block
        return _about_source("Read what comes after the bookmark, oldest first.", block)

    async def begin_effect(self, key: str, source: str | None = None, payload: Any = None) -> AboutEffect:
        """Ask whether to act. Call it before anything that changes the world, and act only if `act` is true.

        The key must be the same in every run: make it from the item's own id, such as `reply/4711`. Name the source
        that the item came from, so that its bookmark waits. A reviewer sees the payload. An approved retry needs the
        same payload, so give facts such as the recipient, and no wording of your own.
        """
        offer = await self._offer(key, source, payload, attempt=new_name())
        step = await (await self._run()).ask(offer)
        if step.action == "send":
            self._unreported[key] = offer
            return _about_effect(step, "Act now, exactly once. Then call report_effect, whatever happened.", act=True)
        if key in self._unreported:
            return _about_effect(
                step, "Do not act again. You began this earlier: call report_effect with what happened."
            )
        return _about_effect(step)

    async def report_effect(
        self,
        key: str,
        outcome: Literal["done", "not_done", "refused", "unknown"],
        remote_id: str | int | None = None,
        reason: str | None = None,
    ) -> AboutEffect:
        """Say what came of acting. It is recorded as your word.

        `done`: the destination said that it worked; give its id if there is one. `not_done`: you are certain that
        nothing happened, and the next run may try again. `refused`: nothing happened, and trying again cannot help.
        `unknown`: anything else, such as a timeout or an unclear error. Never try again by yourself.
        """
        if not (offer := self._unreported.get(key)) or not offer.attempt:
            raise errors.Refused(f"No attempt at {key} waits for your report. If you see it done, call found_effect.")
        report = calls.Report(
            run=offer.run,
            attempt=offer.attempt,
            outcome=_OUTCOMES[outcome],
            remote_id=_id(remote_id) if outcome == "done" else None,
            reason=None if outcome == "done" else calls.as_reason(reason or ""),
            is_word=True,
        )
        step = await (await self._run()).ask(report)
        del self._unreported[key]
        return _about_effect(step)

    async def found_effect(
        self, key: str, remote_id: str | int, source: str | None = None, payload: Any = None
    ) -> AboutEffect:
        """Say that you have seen this very effect at the destination, under this id. It is recorded as your word."""
        if not (found := _id(remote_id)):
            raise errors.Refused(
                "Give the id under which you saw it. Finding nothing proves nothing, and needs no call."
            )
        offer = await self._offer(key, source, payload, can_look=True, look=calls.Look(0, found, is_word=True))
        return _about_effect(await (await self._run()).ask(offer))

    async def skip(self, key: str, reason: str, source: str | None = None) -> AboutEffect:
        """Record that an item needs nothing, and why. It changes only a key that is new or pending."""
        block = None if source is None else self._block(source).name
        return _about_effect(await (await self._run()).skip(key, reason, block))

    async def advance(self, source: str, position: Position) -> AboutSource:
        """Say that every item up to this position has been reported or skipped, or needed no action from you."""
        await self._block(source, all_reported=True).advance(position)
        return _about_source("Go on with the next item. After the last, call close_source.", self._block(source))

    async def report_lost(self, source: str, reason: str, resume_at: Position) -> AboutSource:
        """Say that the source has discarded everything from the cursor to `resume_at`. A person will review that."""
        await self._block(source, all_reported=True).advance(resume_at, reason)
        return _about_source("Read on from the cursor.", self._block(source))

    async def close_source(
        self, source: str, how: Literal["whole", "behind", "failed"], reason: str | None = None
    ) -> AboutSource:
        """End the read. `whole`: you read it all. `behind`: you stopped on purpose. `failed`: you could not read."""
        block = self._block(source, all_reported=how == "whole")
        if how == "behind":
            block.behind()
        await block.close(Unfinished(reason or "the agent could not read it") if how == "failed" else None)
        del self._blocks[source]
        return _about_source("Read no more of this source. When all are closed, call finish_run.", block)

    async def finish_run(self) -> str:
        """End this run of the job. Call it last, even if there was nothing to do."""
        if waiting := [f"report_effect for {key}" for key in self._unreported] + [
            f"close_source for {source}" for source in self._blocks
        ]:
            raise errors.Refused(f"First call {', and '.join(waiting)}.")
        await (await self._run()).end(None)
        self._runner = None
        return "The run is recorded. Do nothing more."

    async def abandon(self) -> None:
        """The agent has gone. A source that it left open is a gap, and an unreported attempt expires by itself."""
        cause = Unfinished("the agent's session ended first") if self._blocks or self._unreported else None
        for block in self._blocks.values():
            await block.close(cause)
        if self._runner:
            await self._runner.end(cause)

    async def _run(self) -> Runner:
        if not self._runner:
            runner = self._new_runner()
            await runner.start()
            self._runner = runner
        return self._runner

    async def _offer(self, key: str, source: str | None, payload: object, **more: Any) -> calls.Offer:
        block = None if source is None else self._block(source).name
        run = (await self._run()).name
        return calls.Offer(run=run, block=block, key=key, payload=payload, doubt_after=DOUBT_AFTER, **more)

    def _block(self, source: str, all_reported: bool = False) -> Block:
        if not (block := self._blocks.get(source)):
            raise errors.Refused(f"The source {source} is not open: call open_source first.")
        if all_reported and (keys := [key for key, offer in self._unreported.items() if offer.block == block.name]):
            raise errors.Refused(f"First call report_effect for {', '.join(keys)}.")
        return block


def _id(given: str | int | None) -> str | None:
    return calls.as_reason(str(given)) if given is not None and str(given).strip() else None


def _about_effect(step: calls.Step, advice: str = "", act: bool = False) -> AboutEffect:
    effect = step.effect
    advice = advice or f"Do not act. {_WHY_NOT[effect.state]} Go on with the next item."
    return AboutEffect(advice, act, effect.key, effect.state, effect.remote_id, effect.reason)


def _about_source(advice: str, block: Block) -> AboutSource:
    return AboutSource(advice, positions.decode(block.place.bookmark), positions.decode(block.place.cursor))


def _as_tool(method: Callable[..., Awaitable[Any]], turn: asyncio.Lock) -> Callable[..., Awaitable[Any]]:
    """Calls are taken one at a time, and a refusal reaches the agent in words."""

    @functools.wraps(method)
    async def tool(**arguments: Any) -> Any:
        async with turn:
            try:
                return await method(**arguments)
            except errors.Overtaken as error:
                raise ToolError(f"Do not act. Report what you have begun, and call close_source. {error}") from error
            except (errors.Error, TypeError, ValueError) as error:
                raise ToolError(f"Do not act. {error}") from error

    return tool


async def _serve(job: str) -> None:
    with ThreadPoolExecutor(1) as thread:  # one, so that the session has one connection
        in_thread = functools.partial(asyncio.get_running_loop().run_in_executor, thread)
        session, turn = Session(job, await in_thread(library.connect, job), in_thread), asyncio.Lock()
        instructions = INSTRUCTIONS.format(job=job)
        server = MCPServer("daybook", instructions=instructions, version=version("daybook-briefs"), log_level="WARNING")
        for method in (
            session.open_source,
            session.begin_effect,
            session.report_effect,
            session.found_effect,
            session.skip,
            session.advance,
            session.report_lost,
            session.close_source,
            session.finish_run,
        ):
            server.add_tool(_as_tool(method, turn))
        try:
            await server.run_stdio_async()
        finally:
            await session.abandon()


def main(argv: list[str]) -> int:
    description = "Serve a job's bookmarks and effects to an agent, by MCP on standard input and output."
    parser = argparse.ArgumentParser(prog="daybook mcp", description=description)
    parser.add_argument("job", metavar="JOB", help="a job that `daybook apply` has made")
    try:
        asyncio.run(_serve(parser.parse_args(argv).job))
    except errors.Error as error:
        print(error, file=sys.stderr)
        return 1
    return 0
