"""How long a sign-in, a press and an effect wait on SQLite while other processes catch up, judge and preview.

    python -m tests.benchmarks.waiting [--channels N] [--messages N] [--include all]

A process of its own waits, since the stand-in Slack keeps this one busy. It makes each through the code that the
site, the listener and a job use, with a password that is quick to check, since hashing is no wait. A press is timed
until it is stored, which is when Slack is told. With `--include all`, every message earns a line.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from daybook.sandbox import GitHub, Slack
from tests.benchmarks.bench import LATENCY, Bench

PAUSE = 0.15
acts = {}  # by name, in the process that waits


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--channels", type=int, default=20)
    parser.add_argument("--messages", type=int, default=5000, help="in each channel")
    parser.add_argument("--include", default="attention")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Slack(latency=LATENCY) as slack, GitHub() as github:
        bench = Bench(Path(folder), slack, github)
        bench.add_channels(options.channels, options.messages)
        bench.apply(briefs=2, include=options.include)
        waiter = ProcessPoolExecutor(1, get_context("spawn"))
        names = waiter.submit(prepare, bench.environment).result()
        loads = {
            "nothing": lambda: time.sleep(3),
            "a catch-up": lambda: bench.daybook("run", "b0", "--extra"),
            "a preview": lambda: bench.daybook("run", "b1", "--dry-run"),
            "a stored backlog": lambda: bench.daybook("run", "b1", "--extra"),
        }
        for name, load in loads.items():
            began, waits = time.perf_counter(), during(load, waiter, names)
            figures = [f"{act} {median(ms):.0f}/{max(ms):.0f}" for act, ms in waits.items()]
            print(f"Behind {name} ({time.perf_counter() - began:.1f} s), median/slowest ms: {', '.join(figures)}")
        waiter.shutdown()


def prepare(environment):
    """Fill `acts`, warm each up, and return their names."""
    os.environ.update(environment, DJANGO_SETTINGS_MODULE="daybook.settings.site", DATABASE_URL="")
    import django

    django.setup()
    from django.conf import settings
    from django.contrib.auth.models import User
    from django.test import Client

    import daybook
    from briefs.connectors.slack.socket_mode import Press
    from daybook.config import jobs
    from daybook.slack_app import envelopes
    from ledger.models import MACHINE

    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    User.objects.create_superuser("ada", password="a long password")
    jobs.save(jobs.JobSpec(slug="mailer", team="mail"), MACHINE)
    run, keys = daybook.run("mailer").__enter__(), count()

    def sign_in():
        form = {"username": "ada", "password": "a long password"}
        assert Client(headers={"host": "localhost"}).post("/accounts/login/", form).status_code == 302

    def press():
        envelopes.store(str(next(keys)), Press("U0456789123", "menu"))

    def effect():
        run.effect(f"mail/{next(keys)}", lambda key: "sent")

    acts.update({"sign-in": sign_in, "press": press, "effect": effect})
    for act in acts.values():
        act()
    return list(acts)


def milliseconds(name):
    began = time.perf_counter()
    acts[name]()
    return 1000 * (time.perf_counter() - began)


def during(load, waiter, names):
    """By act, the milliseconds that each took."""
    waits = {name: [] for name in names}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(load)
        while not running.done():
            for name in names:
                waits[name].append(waiter.submit(milliseconds, name).result())
                time.sleep(PAUSE)
        running.result()
    return waits


if __name__ == "__main__":
    main()
