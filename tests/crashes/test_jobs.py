"""A job's run, through each door, is struck at its Nth point, for every N. `make test` takes every fifth crash."""

import os
from itertools import count

import pytest

from tests.simulation.jobs.stage import DOORS, Stage
from tests.simulation.tap import Crash

pytestmark = pytest.mark.django_db(transaction=True)
every_door = pytest.mark.parametrize("door", DOORS)
exhaustive = pytest.mark.skipif(not os.environ.get("TEST_EXHAUSTIVE"), reason="`make prove` runs it")
STRIDE = 1 if os.environ.get("TEST_EXHAUSTIVE") else 5

# A death between two of these leaves the same behind as one just after the first.
LASTING = ("answer", "response")


class Nth:
    """True at its Nth call, counted from 0."""

    def __init__(self, n):
        self.left = n

    def __call__(self):
        self.left -= 1
        return self.left == -1

    @property
    def has_struck(self):
        return self.left < 0


def first_run(stage):
    """It makes every kind of call: a span is lost, a mail is found after its answer is lost, and one order is free."""
    stage.newest, stage.discarded, stage.free = 5, 1, {5}
    stage.fates["invoice/2"] = "answer lost"


def approved_retry(stage):
    stage.newest, stage.fates = 2, {"invoice/1": "request lost", "invoice/2": "busy"}
    stage.run()
    [review] = stage.reviews()
    stage.retry(review)
    stage.approve(review)


every_scene = pytest.mark.parametrize("set_up", [first_run, approved_retry], ids=lambda scene: scene.__name__)


def dies(stage, n):
    nth = Nth(n)

    def listener(point):
        if point in LASTING and nth():
            raise Crash

    stage.listener = listener
    stage.run()
    return nth.has_struck


def settle(stage, case):
    try:
        stage.settle()
    except Exception as failure:
        failure.add_note(case)
        raise


@every_door
@every_scene
def test_crash_after_any_call_or_mail_breaks_no_promise(door, set_up):
    for n in count(0, STRIDE):
        with Stage(door) as stage:
            set_up(stage)
            if not dies(stage, n):
                break
            settle(stage, f"Crashed at point {n}.")
    assert n > 10
    print(f"{set_up.__name__}, {door}: {n} crashes")


@exhaustive
@every_door
@every_scene
def test_second_crash_during_the_recovery_breaks_no_promise(door, set_up):
    cases = 0
    for first in count():
        for second in count():
            with Stage(door) as stage:
                set_up(stage)
                if not dies(stage, first):
                    assert cases > first
                    print(f"{set_up.__name__}, {door}: {cases} pairs of crashes")
                    return
                stage.wait(90)
                if not dies(stage, second):
                    break
                settle(stage, f"Crashed at point {first}, and at point {second} of the recovery.")
                cases += 1


@exhaustive
@every_door
@every_scene
@pytest.mark.parametrize("fault", ["refused", "unacknowledged"])
def test_failure_of_any_commit_breaks_no_promise(door, set_up, fault):
    for n in count():
        with Stage(door) as stage:
            set_up(stage)
            nth = Nth(n)
            stage.commit_fault = lambda nth=nth: fault if nth() else None
            stage.run()
            if not nth.has_struck:
                break
            settle(stage, f"Commit {n} was {fault}.")
    assert n > 5
    print(f"{set_up.__name__}, {door}: {n} commits {fault}")


def outcome(stage):
    requests = {key: [request.was_applied for request in made] for key, made in stage.judge.requests.items()}
    return requests, stage.judge.bookmarks(), [review.kind for review in stage.reviews()]


@every_scene
def test_lost_answer_to_any_call_of_the_api_changes_nothing(set_up):
    with Stage("http") as stage:
        set_up(stage)
        stage.server.calls.clear()
        assert not stage.run()
        calls, expected = list(stage.server.calls), outcome(stage)
    for n in range(len(calls)) if STRIDE == 1 else map(calls.index, dict.fromkeys(calls)):
        with Stage("http") as stage:
            set_up(stage)
            stage.server.calls.clear()
            stage.loses_answer = Nth(n)
            assert not stage.run()
            assert stage.server.calls == [*calls[: n + 1], *calls[n:]]
            assert outcome(stage) == expected, f"The answer to call {n}, {calls[n]}, was lost."
    print(f"{set_up.__name__}: {len(calls)} lost answers")
