"""From a verdict and an item's latest entry to what must be recorded. No database, no network.

An item's state in a brief is that of its latest entry:

                     earns a line                    an edition takes it
    unseen, skipped ----------------->  owed  ------------------------------>  held
          ^                             ^ ^ ^                                   | |
          | earns none, or is idle      | | +------ superseded or folded -------+ | confirmed, or
          |                             | |                                       v written off
      any state                         | +-------- news, or due again -------  told
                                        |                                         | a member
                                        +---- news, or the snooze ends ---- snoozed <--+

`ledger.entries` makes the moves out of owed and held, and `briefs.snoozes` the move to snoozed. The rest are
made here, where the first row that fits decides:

    Verdict    Latest entry                 Outcome
    none       none                         nothing
    skipped    any                          skipped; it remembers what was told, so that this is not news later
    idle       not owed or snoozed as it is skipped and `counted`, for the note that counts idle items
    earned     none, or another finding     news: owed, pinning the bookmark (written off in a span that was moved over)
    earned     snoozed, date not reached    nothing, unless it has become urgent, which is news
    earned     owed                         stays owed, under the section that fits now
    earned     snoozed, date reached        owed once more, however often it was told and however idle it is
    earned     told, carry used up          no more lines; what is still open is `counted`
    earned     told, due again              carried: owed, with no pin

Only scheduled editions use up the carry. `carried` counts the earlier editions that told the item, `extras` counts the
extra ones among them and this one, and `scheduled_at` is when a scheduled edition last took it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from briefs.compose.sections import Section
from briefs.verdicts import Candidate, Carry, Earned, Occasion, Skipped, Verdict
from ledger.entries import NewEntry
from ledger.models import Entry, Gap

State = Entry.State
NO_RULE = Skipped("no rule fits it any more")
NOT_WAITING = Skipped("it is no longer waiting")
EDITIONS_FOR_FEW = 3
DAYS_BEFORE_FADING = 5


@dataclass(frozen=True)
class LookAgain:
    """The latest entry stands; only its time to look again changes, and whether it is counted."""

    at: datetime | None
    counted: bool = False


@dataclass(frozen=True)
class Judge:
    occasion: Occasion
    pin: datetime
    may_carry: bool  # only a fresh read can tell that an item is still waiting
    moved_over: Sequence[Gap] = ()
    taking_back: bool = False  # the bookmark was moved back, to `pin`
    away_until: datetime | None = None
    forgotten_until: datetime | None = None  # the latest post that a restored database did not know

    def next_entry(self, item: Candidate, verdict: Verdict, latest: Entry | None) -> NewEntry | LookAgain | None:
        if isinstance(verdict, Earned):
            if verdict.idle and not (latest and _awaits_a_line(latest) and latest.finding == verdict.finding):
                return self._skipped(item, verdict.idle, latest, counted=True)
            return self._earned(item, verdict, latest)
        if verdict is None and latest is None:
            return None
        return self._skipped(item, verdict or NO_RULE, latest)

    def _skipped(
        self, item: Candidate, verdict: Skipped, latest: Entry | None, *, counted: bool = False
    ) -> NewEntry | LookAgain:
        if latest and latest.state == State.SKIPPED and latest.reason == verdict.reason:
            return LookAgain(verdict.look_again, counted)
        new_entry = NewEntry(
            item.id, State.SKIPPED, "", verdict.reason, item.at, look_again=verdict.look_again, counted=counted
        )
        if latest and (told := _times_told(latest)):
            return new_entry._replace(finding=latest.finding, carried=told, extras=latest.extras)
        return new_entry

    def _earned(self, item: Candidate, verdict: Earned, latest: Entry | None) -> NewEntry | LookAgain | None:
        if latest is None or self._is_news(item, verdict, latest):
            return self._news(item, verdict, latest)
        now = self.occasion.now
        if latest.is_asleep(now):
            return self._asleep(item, verdict, latest)
        if verdict.carry is Carry.NEVER and latest.snoozed and latest.section == verdict.section:
            return self._owed(item, verdict, None, False)  # it is told only once, but someone asked to be reminded
        if verdict.carry is Carry.NEVER and (latest.snoozed or (latest.state == State.OWED and latest.carried)):
            return self._skipped(item, NOT_WAITING, latest)
        if latest.state == State.OWED:
            if latest.section == verdict.section:
                return None
            moved = self._owed(item, verdict, latest.pin, latest.possibly_sent)
            return moved._replace(carried=latest.carried, extras=latest.extras, scheduled_at=latest.scheduled_at)
        if not latest.snoozed and _is_spent(item, verdict, latest):
            return LookAgain(None, counted=verdict.carry is not Carry.NEVER and latest.state != State.WRITTEN_OFF)
        if not self.may_carry or not self._is_due(verdict, latest):
            return LookAgain(latest.look_again or now)
        new_entry = self._owed(item, verdict, None, False)
        return new_entry._replace(
            carried=_times_told(latest),
            extras=latest.extras + new_entry.extras,
            scheduled_at=new_entry.scheduled_at or latest.scheduled_at,
        )

    def _asleep(self, item: Candidate, verdict: Earned, latest: Entry) -> NewEntry | LookAgain | None:
        if (verdict.section == Section.URGENT) == (latest.section == Section.URGENT):
            return None
        if verdict.section == Section.URGENT:
            return self._news(item, verdict, latest)
        # It is urgent no longer, so it stays hidden like any other line.
        return NewEntry(**{name: getattr(latest, name) for name in NewEntry._fields})._replace(section="")

    def _is_news(self, item: Candidate, verdict: Earned, latest: Entry) -> bool:
        if latest.state == State.SKIPPED and not latest.snoozed:
            return not (verdict.once and latest.carried and latest.finding == verdict.finding)
        if latest.state == State.WRITTEN_OFF and not latest.effect_id and self.taking_back and item.at >= self.pin:
            return True
        return latest.finding != verdict.finding

    def _news(self, item: Candidate, verdict: Earned, latest: Entry | None) -> NewEntry | LookAgain:
        if not item.is_open:
            for gap in self.moved_over:
                if gap.start <= item.at <= gap.end:
                    person = gap.closed_by_id
                    return NewEntry(
                        item.id, State.WRITTEN_OFF, verdict.finding, gap.cause, item.at, decided_by_id=person
                    )
        if self.away_until and item.at < self.away_until and verdict.carry is Carry.NEVER:
            return self._skipped(item, Skipped("it came and went while the reader was away"), latest)
        replaced = latest if latest and latest.state == State.OWED else None
        pin = min(replaced.pin or self.pin, self.pin) if replaced else self.pin
        possibly_sent = self.forgotten_until is not None and verdict.since <= self.forgotten_until
        return self._owed(item, verdict, pin, possibly_sent)

    def _owed(self, item: Candidate, verdict: Earned, pin: datetime | None, possibly_sent: bool) -> NewEntry:
        return NewEntry(
            item.id,
            State.OWED,
            verdict.finding,
            verdict.reason,
            verdict.since,
            verdict.section,
            verdict.line,
            pin,
            look_again=None if verdict.carry is Carry.NEVER else self.occasion.now,
            extras=int(self.occasion.is_extra),
            scheduled_at=None if self.occasion.is_extra else self.occasion.now,
            possibly_sent=possibly_sent,
            weight=verdict.weight,
        )

    def _is_due(self, verdict: Earned, latest: Entry) -> bool:
        if verdict.carry in (Carry.FEW, Carry.ALWAYS) or latest.snoozed or not latest.scheduled_at:
            return True
        last, today = self._day(latest.scheduled_at), self._day(self.occasion.now)
        if _times_scheduled(latest) < DAYS_BEFORE_FADING:
            return last != today or self.occasion.is_extra
        return last[:2] != today[:2]

    def _day(self, moment: datetime) -> tuple[int, int, int]:
        """Year, week and weekday."""
        return moment.astimezone(self.occasion.zone).isocalendar()


def _awaits_a_line(latest: Entry) -> bool:
    return latest.snoozed or latest.state == State.OWED


def _is_spent(item: Candidate, verdict: Earned, latest: Entry) -> bool:
    if verdict.carry is Carry.NEVER or (latest.state == State.WRITTEN_OFF and not item.is_open):
        return True
    return verdict.carry is Carry.FEW and _times_scheduled(latest) >= EDITIONS_FOR_FEW


def _times_told(latest: Entry) -> int:
    """A snoozed entry stands in for the one that was told, so it counts too."""
    return latest.carried + (latest.state in (State.HELD, State.REPORTED, State.WRITTEN_OFF) or latest.snoozed)


def _times_scheduled(latest: Entry) -> int:
    return _times_told(latest) - latest.extras
