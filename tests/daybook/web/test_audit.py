import csv
import io
import re
from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.auth.models import User

from briefs.config import editing
from briefs.models import Brief
from daybook.web.accounts import links, people
from daybook.web.audit import export
from ledger.models import MACHINE, Actor, Door, Event, Source, Team
from reconciliation import decisions
from tests.daybook.web.situations import uncertain_post
from tests.driver import DAY, HOUR


@pytest.fixture
def ada(daybook, client):
    daybook.apply({"sources": ["slack:#support"]}, {"slug": "web", "sources": ["slack:#secret"]})
    actor = daybook.person("ada")
    client.force_login(actor.user)
    return actor


def told(client, **filters):
    return [one.sentence for one in client.get("/audit/", filters).context["told"]]


def exported(client, **filters):
    answer = client.get("/audit/export.csv", filters)
    return list(csv.DictReader(io.StringIO(b"".join(answer.streaming_content).decode("utf-8-sig"), newline="")))


def test_an_uncertain_post_and_its_decision_read_as_sentences(daybook, slack, support, ada, client):
    slack.say(support, "News", ago=HOUR)
    slack.on("chat.postMessage").hang_up()
    daybook.run("ops")
    review = daybook.reviews()[0].pk
    daybook("review", "confirm", review, "--as", "ada", "--reason", "Saw it <there>")
    assert {
        "Someone at the shell created the brief.",
        "Daybook could not tell whether the post arrived.",
        f"Daybook opened review {review} (uncertain post).",
        f"ada confirmed review {review} (uncertain post).",
    } <= set(told(client))
    page = client.get("/audit/").text
    assert "Saw it &lt;there&gt;" in page
    assert "Name taken on trust" in page


def test_an_event_with_no_wording_is_still_told(ada, client):
    brief = Brief.objects.get(slug="ops")
    Event.record(brief.pk, brief, "turned_over")
    assert told(client)[0] == "Daybook: brief turned over."


def test_the_page_and_the_export_stop_at_the_team_wall(daybook, slack, support, ada, client):
    slack.add_channel("secret")
    daybook.run()
    for source in Source.objects.all():
        Event.record(None, source, "unreadable")
    for team in Team.objects.all():
        people.set_role(people.add(f"new-in-{team}", MACHINE), team, "viewer", MACHINE)
    rows = exported(client)
    assert [row["what happened"] for row in rows] == told(client)
    assert {row["brief"] for row in rows} == {"ops", ""}
    assert {row["what happened"] for row in rows if not row["brief"]} == {
        "Daybook could not read #support.",
        "Daybook made new-in-ops a viewer of ops.",
    }
    assert "new-in-web" not in client.get("/audit/").text


def test_filters_narrow_by_person_topic_and_the_viewers_own_days(daybook, ada, client):
    daybook.wait(DAY + 14 * HOUR)  # 23:00 UTC on the 8th, which is the 9th in Tokyo
    editing.set_paused(Brief.objects.get(slug="ops"), True, ada)
    paused = ["ada paused the brief."]
    assert told(client, who="ada") == told(client, since="2027-06-08", until="2027-06-08", brief="ops") == paused
    assert told(client, about="Reviews") == told(client, since="2027-06-09") == []
    client.cookies["zone"] = "Asia/Tokyo"
    assert told(client, since="2027-06-09") == paused


@pytest.mark.parametrize("wrong", ["since=soon", "until=9999-12-31", "since=2027-06-09&until=2027-06-01", "who=%00"])
def test_a_wrong_filter_is_named_and_exports_nothing(ada, client, wrong):
    for path in ["/audit/", "/audit/export.csv"]:
        assert "Those filters cannot be used" in client.get(f"{path}?{wrong}", follow=True).text


def test_pages_and_batches_give_each_event_once(ada, client, monkeypatch):
    brief = Brief.objects.get(slug="ops")
    for _ in range(60):
        Event.record(brief.pk, brief, "paused", ada)
    first = client.get("/audit/?who=ada").context["page"]
    ids = [event.pk for event in [*first.rows, *client.get(first.next_url).context["page"].rows]]
    assert ids == list(Event.objects.filter(actor="ada").order_by("-pk").values_list("pk", flat=True))
    monkeypatch.setattr(export, "BATCH", 7)
    assert [int(row["id"]) for row in exported(client, who="ada")] == ids


@pytest.mark.parametrize(("bound", "day"), [("until", 1), ("since", 20)])
def test_within_days_events_go_by_time_even_if_the_clock_was_set_back(ada, client, monkeypatch, bound, day):
    brief, noon = Brief.objects.get(slug="ops"), datetime(2027, 6, day, 12, tzinfo=UTC)
    fields = {"job": brief, "subject_type": "brief", "subject_id": brief.pk, "action": "paused"}
    events = [Event.objects.create(at=noon + timedelta(minutes=n % 3), **fields) for n in range(60)]
    expected = sorted(events, key=lambda event: (event.at, event.pk), reverse=True)
    first = client.get("/audit/", {bound: noon.date()}).context["page"]
    second = client.get(first.next_url).context["page"]
    assert [*first.rows, *second.rows] == expected
    assert client.get(second.previous_url).context["page"].rows == first.rows
    monkeypatch.setattr(export, "BATCH", 7)
    assert [int(row["id"]) for row in exported(client, **{bound: noon.date()})] == [event.pk for event in expected]


def test_no_cell_can_act_as_a_formula(ada, client):
    brief, risky = Brief.objects.get(slug="ops"), ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "\r\n=1", "＝1"]
    plain = ['He said "so", then\nleft; =1', "日本語"]
    for reason in [*risky, *plain]:
        Event.record(brief.pk, brief, "paused", ada, reason)
    rows = exported(client, who="ada")[::-1]
    assert [row["reason"] for row in rows] == [f"'{reason}" for reason in risky] + plain
    assert re.fullmatch(r"2027-06-07T09:00:\d\dZ", rows[0]["time (UTC)"])


def test_a_write_off_names_its_person_source_and_span_on_the_page_and_in_the_export(daybook, support, ada, client):
    decisions.mark_unrecoverable(uncertain_post(daybook, support), ada, "too late")
    support.is_member = False
    daybook.run_tomorrow()
    decisions.mark_unrecoverable(Brief.objects.get(slug="ops").reviews.open().get(), ada, "gone")
    sentences = {
        "ada marked the post unrecoverable, and wrote off its items in #support at 7 Jun 2027, 08:00 UTC.",
        "ada wrote off a gap in #support from 7 Jun 2027, 09:00 UTC to 8 Jun 2027, 09:00 UTC.",
    }
    assert sentences <= set(told(client, brief="ops"))
    assert sentences <= {row["what happened"] for row in exported(client)}


def test_a_briefs_filter_keeps_the_events_of_its_own_sources(daybook, slack, support, client):
    other = slack.add_channel("other")
    daybook.apply({"sources": ["slack:#support"]}, {"slug": "web", "sources": ["slack:#other"]})
    daybook.run()
    support.is_member = other.is_member = False
    daybook.run_tomorrow()
    client.force_login(daybook.person("root", "admin").user)
    assert [one for one in told(client, brief="ops") if "not read" in one] == ["Daybook could not read #support."]


def test_a_gap_that_was_partly_lost_is_not_called_covered(daybook, slack, support, ada, client):
    daybook.apply(sources=[{"from": "slack:#support", "retention_days": 7}])
    daybook.run("ops")
    support.is_member = False
    daybook.run_tomorrow()
    daybook.wait(9 * DAY)
    support.is_member = True
    daybook.run("ops")
    [row] = [row for row in exported(client) if row["subject"] == "gap"]
    assert row["what happened"].endswith("Part of it was lost.")
    assert "covered" not in str(row)


def test_the_first_admin_is_audited_by_name_as_is_one_from_the_first_release(daybook, client):
    password = "plum-ladder-41-quartz"
    client.post(links.first_admin_link(), {"username": "root", "password1": password, "password2": password})
    Event.record(None, User.objects.get(), "added", Actor(None, Door.WEB), person="root")
    assert told(client).count("root signed up with the link for the first admin.") == 2
    assert {row["who"] for row in exported(client)} == {"root"}
