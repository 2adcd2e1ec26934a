import re
from datetime import timedelta

import pytest
from django.template.loader import render_to_string
from django.utils.html import strip_tags

from briefs.models import Brief
from daybook.monitoring import health
from daybook.reports.status import statuses
from daybook.web.overview import views
from daybook.web.overview.sources import source_rows
from daybook.web.overview.summaries import summaries
from ledger import clock
from reconciliation import decisions
from reconciliation.models import Review
from tests.daybook.web.situations import gaps, uncertain_post


@pytest.fixture
def root(daybook, client):
    actor = daybook.person("root", "admin")
    client.force_login(actor.user)
    return actor


def last_days(count):
    """As the brief's strip and its one source's both have them."""
    [summary], [source] = summaries(Brief.objects.all()), source_rows(Brief.objects.get())
    assert summary.strip == source.strip
    return list(summary.strip.days[-count:])


def test_an_admin_with_no_briefs_is_sent_to_set_up(daybook, client, root):
    assert client.get("/").url == "/setup/"
    client.force_login(daybook.person("ana").user)
    assert "No briefs to show" in client.get("/").text


def test_a_confirmed_post_hides_no_gap(daybook, client, root, support):
    gaps(daybook, support)
    page = client.get("/").text
    for words in ["1 review needs a person", "On time", "0 of 1 source covered", "1 with a gap", "Confirmed"]:
        assert words in page


def test_the_strip_follows_a_gap_to_its_write_off(daybook, root, support):
    [review] = gaps(daybook, support)
    assert last_days(4) == ["none", "covered", "gap", "gap"]
    decisions.mark_unrecoverable(review, root, "gone")
    support.is_member = True
    daybook.run_tomorrow(), daybook.run_tomorrow()
    assert last_days(5) == ["covered", "off", "off", "covered", "waiting"]
    assert source_rows(Brief.objects.get())[0].strip.stretches[2] == ("7 Jun to 8 Jun", "written off")


def test_the_strip_waits_behind_an_uncertain_post_and_shows_its_write_off(daybook, root, support):
    review = uncertain_post(daybook, support)
    assert last_days(2) == ["waiting", "waiting"]
    decisions.mark_unrecoverable(review, root, "too old")
    assert last_days(2) == ["covered", "off"]


def test_a_summary_counts_sources_as_the_status_report_does(daybook, slack, support):
    slack.add_channel("shut", is_member=False)
    daybook.apply(sources=["slack:#support", "slack:#shut", "slack:#nowhere"])
    for expected in [(0, 3), (1, 3)]:
        [summary], [status] = summaries(Brief.objects.all()), statuses(Brief.objects.all())
        states = [source.state for source in status.sources]
        assert (summary.covered, summary.sources) == (states.count("covered"), len(states)) == expected
        daybook.run()


def test_sources_are_a_fragment_and_a_page(daybook, client, root, support):
    gaps(daybook, support)
    page, fragment = (
        client.get("/briefs/ops/sources/", headers=headers).text for headers in ({}, {"HX-Request": "true"})
    )
    assert ("<html" in page, "<html" in fragment) == (True, False)
    assert all("type /invite @daybook in #support" in text for text in (page, fragment))


def test_a_banner_shows_while_no_worker_answers(client, root):
    assert "No worker is answering" in client.get("/reviews/").text
    health.beat("here")
    assert "No worker is answering" not in client.get("/reviews/").text


@pytest.mark.parametrize(("zone", "shown"), [("Asia%2FTokyo", "18:00"), ("../../etc", "09:00"), ("", "09:00")])
def test_times_are_in_the_viewers_zone(daybook, client, root, support, zone, shown):
    daybook.follow_all(support)
    daybook.run()
    client.cookies["zone"] = zone
    assert f">today {shown}<" in client.get("/editions/").text


def test_the_page_for_a_crash_needs_no_database():
    assert "could not finish" in render_to_string("500.html")


def test_many_briefs_come_in_pages_that_begin_with_what_needs_a_person(daybook, client, root, support, monkeypatch):
    monkeypatch.setattr(views, "ROWS_A_PAGE", 2)
    healthy = [{"slug": slug, "sources": ["slack:#support"]} for slug in "abcd"]
    daybook.apply(*healthy, {"slug": "z", "sources": ["slack:#nowhere"]})
    daybook.run()
    Brief.objects.filter(slug="d").update(next_slot=clock.now() - timedelta(hours=1))

    def shown(page):
        return "".join(row.brief.slug for row in client.get("/", {"page": page}).context["rows"])

    assert [shown(page) for page in (1, 2, 3, 99, "x")] == ["dz", "ab", "c", "c", "dz"]
    middle = client.get("/?page=2").text
    for words in ["Briefs 3 to 4 of 5", 'href="?page=1"', 'href="?page=3"', "1 review needs a person"]:
        assert words in middle


def test_a_write_off_is_shown_with_its_person_source_and_span(daybook, client, root, support):
    decisions.mark_unrecoverable(gaps(daybook, support)[0], daybook.person("ana"), "it is gone")
    assert re.search(r"#support, yesterday 09:00 to today 09:00 ana, .*it is gone", written_off(client))


def test_a_written_off_post_is_shown_until_evidence_undoes_that(daybook, slack, client, root, support):
    decisions.mark_unrecoverable(uncertain_post(daybook, support, applied=True), root, "too old")
    assert re.search(r"#support, .*08:00 The items of edition \d+ root, .*too old", written_off(client))
    daybook.wait(3 * 3600)
    daybook.work()
    assert written_off(client) == ""


def written_off(client):
    return " ".join(strip_tags(client.get("/").text.partition("Written off in the last")[2]).split())


def test_causes_that_do_not_fit_are_counted(daybook, slack, client, root, monkeypatch):
    for review in gaps(daybook, *(slack.add_channel(name) for name in "abcdefg")):
        Review.objects.filter(pk=review.pk).update(cause=f"cause {review.pk}")
    page = client.get("/").text
    assert (page.count('id="cause-'), "with other causes" in page) == (7, False)
    monkeypatch.setattr(views, "MOST_CAUSES", 4)
    assert "3 more reviews, with other causes" in client.get("/").text
