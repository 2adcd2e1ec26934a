"""Die at the Nth commit or request, for every N. With TEST_EXHAUSTIVE, die again at every point of the recovery."""

import os
from itertools import count

import pytest
from django.db import OperationalError

from tests.crashes.scenes import SCENES, Scene

pytestmark = pytest.mark.django_db(transaction=True)
every_scene = pytest.mark.parametrize("set_up", SCENES, ids=lambda scene: scene.__name__)
exhaustive = pytest.mark.skipif(not os.environ.get("TEST_EXHAUSTIVE"), reason="`make prove` runs it")

# A death between two of these leaves the same behind as one just after the first.
LASTING = ("committed", "answer")


def at_the_nth(n, points, strike):
    passed = count()

    def listener(point, path):
        if point in points and next(passed) == n:
            strike()

    return listener


def survives(scene, work, n):
    return scene.tap.as_process(work, at_the_nth(n, LASTING, scene.tap.crash))


def settle(scene, case):
    try:
        scene.settle()
    except Exception as failure:
        failure.add_note(case)
        raise


@every_scene
def test_crash_after_any_commit_or_request_breaks_no_promise(set_up):
    for n in count():
        with Scene() as scene:
            is_whole = survives(scene, set_up(scene), n)
            settle(scene, f"Crashed at point {n}.")
        if is_whole:
            break
    assert n > 5
    print(f"{set_up.__name__}: {n} crashes")


@exhaustive
@every_scene
def test_second_crash_during_the_recovery_breaks_no_promise(set_up):
    cases = 0
    for first in count():
        for second in count():
            with Scene() as scene:
                if survives(scene, set_up(scene), first):
                    assert cases > first
                    print(f"{set_up.__name__}: {cases} pairs of crashes")
                    return
                if survives(scene, scene.recover, second):
                    break
                settle(scene, f"Crashed at point {first}, and at point {second} of the recovery.")
                cases += 1


@exhaustive
@every_scene
def test_failure_of_any_commit_breaks_no_promise(set_up):
    """Unlike a crash, this lets the process go on, and its handlers run."""
    for n in count():
        failures = []

        def fail(failures=failures):
            failures.append(OperationalError("the disk is full"))
            raise failures[0]

        with Scene() as scene:
            try:
                scene.tap.as_process(set_up(scene), at_the_nth(n, ["commit"], fail))
            except OperationalError as error:
                if error not in failures:
                    raise
            settle(scene, f"Commit {n} failed.")
        if not failures:
            break
    assert n > 2
    print(f"{set_up.__name__}: {n} failed commits")
