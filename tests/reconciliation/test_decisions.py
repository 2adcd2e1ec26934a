import pytest

from briefs.connectors import Connectors
from ledger.errors import Refused
from ledger.models import Effect, Entry, Event
from reconciliation import decisions, seen
from tests.driver import DAY, HOUR, MINUTE


def approve(review, by):
    return decisions.vote(review, by, "agreed", approves=True)


def by_link(review, by, link):
    return decisions.confirm_by_link(review, by, "here", link, Connectors().destination)


def test_persons_word_is_labelled_and_then_overtaken_by_evidence(daybook, doubt, ana):
    decisions.confirm(doubt(applied=True), ana, "I saw it")
    assert (daybook.edition(), Entry.objects.get().state) == (("confirmed", "attested"), "reported")
    daybook.wait(3 * HOUR)
    daybook.work()
    assert daybook.edition() == ("confirmed", "read_back")


def test_link_must_lead_to_this_very_post(daybook, slack, doubt, ana):
    review = doubt(applied=True)
    daybook.wait(3 * HOUR)
    for wrong in ("not a link", slack.permalink("daily", slack.say("daily", "lunch"))):
        with pytest.raises(Refused, match="does not lead to a post by Daybook"):
            by_link(review, ana, wrong)
    by_link(review, ana, slack.permalink("daily", slack.posts[0].ts))
    assert daybook.edition() == ("confirmed", "read_back")


def test_second_to_decide_is_told_who_was_first(doubt, ana, bo):
    review = doubt()
    decisions.mark_unrecoverable(review, ana, "too late now")
    with pytest.raises(Refused, match=r"ana has already decided.*too late now"):
        decisions.confirm(review, bo, "I saw it")


@pytest.mark.parametrize(
    ("role", "team", "reason"), [("viewer", "ops", "x"), ("member", "sales", "x"), ("member", "ops", " ")]
)
def test_decision_needs_a_member_and_a_reason(daybook, doubt, role, team, reason):
    review, events = doubt(), Event.objects.count()
    with pytest.raises(Refused):
        decisions.confirm(review, daybook.person("cy", role, team), reason)
    assert (daybook.edition()[0], Event.objects.count()) == ("uncertain", events)


def test_write_off_frees_the_bookmark_and_yields_to_evidence(daybook, slack, doubt, ana):
    decisions.mark_unrecoverable(doubt(applied=True), ana, "never mind")
    assert (Entry.objects.get().state, Entry.objects.get().decided_by) == ("written_off", ana.user)
    assert daybook.bookmark().time.timestamp() > slack.now() - MINUTE
    daybook.wait(3 * HOUR)
    daybook.work()
    assert (daybook.edition(), Entry.objects.get().state) == (("confirmed", "read_back"), "reported")


def test_looking_stops_a_week_after_a_decision(daybook, doubt, ana):
    decisions.mark_unrecoverable(doubt(), ana, "never mind")
    for days, is_watched in ((6, True), (2, False)):
        daybook.wait(days * DAY)
        daybook.work()
        assert bool(Effect.objects.get(state="unrecoverable").due_at) == is_watched


def test_repost_needs_someone_else_to_approve(daybook, slack, doubt, ana, bo):
    review = doubt()
    decisions.retry(review, ana, "not in the channel")
    with pytest.raises(Refused, match="someone else"):
        approve(review, ana)
    daybook.run()
    assert not slack.posts
    approve(review, bo)
    daybook.work()
    assert (slack.times_posted("the news"), daybook.edition(), daybook.reviews()) == (1, ("confirmed", "response"), [])


def test_two_approvals_come_from_two_people(daybook, slack, doubt, ana, bo):
    review = doubt(repost_approvals=2)
    assert "Too few people" in decisions.retry(review, ana, "again")
    approve(review, bo)
    with pytest.raises(Refused, match="already approved"):
        approve(review, bo)
    daybook.run()
    assert not slack.posts
    approve(review, daybook.person("root", "admin"))
    daybook.work()
    assert len(slack.posts) == 1


@pytest.mark.parametrize("lapse", ["a day passes", "deactivated", "left the team", "declined"])
def test_approval_that_has_lapsed_sends_nothing(daybook, slack, doubt, ana, bo, lapse):
    review = doubt(schedule="0 9 * * 1")
    decisions.retry(review, ana, "again")
    approve(review, bo)
    bo.user.is_active = lapse != "deactivated"
    bo.user.save()
    if lapse == "a day passes":
        daybook.wait(DAY + MINUTE)
    elif lapse == "left the team":
        bo.user.memberships.all().delete()
    elif lapse == "declined":
        decisions.vote(review, ana, "withdrawn", approves=False)
    assert daybook.run() == 3
    assert not slack.posts


def test_the_audit_tells_a_withdrawal_from_a_decline(daybook, doubt, ana, bo):
    review = doubt()
    for person, answer in [(ana, "Withdrawn."), (bo, "Declined.")]:
        decisions.retry(review, ana, "again")
        assert decisions.vote(review, person, "better not", approves=False).startswith(answer)
    ended = Event.objects.filter(reason="better not").order_by("pk")
    assert list(ended.values_list("actor", "action")) == [("ana", "withdrawn"), ("bo", "declined")]


def test_approval_covers_one_request_that_may_have_been_applied(daybook, slack, doubt, ana):
    review = doubt(repost_approvals=0)
    slack.on("chat.postMessage").rate_limit(MINUTE)
    slack.on("chat.postMessage").hang_up()
    decisions.retry(review, ana, "again")
    for _ in range(4):
        daybook.work()
        daybook.wait(2 * MINUTE)
    assert (len(slack.calls("chat.postMessage")), daybook.edition()[0]) == (3, "uncertain")


def test_stale_form_does_not_approve_a_newer_request(doubt, ana, bo):
    review = doubt()
    decisions.retry(review, ana, "again")
    shown = seen.token_of(review)
    decisions.vote(review, ana, "withdrawn", approves=False)
    decisions.retry(review, ana, "fold instead", fold=True)
    with pytest.raises(Refused, match="ana has asked for a fold"):
        decisions.vote(review, bo, "agreed", approves=True, seen=shown)


def test_repost_is_dropped_if_the_original_has_appeared(daybook, slack, doubt, ana):
    review = doubt(applied=True, repost_approvals=0)
    daybook.wait(3 * HOUR)
    decisions.retry(review, ana, "again")
    daybook.work()
    assert (len(slack.posts), daybook.edition()) == (1, ("confirmed", "read_back"))


def test_repost_is_not_sent_if_the_last_look_fails(daybook, slack, doubt, ana):
    decisions.retry(doubt(repost_approvals=0), ana, "again")
    slack.on("conversations.history", times=None).html(502)
    daybook.work()
    assert not slack.posts


def test_duplicate_is_noticed_and_its_extra_copy_deleted_on_request(daybook, slack, doubt, ana):
    decisions.retry(doubt(applied=True, repost_approvals=0), ana, "again")
    daybook.work()
    daybook.wait(3 * HOUR)
    daybook.work()
    [duplicate] = daybook.reviews("duplicate_post")
    decisions.confirm(duplicate, ana, "tidy up", delete_extra=True)
    daybook.work()
    assert [message["ts"] for message in slack.messages("daily")] == [slack.posts[1].ts]
    assert daybook.run() == 0


def test_fold_puts_the_items_into_the_next_edition_only(daybook, slack, doubt, ana, bo):
    review = doubt()
    decisions.retry(review, ana, "tomorrow will do", fold=True)
    approve(review, bo)
    assert (daybook.run(), daybook.edition()[0], slack.posts) == (0, "folded", [])
    daybook.run_tomorrow()
    assert slack.times_posted("the news") == 1


def test_folded_post_found_in_time_is_not_told_again(daybook, slack, doubt, ana):
    decisions.retry(doubt(applied=True, repost_approvals=0), ana, "tomorrow", fold=True)
    assert daybook.run_tomorrow() == 0
    assert slack.times_posted("the news") == 1


def test_folded_post_found_too_late_is_a_duplicate(daybook, doubt, ana):
    decisions.retry(doubt(applied=True, repost_approvals=0), ana, "with the next", fold=True)
    daybook.run("--extra", "ops")
    daybook.wait(3 * HOUR)
    daybook.work()
    assert len(daybook.reviews("duplicate_post")) == 1


def test_folded_item_that_was_carried_meanwhile_is_told_once_more(daybook, slack, support, doubt, ana):
    slack.say(support, "Who has the key?", ago=5 * HOUR)
    slack.on("chat.postMessage").hang_up()
    daybook.apply(sources=["slack:#support"], repost_approvals=0)
    daybook.run()
    daybook.run_tomorrow()
    assert "still waiting" in slack.posts[0].words
    decisions.retry(daybook.reviews()[0], ana, "fold", fold=True)
    assert daybook.bookmark().time.timestamp() > slack.now() - MINUTE
    assert daybook("verify").status == 0
