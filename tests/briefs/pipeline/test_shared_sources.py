"""Briefs share what is read of a source, but what one of them is told to do changes nothing for another."""

from datetime import timedelta

import pytest

from daybook.workers import housekeeping
from ledger.models import Item
from tests.driver import DAY, HOUR, MONDAY


@pytest.mark.parametrize(("archived", "gaps"), [(True, 0), (False, 1)])
def test_retention_that_an_archived_brief_gives_opens_no_gap(daybook, support, archived, gaps):
    source = {"from": "slack:#support", "retention_days": 1}
    daybook.apply({"sources": ["slack:#support"]}, {"slug": "old", "sources": [source], "schedule": "0 9 1 1 *"})
    daybook.run()
    daybook.apply(slug="old", sources=[source], schedule="0 9 1 1 *", archived=archived)
    daybook.wait(5 * DAY)
    daybook.run("ops")

    assert len(daybook.reviews("coverage_gap")) == gaps


@pytest.mark.parametrize("erased", [False, True])
@pytest.mark.parametrize("reacted_to", [False, True])
def test_a_bookmark_that_is_moved_back_makes_no_other_brief_post(daybook, slack, support, erased, reacted_to):
    ts = slack.say(support, "the walrus memo", ago=HOUR)
    mover = {"slug": "mover", "sources": ["slack:#support"], "destination": f"slack:{slack.add_channel('other').id}"}
    daybook.apply({"sources": ["slack:#support"]}, mover)
    for _ in range(5):
        daybook.run()
        daybook.wait(20 * DAY)
    if erased:
        housekeeping.run()
    assert Item.objects.get(remote_id=ts).is_erased == erased
    if reacted_to:
        slack.react(support, ts, "eyes")
    daybook.apply({"sources": ["slack:#support"], "watch": ["walrus"]}, mover | {"watch": ["walrus"]})
    daybook.person("root", "admin")
    to = (MONDAY - timedelta(hours=2)).isoformat()
    assert (
        daybook("bookmark", "mover", "#support", "--to", to, "--as", "root", "--reason", "again", "--yes").status == 0
    )
    daybook.work()
    daybook.run_tomorrow()

    assert [post.channel for post in slack.posts if "walrus" in post.words] == [slack.channel("other").id]
