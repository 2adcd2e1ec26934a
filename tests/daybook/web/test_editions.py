import re

import pytest

from briefs.models import Edition
from daybook.web.paging import paged
from ledger.models import Entry, Event, Team
from tests.driver import DAY, HOUR


@pytest.fixture(autouse=True)
def ana(daybook, client):
    client.force_login(daybook.person("ana").user)


@pytest.fixture
def snooze(daybook, client, github):
    github.open_pull(github.add_repository("acme/api"), "Add retries", "ana", reviewers=["bo"], ago=HOUR)
    daybook.apply(sources=["github:acme/api"], reader={"github": "bo", "github_teams": []})
    daybook.run()
    path = f"/editions/{Edition.objects.get().pk}/"
    entry = re.search(r'name="entry" value="(\d+)"', client.get(path).text)[1]
    return lambda until: client.post(path, {"entry": entry, "until": until}, follow=True)


def states(client, query=""):
    return re.findall(r'class="badge.*?</svg>(\w+)', client.get(f"/editions/?{query}").text)


def test_history_has_every_slot_and_is_filtered(daybook, slack, client, support):
    slack.say(support, "the news", ago=HOUR)
    daybook.follow_all(support, when_quiet="silent", days_off=["2027-06-09"])
    daybook.run()
    daybook.wait(3 * DAY)
    daybook.run()
    assert states(client) == ["Quiet", "Skipped", "Missed", "Confirmed"]
    assert (states(client, "state=missed"), states(client, "brief=ops&state=quiet")) == (["Missed"], ["Quiet"])
    assert states(client, "since=2027-06-08&until=2027-06-09") == ["Skipped", "Missed"]


@pytest.mark.parametrize("query", ["since=soon", "until=9999-12-31", "since=2027-02-02&until=2027-01-01", "brief=x"])
def test_a_wrong_filter_is_named(client, query):
    assert 'class="errorlist"' in client.get(f"/editions/?{query}").text


def test_an_edition_shows_its_evidence_span_and_what_it_left_out(daybook, slack, client, support):
    slack.say(support, "the news", ago=HOUR)
    slack.say(support, "joined", subtype="channel_join", ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    words = re.sub(r"<.*?>", "", client.get(f"/editions/{Edition.objects.get().pk}/").text)
    for expected in ["the news", "answered with its id", "yesterday 09:00 to today 09:00", "someone joining"]:
        assert expected in words
    assert "Snooze" not in words


def newest_page(client):
    return " ".join(re.sub(r"<.*?>", "", client.get(f"/editions/{Edition.objects.latest('pk').pk}/").text).split())


def test_a_lost_span_is_not_shown_as_covered(daybook, client, support):
    daybook.apply(sources=[{"from": "slack:#support", "retention_days": 7}])
    daybook.run()
    daybook.wait(10 * DAY)
    daybook.run()
    assert "History lost from Mon 7 Jun 09:00 to Thu 10 Jun" in newest_page(client)
    assert client.get("/editions/").text.count("0 of 1") == 1


def test_a_source_that_was_not_found_is_listed_even_after_it_turns_up(daybook, slack, client, support):
    daybook.apply(sources=["slack:#support", "slack:#later"])
    daybook.run()
    slack.add_channel("later")
    daybook.wait(HOUR)
    daybook.work()
    assert re.search("#later Not covered from yesterday 09:00.*does not exist", newest_page(client))
    daybook.run_tomorrow()
    assert "Not covered" not in newest_page(client)
    assert client.get("/editions/").text.count("1 of 2") == 1


def test_what_stays_snoozed_or_skipped_is_listed_as_left_out(daybook, client, github, snooze):
    github.open_pull("acme/api", "Half done", "ana", is_draft=True, ago=HOUR - DAY)
    snooze("")
    daybook.run_tomorrow(), daybook.run_tomorrow()
    left_out = newest_page(client).partition("What it left out")[2]
    for expected in ["Add retries", "Snoozed by ana", "Half done", "It is a draft"]:
        assert expected in left_out


def test_a_snoozed_line_stays_out_until_its_date(daybook, slack, snooze):
    assert "Snoozed by ana until 2027-06-09" in snooze("2027-06-09").text
    assert snooze("2027-06-09").status_code == 422
    daybook.run_tomorrow(), daybook.run_tomorrow()
    assert ["Add retries" in post.words for post in slack.posts] == [True, False, True]
    assert Event.objects.filter(action="snoozed").count() == 1


def test_a_snooze_with_a_wrong_date_keeps_it_and_changes_nothing(snooze):
    for typed, message in [("2027-06-01", "after today"), ("soon", "is not a date"), ("9999-12-31", "within a year")]:
        page = snooze(typed).text
        assert message in page
        assert f'value="{typed}"' in page
    assert not Entry.objects.filter(snoozed=True).exists()


@pytest.mark.parametrize("newest_first", [True, False])
def test_pages_lead_through_every_row_and_back(rf, newest_first):
    def page(url):
        return paged(rf.get(url), Team.objects.all(), size=2, newest_first=newest_first)

    Team.objects.bulk_create(Team(slug=slug) for slug in "abcd")
    pages = [page("/?kept=1&after=nonsense")]
    while pages[-1].next_url:
        pages.append(page(pages[-1].next_url))
    assert [row for one in pages for row in one.rows] == list(Team.objects.order_by("-pk" if newest_first else "pk"))
    assert [page(one.previous_url) for one in pages[1:]] == pages[:-1]
    assert "kept=1" in pages[0].next_url
