"""Collecting from the ledger all that an edition needs. No network, so a preview can do it and roll back."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Case, Max, Min, Q, QuerySet, When
from django.db.models.functions import Coalesce

from briefs import dismissals, links, still_open
from briefs.advice import limits
from briefs.compose.layout import Note
from briefs.compose.sections import ORDER, Section
from briefs.compose.warnings import Notices, Unconfirmed, Uncovered
from briefs.connectors import Connectors
from briefs.models import Post
from briefs.pipeline import coverage, judging, successors
from briefs.pipeline.candidates import Changes
from briefs.pipeline.coverage import Shortfall
from briefs.verdicts import USUAL_WEIGHT, Amendment, Occasion
from ledger import bookmarks, prepared
from ledger.models import Bookmark, Effect, Entry, Gap, Run
from reconciliation.models import Review

MOST_PAST_THE_CAP = 100  # more would not fit in any overflow


@dataclass(frozen=True)
class Story:
    """The owed entries that share one line."""

    lead: Entry
    entry_ids: list[int]
    item_ids: list[int]
    is_new: bool


@dataclass(frozen=True)
class Material:
    stories: list[Story]
    unlisted: int
    notes: list[Note]
    uncovered: list[Uncovered]
    unconfirmed: list[Unconfirmed]
    notices: Notices
    sources: int
    sources_read: int
    read_through: datetime | None
    threads_through: datetime | None  # a top-up does not reach every older thread
    coverage: list[dict[str, Any]]
    also_open: int  # matters that get no line this time
    removed: tuple[int, int]  # see `limits.count_removed`


def gather(
    occasion: Occasion,
    run: Run | None,
    shortfalls: Mapping[Bookmark, Shortfall | None],
    connectors: Connectors,
    changes: Changes,
    amendments: Mapping[int, Amendment],
) -> Material:
    """Decide about every source, and collect what is then owed."""
    spans = _decide(occasion, run, shortfalls, connectors, changes, amendments)
    whole = [mark for mark, short in shortfalls.items() if not short]
    successors.retire_replaced(occasion.brief, whole)
    shown = [mark for mark, short in shortfalls.items() if not coverage.is_barred(short)]
    stories, unlisted = _stories(shown, whole, occasion.rules.max_lines)
    notes = dismissals.urgent_notes(shown, connectors) + [
        note
        for kind in dict.fromkeys(mark.source.kind for mark in shown)
        for note in connectors[kind].notes([mark for mark in shown if mark.source.kind == kind], occasion)
    ]
    lines = {(story.lead.bookmark_id, story.lead.topic) for story in stories}
    open_gaps = _open_gaps(occasion)
    through = [max(filter(None, [mark.source.cursor, mark.source.topped_up_at])) for mark in whole]
    return Material(
        stories,
        unlisted,
        notes,
        uncovered=[_uncovered(gap, review_id) for gap, review_id in open_gaps] + _gapless(shortfalls, open_gaps),
        unconfirmed=_unconfirmed(occasion),
        notices=successors.notices(occasion.brief, shortfalls),
        sources=len(shortfalls) + sum(not gap.bookmark_id for gap, _ in open_gaps),
        sources_read=len(whole),
        read_through=min(through, default=None),
        threads_through=min(filter(None, (mark.source.cursor for mark in whole)), default=None),
        coverage=spans,
        also_open=still_open.count_besides([mark.pk for mark in shown], lines, occasion.now),
        removed=limits.count_removed(occasion.brief, shown) if amendments else (0, 0),
    )


def _decide(
    occasion: Occasion,
    run: Run | None,
    shortfalls: Mapping[Bookmark, Shortfall | None],
    connectors: Connectors,
    changes: Changes,
    amendments: Mapping[int, Amendment],
) -> list[dict[str, Any]]:
    before, first_changes = bookmarks.times(occasion.brief.pk), {mark: mark.seen_change for mark in shortfalls}
    whole = [mark for mark, short in shortfalls.items() if not short]
    decision = judging.JudgingPass(occasion, run, connectors, whole, amendments)
    decision.make([mark for mark, short in shortfalls.items() if not coverage.is_barred(short)], changes)
    for mark, short in shortfalls.items():
        if short:
            coverage.record(mark, short)
    return [
        {
            "bookmark": mark.pk,
            "source": mark.source.name,
            "before": before[mark.pk].isoformat(),
            "start": mark.decided_through.isoformat(),
            "through": (mark.decided_through if short else judging.through(mark)).isoformat(),
            "changes": [first_changes[mark], mark.seen_change],
            "judged": decision.judged[mark.pk],
            "state": short.kind if short else "covered",
            "cause": short.trouble.cause if short else "",
        }
        for mark, short in shortfalls.items()
    ]


def _owed(shown_ids: Collection[int], whole_ids: Collection[int]) -> QuerySet[Entry]:
    """Those that can have a line now. An erased item waits for its text to be read again."""
    owed = Entry.objects.filter(Q(carried=0) | Q(bookmark__in=whole_ids), bookmark__in=shown_ids)
    return owed.filter(state=Entry.State.OWED, item__is_erased=False).exclude(section=Section.NOTE)


def _stories(shown: Sequence[Bookmark], whole: Sequence[Bookmark], max_lines: int) -> tuple[list[Story], int]:
    """The lines with a claim to a place, and how many others there are. A backlog is counted, not loaded."""
    marks = {mark.pk: mark for mark in shown}
    owed = _owed(list(marks), [mark.pk for mark in whole])
    was_told = Case(When(carried=0, then=0), default=1)
    grouped = owed.values("bookmark", "topic", "section").annotate(was_told=Min(was_told), oldest=Min("since"))
    grouped = grouped.annotate(heaviest=Max(Coalesce("weight", USUAL_WEIGHT)))
    urgent_first = Case(When(section=Section.URGENT, then=0), default=1)
    ranked = grouped.order_by(urgent_first, "was_told", "-heaviest", "oldest", "topic")
    lines = ranked.values_list("bookmark", "topic", "section")
    chosen: dict[tuple[int, str], list[Entry]] = {}
    sections, is_all = set(), True
    for bookmark_id, line, section in lines.iterator():
        if len(chosen) < max_lines + MOST_PAST_THE_CAP or section not in sections:
            chosen[bookmark_id, line] = []
            sections.add(section)
        else:
            is_all = False
    if not chosen:
        return [], 0
    unlisted = 0 if is_all else owed.values("bookmark", "topic").distinct().count() - len(chosen)
    unused = ("pin", "created_at", "scheduled_at")  # a time is slow to load
    for entry in owed.filter(topic__in={line for _, line in chosen}).select_related("item").defer(*unused):
        entry.bookmark = marks[entry.bookmark_id]
        chosen.get((entry.bookmark_id, entry.topic), []).append(entry)
    return [_story(entries) for entries in chosen.values() if entries], unlisted


def _story(entries: list[Entry]) -> Story:
    # Under one rule what is new leads, or it would count as reported behind a quote that readers have seen.
    # A request of the reader leads a watch hit, though its section comes later.
    is_asked = any(entry.section == Section.REPLY for entry in entries)
    leading = [entry for entry in entries if not (is_asked and entry.section == Section.FLAGGED)]
    lead = min(leading, key=lambda entry: (ORDER.index(entry.section), entry.carried > 0, entry.since))
    return Story(lead, [entry.pk for entry in entries], [entry.item_id for entry in entries], not lead.carried)


def _open_gaps(occasion: Occasion) -> list[tuple[Gap, int]]:
    return [(review.gap, review.pk) for review in _gap_reviews(occasion.brief.pk) if review.gap]


@prepared.query
def _gap_reviews(brief_id: int) -> QuerySet[Review]:
    reviews = Review.objects.open().filter(job=brief_id, kind=Review.Kind.COVERAGE_GAP)
    return reviews.prefetch_related("gap__follow", "gap__bookmark__source")  # mostly there are none


def _uncovered(gap: Gap, review_id: int) -> Uncovered:
    cause, end = "" if gap.kind == Gap.Kind.BEHIND else gap.cause, gap.end if gap.kind == Gap.Kind.LOST else None
    return Uncovered(gap.source_name, cause, gap.start, end, links.review(review_id))


def _gapless(shortfalls: Mapping[Bookmark, Shortfall | None], open_gaps: Sequence[tuple[Gap, int]]) -> list[Uncovered]:
    """An unread source is named even if somebody has closed its gap this very moment."""
    named = {gap.bookmark_id for gap, _ in open_gaps if gap.kind != Gap.Kind.LOST}
    causes = {
        mark: "" if short.kind == Gap.Kind.BEHIND else short.trouble.cause
        for mark, short in shortfalls.items()
        if short
    }
    return [
        Uncovered(mark.source.name, cause, mark.decided_through, None, "")
        for mark, cause in causes.items()
        if mark.pk not in named
    ]


def _unconfirmed(occasion: Occasion) -> list[Unconfirmed]:
    found = []
    for effect in _in_doubt(occasion.brief.pk):
        review = effect.reviews.filter(closed_at=None).first()
        found.append(Unconfirmed(effect.edition.run.moment, links.review(review.pk) if review else ""))
    return found


@prepared.query
def _in_doubt(brief_id: int) -> QuerySet[Post]:
    posts = Post.objects.filter(job=brief_id, state__in=[Effect.State.UNCERTAIN, Effect.State.SENDING])
    return posts.only("job", "edition").prefetch_related("edition__run").order_by("pk")
