"""Judging a brief's items, in short transactions, and then moving its bookmarks on."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, time
from hashlib import blake2b
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from briefs import snoozes, still_open
from briefs.compose import sections
from briefs.connectors import Connectors
from briefs.delivery import lookup
from briefs.pipeline import candidates, slots
from briefs.pipeline.candidates import Changes
from briefs.pipeline.erased import Erased
from briefs.pipeline.transitions import Judge
from briefs.verdicts import Amendment, Candidate, Earned, Occasion, Verdict
from ledger import bulk, entries, prepared
from ledger.entries import NewEntry
from ledger.errors import Trouble
from ledger.models import Bookmark, Entry, Gap, Item, Run
from ledger.transactions import locked
from reconciliation import gaps

BATCH = 4000  # items in one transaction
UNION_TERMS = 100  # SQLite limits their number


class Judged(NamedTuple):
    mark: Bookmark
    batch: Sequence[Candidate]
    verdicts: Sequence[Verdict]


class Place(NamedTuple):
    """Where a bookmark is under the lock: a person or another worker may just have moved it."""

    decided_through: datetime
    rejudge: bool
    seen_change: int
    source__changes: int


class JudgingPass:
    """`whole` holds the bookmarks whose sources were read, up to the cursor that each carries.

    `amendments`, by item id, take the place of the rules' verdicts.
    """

    def __init__(
        self,
        occasion: Occasion,
        run: Run | None,
        connectors: Connectors,
        whole: Collection[Bookmark] = (),
        amendments: Mapping[int, Amendment] | None = None,
    ) -> None:
        self.occasion, self.run, self.connectors = occasion, run, connectors
        self.brief_id, self.whole = occasion.brief.pk, {mark.pk: mark for mark in whole}
        self.amendments = amendments or {}
        self.unamended = dict(self.amendments)  # not applied yet
        self.away_until = _away_until(occasion)
        self.judged = Counter[int]()  # by bookmark id
        self.source_changes: dict[int, int] = {}  # by bookmark id, as they stood before its latest batch was loaded

    def make(self, marks: Sequence[Bookmark], changes: Changes) -> None:
        for mark in marks:
            if mark.rejudge and mark.seen_change:
                span = Item.objects.filter(source=mark.source_id, at__gte=mark.decided_through)
                unchanged = span.filter(change__lte=mark.seen_change)
                self._judge_ids((mark, pk) for pk in unchanged.values_list("pk", flat=True))
        self._judge_changes([mark for mark in marks if mark.seen_change < mark.source.changes], changes)
        digests = {mark.pk: self._rules_digest(mark) for mark in marks}
        self._look_again(marks, [mark for mark in marks if mark.rules_digest not in ("", digests[mark.pk])])
        self._amend(marks)
        if self.whole:
            self._move_on(digests)

    def _judge_changes(self, waiting: list[Bookmark], changes: Changes) -> None:
        """Judge each source to its latest change. An item that changes again would move past a number noted before."""
        while waiting:
            work, room = [], BATCH
            while waiting and room > 0:
                mark = waiting[-1]
                batch, end = changes.after(mark.source_id, mark.seen_change, mark.start, room)
                work.append(self._judged(mark, batch))
                if end:
                    mark.seen_change, room = end, 0
                else:
                    last = batch[-1].change if batch else mark.seen_change
                    mark.seen_change, room = max(last, waiting.pop().source.changes), room - len(batch)
            with locked(self.brief_id):
                places = self._record(work)
                seen = ((max(mark.seen_change, places[mark.pk].seen_change), mark.pk) for mark, _, _ in work)
                bulk.update(Bookmark, ["seen_change"], seen)

    def _look_again(self, marks: Sequence[Bookmark], with_new_rules: Sequence[Bookmark]) -> None:
        """Age changes by itself, and new rules apply to all that is still open, owed or carried.

        Entries that an effect gave back are judged again too, since the rules may have changed while it held them.
        So are owed ones that have lost their text.
        """
        by_id = {mark.pk: mark for mark in marks}
        pairs = set(_to_look_at_again(by_id, self.whole, self.run.pk if self.run else None, self.occasion.now))
        for mark in with_new_rules:
            pairs.update(mark.entries.filter(state=Entry.State.OWED).values_list("bookmark", "item"))
            if mark.pk in self.whole:
                pairs.update(mark.entries.filter(look_again__isnull=False).values_list("bookmark", "item"))
                open_items = mark.source.items.filter(is_open=True)
                pairs.update((mark.pk, pk) for pk in open_items.values_list("pk", flat=True))
        self._judge_ids((by_id[bookmark_id], item_id) for bookmark_id, item_id in sorted(pairs))

    def _amend(self, marks: Sequence[Bookmark]) -> None:
        """An item may have been judged before the model answered, by a read ahead or by an earlier run."""
        by_source = {mark.source_id: mark for mark in marks}
        if self.unamended:
            left = Item.objects.filter(pk__in=self.unamended, source__in=by_source).values_list("source", "pk")
            self._judge_ids((by_source[source_id], pk) for source_id, pk in left)

    def _judge_ids(self, wanted: Iterable[tuple[Bookmark, int]]) -> None:
        pairs = list(wanted)
        for at in range(0, len(pairs), BATCH):
            by_mark = defaultdict(list)
            for mark, item_id in pairs[at : at + BATCH]:
                by_mark[mark].append(item_id)
            work = [self._judged(mark, candidates.with_ids(ids)) for mark, ids in by_mark.items()]
            with locked(self.brief_id):
                self._record(work)

    def _judged(self, mark: Bookmark, batch: Sequence[Candidate]) -> Judged:
        """The rules are most of the work, so they run before the lock is taken."""
        connector = self.connectors[mark.source.kind]
        verdicts = connector.judge(batch, mark, self.occasion.at(mark.follow)) if batch else []
        if unknown := {one.section for one in verdicts if isinstance(one, Earned)}.difference(sections.ORDER):
            advice = f"add {min(unknown)!r} to its `sections`"
            raise Trouble(f"the {connector.kind} connector uses a section that has no heading", advice, lasting=True)
        return Judged(mark, batch, verdicts)

    def _current(self, judged: Judged, place: Place) -> Judged:
        """Judged again if its source has changed meanwhile, so that an old verdict never replaces a newer one."""
        mark = judged.mark
        if self.source_changes.get(mark.pk, mark.source.changes) == place.source__changes:
            return judged
        self.source_changes[mark.pk] = place.source__changes
        return self._judged(mark, candidates.with_ids([item.id for item in judged.batch]))

    def _record(self, work: Sequence[Judged]) -> dict[int, Place]:
        marks = [mark.pk for mark, _, _ in work]
        places, latest, moved_over = _places(marks), _latest_entries(work), defaultdict(list)
        for gap in _moved_over(marks):
            moved_over[gap.bookmark_id].append(gap)
        new_entries, replaced, still_hidden, looks = defaultdict(list), [], [], []
        forgotten_until = lookup.forgotten_until(self.brief_id)
        for mark, batch, verdicts in (self._current(judged, places[judged.mark.pk]) for judged in work):
            pin, rejudge, *_ = places[mark.pk]
            is_whole = mark.pk in self.whole
            judge = Judge(self.occasion, pin, is_whole, moved_over[mark.pk], rejudge, self.away_until, forgotten_until)
            erased = Erased(mark, batch, judge, is_whole)
            for item, verdict in zip(batch, verdicts, strict=True):
                entry = latest.get(item.id)
                if amendment := self.amendments.get(item.id):
                    verdict = amendment.over(item, verdict)
                    self.unamended.pop(item.id, None)
                if item.is_erased:
                    outcome = erased.next_entry(item, entry)
                else:
                    outcome = judge.next_entry(item, verdict, entry) if verdict or entry else None
                if isinstance(outcome, NewEntry):
                    new_entries[mark.pk].append(outcome)
                    replaced += [entry.pk] if entry else []
                    still_hidden += [entry] if entry and outcome.snoozed else []
                elif outcome and entry and (outcome.at, outcome.counted) != (entry.look_again, entry.counted):
                    looks.append((outcome.at, outcome.counted, entry.pk))
            erased.open_gap()
            self.judged[mark.pk] += len(batch)
        entries.record(new_entries, self.run, replaced)
        snoozes.keep_dismissed(still_hidden)
        bulk.update(Entry, ["look_again", "counted"], looks)
        return places

    def _move_on(self, digests: dict[int, str]) -> None:
        with locked(self.brief_id):
            places = _places(self.whole)
            unmoved = [m for m in self.whole.values() if places[m.pk][:2] == (m.decided_through, m.rejudge)]
            gaps.cover(unmoved, self.occasion.now)
            moved_on = ((through(mark), False, digests[mark.pk], mark.pk) for mark in unmoved)
            bulk.update(Bookmark, ["decided_through", "rejudge", "rules_digest"], moved_on)

    def _rules_digest(self, mark: Bookmark) -> str:
        rules = [self.occasion.brief.rules, self.occasion.at(mark.follow).muted, mark.follow.include]
        rules += [options] if (options := self.occasion.at(mark.follow).options) else []
        return blake2b(json.dumps(rules, sort_keys=True).encode(), digest_size=12).hexdigest()


@prepared.query
def _to_look_at_again(
    mark_ids: Collection[int], whole_ids: Collection[int], run_id: int | None, now: datetime
) -> QuerySet[Entry, tuple[int, int]]:
    due = Entry.objects.filter(bookmark__in=whole_ids, look_again__lte=now).exclude(state=Entry.State.OWED, run=run_id)
    owed = Entry.objects.filter(bookmark__in=mark_ids, state=Entry.State.OWED)
    in_doubt = owed.filter(Q(effect__isnull=False) | Q(item__is_erased=True))
    spent, put_away = still_open.no_longer_carried(whole_ids, now), snoozes.urgent(whole_ids)
    first, *others = (rows.values_list("bookmark", "item") for rows in (due, in_doubt, spent, put_away))
    return first.union(*others, all=True)


@prepared.query
def _moved_over(mark_ids: Collection[int]) -> QuerySet[Gap]:
    return Gap.objects.filter(bookmark__in=mark_ids, kind=Gap.Kind.MOVED, state=Gap.State.WRITTEN_OFF)


@prepared.query
def _place_rows(mark_ids: Collection[int]) -> QuerySet[Bookmark, tuple[Any, ...]]:
    return Bookmark.objects.filter(pk__in=mark_ids).values_list("pk", *Place._fields)


def _places(mark_ids: Collection[int]) -> dict[int, Place]:
    return {pk: Place(*place) for pk, *place in _place_rows(mark_ids)}


def through(mark: Bookmark) -> datetime:
    """How far a whole read lets a bookmark go. A person may have moved it further."""
    return max(mark.decided_through, mark.source.cursor or mark.decided_through)


def _latest_entries(work: Sequence[Judged]) -> dict[int, Entry]:
    """By item id. Each bookmark is asked for its own items only: two lists would be searched in every pairing."""
    wanted = [(mark.pk, *bulk.among("item_id", [item.id for item in batch])) for mark, batch, _ in work if batch]
    latest = {}
    for at in range(0, len(wanted), UNION_TERMS):
        terms = wanted[at : at + UNION_TERMS]
        own = f"SELECT * FROM {Entry._meta.db_table} WHERE is_latest = %s AND bookmark_id = %s"  # as its index has it
        sql = " UNION ALL ".join(f"{own} AND {condition}" for _, condition, _ in terms)
        params = [value for pk, _, listed in terms for value in (True, pk, listed)]
        for entry in Entry.objects.raw(sql, params):
            latest[entry.item_id] = entry
    return latest


def _away_until(occasion: Occasion) -> datetime | None:
    """The end of the reader's absence, if this is the first edition since."""
    reader, brief = occasion.rules.reader, occasion.brief
    if not reader or not reader.away_until or occasion.rules.is_away_on(occasion.now.astimezone(occasion.zone).date()):
        return None
    last = brief.runs.filter(Q(note=slots.AWAY) | Q(state=Run.State.DONE), slot__isnull=False).order_by("slot").last()
    return datetime.combine(reader.away_until, time.min, occasion.zone) if last and last.note else None
