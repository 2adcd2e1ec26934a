from datetime import timedelta

import pytest
from django.contrib.auth.models import User

from briefs.connectors import Check
from briefs.models import Brief
from daybook.workers import housekeeping
from ledger import clock
from reconciliation import decisions
from tests.driver import DAY, HOUR, MINUTE


@pytest.fixture
def doubt(daybook, slack, support):
    """The review of an uncertain post, just opened."""
    slack.say(support, "the walrus memo", ago=HOUR)
    daybook.follow_all(support)
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    return daybook.reviews()[0]


def after(daybook, seconds, **options):
    daybook.wait(seconds)
    housekeeping.run(**options)


def test_a_review_alerts_after_five_minutes_and_then_daily_until_it_is_closed(daybook, webhook, doubt):
    after(daybook, 4 * MINUTE)
    assert webhook.heard == []
    daybook.wait(2 * MINUTE)
    daybook.run()
    [(_, alert)] = webhook.heard
    assert alert["url"] == f"https://daybook.example.com/reviews/{doubt.pk}/"
    assert "ops: Uncertain post" in alert["text"]
    assert "walrus" not in alert["text"]
    after(daybook, 23 * HOUR)
    assert len(webhook.heard) == 1
    after(daybook, HOUR)
    assert len(webhook.heard) == 2
    decisions.confirm(doubt, daybook.person("ana"), "I saw it")
    after(daybook, DAY)
    assert len(webhook.heard) == 2


def test_a_new_review_with_an_old_cause_alerts_at_once(daybook, slack, support, webhook, doubt):
    after(daybook, 6 * MINUTE)
    decisions.confirm(doubt, daybook.person("ana"), "I saw it")
    slack.on("chat.postMessage").hang_up()
    daybook.run("--extra", "ops")
    after(daybook, 6 * MINUTE)
    assert len(webhook.heard) == 2


def test_many_reviews_with_one_cause_make_one_alert(daybook, slack, support, webhook):
    daybook.apply(*({"slug": slug, "sources": ["slack:#support"]} for slug in "abc"))
    slack.dead_token = True
    daybook.run()
    after(daybook, 6 * MINUTE)
    [text] = webhook.texts
    assert "a, b, c: " in text
    assert f"{len(daybook.reviews())} reviews have this cause" in text


def test_a_failed_route_is_tried_again_and_stops_no_other(daybook, slack, webhook, doubt, settings, mailoutbox, caplog):
    settings.EMAIL_URL, webhook.status = "smtp://127.0.0.1", 500
    settings.DAYBOOK_ALERT_SLACK_USERS = slack.add_person("oncall")
    for name, role, team in [("ana", "member", "ops"), ("vic", "viewer", "ops"), ("oli", "member", "others")]:
        daybook.person(name, role, team)
        User.objects.filter(username=name).update(email=f"{name}@example.com")
    after(daybook, 6 * MINUTE)
    webhook.status = 200
    after(daybook, 5 * MINUTE)
    assert len(webhook.heard) == 1
    assert [mail.to for mail in mailoutbox] == [["ana@example.com"]]
    assert slack.times_posted("Uncertain post") == 1
    assert "HTTP 500" in caplog.text
    assert webhook.url not in caplog.text


def test_a_reader_gets_no_alerts_unasked(daybook, slack, support):
    reader = {"slack": slack.add_person("ada")}
    daybook.apply({"slug": "ada", "sources": ["slack:#gone"], "reader": reader}, {"sources": ["slack:#gone"]})
    daybook.run()
    after(daybook, 6 * MINUTE)
    assert daybook.reviews()
    assert slack.times_posted("Daybook needs a person") == 0


def test_an_approval_is_asked_for_at_once_and_pings_nobody(daybook, webhook, doubt):
    decisions.retry(doubt, daybook.person("@here<!channel>"), "it is not there")
    after(daybook, 1)
    [text] = webhook.texts
    assert "asks for approval of a repost" in text
    assert "@here" not in text
    assert "<!" not in text


def test_a_post_that_cannot_leave_alerts_once_though_its_edition_is_replaced(daybook, slack, support, webhook):
    daybook.follow_all(support)
    daybook.run()
    slack.say(support, "the walrus memo")
    slack.on("conversations.history", lambda call: call.args["channel"] == daybook.destination.id, times=None).status(
        503
    )
    daybook.run_tomorrow()
    heard = []
    for _ in range(4):
        daybook.wait(20 * MINUTE)
        daybook.run()
        heard.append(len(webhook.heard))
    assert (daybook.edition()[0], daybook.reviews(), heard) == ("pending", [], [0, 1, 1, 1])
    assert "ops: A post has waited since 2027-06-08 09:00 UTC" in webhook.texts[0]
    slack.heal()
    daybook.wait(10 * MINUTE)
    daybook.run()
    after(daybook, DAY)
    assert (slack.times_posted("the walrus memo"), len(webhook.heard)) == (1, 1)


def test_a_rejected_post_alerts_only_as_its_review(daybook, slack, support, webhook):
    daybook.follow_all(support)
    slack.on("chat.postMessage", times=None).error("not_in_channel")
    daybook.run()
    daybook.wait(HOUR)
    daybook.run("--extra", "ops")
    [text] = webhook.texts
    assert "Rejected post" in text


def test_a_run_that_breaks_still_sends_alerts(daybook, webhook, doubt, monkeypatch):
    monkeypatch.setattr("briefs.pipeline.slots.open_due", lambda *_, **__: 1 / 0)
    daybook.wait(6 * MINUTE)
    with pytest.raises(ZeroDivisionError):
        daybook.run()
    assert len(webhook.heard) == 1


def test_missed_slots_alert_once(daybook, support, webhook):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(3 * DAY)
    daybook.run()
    daybook.run_tomorrow()
    [text] = webhook.texts
    assert "The slot of 2027-06-09 09:00 UTC was missed" in text


def test_tokens_are_checked_hourly_and_never_by_a_run(daybook, slack, support, webhook):
    daybook.follow_all(support)
    daybook.run()
    slack.requests.clear()
    daybook.run()
    assert slack.requests == []
    after(daybook, 0, check_tokens=True)
    slack.dead_token = True
    after(daybook, 30 * MINUTE, check_tokens=True)
    assert (len(slack.requests), webhook.heard) == (1, [])
    after(daybook, 31 * MINUTE, check_tokens=True)
    [text] = webhook.texts
    assert "Slack token" in text


def test_a_token_about_to_expire_alerts(daybook, support, webhook, monkeypatch):
    daybook.follow_all(support)
    expiring = [Check("The token", expires_at=clock.now() + timedelta(days=3))]
    monkeypatch.setattr("briefs.connectors.slack.connector.Slack.checks", lambda self: expiring)
    after(daybook, 0, check_tokens=True)
    [text] = webhook.texts
    assert "The token expires on 2027-06-10" in text


def test_the_heartbeat_is_pinged_once_for_each_good_edition(daybook, slack, support, receiver):
    daybook.follow_all(support, heartbeat_url=f"{receiver.url}ping", when_quiet="silent")
    daybook.run("--dry-run", "ops")
    assert receiver.heard == []
    daybook.run()
    daybook.run()
    assert (daybook.edition()[0], receiver.heard) == ("quiet", [("/ping", None)])
    slack.say(support, "news")
    daybook.run_tomorrow()
    assert (daybook.edition()[0], len(receiver.heard)) == ("confirmed", 2)
    slack.say(support, "more news")
    slack.on("chat.postMessage").hang_up()
    daybook.run_tomorrow()
    assert (daybook.edition()[0], len(receiver.heard)) == ("uncertain", 2)


@pytest.mark.parametrize("door", ["workers", "cron"])
def test_a_zone_that_the_machine_lacks_is_named_and_stops_no_other_brief(daybook, support, webhook, client, door):
    daybook.apply(*({"slug": slug, "sources": ["slack:#support"]} for slug in "ab"))
    daybook.run("a")
    daybook.slack.posts.clear()
    Brief.objects.filter(slug="a").update(timezone="Mars/Olympus")
    daybook.wait(DAY)
    cause = "This machine does not know Mars/Olympus, the time zone of a"
    if door == "cron":
        assert daybook.run() == 3
    else:
        daybook.work()
        housekeeping.run()
    assert (len(daybook.slack.posts), daybook.edition("b")) == (1, ("confirmed", "response"))
    assert [cause in text for text in webhook.texts] == [True]
    for command, about_b in [("run", "b: 1 of 1"), ("status", "b, to"), ("status --json", '"slug": "b"')]:
        result = daybook(*command.split())
        assert (result.status, cause in result.output, about_b in result.output) == (3, True, True)
    assert f"FAIL  a to slack:#daily: {cause}" in daybook("doctor").output
    client.force_login(daybook.person("root", "admin").user)
    assert cause in client.get("/briefs/a/").text
    assert {client.get(path).status_code for path in ("/", "/briefs/a/edit/", "/admin/ledger/bookmark/")} == {200}


def test_lines_that_wait_a_day_for_room_alert_until_they_are_posted(daybook, slack, support, webhook):
    for n in range(80):
        slack.say(support, f"news {n} " + "and more " * 12, ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    after(daybook, 23 * HOUR)
    assert webhook.heard == []
    after(daybook, HOUR + MINUTE)
    [text] = webhook.texts
    assert "waited over a day for room" in text
    daybook.run()
    after(daybook, DAY)
    assert len(webhook.heard) == 1


def test_lines_that_wait_a_day_for_room_are_shown_until_they_are_posted(daybook, slack, support, client):
    def warned():
        shown = [client.get("/").text, client.get("/briefs/ops/").text, daybook("status").output]
        return {"waited over a day for room" in text for text in shown}

    for n in range(80):
        slack.say(support, f"news {n} " + "and more " * 12, ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    client.force_login(daybook.person("vic", "viewer").user)
    assert warned() == {False}
    daybook.wait(DAY + MINUTE)
    assert warned() == {True}
    daybook.run()
    assert warned() == {False}
