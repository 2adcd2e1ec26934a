from datetime import date

import pytest

from ledger.errors import Refused
from ledger.models import Entry
from reconciliation import snoozes
from tests.driver import DAY, HOUR


@pytest.fixture
def pull(daybook, github):
    pull = github.open_pull(github.add_repository("acme/api"), "Add retries", "ana", reviewers=["bo"], ago=HOUR)
    daybook.apply(sources=["github:acme/api"], reader={"github": "bo", "github_teams": []})
    daybook.run()
    return pull


def showings(slack):
    return ["Add retries" in post.words for post in slack.posts]


def test_snoozed_item_is_back_on_its_date_as_still_waiting(daybook, slack, pull, ana):
    snoozes.snooze(Entry.objects.get(), date(2027, 6, 10), ana)
    for _ in range(3):
        daybook.run_tomorrow()
    assert showings(slack) == [True, False, False, True]
    assert "still waiting" in slack.posts[-1].words


def test_snoozed_item_is_back_when_its_turn_has_changed(daybook, slack, github, pull, ana):
    snoozes.snooze(Entry.objects.get(), None, ana)
    github.push(pull)
    daybook.run_tomorrow()
    github.review(pull, "bo", "CHANGES_REQUESTED")
    daybook.run_tomorrow()
    github.request_review(pull, "bo")
    daybook.run_tomorrow()
    assert showings(slack) == [True, False, False, True]


def test_snooze_outlasts_a_spell_of_idleness(daybook, slack, github, pull, ana):
    snoozes.snooze(Entry.objects.get(), None, ana)
    daybook.wait(21 * DAY)
    daybook.apply(sources=["github:acme/api"], reader={"github": "bo"}, max_lines=9)  # new rules judge it again
    daybook.run()
    github.comment(pull, "any news?")
    daybook.run_tomorrow()
    assert showings(slack) == [True, False, False]


def test_snooze_needs_a_member_and_a_later_date(daybook, pull, ana):
    with pytest.raises(Refused, match="member"):
        snoozes.snooze(Entry.objects.get(), None, daybook.person("vi", "viewer"))
    with pytest.raises(Refused, match="after today"):
        snoozes.snooze(Entry.objects.get(), date(2027, 6, 7), ana)
