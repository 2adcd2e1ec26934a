"""Judging a bookmark's items, in short transactions, and then moving it on."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from hashlib import blake2b

from django.db.models import Q, QuerySet

from briefs.connectors import Connector
from briefs.job import slots
from briefs.job.fates import Judge, LookAgain
from briefs.verdicts import Candidate, Occasion, Skipped, Verdict
from ledger import entries
from ledger.entries import Fate
from ledger.models import Bookmark, Entry, Gap, Item, Run
from ledger.transactions import locked
from reconciliation import gaps

BATCH = 2000
ERASED = Skipped("its text was erased, and the source has not given it again")


@dataclass
class Decision:
    """The judging of one bookmark. `is_whole` says that its source was read up to the cursor that it carries."""

    bookmark: Bookmark
    connector: Connector
    occasion: Occasion
    run: Run | None
    is_whole: bool
    away_until: datetime | None = None
    judged: int = 0

    def make(self) -> None:
        mark = self.bookmark
        items, digest = Item.objects.filter(source=mark.source_id), self._rules_digest()
        if mark.rejudge and mark.seen_change:
            self._judge_all(items.filter(at__gte=mark.decided_through, change__lte=mark.seen_change))
        if mark.seen_change < mark.source.changes:
            self._judge_changes(items)
        if self.is_whole:
            if mark.rules_digest not in ("", digest):
                self._judge_all(items.filter(is_open=True))
                self._judge_entries(Q(state=Entry.State.OWED) | Q(look_again__isnull=False))
            else:
                self._judge_entries(Q(look_again__lte=self.occasion.now) & ~Q(state="owed", run=self.run))
            self._move_on(digest)

    def _judge_changes(self, items: QuerySet[Item]) -> None:
        """Up to the end, not to a number noted before: an item that changes again moves past any such number."""
        mark = self.bookmark
        owed_at_all = items.filter(Q(at__gte=mark.start) | Q(is_open=True)).order_by("change")
        while True:
            with locked(mark.brief_id):
                batch = _candidates(owed_at_all.filter(change__gt=mark.seen_change)[:BATCH])
                self._judge(batch)
                last = batch[-1].change if batch else 0
                mark.seen_change = last if len(batch) == BATCH else max(last, mark.source.changes)
                behind = Bookmark.objects.filter(pk=mark.pk, seen_change__lt=mark.seen_change)
                behind.update(seen_change=mark.seen_change)
            if len(batch) < BATCH:
                return

    def _judge_entries(self, wanted: Q) -> None:
        self._judge_ids(list(self.bookmark.entries.filter(wanted).values_list("item", flat=True)))

    def _judge_all(self, items: QuerySet[Item]) -> None:
        self._judge_ids(list(items.values_list("pk", flat=True)))

    def _judge_ids(self, ids: Sequence[int]) -> None:
        for at in range(0, len(ids), BATCH):
            with locked(self.bookmark.brief_id):
                self._judge(_candidates(Item.objects.filter(pk__in=ids[at : at + BATCH])))

    def _judge(self, batch: Sequence[Candidate]) -> None:
        if not batch:
            return
        mark, judge = self.bookmark, self._judge_now()
        known = mark.entries.filter(is_latest=True, item__in=[item.id for item in batch])
        latest = {entry.item_id: entry for entry in known}
        verdicts: list[Verdict] = self.connector.judge(batch, mark, self.occasion)
        fates, replaced, looks = [], [], defaultdict(list)
        for item, verdict in zip(batch, verdicts, strict=True):
            entry = latest.get(item.id)
            if item.is_erased:
                outcome = LookAgain(None) if entry else judge.fate(item, ERASED, None)
            else:
                outcome = judge.fate(item, verdict, entry)
            if isinstance(outcome, Fate):
                fates.append(outcome)
                replaced += [entry.pk] if entry else []
            elif outcome and entry and outcome.at != entry.look_again:
                looks[outcome.at].append(entry.pk)
        entries.record(mark, self.run, fates, replaced)
        for look_again, ids in looks.items():
            Entry.objects.filter(pk__in=ids).update(look_again=look_again)
        self.judged += len(batch)

    def _judge_now(self) -> Judge:
        """From the bookmark as it is under the lock: a person may just have moved it."""
        pin, rejudge = Bookmark.objects.values_list("decided_through", "rejudge").get(pk=self.bookmark.pk)
        moved_over = list(self.bookmark.gaps.filter(kind=Gap.Kind.MOVED, state=Gap.State.WRITTEN_OFF))
        return Judge(self.occasion, pin, self.is_whole, moved_over, rejudge, self.away_until)

    def _move_on(self, digest: str) -> None:
        mark = self.bookmark
        assert mark.source.cursor
        with locked(mark.brief_id):
            unmoved = Bookmark.objects.filter(pk=mark.pk, decided_through=mark.decided_through, rejudge=mark.rejudge)
            if unmoved.exists():
                gaps.cover(mark)
                through = max(mark.decided_through, mark.source.cursor)
                unmoved.update(decided_through=through, rejudge=False, rules_digest=digest)

    def _rules_digest(self) -> str:
        rules = [self.occasion.brief.rules, self.occasion.muted, self.bookmark.follow.include]
        return blake2b(json.dumps(rules, sort_keys=True).encode(), digest_size=12).hexdigest()


def away_until(occasion: Occasion) -> datetime | None:
    """The end of the reader's absence, if this is the first edition since."""
    reader, brief = occasion.rules.reader, occasion.brief
    if not reader or not reader.away_until or occasion.rules.is_away_on(occasion.now.astimezone(occasion.zone).date()):
        return None
    last = brief.runs.filter(Q(note=slots.AWAY) | Q(state=Run.State.DONE), slot__isnull=False).order_by("slot").last()
    return datetime.combine(reader.away_until, time.min, occasion.zone) if last and last.note else None


def _candidates(items: QuerySet[Item]) -> list[Candidate]:
    return list(map(Candidate._make, items.values_list(*Candidate._fields)))
