"""What an effect costs in process, beside the bare commits that it cannot do without.

    python -m tests.benchmarks.effects [--effects 2000] [--behind 1000000] [--workers 8] [--dbos]

It uses a new SQLite database, or the empty PostgreSQL database in DATABASE_URL.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import tempfile
import time
from contextlib import contextmanager

import daybook
from tests.benchmarks import peers


def set_up(jobs):
    from daybook.jobs.local import set_up_django

    set_up_django()
    from daybook.config.jobs import JobSpec, save
    from daybook.database import migrating
    from ledger.models import MACHINE

    migrating.ensure()
    return [save(JobSpec(slug=slug, team="bench"), MACHINE) for slug in jobs]


def cpu_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@contextmanager
def timed(what, count):
    wall, cpu = time.perf_counter(), cpu_seconds()
    yield
    wall, cpu = (time.perf_counter() - wall) / count, (cpu_seconds() - cpu) / count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{what:<44}{wall * 1000:7.3f} ms{cpu * 1000:7.3f} ms of CPU{1 / wall:8,.0f} a second{peak:5} MB", flush=True)


def bare_commits(count):
    """Three for each effect, of one row each, through the database's own driver and with Daybook's settings."""
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE IF NOT EXISTS bare (n integer)")
    raw = connection.connection.cursor()
    with timed("three bare commits", count):
        for _ in range(3 * count):
            raw.execute("INSERT INTO bare VALUES (1)")


def mail(job, name, count, advance=True, find=None):
    with daybook.run(job) as run, run.source(name, start=0) as orders:
        for order in range(count):
            effect = orders.effect(f"{name}/{order}", lambda key: key, find=find, payload={"order": order})
            assert effect.state == "confirmed"
            if advance:
                orders.advance(order)


def measure(name, count):
    bare_commits(min(count, 2000))
    with timed("a new effect with its advance", count):
        mail("bench", name, count)
    with timed("the same with a find", count):
        mail("bench", f"{name}-found", count, find=lambda key: None)
    with timed("a settled key", count):
        mail("bench", name, count, advance=False)
    with timed("a settled key with its advance", count):
        mail("bench", name, count)


def fill(job, count):
    """Confirmed effects with their attempts and events, written in bulk."""
    from django.db import connection
    from django.db.models import Max

    from ledger import bulk, clock
    from ledger.models import Effect
    from ledger.transactions import writing

    now, last = bulk.time_parameter(clock.now()), Effect.objects.aggregate(pk=Max("pk"))["pk"]
    shared = {"job_id": job.pk, "state": "confirmed", "evidence": "response", "payload": "{}", "entry_count": 0}
    shared |= dict.fromkeys(["target", "address", "trouble", "remote_id", "link"], "") | {"tries": 0}
    with writing(), connection.cursor() as cursor:
        bulk.insert(Effect, ["key", *shared], ((f"old/{n}", *shared.values()) for n in range(count)))
        cursor.execute(
            "INSERT INTO ledger_attempt (effect_id, job_id, name, is_retry, started_at, deadline, outcome, detail)"
            " SELECT id, job_id, key, FALSE, %s, %s, 'succeeded', '' FROM ledger_effect WHERE id > %s",
            [now, now, last],
        )
        cursor.execute(
            "INSERT INTO ledger_event (at, actor, door, job_id, subject_type, subject_id, action, reason, detail)"
            " SELECT %s, 'Daybook', 'worker', job_id, 'effect', id, state, '', '{}' FROM ledger_effect WHERE id > %s",
            [now, last],
        )


def together(jobs, count):
    from django.db import connection

    connection.close()
    label = f"{len(jobs)} workers on {len(set(jobs))} job(s)"
    with timed(label, count), multiprocessing.get_context("fork").Pool(len(jobs)) as pool:
        pool.starmap(mail, [(job, f"{label}/{n}", count // len(jobs)) for n, job in enumerate(jobs)])


def dbos_steps(home, count, workers):
    """On the same disk, or in a schema of its own in the same PostgreSQL database."""
    url = os.environ.get("DATABASE_URL", "").replace("postgres://", "postgresql://", 1)
    arguments = [url or f"sqlite:///{home}/dbos.sqlite", str(count), str(workers)]
    subprocess.run([peers.dbos_python(), "-I", peers.HERE / "run_dbos.py", *arguments], check=True, cwd=home)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--effects", type=int, default=2000, help="in each run; 100000 shows whether memory is level")
    parser.add_argument("--behind", type=int, default=0, help="measure again with this many effects stored")
    parser.add_argument("--workers", type=int, default=0, help="also measure this many processes at once")
    parser.add_argument("--dbos", action="store_true", help="also time as many steps of DBOS, which this installs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["DAYBOOK_HOME"] = home
        others = [f"bench-{n}" for n in range(options.workers)]
        job, *_ = set_up(["bench", *others])
        mail("bench", "warm-up", 20)
        measure("first", options.effects)
        if options.workers:
            together(["bench"] * options.workers, options.effects)
            together(others, options.effects)
        if options.dbos:
            dbos_steps(home, options.effects, options.workers)
        if options.behind:
            fill(job, options.behind)
            print(f"With {options.behind:,} more behind them:")
            measure("second", options.effects)


if __name__ == "__main__":
    main()
