"""A brief's run, from its opened slot to its post. Any number of workers may take runs on at once, and none waits.

1. Resolve: give each follow its bookmarks, or a gap.
2. Read: bring every source up to date, once for all the runs that need it.
3. Judge: record an entry for each new, changed or carried item. A model may advise on it, outside any transaction.
4. Compose: put what is owed into words, and lay it out for the destination.
5. Freeze: record the edition and hold its entries, in one transaction.
6. Send: hand the post to reconciliation. Its confirmation settles the entries, which frees the bookmarks.
"""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta

from briefs import parallel
from briefs.advice import consulting
from briefs.compose.layout import lay_out
from briefs.connectors import Connectors, kind_of
from briefs.delivery import early_looks, editions, sending
from briefs.models import Brief, Post
from briefs.pipeline import ahead, collecting, coverage, drafting, faults, reading, resolving, successors
from briefs.pipeline.candidates import Changes
from briefs.pipeline.judging import JudgingPass
from briefs.pipeline.reading import Want
from briefs.verdicts import Occasion
from ledger import clock, erasing
from ledger import runs as run_records
from ledger.errors import Trouble
from ledger.models import Bookmark, Follow, Gap, Read, Run, Source
from ledger.transactions import one_commit, writing

logger = logging.getLogger(__name__)

PATIENCE = timedelta(minutes=5)
AFTER_A_FAULT = timedelta(minutes=1)


def advance(run_ids: Sequence[int], connectors: Connectors) -> set[int]:
    """Each run is finished as soon as its own sources have answered. The rest get a time to be taken up again.

    Returns the ids of the runs that a fault stopped.
    """
    changes, failed = Changes(), set[int]()
    runs = _resolve(run_records.under_way(run_ids), connectors, failed)
    erasing.read_again_for([run.job_id for run in runs])
    early_looks.vouch_for(runs, connectors)
    needs = _plan_reads(runs, connectors, changes, failed)
    wants = reading.merged(want for own in needs.values() for want in own.items())
    wants, lock = ahead.most_important_first(wants, clock.now()), threading.Lock()
    places = {pk: place for place, pk in enumerate(wants)}
    read_last = {run: max(own, key=places.__getitem__) for run, own in needs.items() if own}

    def may_be_ready(runs: Sequence[Run]) -> list[Run]:
        """Judged by the source that is read last, or each source that answers would have all the others loaded."""
        sources, now = Source.objects.in_bulk({read_last[run] for run in runs}), clock.now()
        lasts = {run: {read_last[run]: needs[run][read_last[run]]} for run in runs}
        return [run for run in runs if not reading.next_step(lasts[run], sources, now, run.started_at + PATIENCE)]

    def finish(run: Run) -> None:
        with _isolated(run, failed):
            _finish(run, connectors, changes)

    def finish_ready(source_ids: Sequence[int] = ()) -> None:
        with lock:
            touched = [run for run, own in needs.items() if not source_ids or not own.keys().isdisjoint(source_ids)]
            touched = may_be_ready(touched) if source_ids else touched
            sources = Source.objects.in_bulk({pk for run in touched for pk in needs[run]})
            now, ready = clock.now(), []
            for run in touched:
                if not (resume_at := reading.next_step(needs[run], sources, now, run.started_at + PATIENCE)):
                    ready.append(run)
                    del needs[run]
                elif not source_ids:
                    _take_up_at(run, resume_at)
        parallel.each(finish, ready)

    reading.read(wants, connectors, finish_ready)
    finish_ready()
    return failed


def _resolve(runs: Sequence[Run], connectors: Connectors, failed: set[int]) -> list[Run]:
    """Give each run's follows their bookmarks or gaps. Returns the runs that need not wait for that."""
    briefs = [run.job_id for run in runs]
    follows, targets = defaultdict(list), dict(Brief.objects.filter(pk__in=briefs).values_list("pk", "target"))
    for follow in Follow.objects.filter(job__in=briefs, active=True).select_related("source").defer("source__notes"):
        follows[follow.job_id].append(follow)
    attached = set(Bookmark.objects.filter(job__in=briefs, follow__active=True).values_list("job", "source"))
    tried = dict(
        Gap.objects.filter(follow__job__in=briefs, bookmark=None, state=Gap.State.OPEN).values_list("follow", "end")
    )

    def is_open(run: Run, follow: Follow) -> bool:
        if follow.source_id:
            is_attached = (follow.job_id, follow.source_id) in attached
            return not is_attached or successors.is_lookup_due(follow, run.started_at)
        return all(not at or at < run.started_at for at in (follow.resolved_at, tried.get(follow.pk)))

    todo, ready = {}, []
    for run in runs:
        with _isolated(run, failed):
            for target in [targets[run.job_id], *(follow.target for follow in follows[run.job_id])]:
                connectors.get(kind_of(target))  # a missing one stops the run before anything is read for it
            todo[run] = [follow for follow in follows[run.job_id] if is_open(run, follow)]
    resolved = resolving.find([one for own in todo.values() for one in own], connectors)
    with one_commit():
        for run, own in todo.items():
            with _isolated(run, failed):
                if not own or _settle(run, own, resolved):
                    ready.append(run)
    return ready


def _settle(run: Run, follows: Sequence[Follow], resolved: resolving.Resolved) -> bool:
    """False if the run must wait for a service."""
    answers = [resolved.get(follow.target) for follow in follows]
    pauses = [answer.wait_until for answer in answers if isinstance(answer, Trouble) and answer.wait_until]
    if pauses and max(pauses) < run.started_at + PATIENCE:
        _take_up_at(run, max(pauses))
        return False
    resolving.settle(run.job_id, follows, resolved)
    return True


def _plan_reads(
    runs: Sequence[Run], connectors: Connectors, changes: Changes, failed: set[int]
) -> dict[Run, dict[int, Want]]:
    """What each run needs of each source, by source id.

    A top-up checks the items that are about to get a line, so whatever was read ahead is judged here.
    """
    marks, by_brief = Bookmark.objects.followed().filter(job__in=[run.job_id for run in runs]), defaultdict(list)
    for brief_id, source_id, rejudge in marks.values_list("job", "source", "rejudge"):
        by_brief[brief_id].append((source_id, rejudge))
    needs = {run: {pk: _want(run, rejudge) for pk, rejudge in by_brief[run.job_id]} for run in runs}
    now = clock.now()
    early = ahead.was_asked_for(now).filter(pk__in=marks.values("source")).in_bulk()
    for run, own in needs.items():
        if any(early[pk].ahead_of for pk in own.keys() & early.keys()):
            ahead.adopt_entries(run)
        if ids := {pk for pk in own.keys() & early.keys() if own[pk].missing(early[pk], now) == Read.Purpose.TOP_UP}:
            read_ahead = [mark for mark in coverage.followed(run.job.brief) if mark.source_id in ids]
            with _isolated(run, failed):
                JudgingPass(Occasion(run.job.brief, now), run, connectors).make(read_ahead, changes)
    return {run: own for run, own in needs.items() if run.pk not in failed}


def _finish(run: Run, connectors: Connectors, changes: Changes) -> None:
    """Steps 3 to 6, once the run's sources have answered or its patience has run out."""
    brief = Brief.objects.get(pk=run.job_id)
    marks = coverage.followed(brief)
    if successors.any_lookup_due(marks, run.started_at):
        _take_up_at(run, clock.now())
        return
    occasion = Occasion(brief, clock.now(), is_extra=not run.slot)
    shortfalls = {
        mark: coverage.shortfall(mark, _want(run, mark.rejudge), occasion.now, brief, connectors) for mark in marks
    }
    if not editions.make_way(run):
        return
    try:
        counsel = consulting.consult(occasion, run, shortfalls, connectors)
    except consulting.UnderWay:
        _take_up_at(run, clock.now() + consulting.ASK_AGAIN_IN)
        return
    material = collecting.gather(occasion, run, shortfalls, connectors, changes, counsel.amendments)
    draft = counsel.worded(drafting.draft(material, occasion, connectors), material)
    connector = connectors.for_target(brief.target)
    is_silent = drafting.is_silent(draft, occasion)
    options = occasion.rules.options_as(connector.options, connector.kind)
    parts = [] if is_silent else drafting.parts(lay_out(draft, connector.room), run, connector, options)
    if not (edition := editions.freeze(run, brief, parts, material.coverage)):
        _take_up_at(run, clock.now())
        return
    faults.clear(brief.pk, *faults.Step)
    logger.info("brief=%s run=%s read %s of %s sources", brief, run.pk, material.sources_read, material.sources)
    # A source whose top-up was given up may have turned private since it was read.
    is_current = all(short or reading.is_current(mark.source, run.started_at) for mark, short in shortfalls.items())
    for post_id in edition.posts.filter(part=Post.Part.POST).values_list("pk", flat=True):
        with faults.isolated(brief.pk, faults.Step.DELIVERY):
            sending.deliver_with_reply(post_id, connectors, asked_at=None if is_current else run.started_at)


@contextmanager
def _isolated(run: Run, failed: set[int]) -> Iterator[None]:
    with faults.isolated(run.job_id, faults.Step.RUN):
        yield
        return
    failed.add(run.pk)
    _take_up_at(run, clock.now() + AFTER_A_FAULT)


def _want(run: Run, rejudge: bool) -> Want:
    return Want(run.started_at, run.started_at, backfill=rejudge, may_top_up=bool(run.slot))


def _take_up_at(run: Run, moment: datetime) -> None:
    with writing():
        Run.objects.filter(pk=run.pk, state=Run.State.READING).update(due_at=moment)
