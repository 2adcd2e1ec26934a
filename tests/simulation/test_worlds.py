import re

import pytest

from tests.simulation.mistakes import MISTAKES
from tests.simulation.record import Broken
from tests.simulation.world import World

pytestmark = pytest.mark.django_db(transaction=True)

# Where each search begins. These worlds catch their mistake at once; after a change to the worlds, a later one will.
FIRST_SEED = {}


def test_world_keeps_the_promises_and_is_the_same_every_time():
    first, second = (World(1, days=12).live() for _ in range(2))
    assert first.faults.total() > 10
    assert first.trace == second.trace


@pytest.mark.parametrize("plant", MISTAKES, ids=lambda plant: plant.__name__)
def test_judge_catches_a_planted_mistake_without_the_help_of_verify(plant, monkeypatch):
    plant(monkeypatch)
    first = FIRST_SEED.get(plant.__name__, 0)
    for seed in range(first, first + 60):
        try:
            World(seed, days=6, second_opinion=False).live()
        except Broken as objection:
            if re.match(MISTAKES[plant], str(objection)):
                assert f"seed {seed}" in objection.__notes__[0]
                print("SEED", plant.__name__, seed)
                return
    pytest.fail("Sixty worlds did not notice.")
