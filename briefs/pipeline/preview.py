"""The edition that a brief would post now. Sources are really read; of the brief only a model's answers are kept."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Self

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from briefs import links
from briefs.advice import consulting
from briefs.advice.consulting import Counsel
from briefs.audience import PRIVATE_REASON, PRIVATE_TEXT, Clearance
from briefs.compose.layout import lay_out
from briefs.compose.rows import Row, load
from briefs.connectors import Check, Connectors
from briefs.delivery import editions
from briefs.models import Brief
from briefs.pipeline import collecting, coverage, drafting, reading, resolving
from briefs.pipeline.candidates import Changes
from briefs.pipeline.coverage import Shortfall
from briefs.pipeline.reading import Want
from briefs.pipeline.rehearsal import rehearsal
from briefs.pipeline.running import PATIENCE
from briefs.verdicts import Occasion
from ledger import bookmarks, clock, erasing, runs
from ledger.errors import Refused, Trouble
from ledger.models import MACHINE, Bookmark, Entry, Follow, Item, Run, Source
from ledger.transactions import locked, writing
from reconciliation.models import Review

NO_RULE = "no rule fits"
MOST_LEFT_OUT = 200
MOST_JUDGED = 200_000  # a person is waiting, and on PostgreSQL so are the brief's own runs


@dataclass(frozen=True)
class LeftOut:
    source_id: int
    source: str
    text: str
    url: str
    reason: str


@dataclass(frozen=True)
class Preview:
    post: list[Row]
    overflow: list[Row]
    is_silent: bool  # nothing would be posted
    left_out: list[LeftOut]  # the newest of them
    left_out_count: int
    target: str  # the destination that it was made for
    undeliverable: str  # why that destination would not take it, if so
    model: str = ""  # the one that advised on it, if any
    tokens: int = 0
    by_rules: Sequence[Row] = ()  # with a model, the post and the overflow that the rules alone would make

    @classmethod
    def load(cls, stored: dict[str, Any]) -> Self:
        left_out = [LeftOut(**one) for one in stored["left_out"]]
        rows: dict[str, Any] = {name: load(stored.get(name, ())) for name in ("post", "overflow", "by_rules")}
        return replace(cls(**stored), **rows, left_out=left_out)

    def shown_to(self, user: User, brief: Brief) -> Self:
        """Without the private text that this person may not read."""
        clearance = Clearance(user, brief)
        post, overflow, ruled = (
            clearance.rows(rows, self.target) for rows in (self.post, self.overflow, self.by_rules)
        )
        left_out = [
            one
            if clearance.may_read_source(one.source_id, self.target)
            else replace(one, text=PRIVATE_TEXT, reason=one.reason if one.reason == NO_RULE else PRIVATE_REASON)
            for one in self.left_out
        ]
        return replace(self, post=post, overflow=overflow, left_out=left_out, by_rules=ruled)


def preview(brief: Brief) -> Preview:
    """It calls the services and may wait for them, so a web request hands it to a task."""
    connectors, asked_at = Connectors(), clock.now()
    follows = list(brief.follows.filter(active=True).select_related("source"))
    resolved = resolving.find(follows, connectors)
    erasing.read_again_for([brief.pk])

    with locked(brief.pk):
        _open(brief, follows, resolved)
        marks = coverage.followed(brief)
        transaction.set_rollback(True)
    wants = {mark.source_id: Want(asked_at, asked_at, backfill=mark.rejudge) for mark in marks}
    with writing():
        bookmarks.ask_for_reads(marks)
    sources = _read(wants, connectors, asked_at)
    if any(sources[mark.source_id].ended and mark.follow.target not in resolved for mark in marks if mark.listed):
        return preview(brief)  # its name may have passed to a successor, and is looked up this time

    occasion, by_source = _occasion(brief), {}
    for mark in marks:
        mark.source = sources[mark.source_id]
        by_source[mark.source_id] = coverage.shortfall(mark, wants[mark.source_id], occasion.now, brief, connectors)
    counsel = consulting.consult(occasion, None, {mark: by_source[mark.source_id] for mark in marks}, connectors)
    shown = _edition(occasion, follows, resolved, by_source, counsel, connectors)
    if asked := counsel.consultation:
        ruled = _edition(occasion, follows, resolved, by_source, Counsel(), connectors)
        tokens = asked.tokens_in + asked.tokens_out
        shown = replace(shown, model=asked.model, tokens=tokens, by_rules=ruled.post + ruled.overflow)
    return replace(shown, undeliverable=str(check_destination(brief, connectors).trouble or ""))


def _edition(
    occasion: Occasion,
    follows: Sequence[Follow],
    resolved: resolving.Resolved,
    by_source: dict[int, Shortfall | None],
    counsel: Counsel,
    connectors: Connectors,
) -> Preview:
    brief = occasion.brief
    with rehearsal(brief.pk):
        reviews = {links.review(pk) for pk in Review.objects.open().filter(job=brief).values_list("pk", flat=True)}
        run = _open(brief, follows, resolved)
        editions.make_way(run)
        marks = [mark for mark in coverage.followed(brief) if mark.source_id in by_source]
        shown = [mark for mark in marks if not coverage.is_barred(by_source[mark.source_id])]
        fresh = [(mark, _unjudged(mark)) for mark in shown]
        _refuse_too_many(fresh)
        shortfalls = {mark: by_source[mark.source_id] for mark in marks}
        material = collecting.gather(occasion, run, shortfalls, connectors, Changes(), counsel.amendments)
        left_out, count = _left_out(fresh, run, connectors)
    # The reviews and entries that the preview made were not kept, so nothing may point at them.
    uncovered = [one if one.review_url in reviews else replace(one, review_url="") for one in material.uncovered]
    draft = drafting.draft(replace(material, uncovered=uncovered), occasion, connectors)
    draft = counsel.worded(draft, material)
    layout = lay_out(draft, connectors.for_target(brief.target).room)
    is_silent = drafting.is_silent(draft, occasion)
    post, overflow = ([replace(row, entry_id=None) for row in page.rows] for page in (layout.post, layout.overflow))
    return Preview(post, overflow, is_silent, left_out, count, brief.target, undeliverable="")


def _occasion(brief: Brief) -> Occasion:
    """A slot later today leaves out the lines that were carried today already. Any other edition repeats them."""
    now = clock.now()
    is_due_today = brief.next_slot.astimezone(brief.zone).date() <= now.astimezone(brief.zone).date()
    return Occasion(brief, now, is_extra=brief.paused or not is_due_today)


def check_destination(brief: Brief, connectors: Connectors | None = None) -> Check:
    """Whether the brief could post there now. It asks the service, and posts nothing."""
    try:
        destination = (connectors or Connectors()).destination(brief.target)
        destination.resolve(brief.target, brief.address, brief.share_outside)
    except Trouble as trouble:
        return Check(brief.target, trouble)
    return Check(brief.target)


def _open(brief: Brief, follows: Sequence[Follow], resolved: resolving.Resolved) -> Run:
    resolving.settle(brief.pk, follows, resolved)
    return runs.open_extra(brief, MACHINE)


def _read(wants: dict[int, Want], connectors: Connectors, asked_at: datetime) -> dict[int, Source]:
    while True:
        reading.read(wants, connectors)
        sources, now = Source.objects.in_bulk(wants), clock.now()
        if not (resume_at := reading.next_step(wants, sources, now, asked_at + PATIENCE)):
            return sources
        time.sleep((resume_at - now).total_seconds())


def _unjudged(mark: Bookmark) -> Q:
    """The items that the coming decision is about."""
    changed = Q(change__gt=mark.seen_change, at__gte=mark.start)
    return changed | Q(is_open=True) | (Q(at__gte=mark.decided_through) if mark.rejudge else Q())


def _refuse_too_many(fresh: Sequence[tuple[Bookmark, Q]]) -> None:
    count = sum(Item.objects.filter(unjudged, source=mark.source_id).count() for mark, unjudged in fresh)
    if count > MOST_JUDGED:
        raise Refused(f"A preview judges at most {MOST_JUDGED:,} items, and {count:,} wait. A real run has no limit.")


def _left_out(fresh: Sequence[tuple[Bookmark, Q]], run: Run, connectors: Connectors) -> tuple[list[LeftOut], int]:
    found, count = [], 0
    for mark, unjudged in fresh:
        # Two queries, and no NOT IN: over a large backlog, PostgreSQL would try every pairing of item and entry.
        latest = mark.entries.filter(is_latest=True)
        is_owed = Exists(latest.filter(item=OuterRef("pk"), state=Entry.State.OWED))
        changed = Item.objects.filter(unjudged, ~is_owed, source=mark.source_id)
        judged_now = latest.filter(run=run).exclude(state=Entry.State.OWED)
        looked_at_again = Item.objects.filter(pk__in=judged_now.values("item")).exclude(unjudged)
        count += changed.count() + looked_at_again.count()
        newest = [item for items in (changed, looked_at_again) for item in items.order_by("-at")[:MOST_LEFT_OUT]]
        entries = {entry.item_id: entry for entry in latest.filter(item__in=newest)}
        for item in newest:
            text, url = connectors[mark.source.kind].caption(item, mark.source)
            found.append((item.at, LeftOut(mark.source_id, mark.source.name, text, url, _why(entries.get(item.pk)))))
    found.sort(key=lambda pair: pair[0], reverse=True)
    return [left for _, left in found[:MOST_LEFT_OUT]], count


def _why(entry: Entry | None) -> str:
    if entry is None:
        return NO_RULE
    if entry.state == Entry.State.SKIPPED:
        return entry.reason
    if entry.state == Entry.State.HELD:
        return "it is in an edition that is not yet confirmed"
    return f"it was {entry.get_state_display().lower()} before"
