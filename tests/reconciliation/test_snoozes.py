from datetime import date

import pytest

from briefs import snoozes
from briefs.models import Brief
from ledger.errors import Refused
from ledger.models import Entry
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


def test_question_snoozed_from_its_third_edition_comes_back_once(daybook, slack, support):
    slack.say(support, "Who has the key?", ago=5 * HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run(), daybook.run_tomorrow(), daybook.run_tomorrow()
    snoozes.snooze(Entry.objects.latest("pk"), date(2027, 6, 11), daybook.person("ana"))
    for _ in range(3):
        daybook.run_tomorrow()
    assert ["the key" in post.words for post in slack.posts] == [True, True, True, False, True, False]
    assert not snoozes.asleep(Brief.objects.get())


def test_pull_request_that_went_idle_while_snoozed_comes_back_as_a_line(daybook, slack, pull, ana):
    snoozes.snooze(Entry.objects.get(), date(2027, 7, 7), ana)
    daybook.wait(29 * DAY)
    daybook.run(), daybook.run_tomorrow(), daybook.run_tomorrow()
    assert showings(slack) == [True, False, True, False]
    assert ["idle for" in post.words for post in slack.posts] == [False, False, False, True]


def test_snooze_hides_every_message_of_its_line_until_it_is_ended(daybook, slack, support):
    reader = slack.add_person("bo")
    thread = slack.say(support, f"<@{reader}> first ask", ago=2 * HOUR)
    slack.say(support, f"<@{reader}> second ask", thread_ts=thread, ago=HOUR)
    daybook.apply(sources=["slack:#support"], reader={"slack": reader})
    daybook.run()
    ana = daybook.person("ana")
    snoozes.snooze(Entry.objects.earliest("since"), None, ana)
    daybook.run_tomorrow()
    hidden = list(snoozes.asleep(Brief.objects.get()))
    assert len(hidden) == 2
    snoozes.end(hidden[0], ana)
    with pytest.raises(Refused, match="ended already"):
        snoozes.end(hidden[1], ana)
    daybook.run_tomorrow()
    assert [" ask" in post.words for post in slack.posts] == [True, False, True]


def test_snooze_that_changed_meanwhile_is_not_ended(daybook, pull, ana):
    snoozes.snooze(Entry.objects.get(), None, ana)
    seen = Entry.objects.latest("pk")
    snoozes.snooze(seen, date(2027, 7, 7), ana)
    with pytest.raises(Refused, match="until 2027-07-07"):
        snoozes.end(seen, ana)
