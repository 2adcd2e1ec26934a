import re

import pytest

from tests.simulation.mistakes import MISTAKES
from tests.simulation.record import Broken
from tests.simulation.world import World

pytestmark = pytest.mark.django_db(transaction=True)

# Where each search begins. These worlds catch their mistake at once; after a change to the worlds, a later one will.
FIRST_SEED = {
    "lookback_of_24_hours": 0,
    "settling_on_read": 7,
    "blind_retry": 2,
    "error_taken_for_an_empty_read": 15,
    "not_found_taken_for_not_posted": 2,
    "self_approval": 45,
}


def test_world_keeps_the_promises_and_is_the_same_every_time():
    first, second = (World(2, days=6).live() for _ in range(2))
    assert first.faults.total() > 10
    assert first.trace == second.trace


@pytest.mark.parametrize("plant", MISTAKES, ids=lambda plant: plant.__name__)
def test_judge_catches_a_planted_mistake_without_the_help_of_verify(plant, monkeypatch):
    plant(monkeypatch)
    first = FIRST_SEED[plant.__name__]
    for seed in range(first, first + 100):
        objection = objection_to(seed)
        if objection and re.match(MISTAKES[plant], str(objection)):
            assert f"seed {seed}" in objection.__notes__[0]
            return
    pytest.fail("A hundred worlds did not notice.")


def objection_to(seed):
    try:
        World(seed, days=6, second_opinion=False).live()
    except Broken as objection:
        return objection
    return None
