"""Times the site and the commands on a million items, a million effects and two years of editions. Linux only.

    python -m tests.benchmarks.scale [--database-url URL] [--keep FOLDER] [--rounds N] [PART...]

The URL is a superuser's, of an empty PostgreSQL database; NAME_timed and NAME_new come and go beside it.
With --keep, the ledger is filled once and serves for a day. What is timed is always a copy of it.
"""

import argparse
import copy
import json
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import tomli_w
from psycopg import sql

from daybook.sandbox import GitHub, Slack
from tests.benchmarks.bench import DAYBOOK, LATENCY, Bench
from tests.daybook.workers.processes import ROOT, Server, until

BRIEFS, SOURCES, DAILY = 100, 200, 1  # the daily run is that of brief b1, which has two sources
DAYS_WITH_TEXT = 89  # after the filler
PAGE_LIMIT_MS, SLOWEST_SHOWN = 100, 12
ERASING_IS_DUE = "from daybook.models import PeriodicTask; PeriodicTask.objects.filter(name='erasing').delete()"
DAYS_WERE_ERASED = (
    f"from ledger.models import Event; assert Event.objects.filter(detail__count=7).count() >= {SOURCES * 646}"
)
ASK_FOR_A_RUN = (
    "import sys; from ledger import models, runs;"
    "runs.open_extra(models.Job.objects.get(slug=sys.argv[1]), models.MACHINE)"
)


class Site:
    """One installation, on the benchmark's sandbox."""

    def __init__(self, bench, home, url):
        self.bench, self.home = bench, home
        self.env = bench.environment | {"DAYBOOK_HOME": str(home), "DATABASE_URL": url}
        self.env["DAYBOOK_METRICS_TOKEN"] = "for-the-benchmark"
        self.python_env = self.env | {"DJANGO_SETTINGS_MODULE": "daybook.settings.site"}

    def daybook(self, *args):
        """Its seconds. Status 3 says that something needs a person, as it does in this ledger."""
        began = time.perf_counter()
        done = subprocess.run([DAYBOOK, *args], env=self.env, capture_output=True, text=True)
        assert done.returncode in ((0,) if args[0] == "verify" else (0, 3)), (args, done.stdout[-2000:], done.stderr)
        return time.perf_counter() - began

    def python(self, *args):
        subprocess.run([sys.executable, *args], env=self.python_env, cwd=ROOT, check=True)

    def apply(self, briefs):
        # The latest slot has just passed, so none comes while the clock runs.
        shared = {"schedule": f"0 {datetime.now(UTC).hour} * * *", "timezone": "UTC", "watch": ["incident"]}
        (file := self.bench.folder / "briefs.toml").write_text(tomli_w.dumps({"defaults": shared, "brief": briefs}))
        self.daybook("apply", str(file))


def brief(slack, slug, team, channels):
    sources = [f"slack:{channel.id}" for channel in channels]
    return {"slug": slug, "team": team, "destination": f"slack:{slack.add_channel(slug).id}", "sources": sources}


def hundred_briefs(bench):
    """Every tenth has 50 sources and most have 5. They are in ten teams, but for the last, which has its own."""
    bench.add_channels(SOURCES, 0)
    found = []
    for n in range(BRIEFS):
        count = 2 if n == DAILY else 5 if n % 10 else 50
        channels = [bench.channels[(2 * n + k) % SOURCES] for k in range(count)]
        found.append(brief(bench.slack, f"b{n}", f"team{n // 10}" if n < BRIEFS - 1 else "team99", channels))
    return found


def fill(site, briefs):
    if not (mark := site.home / "filled").exists():
        began = time.perf_counter()
        site.apply(briefs)
        site.daybook("run")
        site.python("-m", "tests.benchmarks.scale_filler")
        code = {"slug": "code", "team": "team0", "sources": ["github:acme/*"], "destination": "slack:#code"}
        site.apply([code])
        site.daybook("run", "code")
        site.python("-c", "from tests.benchmarks import scale_filler; scale_filler.beyond_slack()")
        mark.touch()
        print(f"filled in {time.perf_counter() - began:.0f} s", flush=True)


@contextmanager
def beside(bench, url, name, original=None):
    """A copy of the original, or a new installation, for as long as the block lasts."""
    home = bench.folder / name
    if original:
        shutil.copytree(original.home, home)
    if not url:
        yield Site(bench, home, "")
        return
    parts = urlsplit(url)
    own, template = (
        sql.Identifier(f"{parts.path[1:]}_{name}"),
        sql.Identifier(parts.path[1:] if original else "template0"),
    )
    drop = sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(own)
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(drop)
        server.execute(sql.SQL("CREATE DATABASE {} TEMPLATE {} STRATEGY FILE_COPY").format(own, template))
        try:
            yield Site(bench, home, parts._replace(path=f"{parts.path}_{name}").geturl())
        finally:
            server.execute(drop)


def time_commands(site):
    link = f"{site.bench.slack.team_url}archives/{site.bench.channels[0].id}/p"
    first = "from ledger.models import Item; print(Item.objects.earliest('pk').remote_id.replace('.', ''))"
    ts = subprocess.check_output([sys.executable, "-c", with_django(first)], env=site.python_env, text=True).strip()
    for args, limit in [
        (["status"], 1),
        (["status", "--json"], 1),
        (["explain", "b0", link + ts], 1),
        (["verify"], 30),
    ]:
        seconds = statistics.median(site.daybook(*args) for _ in range(5 if limit == 1 else 1))
        print(f"{' '.join(args[:2]):16}{seconds:6.2f} s (limit {limit} s)", flush=True)


def with_django(code):
    return f"import django; django.setup(); {code}"


def time_daily_run(site, new, daily):
    """Each run finds 140 new messages and 14 threads. It also erases a day's text of every source."""
    bench, seconds = site.bench, {site: [], new: []}
    new.apply([daily])
    for day in range(1, 7):
        for channel in bench.channels[2 * DAILY : 2 * DAILY + 2]:
            bench.chat(channel, 70, 7, hours=0.0001)
        for each in seconds:
            each.python("-c", with_django(ERASING_IS_DUE))
            each.env["DAYBOOK_KEEP_TEXT_DAYS"] = str(DAYS_WITH_TEXT - day)
            posts = len(bench.slack.posts)
            seconds[each].append(each.daybook("run", "--extra", daily["slug"]))
            assert len(bench.slack.posts) > posts
            for post in bench.slack.posts[posts:]:  # or the other installation would adopt it
                bench.slack.delete(post.channel, post.ts)
    site.python("-c", with_django(DAYS_WERE_ERASED))
    full, empty = (statistics.median(found[1:]) for found in seconds.values())
    print(f"daily run       {full:6.2f} s, and {empty:.2f} s on a new database: {full / empty:.2f}x (limit 1.2x)")


def catch_up(site, busy, stop):
    """One after another, each of 20 new channels that have the busy one's messages. Returns the seconds of each.

    `daybook run` and the server's own workers take turns at them.
    """
    slack, seconds = site.bench.slack, []
    while not stop.is_set():
        slug, channels = f"catch-up{len(seconds)}", [copy.copy(busy) for _ in range(20)]
        for n, channel in enumerate(channels):
            channel.id, channel.name = f"C9{len(seconds):05d}{n:04d}", f"{slug}-{n}"
            slack.channels[channel.id] = channel
        site.apply([made := brief(slack, slug, "team0", channels)])
        seconds.append(by_the_workers(site, made) if len(seconds) % 2 else site.daybook("run", slug))
    return seconds


def by_the_workers(site, made):
    began = time.perf_counter()
    site.python("-c", with_django(ASK_FOR_A_RUN), made["slug"])
    until(lambda: site.bench.slack.posts_in(made["destination"].removeprefix("slack:")), seconds=120)
    return time.perf_counter() - began


def time_pages(site, rounds, every_page):
    site.bench.add_channels(1, 5000)
    server = Server(site.env, site.bench.folder / "log", program=["manage.py"])
    command = [sys.executable, "-m", "tests.benchmarks.scale_pages", str(server.port)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    try:
        until(server.is_healthy)
        with subprocess.Popen(command, env=site.python_env, cwd=ROOT, **pipes) as visitor, ThreadPoolExecutor() as pool:

            def visit(times):
                print(times, file=visitor.stdin, flush=True)
                answer = visitor.stdout.readline()
                assert answer, server.log.read_text()[-4000:]
                return json.loads(answer)

            visit(1)  # the web workers load their templates
            report("idle", visit(rounds), every_page)
            writing = pool.submit(catch_up, site, site.bench.channels[-1], stop := threading.Event())
            try:
                report("while a catch-up writes", visit(rounds), every_page)
            finally:
                stop.set()
            runs = writing.result()
            print(f"{len(runs)} catch-ups of 100,000 messages ran meanwhile, in {statistics.median(runs):.1f} s each")
    finally:
        server.kill()


def p95(seconds):
    return 1000 * sorted(seconds)[math.ceil(0.95 * len(seconds)) - 1]


def report(title, timings, every_page):
    ranked = sorted(timings, key=lambda page: p95(timings[page]), reverse=True)
    over = sum(p95(timings[page]) >= PAGE_LIMIT_MS for page in ranked)
    overall = p95([seconds for found in timings.values() for seconds in found])
    print(f"\n{title}: {over} of {len(ranked)} pages reach {PAGE_LIMIT_MS} ms at p95; all together, {overall:.0f} ms")
    print(f"{'p95 ms':>8}{'median':>8}")
    for page in ranked if every_page else ranked[:SLOWEST_SHOWN]:
        print(f"{p95(timings[page]):8.0f}{1000 * statistics.median(timings[page]):8.0f}  {page[:90]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="fill, commands, daily or pages; all by default")
    parser.add_argument("--database-url", default="")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--rounds", type=int, default=40, help="requests for each page, idle and busy")
    parser.add_argument("--every-page", action="store_true", help="list them all, not only the slowest")
    options = parser.parse_args()
    url, parts = options.database_url, options.parts or ["commands", "daily", "pages"]
    with tempfile.TemporaryDirectory() as folder, Slack(latency=LATENCY) as slack, GitHub() as github:
        bench = Bench(Path(folder), slack, github)
        briefs = hundred_briefs(bench)
        slack.add_channel("code")
        bench.add_pulls(20, 1000)
        kept = Site(bench, (options.keep or bench.folder).absolute() / ("postgresql" if url else "sqlite"), url)
        fill(kept, briefs)
        if parts == ["fill"]:
            return
        with beside(bench, url, "timed", kept) as site:
            if "commands" in parts:
                time_commands(site)
            if "daily" in parts:
                with beside(bench, url, "new") as new:
                    time_daily_run(site, new, briefs[DAILY])
            if "pages" in parts:
                time_pages(site, options.rounds, options.every_page)


if __name__ == "__main__":
    main()
