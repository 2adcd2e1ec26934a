"""A seeded month of a mailer with two sources. Even seeds reach the ledger in process, and odd ones over HTTP."""

import random
from collections import Counter
from contextlib import suppress

from ledger.errors import Refused
from tests.simulation.jobs.stage import DAY, DOORS, ShopIsDown, Stage
from tests.simulation.tap import Crash

SOURCES = ("orders", "archive")  # they offer the same keys
SEND_FAULTS = ("busy", "refused", "answer lost", "request lost")
PAUSES = (1, 45, 90, 3600, 8 * 3600)  # seconds: either side of `doubt_after`, of a block's silence and of the window


class World(Stage):
    def __init__(self, seed, days=30):
        super().__init__(DOORS[seed % 2])
        self.seed, self.days, self.chance = seed, days, random.Random(seed)
        self.faults, self.counts = Counter(), Counter()

    def live(self):
        try:
            with self:
                self._start_faults()
                for _ in range(self.days):
                    self._day()
                self.settle(SOURCES)
        except Exception as failure:
            failure.add_note(f"Replay it with `python -m tests.simulation.prove --jobs --seed {self.seed}`.")
            raise
        self.counts.update(days=self.days, orders=self.newest, requests=sum(map(len, self.judge.requests.values())))
        return self

    def _fault(self, odds, *kinds, of):
        if self.chance.random() >= odds:
            return None
        kind = self.chance.choice(kinds)
        self.faults[f"{of}: {kind}"] += 1
        self.note(f"{of}: {kind}")
        return kind

    def _start_faults(self):
        self.listener = self._at
        self.send_fault = lambda key: self._fault(0.35, *SEND_FAULTS, of="mail")
        self.look_fault = lambda: self._fault(0.3, "blind", "error", of="find")
        self.commit_fault = lambda: self._fault(0.01, "refused", "unacknowledged", of="commit")
        self.loses_answer = lambda: self._fault(0.05, "answer lost", of="API")
        self.is_shop_down = lambda: self._fault(0.02, "down", of="shop")

    def _at(self, point):
        odds = 0.01 if point in ("call", "answer") else 0.15
        fault = self._fault(odds, "crash", "freeze", "freeze", of="mailer")
        if fault == "crash":
            raise Crash
        if fault:
            self.wait(self.chance.choice(PAUSES))
            self._meanwhile()

    def _meanwhile(self):
        self.as_person(self._decide)
        if len(self.processes) < 3 and self._fault(0.7, "another run starts", of="mailer"):
            self._shop()
            self._read_and_judge()
            self.as_person(self._decide)

    def _day(self):
        self.newest += self.chance.randint(0, 4)
        self._shop()
        for _ in range(self.chance.randint(1, 3)):
            self._read_and_judge()
            self.wait(self.chance.choice(PAUSES))
            self._decide()
        self.wait(DAY - self.time % DAY)

    def _shop(self):
        if self.newest and self._fault(0.4, "a price changes", of="shop"):
            self.prices[self.chance.randint(max(self.newest - 5, 1), self.newest)] = self.chance.choice([10, 20])
        if self.chance.random() < 0.1:
            self.newest += 1
            self.free.add(self.newest)
        if self._fault(0.03, "orders are discarded", of="shop"):
            self.discarded = self.chance.randint(self.discarded, self.newest)

    def _read_and_judge(self):
        source, before = self.chance.choice(SOURCES), self.faults.copy()
        error = self.run(source)
        was_disturbed = any(fault.startswith(("mailer", "commit", "API")) for fault in self.faults - before)
        if isinstance(error, ShopIsDown) and not was_disturbed:
            self.judge.check_gap(source)
        self.judge.check()

    def _decide(self):
        """People decide at any moment, and are often wrong."""
        for review in self.reviews():
            choices = [[self.confirm], [self.write_off], [self.retry], *[[self.retry, self.approve]] * 3, *[[]] * 4]
            for decide in self.chance.choice(choices):
                with suppress(Refused):
                    decide(review)
                    self.counts["decisions"] += 1
                    self.note(f"{decide.__name__}: {review.effect.key if review.effect else 'a gap'}")

    def _decide_with_care(self, review):
        """A request from before the calm may still be waiting, or be approved."""
        with suppress(Refused):
            super()._decide_with_care(review)
