import pytest

from tests.crashes.scenes import Scene
from tests.simulation.mistakes import MISTAKES
from tests.simulation.record import Broken
from tests.simulation.world import World

pytestmark = pytest.mark.django_db(transaction=True)


def test_world_keeps_the_promises_and_is_the_same_every_time():
    first, second = (World(2, days=6).live() for _ in range(2))
    assert first.faults.total() > 3
    assert first.trace == second.trace


@pytest.mark.parametrize("trap", dict(MISTAKES.values()), ids=lambda trap: trap.__name__)
def test_judge_has_no_objection_without_a_mistake(trap):
    with Scene() as scene:
        trap(scene)
        assert scene.record.sends


@pytest.mark.parametrize("plant", MISTAKES, ids=lambda plant: plant.__name__)
def test_judge_catches_a_planted_mistake_without_the_help_of_verify(plant, monkeypatch):
    trap, words = MISTAKES[plant]
    plant(monkeypatch)
    with Scene() as scene:
        scene.second_opinion = False
        with pytest.raises(Broken, match=f"^({words})"):
            trap(scene)
