"""How long a sign-in, a press and an effect wait on SQLite while other processes catch up, judge and preview.

    python -m tests.benchmarks.waiting [--channels N] [--messages N] [--include all]

This process is the one that waits. It makes each through the code that the site, the listener and a job use, with a
password that is quick to check, since hashing is no wait.
A press is timed until it is stored, which is when Slack is told. With `--include all`, every message earns a line.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from statistics import median

from daybook.sandbox import GitHub, Slack
from tests.benchmarks.bench import LATENCY, Bench

PAUSE = 0.15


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
        acts = small_writes(bench)
        loads = {
            "nothing": lambda: time.sleep(3),
            "a catch-up": lambda: bench.daybook("run", "b0", "--extra"),
            "a preview": lambda: bench.daybook("run", "b1", "--dry-run"),
            "a stored backlog": lambda: bench.daybook("run", "b1", "--extra"),
        }
        for name, load in loads.items():
            began, waits = time.perf_counter(), during(load, acts)
            figures = [f"{act} {median(ms):.0f}/{max(ms):.0f}" for act, ms in waits.items()]
            print(f"Behind {name} ({time.perf_counter() - began:.1f} s), median/slowest ms: {', '.join(figures)}")


def small_writes(bench):
    """By name, each warmed up."""
    os.environ.update(bench.environment, DJANGO_SETTINGS_MODULE="daybook.settings.site", DATABASE_URL="")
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

    acts = {"sign-in": sign_in, "press": press, "effect": effect}
    for act in acts.values():
        act()
    return acts


def during(load, acts):
    """By act, the milliseconds that each took."""
    waits = {name: [] for name in acts}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(load)
        while not running.done():
            for name, act in acts.items():
                began = time.perf_counter()
                act()
                waits[name].append(1000 * (time.perf_counter() - began))
                time.sleep(PAUSE)
        running.result()
    return waits


if __name__ == "__main__":
    main()
