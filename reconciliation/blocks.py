"""One read of a source by a job that reads for itself. Callers that change anything hold the job's lock.

From                 To         When
reading, abandoned   whole      it ends cleanly. That closes the source's gap, but no lost span
reading, abandoned   behind     it stops early on purpose
reading, abandoned   failed     it raises, or its run ends first, which opens a gap
reading, abandoned   stopped    one of Daybook's own exceptions ends it
reading, abandoned   overtaken  it ends after a newer block has begun, or a person moves the bookmark
reading              abandoned  it is silent for too long, which opens a gap unless a later read was whole
abandoned            reading    it is heard from after all
"""

from datetime import timedelta

from ledger import clock, cursors, rows
from ledger.errors import Refused
from ledger.models import Attempt, Block, Cursor, Effect, Gap, Pin, Run
from reconciliation import gaps, offers, reviews

SILENCE = timedelta(minutes=30)  # after which a block counts as never ended
TOUCH_EVERY = timedelta(minutes=1)
MOST_SOURCES = 10_000
NEVER_ENDED = "a read began and was never ended"

State = Block.State
OPEN = (State.READING, State.ABANDONED)


class Overtaken(Refused):
    """The block may no longer move its cursor."""


def begin(run: Run, name: str, source: str, start: str) -> Block:
    """Take the source over, from its bookmark. A repeated call takes nothing over."""
    if known := Block.objects.filter(job=run.job_id, name=name).select_related("cursor").first():
        if (known.run_id, known.cursor.name) != (run.pk, source):
            raise Refused(f"Another read is already called {name}. Give each block a new name.")
        return known
    known_sources = Cursor.objects.filter(job=run.job_id)
    if not (cursor := known_sources.filter(name=source).first()):
        if known_sources.count() >= MOST_SOURCES:
            raise Refused(f"A job has at most {MOST_SOURCES:,} sources. A source keeps its name from run to run.")
        cursor = Cursor.objects.create(job_id=run.job_id, name=source, position=start)
    now, bookmark = clock.now(), cursors.bookmark(cursor)
    block = cursor.block = cursor.blocks.create(
        job_id=run.job_id, run=run, name=name, start=bookmark, started_at=now, touched_at=now
    )
    cursors.restart(cursor, bookmark)
    return block


def find(run: Run, name: str) -> Block:
    block = rows.first(Block, "job_id = %s AND name = %s", run.job_id, name, along="cursor")
    if not block or block.run_id != run.pk:
        raise Refused(f"This run has no block called {name}. Open the source first.")
    return block


def is_current(block: Block) -> bool:
    return block.state in OPEN and not _is_overtaken(block)


def require_current(block: Block) -> None:
    if _is_overtaken(block):
        raise Overtaken(f"A newer run has taken over {block.cursor}, or its bookmark was set by hand. Stop reading it.")
    if block.state not in OPEN:
        raise Refused(f"This read of {block.cursor} has ended. Open the source again.")


def needs_touch(block: Block) -> bool:
    return clock.now() - block.touched_at > TOUCH_EVERY


def touch(block: Block) -> None:
    """Note that the block is alive."""
    if needs_touch(block):
        if block.state == State.ABANDONED:
            Run.objects.filter(pk=block.run_id, state=Run.State.ABANDONED).update(state=Run.State.RUNNING)
        block.state, block.touched_at = State.READING, clock.now()
        rows.save(block, "state", "touched_at")


def advance(block: Block, number: int, position: str, lost_because: str | None = None) -> None:
    """A move whose number has been passed is a repeat, and changes nothing."""
    if number <= block.moves:
        return
    require_current(block)
    touch(block)
    if lost_because:
        _lose(block, position, lost_because)
    block.moves, block.cursor.position = number, position
    rows.save(block, "moves")
    rows.save(block.cursor, "position")


def _lose(block: Block, resume_at: str, cause: str) -> None:
    """The bookmark stays before a lost span, so each run meets it again. It keeps one gap, however it has grown."""
    cursor, now = block.cursor, clock.now()
    here = {"block": block, "position": cursor.position, "move": block.moves}
    lost = cursor.gaps.filter(kind=Gap.Kind.LOST)
    if lost.filter(after=cursor.position, resume_at=resume_at, state__in=gaps.BY_A_PERSON).exists():
        return
    for pin in cursor.pins.filter(gap__state=Gap.State.OPEN).select_related("gap").order_by("pk"):
        gap = pin.gap
        assert gap
        if pin.block_id != block.pk and (gap.after == cursor.position or not block.moves):
            if (gap.after, gap.resume_at) != (cursor.position, resume_at):
                gap.start = gap.end = now  # so that a decision about the earlier span is refused as stale
            gap.after, gap.resume_at, gap.cause = cursor.position, resume_at, cause
            gap.save()
            Pin.objects.filter(pk=pin.pk).update(**here)
            reviews.open_for_gap(gap)
            return
        if gap.resume_at == resume_at:
            return
    span = {"after": cursor.position, "resume_at": resume_at, "start": now, "end": now}
    gap = cursor.gaps.create(job_id=block.job_id, kind=Gap.Kind.LOST, cause=cause, opened_at=now, **span)
    cursor.pins.create(gap=gap, **here)
    reviews.open_for_gap(gap)


def end(block: Block, how: str, note: str) -> None:
    if block.state not in OPEN:
        return
    block.state, block.note, block.touched_at = State.OVERTAKEN if _is_overtaken(block) else how, note, clock.now()
    block.save()
    if block.state == State.FAILED:
        _grow_gap(block, note or "the read failed")
    elif block.state == State.WHOLE:
        for gap in gaps.growing().filter(cursor=block.cursor):
            gaps.close(gap, Gap.State.COVERED, "a later read was whole")
        unmet = block.cursor.pins.exclude(block=block).values("effect")
        offers.ask_about(Effect.objects.filter(pk__in=unmet), f"a whole read of {block.cursor} no longer offers it")


def end_left_open(run: Run) -> None:
    """Once their run has ended, nothing more can come of them."""
    for block in Block.objects.filter(run=run, state__in=OPEN).select_related("cursor"):
        end(block, State.FAILED, NEVER_ENDED)


def abandon_if_silent(block: Block) -> None:
    now, cursor = clock.now(), block.cursor
    if block.state != State.READING or now < block.touched_at + SILENCE:
        return
    sending = Attempt.objects.filter(outcome=Attempt.Outcome.IN_FLIGHT, deadline__gt=now)
    if sending.filter(effect__pins__block=block).exists():
        return
    later = cursor.blocks.filter(pk__gt=block.pk)
    if later.filter(pk=cursor.block_id or 0, state=State.READING, started_at__lt=block.touched_at + SILENCE).exists():
        return  # the block that took over may yet read it all
    block.state = State.ABANDONED
    block.save()
    Run.objects.filter(pk=block.run_id, state=Run.State.RUNNING).update(state=Run.State.ABANDONED)
    if not later.filter(state=State.WHOLE).exists():
        _grow_gap(block, NEVER_ENDED)


def _grow_gap(block: Block, cause: str) -> None:
    """Open a gap or stretch the open one, so that a lasting cause has only one review."""
    now, cursor = clock.now(), block.cursor
    new = Gap(job_id=block.job_id, cursor=cursor, kind=Gap.Kind.UNREADABLE, start=block.started_at, opened_at=now)
    gap = gaps.growing().filter(cursor=cursor).first() or new
    gap.end, gap.after, gap.cause = max(now, gap.start), cursor.position, cause
    gap.save()
    reviews.open_for_gap(gap)


def _is_overtaken(block: Block) -> bool:
    return block.state == State.OVERTAKEN or (block.state in OPEN and block.cursor.block_id != block.pk)
