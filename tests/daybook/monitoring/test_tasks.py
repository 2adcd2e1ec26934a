"""The clock, the broker and the tasks, stepped by hand."""

import pytest
from django_q.signing import SignedPackage

from briefs.models import Brief
from daybook.models import Request
from daybook.monitoring import health
from daybook.workers import agenda, broker, housekeeping, page_tasks, queues, scheduler, tasks
from ledger import runs
from ledger.errors import Refused
from ledger.models import MACHINE
from tests.driver import DAY, HOUR, MINUTE


@pytest.fixture(autouse=True)
def no_polling(monkeypatch):
    monkeypatch.setattr(broker, "POLL_SECONDS", 0)


def take(node):
    """The row id and arguments of every task that this node is given."""
    taken = []
    while batch := broker.QueueBroker(node).dequeue():
        taken += [(pk, SignedPackage.loads(payload)["args"]) for pk, payload in batch]
    return taken


def work(node="here"):
    for pk, args in take(node):
        tasks.run(*args)
        broker.QueueBroker(node).acknowledge(pk)


def test_a_slot_becomes_a_task_and_a_post(daybook, slack, support):
    daybook.follow_all(support)
    clock = scheduler.Clock("here")
    clock.tick()
    work()
    assert not agenda.is_pressing(frozenset(agenda.WORK))
    daybook.wait(DAY)
    slack.say(support, "on time", ago=HOUR)
    clock.tick()
    work()
    assert slack.times_posted("on time") == 1


def test_a_clock_that_cannot_hand_out_work_is_not_healthy_and_still_keeps_house(daybook, monkeypatch):
    monkeypatch.setattr(agenda, "claim_due", lambda names: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        scheduler.Clock("here").tick()
    assert broker.waiting() == {"housekeeping"}
    work()
    assert health.is_stalled()


def test_slow_reads_leave_workers_for_posts_new_runs_and_heartbeats(daybook):
    for number in range(10):
        broker.enqueue(queues.READ, "read", number)
    for queue in (queues.POST, queues.START):
        broker.enqueue(queue, queue.name)
    broker.enqueue(queues.BEAT, "beat", node="here")
    assert [args[0] for _, args in take("here")] == [*["read"] * queues.READ.workers, "post", "start", "beat"]


def test_nodes_share_work_but_not_heartbeats(daybook):
    broker.enqueue(queues.BEAT, "beat", node="here")
    broker.enqueue(queues.POST, "post")
    assert [args for _, args in take("there")] == [("post",)]
    assert [args for _, args in take("here")] == [("beat",)]
    broker.give_back("there")
    assert [args for _, args in take("here")] == [("post",)]


def test_a_task_that_never_ends_frees_its_place(daybook):
    broker.enqueue(queues.HOUSEKEEPING, "first")
    broker.enqueue(queues.HOUSEKEEPING, "second")
    assert len(take("here")) == 1
    daybook.wait(4 * MINUTE)
    broker.drop_abandoned()
    assert [args for _, args in take("here")] == [("second",)]


def test_the_queue_does_not_grow_while_no_worker_takes_from_it(daybook, support):
    daybook.follow_all(support)
    runs.open_extra(Brief.objects.get(), MACHINE)
    sizes = []
    for _ in range(5):
        scheduler.Clock("here").tick()
        sizes.append(broker.OrmQ.objects.count())
        daybook.wait(2 * MINUTE)
    assert sizes[1] == sizes[-1]


def test_healthz_passes_only_while_heartbeats_come_back(daybook, client):
    scheduler.Clock("here").tick()
    assert client.get("/healthz").status_code == 503
    work()
    assert client.get("/healthz", headers={"Host": "any.name"}).status_code == 200
    daybook.wait(MINUTE)
    assert client.get("/healthz").status_code == 503


def test_a_node_with_another_key_is_refused(daybook, settings):
    health.beat("there")
    health.admit()
    settings.SECRET_KEY = "another"
    with pytest.raises(Refused, match="same DAYBOOK_SECRET_KEY"):
        health.admit()


def test_metrics_need_the_token(daybook, slack, support, client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.DAYBOOK_METRICS_TOKEN = "right"
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401
    daybook.apply(sources=["slack:#support", "slack:#gone"])
    daybook.run()
    daybook.wait(HOUR)
    page = client.get("/metrics", headers={"Authorization": "Bearer right"}).text
    values = {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in page.splitlines() if line[0] != "#"}
    assert values['daybook_bookmark_age_seconds{brief="ops",source="#support"}'] >= HOUR
    assert values['daybook_post_delay_seconds{brief="ops"}'] >= 5
    assert values['daybook_open_reviews{brief="ops",kind="coverage_gap"}'] == 1
    assert values['daybook_effects{state="confirmed"}'] == 1


def test_a_preview_is_for_its_asker_alone_and_is_soon_deleted(daybook, slack, support):
    slack.say(support, "the walrus memo", ago=HOUR)
    daybook.follow_all(support)
    ana, oli, brief = daybook.person("ana").user, daybook.person("oli").user, Brief.objects.get()
    asked = page_tasks.submit("preview", brief, ana)
    assert page_tasks.submit("preview", brief, ana) == asked
    assert page_tasks.result(asked, ana) == page_tasks.Pending()
    work()
    assert "the walrus memo" in str(page_tasks.result(asked, ana)["post"])
    assert isinstance(page_tasks.result(asked, oli), page_tasks.Failed)
    assert isinstance(page_tasks.result("no id", ana), page_tasks.Failed)
    daybook.wait(11 * MINUTE)
    housekeeping.run()
    assert not Request.objects.exists()


def test_the_doctors_findings_carry_cause_and_advice(daybook, slack):
    slack.dead_token, admin = True, daybook.person("root", "admin").user
    asked = page_tasks.submit("doctor", None, admin)
    work()
    [token] = page_tasks.result(asked, admin)["services"]
    assert token["trouble"]["cause"]
    assert token["trouble"]["advice"]
