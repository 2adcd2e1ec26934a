import pytest

from tests.simulation.jobs.mistakes import MISTAKES
from tests.simulation.jobs.stage import Stage
from tests.simulation.jobs.world import World
from tests.simulation.record import Broken

pytestmark = pytest.mark.django_db(transaction=True)


def tell(story, second_opinion):
    with Stage("local") as stage:
        stage.newest, stage.second_opinion = 3, second_opinion
        story(stage)
        stage.settle()
        assert stage.judge.has_arrived("invoice/3")


@pytest.mark.parametrize("seed", [0, 1], ids=["local", "http"])
def test_world_keeps_the_promises_and_is_the_same_every_time(seed):
    first, second = (World(seed, days=5).live() for _ in range(2))
    assert first.faults.total() > 5
    assert first.trace == second.trace


@pytest.mark.parametrize("story", dict(MISTAKES.values()), ids=lambda story: story.__name__)
def test_judge_has_no_objection_without_a_mistake(story):
    tell(story, second_opinion=True)


@pytest.mark.parametrize("plant", MISTAKES, ids=lambda plant: plant.__name__)
def test_judge_catches_a_planted_mistake_without_the_help_of_verify(plant, monkeypatch):
    story, words = MISTAKES[plant]
    plant(monkeypatch)
    with pytest.raises(Broken, match=f"^{words}"):
        tell(story, second_opinion=False)
