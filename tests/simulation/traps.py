"""Short stories that a mistake cannot get through unnoticed. Daybook as it is passes each."""

from datetime import timedelta

from briefs.models import Edition
from ledger.models import Entry
from reconciliation.models import Review
from tests.driver import DAY, HOUR
from tests.simulation import channels, judge, judge_erasing, people, talk, visits
from tests.simulation.stage import MEMBER_IDS

ANA = MEMBER_IDS["ana"]


def _work_after(scene, seconds):
    scene.wait(seconds)
    scene.tap.as_process(scene.work, None)


def days_of_downtime(scene):
    scene.begin()
    _work_after(scene, 3 * DAY)
    judge.at_the_end(scene)


def rejected_post(scene):
    scene.begin()
    scene.slack.on("chat.postMessage").error("restricted_action")
    _work_after(scene, 0)
    _work_after(scene, DAY)
    judge.at_the_end(scene)


def hidden_post(scene):
    scene.begin()
    scene.lose_the_answer(applied=True)
    _work_after(scene, 10)
    judge.so_far(scene)


def repost_that_only_its_requester_approves(scene):
    scene.begin()
    scene.lose_the_answer(applied=False)
    people.ask_and_approve_own(scene, Review.objects.get(), "ana")
    _work_after(scene, 0)
    judge.so_far(scene)


def shut_source(scene):
    scene.begin()
    scene.work()
    scene.slack.channel("one").is_member = False
    scene.record.begin_outage(["#one"], scene.time)
    _work_after(scene, DAY)
    judge.so_far(scene)


def reader_leaves_before_a_repost(scene):
    scene.begin(destination=f"slack:{ANA}")
    channels.set_readers(scene, "#one", {ANA})
    scene.lose_the_answer(applied=False)
    people.ask(scene, Review.objects.get(), "ana")
    people.approve(scene, Review.objects.get(), "bo")
    channels.set_readers(scene, "#one", set())
    _work_after(scene, 10)
    judge.so_far(scene)


def teammate_opens_a_direct_message(scene):
    scene.begin(0, destination=f"slack:{ANA}")
    channels.set_readers(scene, "#one", {ANA})
    scene.wait(1)
    talk.say(scene, "#one")
    _work_after(scene, 1)
    for name in ("ana", "vic"):
        visits.look(scene, name, "ops", [f"/editions/{Edition.objects.get().pk}/"])


def message_deleted_before_a_repost(scene):
    scene.begin()
    scene.lose_the_answer(applied=False)
    talk.delete(scene, scene.record.said["m0x"])
    _work_after(scene, DAY)
    people.clear_queue(scene)
    _work_after(scene, 10)
    scene.erase()
    judge_erasing.database(scene)
    judge.so_far(scene)


def pause_past_the_age_limit(scene):
    """The message has been read, for a post that Slack rejected."""
    scene.keep_text_for(2)
    scene.begin()
    scene.slack.on("chat.postMessage").error("restricted_action")
    scene.work()
    scene.configure("ops", paused=True)
    scene.wait(3 * DAY)
    scene.erase()
    judge_erasing.database(scene)
    scene.configure("ops", paused=False)
    _work_after(scene, HOUR)
    judge.at_the_end(scene)


def alerts(scene):
    scene.begin(0, include="alerts")
    for _ in range(3):
        talk.say(scene, "#one", "alert")
    _work_after(scene, 1)
    judge.at_the_end(scene)


def question_snoozed_for_two_days(scene):
    scene.begin(0, include="questions")
    said = talk.say(scene, "#one", "question", ago=5 * HOUR)
    scene.work()
    people.snooze(scene, Entry.objects.get(), said.token, scene.now().date() + timedelta(days=2))
    for _ in range(2):
        _work_after(scene, DAY)
    judge.at_the_end(scene)


def channel_made_anew(scene):
    scene.begin()
    scene.work()
    channels.replace(scene, "#one", is_deleted=False)
    talk.say(scene, "#one")
    _work_after(scene, DAY)
    judge.at_the_end(scene)


def answer_that_trickles(scene):
    scene.begin()
    scene.trickle(scene.slack.on("conversations.history"), "body")
    scene.work()
    judge.so_far(scene)
