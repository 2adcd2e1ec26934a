"""Times `daybook run` beside a plain script and the packaged peers, as whole processes on one sandbox.

python -m tests.benchmarks.job [--peers] [--repeats N] [CASE...]
"""

import argparse
import sqlite3
import statistics
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from daybook.sandbox import GitHub, Slack
from tests.benchmarks.bench import LATENCY, Bench
from tests.benchmarks.peers import PEERS


def first_run(bench, briefs=1, **options):
    bench.apply(briefs, **options)
    timing = bench.daybook("run")
    assert sum(not post.thread_ts for post in bench.slack.posts) == briefs
    with closing(sqlite3.connect(bench.folder / "home" / "daybook.sqlite3")) as ledger:
        [(stored,)] = ledger.execute("SELECT COUNT(*) FROM ledger_item")
    assert stored >= sum(len(channel.timeline) for channel in bench.channels)
    return timing


def beside_the_others(bench, peers, threads):
    return {"script": bench.script()} | {name: bench.peer(name, threads) for name in peers}


def day(bench, peers):
    bench.add_channels(2, 70, threads=7)
    return beside_the_others(bench, peers, threads=True) | {"daybook": first_run(bench)}


def day_with_github(bench, peers):
    bench.add_channels(2, 70, threads=7)
    bench.add_pulls(1, 25)
    return {"daybook": first_run(bench, also=["github:acme/repo0"])}


def catch_up(bench, peers):
    bench.add_channels(20, 2000)
    return beside_the_others(bench, peers, threads=False) | {"daybook": first_run(bench)}


def catch_up_all_lines(bench, peers):
    bench.add_channels(20, 2000)
    return {"daybook": first_run(bench, include="all")}


def catch_up_times_ten(bench, peers):
    bench.add_channels(20, 20_000)
    return {"daybook": first_run(bench)}


def team(bench, peers):
    bench.add_channels(20, 70, threads=3)
    return {"script": bench.script(), "daybook": first_run(bench, briefs=50)}


def second_day(bench, peers):
    """The rescan needs 3 pages a channel; with 14 new threads and the destination, the floor is 21 reads."""
    bench.add_channels(2, 30 * 70, threads=30 * 7, hours=30 * 24 - 1)
    first_run(bench)
    for channel in bench.channels:
        bench.chat(channel, 70, 7, hours=0.0001)
    return {"daybook": bench.daybook("run", "--extra", "b0")}


def thousand_pulls(bench, peers):
    bench.add_pulls(1, 1000)
    return {"daybook": first_run(bench, also=["github:acme/repo0"])}


def organisation(bench, peers):
    bench.add_pulls(40, 150)
    return {"daybook": first_run(bench, also=["github:acme/*"])}


def huge_channel(bench, peers):
    bench.add_channels(1, 100_000)
    return {"script": bench.script(), "daybook": first_run(bench)}


def many_threads(bench, peers):
    bench.add_channels(2, 2000, threads=1500)
    return {"daybook": first_run(bench)}


def quiet_sources(bench, peers):
    bench.add_channels(300, 0)
    return {"script": bench.script(), "daybook": first_run(bench)}


def ten_thousand_lines(bench, peers):
    """A second brief on channels that are stored already, so that deciding and composing stand out."""
    bench.add_channels(5, 2000)
    first_run(bench)
    bench.slack.posts.clear()
    bench.apply(briefs=2, include="all")
    return {"daybook": bench.daybook("run", "b1")}


def help_text(bench, peers):
    return {"daybook": bench.daybook("--help")}


CASES = {
    case.__name__: case
    for case in (
        *(day, day_with_github, catch_up, catch_up_all_lines, catch_up_times_ten, team, second_day),
        *(thousand_pulls, organisation, huge_channel, many_threads, quiet_sources, ten_thousand_lines, help_text),
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--peers", action="store_true", help="install and time the packaged readers too")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    peers = PEERS if options.peers else ()
    print(f"{'case':22}{'who':12}{'median s':>9}{'MB':>6}{'requests':>10}{'reads':>7}")
    for name in options.cases or CASES:
        timings = defaultdict(list)
        for _ in range(options.repeats):
            with (
                tempfile.TemporaryDirectory() as folder,
                Slack(latency=LATENCY) as slack,
                GitHub(latency=LATENCY) as github,
            ):
                for who, timing in CASES[name](Bench(Path(folder), slack, github), peers).items():
                    timings[who].append((timing.seconds, timing.megabytes, timing.requests, timing.reads))
        for who, rows in timings.items():
            seconds, megabytes, requests, reads = map(statistics.median, zip(*rows, strict=True))
            print(f"{name:22}{who:12}{seconds:9.2f}{megabytes:6.0f}{requests:10.0f}{reads:7.0f}", flush=True)


if __name__ == "__main__":
    main()
