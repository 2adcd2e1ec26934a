"""Items that have no text to judge: it was erased for its age, or vanished where retention may explain that."""

from collections.abc import Sequence
from datetime import datetime

from briefs.pipeline.transitions import Judge, LookAgain
from briefs.verdicts import Candidate, Skipped
from ledger import items, windows
from ledger.entries import NewEntry
from ledger.models import Bookmark, Entry, Item, Source
from reconciliation import gaps

AWAITED = "its text was erased, and is to be read again"
NOT_GIVEN = Skipped("its text was erased, and the source has not given it again")
VANISHED = Skipped("it has vanished, perhaps by a retention rule")
CAUSE = "some of its items vanished before this brief had told of them"


class Erased:
    """The erased items of one bookmark's batch. The caller holds the brief's lock."""

    def __init__(self, mark: Bookmark, batch: Sequence[Candidate], judge: Judge, is_whole: bool) -> None:
        self.mark, self.judge = mark, judge
        self.untold: list[datetime] = []
        ids = {item.id for item in batch if item.is_erased}
        self.awaited = ids  # those that a read may still bring back
        if mark.is_replaced and mark.source.ended == Source.Ended.GONE:
            self.awaited = set()
        elif ids and is_whole and Source.objects.filter(pk=mark.source_id, backfill_from=None).exists():
            self.awaited = set(windows.not_asked_for(Item.objects.filter(pk__in=ids)).values_list("pk", flat=True))

    def next_entry(self, item: Candidate, latest: Entry | None) -> NewEntry | LookAgain | None:
        now, has_vanished = self.judge.occasion.now, items.DELETED in item.data
        if latest and latest.is_asleep(now):
            return None
        if item.id in self.awaited and not has_vanished:
            if not latest:
                return self.judge.next_entry(item, Skipped(AWAITED, look_again=now), None)
            return None if latest.state == Entry.State.OWED else LookAgain(latest.look_again or now)
        if latest and latest.state == Entry.State.HELD:
            return LookAgain(None)  # it is judged again if its edition gives it back
        if _is_untold(latest):
            if not any(gap.start <= item.at <= gap.end for gap in self.judge.moved_over):
                self.untold.append(item.at)
        elif latest and latest.state != Entry.State.OWED and not (latest.look_again or latest.counted):
            return None
        return self.judge.next_entry(item, VANISHED if has_vanished else NOT_GIVEN, latest)

    def open_gap(self) -> None:
        if self.untold:
            gaps.lose(self.mark, min(self.untold), max(self.untold), CAUSE)


def _is_untold(latest: Entry | None) -> bool:
    """It had earned a line that no edition gave it, or might still have earned one."""
    if latest is None:
        return True
    is_undecided = latest.state == Entry.State.SKIPPED and bool(latest.look_again) and not latest.snoozed
    return not latest.carried and (latest.state == Entry.State.OWED or is_undecided)
