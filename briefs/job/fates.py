"""From a verdict and an item's latest entry to what must be recorded. No database, no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from briefs.verdicts import Candidate, Carry, Earned, Occasion, Skipped, Verdict
from ledger.entries import Fate
from ledger.models import Entry, Gap

State = Entry.State
NO_RULE = Skipped("no rule fits it any more")
EDITIONS_FOR_FEW = 3
DAYS_BEFORE_FADING = 5


@dataclass(frozen=True)
class LookAgain:
    """The latest entry stands; only its time to look again changes."""

    at: datetime | None


@dataclass(frozen=True)
class Judge:
    occasion: Occasion
    pin: datetime
    may_carry: bool  # only a fresh read can tell that an item is still waiting
    moved_over: Sequence[Gap] = ()
    taking_back: bool = False  # the bookmark was moved back, to `pin`
    away_until: datetime | None = None
    forgotten_until: datetime | None = None  # the latest post that a restored database did not know

    def fate(self, item: Candidate, verdict: Verdict, latest: Entry | None) -> Fate | LookAgain | None:
        if isinstance(verdict, Earned):
            return self._earned(item, verdict, latest)
        if verdict is None and latest is None:
            return None
        if verdict and verdict.same_turn and latest and self._is_asleep(latest):
            return None
        return self._skipped(item, verdict or NO_RULE, latest)

    def _skipped(self, item: Candidate, verdict: Skipped, latest: Entry | None) -> Fate | LookAgain:
        if latest and latest.state == State.SKIPPED and latest.reason == verdict.reason:
            return LookAgain(verdict.look_again)
        told = _times_told(latest) if latest else 0
        said = latest.finding if latest and told else ""
        return Fate(item.id, State.SKIPPED, said, verdict.reason, item.at, look_again=verdict.look_again, carried=told)

    def _earned(self, item: Candidate, verdict: Earned, latest: Entry | None) -> Fate | LookAgain | None:
        if latest is None or self._is_news(item, verdict, latest):
            return self._news(item, verdict, latest)
        now = self.occasion.now
        if self._is_asleep(latest):
            return None
        if latest.state == State.OWED:
            if latest.carried and verdict.carry is Carry.NEVER:
                return self._skipped(item, Skipped("it is no longer waiting"), latest)
            if latest.section == verdict.section:
                return None
            return self._owed(item, verdict, latest.pin, latest.carried, latest.possibly_sent)
        told = _times_told(latest)
        is_spent = verdict.carry is Carry.FEW and told >= EDITIONS_FOR_FEW
        if verdict.carry is Carry.NEVER or is_spent or (latest.state == State.WRITTEN_OFF and not item.is_open):
            return LookAgain(None)
        if not self.may_carry or not self._is_due(verdict, latest, told):
            return LookAgain(latest.look_again or now)
        if verdict.carry is Carry.FADING and self._day(latest.created_at) == self._day(now):
            told = max(latest.carried, 1)  # an extra edition is no further day
        return self._owed(item, verdict, None, told, False)

    def _is_asleep(self, latest: Entry) -> bool:
        return latest.snoozed and (latest.look_again is None or self.occasion.now < latest.look_again)

    def _is_news(self, item: Candidate, verdict: Earned, latest: Entry) -> bool:
        if latest.state == State.SKIPPED and not latest.snoozed:
            return not (verdict.once and latest.carried and latest.finding == verdict.finding)
        if latest.state == State.WRITTEN_OFF and not latest.effect_id and self.taking_back and item.at >= self.pin:
            return True
        return latest.finding != verdict.finding

    def _news(self, item: Candidate, verdict: Earned, latest: Entry | None) -> Fate | LookAgain:
        if not item.is_open:
            for gap in self.moved_over:
                if gap.start <= item.at <= gap.end:
                    person = gap.closed_by_id
                    return Fate(item.id, State.WRITTEN_OFF, verdict.finding, gap.cause, item.at, decided_by_id=person)
        if self.away_until and item.at < self.away_until and verdict.carry is Carry.NEVER:
            return self._skipped(item, Skipped("it came and went while the reader was away"), latest)
        replaced = latest if latest and latest.state == State.OWED else None
        pin = min(replaced.pin or self.pin, self.pin) if replaced else self.pin
        possibly_sent = self.forgotten_until is not None and verdict.since <= self.forgotten_until
        return self._owed(item, verdict, pin, 0, possibly_sent)

    def _owed(self, item: Candidate, verdict: Earned, pin: datetime | None, carried: int, possibly_sent: bool) -> Fate:
        return Fate(
            item.id,
            State.OWED,
            verdict.finding,
            verdict.reason,
            verdict.since,
            verdict.section,
            verdict.line,
            pin,
            look_again=None if verdict.carry is Carry.NEVER else self.occasion.now,
            carried=carried,
            possibly_sent=possibly_sent,
        )

    def _is_due(self, verdict: Earned, latest: Entry, told: int) -> bool:
        if verdict.carry is Carry.FEW or latest.snoozed:
            return True
        last, today = self._day(latest.created_at), self._day(self.occasion.now)
        if told < DAYS_BEFORE_FADING:
            return last != today or self.occasion.is_extra
        return last[:2] != today[:2]

    def _day(self, moment: datetime) -> tuple[int, int, int]:
        """Year, week and weekday."""
        return moment.astimezone(self.occasion.zone).isocalendar()


def _times_told(latest: Entry) -> int:
    """A skipped entry keeps the count and the finding, so that what was told is not later taken for news."""
    return latest.carried + (latest.state in (State.HELD, State.REPORTED, State.WRITTEN_OFF) or latest.snoozed)
