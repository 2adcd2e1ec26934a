"""What a brief allows is asked again at each send."""

from datetime import timedelta

import pytest

from briefs.config import editing
from briefs.models import Brief, Post
from daybook.reports.doctor import diagnose
from daybook.reports.verify import verify
from ledger import clock
from ledger.errors import Refused
from ledger.models import MACHINE, Entry, Follow, Source
from reconciliation import decisions
from tests.driver import DAY, HOUR, MINUTE

SECRET = "the walrus memo"


@pytest.fixture(autouse=True)
def sound_ledger(daybook):
    yield
    assert [result.check for result in verify() if not result.holds] == []


@pytest.fixture
def ana(daybook):
    return daybook.person("ana")


@pytest.fixture
def managers(slack, support):
    channel = slack.add_channel("managers", is_private=True)
    slack.say(channel, SECRET, ago=HOUR)
    slack.say(support, "for everyone", ago=2 * HOUR)
    return channel


def source(channel, **options):
    return {"from": f"slack:{channel.id}", "include": "all", **options}


@pytest.fixture(params=["removed", "unshared", "turned private", "removed by the last release"])
def lose(request, daybook, support, managers):
    """Saves a brief that may show #managers, and gives the function that ends that."""
    is_public = request.param == "turned private"
    managers.is_private = not is_public
    daybook.apply(sources=[source(support), source(managers, share_private=not is_public)], repost_approvals=0)
    return {
        "removed": lambda: daybook.apply(sources=[source(support)], repost_approvals=0),
        "unshared": lambda: daybook.apply(sources=[source(support), source(managers)], repost_approvals=0),
        "turned private": lambda: setattr(managers, "is_private", True),
        "removed by the last release": lambda: Follow.objects.filter(position=1).update(active=False),
    }[request.param]


def told(slack):
    return slack.times_posted(SECRET), slack.times_posted("for everyone")


def test_pending_post_is_made_again_without_a_lost_source(daybook, slack, lose):
    slack.on("chat.postMessage").rate_limit(5 * MINUTE)
    daybook.run()
    lose()
    daybook.wait(6 * MINUTE)
    daybook.run()
    assert told(slack) == (0, 1)


def test_rejected_post_is_made_again_without_a_lost_source(daybook, slack, lose, ana):
    slack.on("chat.postMessage").error("not_in_channel")
    daybook.run()
    lose()
    decisions.retry(daybook.reviews("rejected_post")[0], ana, "invited")
    daybook.work()
    assert (told(slack), daybook.reviews("rejected_post")) == ((0, 1), [])


def test_uncertain_post_with_a_lost_source_can_be_folded_but_not_reposted(daybook, slack, lose, ana):
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    [review] = daybook.reviews("uncertain_post")
    decisions.retry(review, ana, "not there")
    lose()
    daybook.work()
    assert not slack.posts
    assert "cannot be reposted" in daybook("status").output
    with pytest.raises(Refused, match=r"#managers .* can still be folded"):
        decisions.retry(review, ana, "again")
    decisions.retry(review, ana, "then later", fold=True)
    daybook.run_tomorrow()
    assert told(slack) == (0, 1)


def test_repost_is_allowed_again_once_its_source_is_put_back(daybook, slack, support, managers, ana):
    both = [source(support), source(managers, share_private=True)]
    slack.on("chat.postMessage").hang_up()
    daybook.apply(sources=both)
    daybook.run()
    daybook.apply(sources=both[:1])
    daybook.apply(sources=both, repost_approvals=0)
    decisions.retry(daybook.reviews()[0], ana, "not there")
    daybook.work()
    assert told(slack) == (1, 1)


@pytest.mark.parametrize(("has_left", "posts"), [(True, 0), (False, 1)])
def test_repost_reaches_only_someone_who_is_still_in_the_channel(daybook, slack, managers, ana, has_left, posts):
    managers.members = [reader := slack.add_person("ada")]
    daybook.follow_all(managers, destination=f"slack:{reader}", repost_approvals=0)
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    managers.members = [] if has_left else [reader]
    decisions.retry(daybook.reviews()[0], ana, "not there")
    daybook.work()
    assert slack.times_posted(SECRET) == posts


@pytest.fixture(params=[{"archived": True}, {"destination": "slack:#elsewhere"}], ids=["archived", "moved"])
def leaving(request, slack):
    slack.add_channel("elsewhere")
    return request.param


@pytest.mark.parametrize("fault", [lambda on: on.rate_limit(HOUR), lambda on: on.error("not_in_channel")])
def test_unsent_overflow_stays_away_from_a_destination_that_was_left(daybook, slack, support, leaving, fault):
    for words in ("first", "second"):
        slack.say(support, words, ago=HOUR)
    fault(slack.on("chat.postMessage", skip=1))
    daybook.follow_all(support, max_lines=1)
    daybook.run()
    daybook.follow_all(support, max_lines=1, **leaving)
    daybook.wait(2 * HOUR)
    daybook.work()
    assert (len(slack.posts), daybook.reviews(), Entry.objects.filter(state="owed").count()) == (1, [], 1)


def test_overflow_of_a_post_found_late_stays_away_too(daybook, slack, support, leaving):
    for words in ("first", "second"):
        slack.say(support, words, ago=HOUR)
    slack.history_lag = HOUR
    slack.on("chat.postMessage").apply().hang_up()
    daybook.follow_all(support, max_lines=1)
    daybook.run()
    daybook.follow_all(support, max_lines=1, **leaving)
    daybook.wait(2 * HOUR)
    daybook.work()
    assert (len(slack.posts), Post.objects.get(part="reply").state) == (1, "superseded")


def test_approved_retry_stays_away_from_a_destination_that_was_left(daybook, slack, support, leaving, ana):
    slack.on("chat.postMessage").hang_up()
    daybook.follow_all(support, repost_approvals=0)
    daybook.run()
    decisions.retry(daybook.reviews()[0], ana, "not there")
    daybook.follow_all(support, **leaving)
    daybook.work()
    assert not slack.posts


@pytest.fixture
def rejected(daybook, slack, support):
    slack.say(support, "the news", ago=HOUR)
    slack.on("chat.postMessage").error("not_in_channel")
    daybook.follow_all(support)
    daybook.run()
    return daybook.reviews()[0]


def test_archiving_drops_a_rejected_post_with_its_review_and_loses_nothing(daybook, slack, support, rejected):
    daybook.follow_all(support, archived=True)
    assert daybook.reviews() == []
    daybook.follow_all(support)
    daybook.run_tomorrow()
    assert slack.times_posted("the news") == 1


def test_retry_in_a_paused_brief_says_that_it_waits(daybook, slack, support, rejected, ana):
    daybook.follow_all(support, paused=True)
    assert "Nothing is sent while the brief is paused" in decisions.retry(rejected, ana, "invited")
    daybook.wait(HOUR)
    daybook.work()
    assert not slack.posts
    daybook.follow_all(support)
    daybook.work()
    assert slack.times_posted("the news") == 1


def test_resume_catches_up_though_the_schedule_was_edited_meanwhile(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    daybook.follow_all(support, paused=True)
    daybook.wait(2 * DAY)
    slack.say(support, "the news", ago=HOUR)
    daybook.follow_all(support, paused=True, schedule="0 12 * * 5")
    editing.set_paused(Brief.objects.get(), False, MACHINE)
    daybook.work()
    assert slack.times_posted("the news") == 1


@pytest.fixture
def new_app(daybook, slack, support):
    """A direct message has had one edition. Call it to make the app anew, which ends that conversation."""
    daybook.follow_all(support, destination=f"slack:{slack.add_person('ada')}", repost_approvals=0)
    daybook.run()

    def make():
        old = slack.channels.pop(Brief.objects.get().address)
        slack.add_channel("ada", id="D0NEW", dm_with=old.dm_with, is_private=True)

    return make


def test_direct_message_is_opened_again_for_a_new_app(daybook, slack, new_app):
    new_app()
    assert diagnose([Brief.objects.get()]).is_well
    assert (daybook.run_tomorrow(), slack.posts[-1].channel, Brief.objects.get().address) == (0, "D0NEW", "D0NEW")


def test_uncertain_direct_message_of_an_earlier_app_is_not_reposted(daybook, slack, new_app, ana):
    slack.on("chat.postMessage").hang_up()
    daybook.run_tomorrow()
    new_app()
    daybook.run()
    with pytest.raises(Refused, match="earlier Slack app"):
        decisions.retry(daybook.reviews()[0], ana, "not there")


@pytest.mark.parametrize(("bot", "posts"), [("B0DAYBOOK", 1), ("B0STRANGER", 2)])
def test_restore_knows_the_posts_of_an_earlier_bot_but_no_strangers(daybook, slack, support, bot, posts):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(DAY)
    keyed = [{"type": "divider", "block_id": "daybook:ops/20270608T090000Z/post"}]
    slack.say("daily", "Tuesday", None, bot_id=bot, blocks=keyed)
    slack.bot_id, slack.bot_user_id = "B0NEW", slack.add_person("daybook", is_bot=True)
    daybook.run()
    assert len(slack.posts) == posts


def test_destination_with_a_new_id_stays_put_and_says_how_to_follow_it(daybook, slack, support):
    daybook.follow_all(support)
    daybook.run()
    del slack.channels[daybook.destination.id]
    slack.add_channel("daily", id="C0SHARED123")
    assert (daybook.run_tomorrow(), len(slack.posts)) == (3, 1)
    assert "set its destination to slack:C0SHARED123" in daybook.reviews()[0].cause
    daybook.follow_all(support, destination="slack:C0SHARED123")
    assert (daybook.run(), slack.posts[-1].channel) == (0, "C0SHARED123")


def test_run_still_looks_for_the_uncertain_post_of_an_archived_brief(daybook, slack, support):
    slack.history_lag = HOUR
    slack.on("chat.postMessage").apply().hang_up()
    daybook.follow_all(support)
    daybook.run()
    daybook.follow_all(support, archived=True)
    daybook.wait(2 * HOUR)
    assert (daybook.run(), daybook.edition(), daybook.reviews()) == (0, ("confirmed", "read_back"), [])


@pytest.fixture(params=["retry", "rejected", "repost"])
def send_late(request, daybook, slack, ana):
    """Makes the next post fail, and gives the function that has it sent after all."""
    on = slack.on("chat.postMessage")
    {
        "retry": lambda: on.rate_limit(5 * MINUTE),
        "rejected": lambda: on.error("not_in_channel"),
        "repost": on.hang_up,
    }[request.param]()

    def send():
        for review in daybook.reviews():
            decisions.retry(review, ana, "not there")
        daybook.wait(6 * MINUTE if request.param == "retry" else 0)
        daybook.work()

    return send


@pytest.mark.parametrize("is_reply", [False, True])
def test_late_send_never_quotes_a_message_deleted_since_the_read(daybook, slack, support, send_late, is_reply):
    kept = slack.say(support, "for everyone", ago=2 * HOUR)
    regretted = slack.say(support, SECRET, ago=HOUR, **({"thread_ts": kept} if is_reply else {}))
    daybook.follow_all(support, repost_approvals=0)
    daybook.run()
    assert SECRET in str(Post.objects.get().rows)
    slack.delete(support, regretted)
    send_late()
    assert slack.times_posted(SECRET) == 0


def test_late_send_never_quotes_the_deleted_start_of_a_conversation(daybook, slack, support, send_late):
    start = slack.say(support, f"Can someone fix {SECRET}?", "U0ADA", ago=9 * HOUR)
    slack.say(support, "Fixed it.", "U0BEN", ago=8 * HOUR, thread_ts=start)
    slack.say(support, "It is still broken, can you look again?", "U0ADA", ago=7 * HOUR, thread_ts=start)
    daybook.apply(sources=["slack:#support"], repost_approvals=0)
    daybook.run()
    assert SECRET in str(Post.objects.get().rows)
    assert Post.objects.get().entries.get().item.remote_id != start
    slack.delete(support, start)
    send_late()
    assert slack.times_posted(SECRET) == 0


def test_late_send_goes_out_though_its_source_does_not_answer(daybook, slack, support, send_late):
    slack.say(support, "for everyone", ago=HOUR)
    daybook.follow_all(support, repost_approvals=0)
    daybook.run()
    slack.on("conversations.history", lambda request: request.args["channel"] == support.id, times=None).error(
        "internal_error"
    )
    send_late()
    assert told(slack) == (0, 1)


def test_late_send_waits_for_a_read_that_is_under_way(daybook, slack, support, send_late):
    regretted = slack.say(support, SECRET, ago=HOUR)
    daybook.follow_all(support, repost_approvals=0)
    daybook.run()
    slack.delete(support, regretted)
    Source.objects.update(lease_until=clock.now() + timedelta(minutes=7))
    send_late()
    assert not slack.posts
    daybook.wait(8 * MINUTE)
    daybook.work()
    assert slack.times_posted(SECRET) == 0


def test_repost_after_forty_days_never_quotes_a_deleted_message(daybook, slack, support, ana):
    slack.say(support, "long before", ago=60 * DAY)
    regretted = slack.say(support, SECRET, ago=HOUR)
    slack.on("chat.postMessage").hang_up()
    daybook.follow_all(support, repost_approvals=0)
    daybook.run()
    daybook.wait(40 * DAY)
    daybook.run()
    slack.delete(support, regretted)
    decisions.retry(daybook.reviews("uncertain_post")[0], ana, "not there")
    daybook.work()
    assert slack.times_posted(SECRET) == 0
