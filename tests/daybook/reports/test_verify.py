from datetime import timedelta

from django.db import transaction
from django.db.models import F

from briefs.models import Edition
from daybook.reports.verify import CHECKS, verify
from ledger.models import Attempt, Block, Bookmark, Copy, Cursor, Effect, Entry, Pin, Run, Source
from reconciliation import decisions
from reconciliation.models import RetryRequest, Review, Vote
from tests.daybook.web.situations import Mailer
from tests.driver import HOUR, MONDAY


def drop_review(kind):
    return lambda: Review.objects.filter(kind=kind).update(closed_at=MONDAY)


def confirmed():
    return Effect.objects.filter(state="confirmed")


DAMAGE = {
    "no entry is held by a settled effect": lambda: Entry.objects.filter(state="reported").update(state="held"),
    "every new owed or held entry pins its bookmark": lambda: Entry.objects.update(pin=None),
    "a bookmark passes the cursor only over a person's span": lambda: Bookmark.objects.update(
        decided_through=F("decided_through") + timedelta(days=1)
    ),
    "no change number is past its source's counter": lambda: Source.objects.update(changes=0),
    "a second attempt that may have been applied used an approval": lambda: RetryRequest.objects.update(attempt=None),
    "nothing that may have been applied counts as unsent": lambda: Effect.objects.update(state="pending"),
    "nobody approved their own request": lambda: Vote.objects.update(user=RetryRequest.objects.get().requested_by),
    "every used request had its approvals": lambda: Vote.objects.all().delete(),
    "every reported entry has a confirmed effect": lambda: Entry.objects.update(state="reported", pin=None),
    "every response and read-back is on record": lambda: Attempt.objects.update(outcome="unknown"),
    "every edition has its post's state": lambda: Edition.objects.update(state="confirmed"),
    "no quiet edition had an unread source": lambda: Edition.objects.update(state="quiet"),
    "every open gap of a followed source has a review": drop_review("coverage_gap"),
    "every uncertain effect has a review": drop_review("uncertain_effect"),
    "every rejected effect has a review": drop_review("rejected_effect"),
    "every extra copy has had a review": lambda: Copy.objects.create(
        effect=confirmed().first(), remote_id="another", seen_at=MONDAY
    ),
    "every unsettled effect has something due": lambda: Effect.objects.update(due_at=None),
    "every run has an edition or something due": lambda: Run.objects.update(state="reading"),
}
DAMAGE_TO_A_JOB = {
    "every pin is its own job's, and no later than its cursor": lambda: Pin.objects.update(move=99),
    "every open lost span of a job pins its bookmark": lambda: Pin.objects.filter(effect=None).delete(),
    "only a cursor's latest block may move it": lambda: Cursor.objects.update(block=Block.objects.earliest("pk")),
    "a second attempt that may have been applied used an approval": lambda: Effect.objects.update(
        idempotent_until=None
    ),
    "every open gap of a followed source has a review": drop_review("coverage_gap"),
    "every effect that is being sent has an attempt with a deadline": lambda: Effect.objects.update(state="sending"),
}


def broken():
    return [result.check for result in verify() if not result.holds]


def unnoticed(damages):
    missed = []
    for check, damage in damages.items():
        with transaction.atomic():
            damage()
            missed += [check] * (check not in broken())
            transaction.set_rollback(True)
    return missed


def test_every_check_has_its_damage():
    assert {*DAMAGE, *DAMAGE_TO_A_JOB} == {check for checks in CHECKS.values() for check in checks}


def test_a_troubled_history_holds_and_each_kind_of_damage_to_it_is_found(daybook, slack, support):
    """One ledger with a repost, an uncertain post, a rejected one and a gap. Each damage is rolled back."""
    slack.say(support, "first", ago=HOUR)
    daybook.follow_all(support, slack.add_channel("left", is_member=False))
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    [review] = daybook.reviews("uncertain_post")
    decisions.retry(review, daybook.person("ada"), "not there")
    decisions.vote(review, daybook.person("ben"), "agreed", approves=True)
    daybook.run()
    slack.say(support, "second")
    slack.on("chat.postMessage").hang_up()
    daybook.run_tomorrow()
    slack.on("chat.postMessage").error("not_in_channel")
    daybook.run_tomorrow()
    assert [effect.state for effect in Effect.objects.order_by("pk")] == ["confirmed", "uncertain", "rejected"]
    assert broken() == []
    assert daybook("verify").status == 0

    assert unnoticed(DAMAGE) == []

    Effect.objects.update(due_at=None)
    result = daybook("verify")
    assert result.status == 1
    assert f"not so for effect {Effect.objects.get(state='uncertain').pk}" in result.output


def test_a_troubled_job_holds_and_each_kind_of_damage_to_it_is_found(daybook):
    mailer = Mailer()
    mailer.run(lose=[102], idempotent_for=HOUR)
    mailer.run(106, lose=[104], refuse=[105], idempotent_for=HOUR)
    mailer.fail_to_read()
    mailer.lose_history()
    assert (broken(), unnoticed(DAMAGE_TO_A_JOB)) == ([], [])


def test_a_move_past_the_cursor_is_no_damage(daybook, support):
    daybook.follow_all(support)
    daybook.run()
    daybook.wait(5 * HOUR)
    daybook.person("root", "admin")
    move = daybook("bookmark", "ops", "#support", "--to", "2027-06-07T12:00", "--as", "root", "--reason", "x", "--yes")
    assert (move.status, broken()) == (0, [])


def test_a_crashed_read_that_a_later_one_overtook_is_no_damage(daybook):
    mailer = Mailer()
    mailer.run()
    Block.objects.update(state="reading")
    mailer.run(106)
    assert (Block.objects.filter(state="reading").count(), broken()) == (1, [])
