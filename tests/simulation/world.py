"""One seeded world: some weeks of faults, and then a calm in which everything must settle."""

import math
from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

from django.db import connection
from django.db.models import Min

from briefs.models import Brief
from daybook.workers import housekeeping
from tests.driver import DAY, HOUR, MINUTE
from tests.simulation import advice, channels, edits, faults, judge, judge_erasing, people, talk
from tests.simulation.record import Broken, posts
from tests.simulation.stage import MEMBER_IDS, Stage

MOST_AT_ONCE = 3  # processes
TRACE = 40


class World(Stage):
    def __init__(self, seed, days=90, second_opinion=True):
        self.random = Random(seed)
        super().__init__(datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=self.random.uniform(0, 365)))
        self.seed, self.days, self.second_opinion = seed, days, second_opinion
        self.counts, self.faults = Counter(), Counter()
        self.timers, self.switched, self.running, self.is_calm = [], set(), 0, False
        self.options, self.awaits_restore = {}, False  # options by slug and source

    def live(self):
        with self:
            began = self.time
            try:
                self._furnish()
                self._storm(began + self.days * DAY)
                self._calm()
            except Exception as failure:
                failure.add_note("\n".join([f"On {connection.vendor}, seed {self.seed}:", *self.trace[-TRACE:]]))
                raise
            self.counts.update(days=int((self.time - began) / DAY), posts=len(posts(self)), items=len(self.record.said))
        return self

    def _furnish(self):
        random, slack = self.random, self.slack
        self.has_github, self.has_private, self.changes_includes = (random.random() < p for p in (0.35, 0.45, 0.3))
        self.channels = ["#one"] + ["#two"] * (self.has_private or random.random() < 0.4)
        self.channels += ["#alerts"] * (random.random() < 0.3)
        self.sources = self.channels + ["acme/api"] * self.has_github
        self.destinations = ["slack:#daily", "slack:#other"] + ["github:acme/ops#1"] * 2 * self.has_github
        for name in ("one", "two", "alerts", "daily", "other"):
            slack.add_channel(name)
        if self.has_private:
            self.destinations += [f"slack:{place}" for place in ("#two", *MEMBER_IDS.values())]
            channels.set_readers(self, "#two", channels.some_members(self) | {MEMBER_IDS["ana"]})
        self.keep_text_for(random.choice([2, 10, 90]))
        self.github.add_repository("acme/api")
        self.github.open_issue(self.github.add_repository("acme/ops"), "Daily brief")
        slack.history_lag = self.github.comment_lag = 1e-6  # at zero, what is lagging would show at once
        slack.page_cap, slack.drops_metadata = random.choice([999, 999, 12]), random.random() < 0.3
        if random.random() < 0.25:
            slack.retention, self.declared_retention = 7 * DAY, random.choice([7, 7, None])
        self.latency = random.choice([0.05, 0.05, 1, 6])  # slow sources are read ahead of a slot, and in steps
        self.cron_share = random.choice([0, 0.1, 1])
        for days_ago in (70, 45, 20, 3, 0.5):
            talk.say(self, "#one", "urgent", ago=days_ago * DAY)
        self.note(f"text is kept for {self.keep_days} days, and by Slack for {7 if slack.retention else 'all'}")
        advice.install(self)
        edits.create_briefs(self)
        if random.random() < 0.5:
            self.later(random.uniform(0, self.days * 0.8) * DAY, lambda: faults.back_up(self))

    def _storm(self, until):
        random = self.random
        while self.time < until:
            if random.random() < 0.06:
                days = random.choice([1, 2, 4, 9, 16, 35])
                self.struck("downtime", f"for {days} days")
                self.pass_time(days * DAY)
            self.pass_time(self._until_slot() - 5 * MINUTE)
            if random.random() < 0.15:
                self.process()  # early
            while random.random() < 0.45:
                random.choice(faults.BEFORE_A_WAKE)(self)
            self.pass_time(5 * MINUTE + random.choice([0.2, 0.2, 5, 5, 3 * MINUTE, 2 * HOUR]))
            self._wake()
            while random.random() < 0.55:
                self.pass_time(random.choice([1, MINUTE, HOUR]))
                people.act(self)
                if random.random() < 0.3:
                    self._wake()
            if random.random() < 0.1:
                judge.so_far(self)
                self.erase()
                judge_erasing.database(self)

    def _until_slot(self):
        slot = Brief.objects.filter(paused=False, archived=False).aggregate(first=Min("next_slot"))["first"]
        return (slot - self.now()).total_seconds() if slot else DAY

    def _wake(self):
        self.process()
        for pause in (10, 100):
            self.pass_time(pause)
            if self.random.random() < 0.7 and self.is_pressing():
                self.process()

    def process(self):
        """One `daybook run`, or one worker until it is idle."""
        random = self.random
        is_cron, is_extra = random.random() < self.cron_share, random.random() < 0.02 and not self.is_calm
        is_spared = self.is_calm or self.running >= MOST_AT_ONCE - 1 or random.random() < 0.65

        def work():
            self.cron(is_extra) if is_cron or is_extra else self.work()
            housekeeping.run()

        self.running, self.running_since = self.running + 1, min(self.running_since, self.time)
        self.note("an extra run" if is_extra else "daybook run" if is_cron else "a worker")
        self.tap.as_process(work, None if is_spared else faults.Interruption.some(self))
        self.running -= 1
        if not self.running:
            self.running_since = math.inf

    def pass_time(self, seconds):
        """People go on talking, and conditions end."""
        until = self.time + seconds
        while self.time < until:
            quiet = self.random.expovariate(1.2 * len(self.sources) / DAY)
            self.wait(min(quiet, until - self.time))
            if self.time < until and not self.is_calm:
                talk.chatter(self)
            self._ring(self.time)
        if self.random.random() < 0.3:
            self.slack.apply_held()
            self.github.apply_held()

    def later(self, seconds, action, between_processes=False):
        self.timers.append((self.time + seconds, action, between_processes))

    def _ring(self, until):
        while due := [timer for timer in self.timers if timer[0] <= until and not (timer[2] and self.running)]:
            self.timers.remove(due[0])
            due[0][1]()

    def struck(self, fault, detail=""):
        self.faults[fault] += 1
        self.note(f"{fault} {detail}")

    def _calm(self):
        self._ring(float("inf"))
        self.is_calm = True
        for service in (self.slack, self.github):
            service.heal()
            service.apply_held()
        self.note("the faults stop")
        edits.let_every_brief_tell_all(self)
        self._calm_days(1.5, 1)
        judge.so_far(self)
        judge.settled(self)
        for _ in range(3):  # a reply can be in doubt only once its post is not
            people.clear_queue(self)
            self._calm_days(0.01)
        self._calm_days(7.1, 1)  # the weekly sweep finds old threads that woke up
        people.clear_queue(self)
        self.keep_reviews()
        judge.at_the_end(self)
        self.erase()
        judge_erasing.database(self, is_settled=True)

    def _calm_days(self, *spans):
        for days in spans:
            self.pass_time(days * DAY)
            self.process()
            for _ in range(30):
                self.pass_time(100)
                if not self.is_pressing() and not judge.is_sweeping(self):
                    break
                self.process()
            else:
                raise Broken("Without any fault, the work does not end.")
