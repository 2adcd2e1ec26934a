import pytest

from briefs.connectors import Connectors
from briefs.models import Post
from briefs.pipeline import between_runs
from ledger.errors import Refused
from ledger.models import Gap, Item, Source
from reconciliation import decisions
from tests.driver import DAY, HOUR


def days(gap):
    return round((gap.end - gap.start).total_seconds() / DAY)


def test_declared_retention_opens_a_gap_for_the_lost_span_and_reading_goes_on(daybook, slack, support):
    slack.retention = 7 * DAY
    daybook.apply(sources=[{"from": "slack:#support", "include": "all", "retention_days": 7}])
    daybook.run()
    stopped_at = daybook.bookmark().time
    daybook.wait(10 * DAY)
    slack.say(support, "within reach", ago=DAY)
    assert daybook.run() == 3
    gap = Gap.objects.get()
    assert (gap.kind, gap.start, days(gap)) == ("lost", stopped_at, 3)
    assert "could not be read" in slack.posts[-1].words
    assert "within reach" in slack.posts[-1].words
    assert daybook.run_tomorrow() == 3
    assert daybook.bookmark().time == stopped_at
    assert len(daybook.reviews()) == 1


def test_lost_span_keeps_its_review_when_the_source_is_spelled_anew(daybook, support):
    daybook.apply(sources=[{"from": "slack:#support", "retention_days": 7}])
    daybook.run()
    daybook.wait(10 * DAY)
    daybook.run()
    daybook.apply(sources=[f"slack:{support.id}"])
    assert daybook.run_tomorrow() == 3
    assert [review.gap for review in daybook.reviews()] == [Gap.objects.get()]


def test_least_declared_retention_wins_for_every_brief(daybook, support):
    daybook.apply(
        {"sources": [{"from": "slack:#support", "retention_days": 90}]},
        {"slug": "two", "sources": [{"from": f"slack:{support.id}", "retention_days": 7}]},
    )
    daybook.run()
    daybook.wait(10 * DAY)
    daybook.run()
    assert [days(gap) for gap in Gap.objects.all()] == [3, 3]


def test_untold_message_that_retention_took_is_a_gap_and_is_not_quoted(daybook, slack, support):
    slack.retention = 3 * DAY
    sources = [{"from": "slack:#support", "include": "all", "retention_days": 3}]
    other = {"slug": "two", "sources": sources, "destination": f"slack:{slack.add_channel('two').id}"}
    daybook.apply({"sources": sources}, other)
    daybook.run()
    daybook.apply({"sources": sources, "paused": True}, other)
    slack.say(support, "kept for later")
    for _ in range(5):
        daybook.run_tomorrow()
    daybook.apply({"sources": sources}, other)
    assert daybook.run_tomorrow() == 3
    assert "kept for later" not in slack.posts_in("daily")[-1].words
    assert [(gap.kind, gap.bookmark.job.slug) for gap in Gap.objects.all()] == [("lost", "ops")]


def test_undeclared_retention_is_inferred_when_stored_messages_vanish(daybook, slack, support):
    slack.retention = 7 * DAY
    slack.say(support, "will vanish", ago=4 * DAY)
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(20 * DAY)
    assert daybook.run() == 3
    assert days(Gap.objects.get(kind="lost")) == 16
    assert Item.objects.get().text == ""


@pytest.mark.parametrize("has_old_message", [False, True])
def test_long_downtime_alone_is_no_loss(daybook, slack, support, has_old_message):
    if has_old_message:
        slack.say(support, "stays", ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(45 * DAY)
    assert daybook.run() == 0


def test_deleting_a_channels_only_message_is_no_loss(daybook, slack, support):
    only = slack.say(support, "oops", ago=HOUR)
    daybook.follow_all(support)
    daybook.run()
    slack.delete(support, only)
    assert daybook.run_tomorrow() == 0


@pytest.mark.parametrize(("downtime", "status"), [(30, 0), (100, 3)])
def test_free_plan_mark_matters_only_past_ninety_days(daybook, slack, support, downtime, status):
    slack.retention, slack.is_limited = 90 * DAY, True
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(downtime * DAY)
    assert daybook.run() == status


def is_stored(words):
    return Item.objects.filter(text__contains=words).exists()


def test_a_channels_only_message_is_not_carried_once_it_has_vanished(daybook, slack, support):
    question = slack.say(support, "Is hunter2 still valid?", ago=5 * HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    slack.delete(support, question)
    assert [daybook.run_tomorrow(), daybook.run_tomorrow()] == [0, 0]
    assert (slack.times_posted("hunter2"), is_stored("hunter2")) == (1, False)


@pytest.mark.parametrize("has_older", [True, False])
def test_untold_question_that_vanished_is_a_gap_unless_an_older_message_remains(daybook, slack, support, has_older):
    if has_older:
        slack.say(support, "long ago", ago=45 * DAY)
    question = slack.say(support, "Is hunter2 still valid?", ago=HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    slack.delete(support, question)
    assert daybook.run_tomorrow() == (0 if has_older else 3)
    assert (slack.times_posted("hunter2"), is_stored("hunter2")) == (0, False)


@pytest.mark.parametrize("keeps_a_reply", [False, True])
def test_replies_go_with_a_thread_that_has_vanished(daybook, slack, support, keeps_a_reply):
    parent = slack.say(support, "secret topic", ago=3 * HOUR)
    reply = slack.say(support, "secret reply", thread_ts=parent, ago=2 * HOUR)
    daybook.follow_all(support)
    daybook.run()
    slack.loses_orphaned_threads = True
    if keeps_a_reply:
        slack.say(support, "out of reach", thread_ts=parent)
    slack.delete(support, reply)
    slack.delete(support, parent)
    assert daybook.run_tomorrow() == 0
    assert not is_stored("secret")


def test_brief_that_is_far_behind_does_not_quote_what_was_deleted_meanwhile(daybook, slack, support):
    behind = {"sources": [{"from": "slack:#support", "include": "all"}]}
    other = {"slug": "two", "sources": ["slack:#support"]}
    slack.say(support, "stays", ago=HOUR)
    daybook.apply(behind, other)
    daybook.run()
    daybook.apply(behind | {"paused": True}, other)
    regretted = slack.say(support, "hunter2", ago=-HOUR)
    daybook.run_tomorrow()
    daybook.wait(40 * DAY)
    daybook.run()
    slack.delete(support, regretted)
    daybook.apply(behind, other)
    assert daybook.run_tomorrow() == 0
    assert (slack.times_posted("hunter2"), is_stored("hunter2")) == (0, False)


@pytest.fixture(params=["line", "latest reply"])
def regret(request, daybook, slack, support):
    """A brief whose first edition will quote "hunter2". Call it to delete that message and have a read notice."""
    parent = slack.say(support, "topic", ago=2 * HOUR)
    regretted = slack.say(support, "hunter2", ago=HOUR, thread_ts=None if request.param == "line" else parent)
    daybook.follow_all(support, repost_approvals=0)

    def delete():
        assert "hunter2" in str(Post.objects.get().rows)
        slack.heal()
        slack.delete(support, regretted)
        daybook.wait(11 * 60)
        between_runs.refresh([Source.objects.get().pk], Connectors())

    return delete


@pytest.mark.parametrize("error", ["pause", "not_in_channel"])
def test_unsent_edition_is_made_again_without_a_message_that_vanished(daybook, slack, regret, error):
    fault = slack.on("chat.postMessage")
    if error == "pause":
        fault.rate_limit(600)
    else:
        fault.error(error)
    daybook.run()
    regret()
    daybook.run()
    assert "hunter2" not in str(list(Post.objects.values("rows", "payload")))
    daybook.run()
    assert (slack.times_posted("topic"), slack.times_posted("hunter2")) == (1, 0)


def test_uncertain_post_is_not_reposted_with_a_message_that_vanished(daybook, slack, regret):
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    regret()
    ana = daybook.person("ana")
    decisions.retry(daybook.reviews()[0], ana, "again")
    daybook.work()
    assert not slack.posts
    with pytest.raises(Refused, match="vanished"):
        decisions.retry(daybook.reviews()[0], ana, "again")


def test_deleted_reply_from_before_the_first_read_is_not_kept(daybook, slack, support):
    parent = slack.say(support, "topic", ago=5 * DAY)
    replies = [slack.say(support, "hunter2", thread_ts=parent, ago=ago) for ago in (HOUR, 4 * DAY)]
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    for reply in replies:
        slack.delete(support, reply)
        daybook.run_tomorrow()
    assert not is_stored("hunter2")


def test_question_that_vanished_while_its_only_post_was_in_doubt_is_a_gap_once_that_is_folded(daybook, slack, support):
    slack.retention = 3 * DAY
    slack.say(support, "Who can renew the certificate?", ago=6 * HOUR)
    daybook.apply(sources=[{"from": "slack:#support", "retention_days": 3}], repost_approvals=0)
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    slack.on("chat.postMessage", times=None).error("restricted_action")
    for _ in range(4):
        daybook.run_tomorrow()
    slack.heal()
    [doubt] = daybook.reviews("uncertain_post")
    decisions.retry(doubt, daybook.person("ada"), "it is not there", fold=True)
    daybook.run_tomorrow()
    assert slack.times_posted("certificate") == 0
    assert Gap.objects.filter(kind="lost", state="open").count() == 1
