from functools import partial

import pytest

from briefs.connectors import Connectors
from briefs.delivery.sending import BriefSender
from briefs.models import Edition, Post
from ledger.errors import Trouble
from ledger.models import Attempt, Effect, Entry
from reconciliation import attempts, decisions, sending
from reconciliation.destination import NotApplied, Sent
from tests.driver import DAY, HOUR, MINUTE

UNCLEAR = {
    "hang-up": lambda fault: fault.hang_up(),
    "cut off": lambda fault: fault.cut_off().hang_up(),
    "internal_error": lambda fault: fault.error("internal_error"),
    "fatal_error": lambda fault: fault.error("fatal_error"),
    "unknown code": lambda fault: fault.error("brand_new_code"),
    "html 200": lambda fault: fault.html(200),
    "html 503": lambda fault: fault.html(503),
    "known code in a 500": lambda fault: fault.answer({"ok": False, "error": "not_in_channel"}, 500),
    "no id": lambda fault: fault.answer({"ok": True}),
    "not an object": lambda fault: fault.answer([1]),
}


def requests(slack):
    return len(slack.calls("chat.postMessage"))


def looks_at(channel):
    return lambda call: call.args.get("channel") == channel.id


@pytest.fixture
def pending(daybook, slack, news):
    news()
    slack.on("conversations.history", looks_at(daybook.destination), times=None).html(503)
    assert daybook.run() == 3
    slack.heal()
    return Effect.objects.get()


def test_answer_with_an_id_confirms_and_reports(daybook, slack, news):
    news()
    assert [daybook.run(), daybook.run()] == [0, 0]
    assert (requests(slack), daybook.edition()) == (1, ("confirmed", "response"))
    assert Entry.objects.get().state == "reported"


def test_attempt_is_committed_before_the_request(daybook, slack, news):
    seen = []
    slack.on("chat.postMessage").before(lambda: seen.extend(Attempt.objects.values_list("outcome", flat=True)))
    news()
    daybook.run()
    assert seen == ["in_flight"]


@pytest.mark.parametrize("answer", UNCLEAR)
def test_unclear_answer_to_an_applied_post_is_settled_by_reading_back(daybook, slack, news, answer):
    UNCLEAR[answer](slack.on("chat.postMessage").apply())
    news()
    assert daybook.run() == 0
    assert (requests(slack), daybook.edition()) == (1, ("confirmed", "read_back"))


@pytest.mark.parametrize("answer", UNCLEAR)
def test_unclear_answer_is_never_followed_by_a_second_request(daybook, slack, news, answer):
    UNCLEAR[answer](slack.on("chat.postMessage"))
    news()
    daybook.run()
    daybook.wait(5 * HOUR)
    daybook.work()
    assert daybook.run() == 3
    assert (requests(slack), daybook.edition()) == (1, ("uncertain", None))
    assert daybook.bookmark().time < Entry.objects.get(state="held").item.at


def test_refused_connection_is_tried_again_by_itself(daybook, slack, news):
    slack.on("conversations.history", looks_at(daybook.destination)).after(slack.stop)
    news()
    daybook.run()
    assert (daybook.edition(), daybook.reviews()) == (("pending", None), [])
    slack.start()
    daybook.wait(MINUTE)
    daybook.work()
    assert slack.times_posted("the news") == 1


def test_rate_limited_post_waits_as_long_as_it_was_told(daybook, slack, news):
    slack.on("chat.postMessage").rate_limit(10 * MINUTE)
    news()
    daybook.run()
    daybook.wait(9 * MINUTE)
    daybook.run()
    assert (requests(slack), daybook.reviews()) == (1, [])
    daybook.wait(2 * MINUTE)
    daybook.work()
    assert slack.times_posted("the news") == 1


def test_rejected_post_keeps_one_review_and_is_sent_on_request(daybook, slack, news, ana):
    slack.on("chat.postMessage", times=None).error("not_in_channel")
    news()
    assert [daybook.run(), daybook.run(), daybook.run_tomorrow()] == [3, 3, 3]
    assert requests(slack) == 2
    [review] = daybook.reviews("rejected_post")
    assert "/invite @daybook in #daily" in review.cause
    slack.heal()
    daybook.wait(HOUR)
    decisions.retry(review, ana, "invited it")
    daybook.work()
    assert (slack.times_posted("the news"), daybook.reviews()) == (1, [])


def test_nothing_is_sent_while_the_look_fails(slack, pending):
    assert (requests(slack), pending.state) == (0, "pending")


def test_stale_edition_gives_way_to_a_fresh_one_with_its_key(daybook, slack, support, pending):
    daybook.wait(31 * MINUTE)
    slack.say(support, "since then")
    daybook.work()
    [post] = slack.posts
    assert "the news" in post.words
    assert "since then" in post.words
    assert list(Effect.objects.order_by("pk").values_list("key", "state")) == [
        (pending.key, "superseded"),
        (pending.key, "confirmed"),
    ]


def test_unsent_edition_follows_a_change_of_destination(daybook, slack, support, pending):
    elsewhere = slack.add_channel("elsewhere")
    daybook.follow_all(support, destination="slack:#elsewhere")
    daybook.run()
    assert [post.channel for post in slack.posts] == [elsewhere.id]


def test_pause_holds_an_unsent_edition_back(daybook, slack, support, pending):
    daybook.follow_all(support, paused=True)
    daybook.wait(MINUTE)
    daybook.work()
    assert not slack.posts


def test_attempt_silent_at_its_deadline_is_uncertain(daybook, slack, pending):
    attempts.begin(pending)
    daybook.work()
    assert daybook.edition()[0] == "sending"
    daybook.wait(2 * MINUTE)
    daybook.work()
    assert (daybook.edition()[0], requests(slack)) == ("uncertain", 0)


@pytest.mark.parametrize(
    ("late", "state"), [(Sent("1.000001", ""), "confirmed"), (NotApplied(Trouble("refused")), "pending")]
)
def test_slow_workers_late_answer_is_evidence(daybook, pending, late, state):
    attempt = attempts.begin(pending)
    daybook.wait(2 * MINUTE)
    daybook.work()
    attempts.finish(attempt, late)
    assert (daybook.edition()[0], daybook.reviews()) == (state, [])


def test_worker_that_froze_before_its_request_does_not_make_it(daybook, slack, pending, monkeypatch):
    begin = attempts.begin
    monkeypatch.setattr(attempts, "begin", lambda effect: (begin(effect), daybook.wait(MINUTE))[0])
    sending.deliver(pending.pk, BriefSender(Connectors(), asked_at=None))
    assert (requests(slack), daybook.edition()[0]) == (0, "pending")


def test_next_edition_says_that_an_earlier_one_is_unconfirmed(daybook, slack, doubt):
    doubt(when_quiet="silent")
    daybook.run_tomorrow()
    [post] = slack.posts
    assert "The edition of Monday 09:00 is unconfirmed" in post.words
    assert "the news" not in post.words


def test_overflow_waits_for_its_post_to_be_confirmed(daybook, slack, support, doubt):
    slack.say(support, "the rest", ago=MINUTE)
    doubt(applied=True, max_lines=1)
    assert len(slack.posts) == 1
    daybook.wait(3 * HOUR)
    daybook.work()
    post, reply = slack.posts
    assert (reply.thread_ts, "the rest" in reply.words) == (post.ts, True)


def test_overflow_of_a_post_without_an_id_is_owed_again(daybook, slack, support, doubt, ana):
    slack.say(support, "the rest", ago=MINUTE)
    decisions.confirm(doubt(max_lines=1), ana, "saw it")
    assert daybook.run_tomorrow() == 0
    assert (slack.times_posted("the rest"), slack.times_posted("the news")) == (1, 0)


def test_lost_answer_to_the_overflow_is_read_back_from_the_thread(daybook, slack, support, news):
    slack.say(support, "the rest", ago=MINUTE)
    slack.on("chat.postMessage", skip=1).apply().hang_up()
    news(max_lines=1)
    assert daybook.run() == 0
    assert (requests(slack), Post.objects.get(part="reply").evidence) == (2, "read_back")


@pytest.fixture
def forgotten(daybook, slack, support):
    """Tuesday's post went out, and the ledger has no trace of it."""
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(DAY)
    slack.say(support, "the news", ago=HOUR)
    keyed = [{"type": "divider", "block_id": "daybook:ops/20270608T090000Z/post"}]
    slack.say("daily", "Tuesday", slack.bot_user_id, blocks=keyed)


def test_restored_database_does_not_post_a_slot_again(daybook, slack, forgotten):
    assert daybook.run() == 0
    assert (len(slack.posts), daybook.edition()) == (1, ("confirmed", "read_back"))
    daybook.run_tomorrow()
    assert "“the news” · possibly sent before" in slack.posts[-1].words


def test_restored_database_marks_what_a_forgotten_post_may_have_said(daybook, slack, forgotten):
    assert daybook.run_tomorrow() == 0
    assert "“the news” · possibly sent before" in slack.posts[-1].words
    assert (len(slack.posts), Edition.objects.filter(is_foreign=True).count()) == (2, 1)


@pytest.mark.parametrize("word", ["confirm", "mark_unrecoverable", "fold"])
def test_late_proof_that_nothing_was_posted_beats_a_persons_word(daybook, slack, support, pending, ana, word):
    daybook.follow_all(support, repost_approvals=0)
    attempt = attempts.begin(pending)
    daybook.wait(2 * MINUTE)
    daybook.work()
    decide = partial(decisions.retry, fold=True) if word == "fold" else getattr(decisions, word)
    decide(daybook.reviews()[0], ana, "I think so")
    attempts.finish(attempt, NotApplied(Trouble("refused")))
    assert (daybook.edition(), daybook.bookmark().time < Entry.objects.get().item.at) == (("superseded", None), True)
    assert daybook("verify").status == 0
    daybook.work()
    assert daybook.run_tomorrow() == 0
    assert slack.times_posted("the news") == 1
