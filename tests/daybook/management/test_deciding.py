from datetime import UTC, datetime

import pytest

from ledger.models import Event
from tests.driver import HOUR


@pytest.fixture
def decide(daybook, slack, support):
    slack.say(support, "in doubt", ago=HOUR)
    daybook.follow_all(support)
    daybook.person("ada"), daybook.person("ben")

    def on_the_open_review(decision, person, *more):
        return daybook("review", decision, daybook.reviews()[0].pk, "--as", person, "--reason", "because", *more)

    return on_the_open_review


@pytest.fixture
def lost_post(daybook, slack, decide):
    slack.on("chat.postMessage").hang_up()
    assert daybook.run() == 3


def test_a_repost_is_asked_for_by_one_person_and_approved_by_another(daybook, slack, decide, lost_post):
    assert [decide(*step).status for step in [("retry", "ada"), ("approve", "ada"), ("approve", "Ben")]] == [0, 1, 0]
    assert (daybook.run(), slack.times_posted("in doubt")) == (0, 1)
    assert Event.objects.values_list("actor", "door").get(action="approved") == ("ben", "shell")


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ([("confirm", "ada")], ("confirmed", "attested")),
        ([("unrecoverable", "ada")], ("unrecoverable", None)),
        ([("retry", "ada", "--fold"), ("approve", "ben")], ("folded", None)),
        ([("retry", "ada", "--fold"), ("decline", "ben")], ("uncertain", None)),
    ],
)
def test_each_decision_has_its_outcome(daybook, decide, lost_post, steps, outcome):
    assert {decide(*step).status for step in steps} == {0}
    assert daybook.edition() == outcome


def test_a_wrong_name_number_option_or_link_changes_nothing(daybook, decide, lost_post):
    assert "did you mean ada?" in decide("confirm", "adda").output
    assert "no review 99999" in daybook("review", "confirm", 99999, "--as", "ada", "--reason", "x").output
    assert decide("confirm", "ada", "--fold").status == decide("retry", "ada", "--delete-extra").status == 2
    assert decide("confirm", "ada", "--link", "").status == decide("confirm", "ada", "--delete-extra").status == 1
    assert daybook.edition() == ("uncertain", None)


def test_a_link_to_the_post_counts_as_a_read_back(daybook, slack, decide):
    slack.history_lag = 60
    slack.on("chat.postMessage").apply().hang_up()
    daybook.run()
    daybook.wait(120)
    link = slack.permalink(daybook.destination, slack.posts[0].message["ts"])
    assert decide("confirm", "ada", "--link", link).status == 0
    assert daybook.edition() == ("confirmed", "read_back")


def test_a_bookmark_is_previewed_in_any_spelling_and_moved_only_by_an_admin_with_yes(daybook, support):
    def move(source, person="root", *more):
        return daybook("bookmark", "ops", source, "--to", "2027-06-05 09:00", "--as", person, "--reason", "x", *more)

    daybook.apply(sources=["slack:#support"], timezone="Europe/Berlin")
    daybook.person("root", "admin"), daybook.person("ada")
    assert "no bookmark yet" in move("slack:#support").output
    daybook.run()
    was, link = daybook.bookmark().time, f"https://acme.slack.com/archives/{support.id}"
    for spelled in ["Support", "#support", "slack:#support", support.id, f"slack:{support.id}", link]:
        assert "Add --yes" in move(spelled).output
    assert "did you mean #support?" in move("suport").output
    assert (move("support", "ada", "--yes").status, daybook.bookmark().time) == (1, was)
    assert move("support", "root", "--yes").status == 0
    assert daybook.bookmark().time == datetime(2027, 6, 5, 7, tzinfo=UTC)
