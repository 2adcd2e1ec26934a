"""Real servers, in real time, judged by what the sandbox received."""

import os
import resource
import signal
import sys
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection

from briefs.models import Brief, Edition
from ledger import clock
from tests.daybook.workers import postgres
from tests.daybook.workers.processes import Server, command, environment, until
from tests.driver import Daybook

pytestmark = [pytest.mark.processes, pytest.mark.skipif(sys.platform != "linux", reason="they read /proc")]

RARELY = "0 0 29 2 *"  # the tests bring the slots on themselves


@pytest.fixture
def daybook(transactional_db, slack, tmp_path):
    return Daybook(slack, None, tmp_path)


@pytest.fixture
def env(daybook, slack, tmp_path):
    """For processes that share the test's database."""
    env = environment(tmp_path, SLACK_API_URL=slack.url, SLACK_BOT_TOKEN=slack.token, DAYBOOK_METRICS_TOKEN="abc")
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        (tmp_path / "daybook.sqlite3").symlink_to(name)
        return env
    return env | {"DATABASE_URL": urlsplit(os.environ["TEST_DATABASE_URL"])._replace(path=f"/{name}").geturl()}


@pytest.fixture
def start(env, tmp_path):
    servers = []

    def start(role="serve", **variables):
        servers.append(Server(env | variables, tmp_path / f"{len(servers)}.log", role))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        print(server.log.read_text())


@pytest.fixture
def private_postgres():
    if connection.vendor != "sqlite":
        pytest.skip("it brings its own PostgreSQL, so the run on SQLite covers it")
    if not postgres.PROGRAMS and not os.environ.get("CI"):
        pytest.skip("PostgreSQL is not installed")
    server = postgres.Postgres()
    yield server
    server.remove()


def bring_slot():
    Brief.objects.update(next_slot=clock.now())


def confirmed():
    return Edition.objects.filter(state="confirmed").count()


def test_killed_workers_cluster_and_supervisor_lose_nothing_and_repeat_nothing(daybook, slack, support, start):
    daybook.follow_all(support, schedule=RARELY)
    server = start()
    until(server.is_healthy)

    def kill_workers():
        for pid in server.family(server.started("cluster")[-1]):
            os.kill(pid, signal.SIGKILL)

    slack.say(support, "first memo", ago=5)
    slack.on("chat.postMessage").after(kill_workers)
    bring_slot()
    until(lambda: confirmed() == 1)
    assert daybook.edition() == ("confirmed", "read_back")

    slack.say(support, "second memo")
    reading = slack.on("conversations.history", lambda call: call.args["channel"] == support.id)
    reading.before(lambda: os.kill(server.started("cluster")[-1], signal.SIGKILL)).delay(2)
    bring_slot()
    until(lambda: confirmed() == 2)
    assert len(server.started("cluster")) == 3

    slack.say(support, "third memo")
    slack.on("chat.postMessage").after(server.process.kill).hang_up().apply()
    bring_slot()
    until(lambda: not server.family())
    start("worker")
    until(lambda: confirmed() == 3)

    assert [slack.times_posted(f"{nth} memo") for nth in ("first", "second", "third")] == [1, 1, 1]
    assert len(slack.posts_in(daybook.destination)) == 3
    assert "brief=ops run=" in server.log.read_text()
    assert "memo" not in server.log.read_text()


def test_a_frozen_cluster_is_replaced_and_a_stop_waits_for_the_post(daybook, slack, support, start):
    daybook.follow_all(support, schedule=RARELY)
    server = start(DAYBOOK_STALL_SECONDS="3")
    until(server.is_healthy)
    os.killpg(frozen := server.started("cluster")[-1], signal.SIGSTOP)
    until(lambda: server.started("cluster")[-1] != frozen)
    assert not server.family(frozen)

    slack.say(support, "last memo", ago=5)
    slack.on("chat.postMessage").after(server.process.terminate).delay(1.5)
    bring_slot()

    assert server.process.wait(60) == 0
    assert daybook.edition() == ("confirmed", "response")
    until(lambda: not server.family())
    assert "Traceback" not in server.log.read_text()


def test_under_nohup_it_outlives_the_terminal(daybook, slack, support, start):
    daybook.follow_all(support, schedule=RARELY)
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    server = start()
    signal.signal(signal.SIGHUP, usual)
    until(server.is_healthy)
    server.process.send_signal(signal.SIGHUP)
    bring_slot()
    until(lambda: server.is_healthy() and confirmed())
    assert "Stopping" not in server.log.read_text()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's disk is not the server's")
def test_work_resumes_after_a_full_disk(daybook, slack, support, start):
    daybook.follow_all(support, schedule=RARELY)
    server = start(DAYBOOK_STALL_SECONDS="3")
    until(server.is_healthy)

    def limit_files(size):
        for pid in server.family():
            with suppress(ProcessLookupError):
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    slack.say(support, "the walrus memo", ago=5)
    slack.on("chat.postMessage").after(lambda: limit_files(0))
    bring_slot()
    until(lambda: not server.is_healthy())
    limit_files(resource.RLIM_INFINITY)

    until(lambda: server.is_healthy() and confirmed())
    assert slack.times_posted("the walrus memo") == 1


def test_children_are_replaced_while_the_log_is_on_a_full_disk(daybook, slack, support, env):
    daybook.follow_all(support, schedule=RARELY)
    slack.say(support, "the walrus memo", ago=5)
    with open("/dev/full", "w") as full:
        server = Server(env | {"PYTHONUNBUFFERED": ""}, daybook.folder / "log", errors=full)
    try:
        until(server.is_healthy)
        first = server.family(server.process.pid)
        for pid in first:
            os.kill(pid, signal.SIGKILL)
        until(lambda: set(first).isdisjoint(server.family()) and server.is_healthy())
        bring_slot()
        until(confirmed)
    finally:
        server.kill()
    assert slack.times_posted("the walrus memo") == 1


def test_two_servers_moved_to_postgresql_outlast_its_crash(daybook, slack, support, env, start, private_postgres):
    slugs, sources = ["a", "b", "c", "d"], [{"from": f"slack:{support.id}", "include": "all"}]
    channels = [slack.add_channel(slug) for slug in slugs]
    daybook.apply(*({"slug": s, "destination": f"slack:#{s}", "schedule": RARELY, "sources": sources} for s in slugs))
    slack.say(support, "before the move", ago=60)
    assert daybook.run("--extra", *slugs) == 0
    backup = daybook.folder / "backup"
    assert daybook("backup", backup).status == 0

    private_postgres.start()
    moved = {"DATABASE_URL": private_postgres.url, "DAYBOOK_SECRET_KEY": "the same on both"}
    assert command(env | moved, "restore", backup).returncode == 0
    servers = [start(**moved), start(**moved)]

    def ask(sql):
        with psycopg.connect(private_postgres.url) as database:
            return database.execute(sql).fetchone()[0]

    until(lambda: ask("SELECT count(*) FROM daybook_node") == 2)
    crashed = threading.Event()
    slack.say(support, "after the move")
    all_in_flight = threading.Barrier(4, lambda: (private_postgres.crash(), crashed.set()), timeout=60)
    slack.on("chat.postMessage", times=4).after(all_in_flight.wait)
    ask("UPDATE ledger_job SET next_slot = now() RETURNING 1")
    assert crashed.wait(60)
    until(lambda: servers[0].get("/healthz")[0] == 503)
    private_postgres.start()

    until(lambda: ask("SELECT count(*) FROM briefs_edition WHERE state = 'confirmed'") == 8)
    assert [len(slack.posts_in(channel)) for channel in channels] == [2, 2, 2, 2]
    assert slack.times_posted("before the move") == slack.times_posted("after the move") == 4
    until(lambda: all(server.is_healthy() for server in servers))
    until(lambda: 'api_calls_total{service="slack"}' in servers[1].get("/metrics", Authorization="Bearer abc")[1])
