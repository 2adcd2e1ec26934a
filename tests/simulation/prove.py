"""Live through worlds until the figures are reached: `python -m tests.simulation.prove --help`."""

import argparse
import logging
import multiprocessing
import os
import sys
import time
import traceback
from collections import Counter
from importlib import import_module

import django

WORLDS = {"briefs": "tests.simulation.world", "jobs": "tests.simulation.jobs.world"}
COUNTED = {"briefs": ("items", "posts", "decisions", "edits", "visits"), "jobs": ("orders", "requests", "decisions")}


def options():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation.prove")
    parser.add_argument("--jobs", dest="kind", action="store_const", const="jobs", default="briefs", help="not briefs")
    parser.add_argument("--days", type=int, default=10_000, help="simulate at least so many")
    parser.add_argument("--faults", type=int, default=5_000, help="and at least so many faults")
    parser.add_argument("--seconds", type=int, help="or else start no world after this long")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, help="only this world, with its whole trace")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    return parser.parse_args()


def worker(kind, seeds, results):
    """Each has a database of its own."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    logging.disable()
    from django.db import connection

    name = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
    try:
        for seed in iter(seeds.get, None):
            world, failure = import_module(WORLDS[kind]).World(seed), ""
            try:
                world.live()
            except Exception, SystemExit:
                failure = traceback.format_exc()
            results.put((world.counts, world.faults, world.trace, failure))
    finally:
        connection.creation.destroy_test_db(name, verbosity=0)


def main():
    given, began, context = options(), time.monotonic(), multiprocessing.get_context("spawn")
    is_one = given.seed is not None
    seeds, results, counts, faults = context.Queue(), context.Queue(), Counter(), Counter()
    processes = 1 if is_one else given.processes
    workers = [context.Process(target=worker, args=(given.kind, seeds, results)) for _ in range(processes)]
    first = seed = given.seed if is_one else given.first
    for process in workers:
        process.start()
        seeds.put(seed)
        seed += 1
    while counts["worlds"] < seed - first:
        own_counts, own_faults, trace, failure = results.get(timeout=1800)
        counts.update(own_counts, worlds=1, failures=bool(failure))
        faults.update(own_faults)
        print(*(trace if is_one else ()), failure, sep="\n", end="", flush=True)
        if not counts["worlds"] % 10:
            print(f"So far {counts['days']:,} days and {faults.total():,} faults", flush=True)
        is_short = counts["days"] < given.days or faults.total() < given.faults
        in_time = not given.seconds or time.monotonic() - began < given.seconds
        goes_on = is_short and in_time and not is_one
        seeds.put(seed if goes_on else None)
        seed += goes_on
    for process in workers:
        process.join()
    for fault, count in sorted(faults.items()):
        print(f"{count:7,} {fault}")
    totals = ", ".join(f"{counts[name]:,} {name}" for name in (*COUNTED[given.kind], "failures"))
    print(
        f"Seeds {first} to {seed - 1}: {counts['days']:,} days, {faults.total():,} faults, {totals}, "
        f"{time.monotonic() - began:.0f} s"
    )
    return bool(counts["failures"])


if __name__ == "__main__":
    sys.exit(main())
