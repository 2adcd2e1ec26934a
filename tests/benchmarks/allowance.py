"""Crowded slots in real time, against a Slack that allows 50 history and 50 reply calls in any minute. Linux only.

    python -m tests.benchmarks.allowance [CASE ...] [--scale FRACTION] [--ahead MINUTES]

The cases run side by side, and take about a quarter of an hour. Each begins with an edition made with no limit,
after which its sources get a day's news and are marked as read yesterday.
"""

import argparse
import random
import re
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import tomli_w

from daybook.sandbox import Slack
from tests.daybook.workers.processes import Server, command, environment

LATENCY, DAY, CRON_SECONDS, GIVE_UP = 0.05, 86400, 300, 900
LIMITS = {"conversations.history": 50, "conversations.replies": 50}


@dataclass(frozen=True)
class Case:
    briefs: int
    channels: int
    each: int  # channels that a brief follows
    door: str = "serve"
    a_day: int = 5  # messages in each channel
    days: int = 1
    threads: int = 0
    is_personal: bool = False


CASES = {
    "serve": Case(300, 100, 3),
    "cron": Case(300, 100, 3, door="cron"),
    "personal": Case(40, 30, 8, a_day=70, days=30, threads=100, is_personal=True),
    "too-many": Case(600, 400, 3, door="doctor", a_day=0),
}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--scale", type=float, default=1, help="of the briefs, channels and threads")
    parser.add_argument("--ahead", type=int, default=10, help="minutes before the slot that Daybook is started")
    options = parser.parse_args()

    def measure(name):
        with tempfile.TemporaryDirectory() as home, Slack() as slack:
            print(f"{name}: {Bench(CASES[name], options.scale, slack, Path(home)).run(options.ahead * 60)}", flush=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(measure, options.cases))


class Bench:
    def __init__(self, case, scale, slack, home):
        self.case, self.slack, self.home, self.random = case, slack, home, random.Random(1)
        self.threads, self.people = round(case.threads * scale), [slack.add_person(f"p{n}") for n in range(40)]
        self.env = environment(home, SLACK_API_URL=slack.url, SLACK_BOT_TOKEN=slack.token)
        self.sources = [slack.add_channel(f"source-{n}") for n in range(round(case.channels * scale))]
        self.briefs = [self.brief(number) for number in range(round(case.briefs * scale))]
        seconds = range(DAY * case.days, 0, -DAY // case.a_day) if case.a_day else []
        self.parents = [(source, self.say(source, ago)) for source in self.sources for ago in seconds]

    def brief(self, number):
        followed = [self.sources[(number + step * 7) % len(self.sources)] for step in range(self.case.each)]
        brief = {"slug": f"b{number}", "timezone": "UTC", "sources": sorted({f"slack:{one.id}" for one in followed})}
        if self.case.is_personal:
            person = self.people[number % len(self.people)]
            return brief | {"destination": f"slack:{person}", "reader": {"slack": person}}
        return brief | {"destination": f"slack:{self.slack.add_channel(f'brief-{number}').id}"}

    def say(self, source, ago, **options):
        number, reader = self.random.randrange(10_000), self.random.choice(self.people)
        text = f"<@{reader}> can you check change {number}?" if number % 10 == 0 else f"Change {number} is out."
        return self.slack.say(source, text, self.random.choice(self.people), ago=ago, **options)

    def apply(self, slot):
        schedule = f"{datetime.fromtimestamp(slot, UTC):%M %H} * * *"
        file = self.home / "briefs.toml"
        file.write_text(tomli_w.dumps({"brief": [brief | {"schedule": schedule} for brief in self.briefs]}))
        command(self.env, "apply", file, check=True)

    def run(self, ahead):
        self.apply(time.time() - 3 * 3600)
        if self.case.door == "doctor":
            return command(self.env, "doctor").stdout.partition("Slots\n")[2].strip()[:400]
        command(self.env, "run", check=True)
        for source in self.sources:
            self.slack.say(source, "Who has the key to the store room?", self.people[0])
        for source, parent in self.random.sample(self.parents, self.threads):
            self.say(source, 0, thread_ts=parent)
        slot = (time.time() + ahead + 90) // 60 * 60
        self.apply(slot)
        with closing(sqlite3.connect(next(self.home.glob("*.sqlite3")))) as database, database:
            database.execute("UPDATE ledger_source SET read_at = datetime(read_at, '-1 day')")
        self.slack.requests.clear()
        self.slack.posts.clear()
        self.slack.per_minute, self.slack.latency = LIMITS, LATENCY
        (self.serve if self.case.door == "serve" else self.cron)(slot - ahead, slot + GIVE_UP)
        return self.report(slot)

    def posted_at(self):
        return [call.at for call in self.slack.calls("chat.postMessage") if "thread_ts" not in call.args]

    def is_over(self, end):
        return len(self.posted_at()) >= len(self.briefs) or time.time() > end

    def serve(self, start, end):
        time.sleep(max(start - time.time(), 0))
        server = Server(self.env, self.home / "log", program=["manage.py"])
        try:
            while not self.is_over(end):
                time.sleep(2)
            time.sleep(2)
        finally:
            server.kill()

    def cron(self, start, end):
        while not self.is_over(end):
            time.sleep(max(start - time.time(), 0))
            command(self.env, "run")
            start += CRON_SECONDS

    def report(self, slot):
        times, posts = self.posted_at(), [post.words for post in self.slack.posts]
        footers = [found for words in posts if (found := re.search(r"Read \d+ sources? through (\d\d:\d\d)", words))]
        with closing(sqlite3.connect(next(self.home.glob("*.sqlite3")))) as database:
            [(reviews,)] = database.execute("SELECT count(*) FROM reconciliation_review")
        oldest, at = min((found[1] for found in footers), default="never"), datetime.fromtimestamp(slot, UTC)
        return (
            f"{len(times)} of {len(self.briefs)} posts, {min(times) - slot:.0f} s to {max(times) - slot:.0f} s after "
            f"{at:%H:%M}; {len(footers)} whole, {sum(found[1] >= f'{at:%H:%M}' for found in footers)} current, the "
            f"oldest read through {oldest}; {reviews} reviews; "
            + ", ".join(f"{len(self.slack.calls(method))} {method}" for method in LIMITS)
            + f", of which {len(self.slack.limited)} refused"
        )


if __name__ == "__main__":
    main()
