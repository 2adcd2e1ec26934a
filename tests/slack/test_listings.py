"""A row that Daybook cannot use spoils only itself."""

import pytest

BAD_ROWS = [{"name": "no-id"}, {"id": 7}, {"id": ""}, {"id": "C0000000099", "name": None}, None, "text", []]


def test_malformed_rows_do_not_spoil_a_listing_of_channels(daybook, slack, support):
    rows = [*BAD_ROWS, support.describe(), daybook.destination.describe()]
    slack.on("users.conversations", times=None).answer({"ok": True, "channels": rows})
    daybook.apply(sources=[{"from": "slack:#support", "include": "all"}])
    slack.say(support, "the printer is on fire", ago=60)

    assert (daybook("doctor").status, daybook.run()) == (0, 0)
    assert slack.times_posted("the printer is on fire") == 1


@pytest.mark.parametrize("row", [{"name": "support"}, "text", None])
def test_a_channel_that_is_described_without_an_id_is_a_gap(daybook, slack, support, row):
    support.is_member = False
    slack.on("conversations.info", times=None).answer({"ok": True, "channel": row})
    daybook.follow_all(support)
    daybook.run()

    assert slack.times_posted("answer was incomplete") == 1
    assert len(daybook.reviews("coverage_gap")) == 1


def test_malformed_rows_do_not_spoil_a_listing_of_people(daybook, slack, support):
    people = [slack.add_person(name) for name in ("ana", "ben", "cy", "di")]
    rows = [*BAD_ROWS, {"id": people[0], "name": "ana", "profile": "text"}]
    slack.on("users.list", times=None).answer({"ok": True, "members": rows})
    for person in people:
        slack.say(support, f"hello from {person}", person, ago=60)
    daybook.follow_all(support)

    assert daybook.run() == 0
    assert (slack.times_posted("ana"), slack.times_posted("ben")) == (1, 1)
