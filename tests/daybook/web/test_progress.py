"""A page promises only what will happen, and shows what became of it."""

import pytest

from reconciliation import decisions
from tests.daybook.web.situations import uncertain_post
from tests.driver import DAY, HOUR


@pytest.fixture
def ana(daybook, client):
    actor = daybook.person("ana")
    client.force_login(actor.user)
    return actor


def page(client, review):
    return client.get(f"/reviews/{review.pk}/").text


def test_review_shows_a_retry_and_then_its_rejection(daybook, slack, support, client, ana):
    slack.on("chat.postMessage", times=None).error("not_in_channel")
    daybook.follow_all(support)
    daybook.run()
    [review] = daybook.reviews()
    decisions.retry(review, ana, "invited")
    assert "Being retried" in page(client, review)
    daybook.work()
    assert "rejected again after a retry" in page(client, review)
    daybook.follow_all(support, paused=True)
    assert "Send it after the pause" in page(client, review)


@pytest.mark.parametrize("stage", ["look", "request"])
def test_blocked_repost_says_what_blocks_it(daybook, slack, support, client, ana, stage):
    review = uncertain_post(daybook, support, repost_approvals=0)
    decisions.retry(review, ana, "not there")
    assert "About to be reposted" in page(client, review)
    if stage == "look":
        daybook.destination.is_member = False
    else:
        slack.on("chat.postMessage").error("not_in_channel")
    daybook.work()
    assert "The repost is blocked, because the bot is not in the channel" in page(client, review)
    assert "About to be reposted" not in page(client, review)


def test_repost_that_is_no_longer_allowed_is_not_offered(daybook, support, client, ana):
    review = uncertain_post(daybook, support)
    daybook.follow_all(support, archived=True)
    assert "It cannot be reposted, because the brief was archived" in page(client, review)
    assert ("Ask for a repost" in page(client, review), "Ask to fold it" in page(client, review)) == (False, True)


def test_refused_deletion_reopens_its_review(daybook, slack, support, client, ana):
    decisions.retry(uncertain_post(daybook, support, applied=True, repost_approvals=0), ana, "not there")
    daybook.work()
    daybook.wait(3 * HOUR)
    daybook.work()
    [review] = daybook.reviews("duplicate_post")
    slack.on("chat.delete").error("cant_delete_message")
    decisions.confirm(review, ana, "one is enough", delete_extra=True)
    assert daybook.run() == 3
    assert daybook.reviews() == [review]
    assert "delete it by hand" in page(client, review)


@pytest.mark.parametrize(("pause", "words"), [(HOUR, "with its next edition"), (DAY, "now")])
def test_resume_says_when_it_catches_up(daybook, support, client, ana, pause, words):
    daybook.follow_all(support, paused=True)
    daybook.wait(pause)
    client.force_login(ana.user)
    assert f"It catches up {words}." in client.post("/briefs/ops/", {"action": "resume"}, follow=True).text
