import pytest

from briefs.audience import PRIVATE_TEXT
from daybook.sandbox import visible_words
from daybook.web.accounts.people import set_slack_id
from ledger.models import Door, Event, Membership
from reconciliation import decisions
from reconciliation.models import Vote
from tests.daybook.slack_app.conftest import control
from tests.daybook.web.situations import Mailer
from tests.driver import DAY, HOUR, MINUTE


class Team:
    """Ada has asked for a repost of a lost post. Ben and Cyd are members too, and Val is a viewer."""

    def __init__(self, daybook, people, source, **options):
        self.slack, self.people, self.ids, self.actors = daybook.slack, people, {}, {}
        self.slack.say(source, "the walrus memo", ago=HOUR)
        daybook.apply(sources=[{"from": f"slack:{source.id}", "include": "all", "share_private": True}], **options)
        self.slack.on("chat.postMessage").hang_up()
        daybook.run()
        for name in ("ada", "ben", "cyd", "val"):
            self.actors[name] = actor = daybook.person(name, "viewer" if name == "val" else "member")
            self.ids[name] = self.slack.add_person(name)
            set_slack_id(actor.user, self.ids[name], actor)
        [self.review] = daybook.reviews()
        decisions.retry(self.review, self.actors["ada"], "nobody saw it <!channel>")

    def messages(self, name):
        return [post for post in self.slack.posts if self.slack.channel(post.channel).dm_with == self.ids[name]]

    def reads(self, name):
        return visible_words(self.people.now_shown(self.messages(name)[-1]))

    def press(self, name, label, **options):
        self.people.press(self.messages(name)[-1], label, self.ids[name], **options)


@pytest.fixture
def team(daybook, people, support):
    team = Team(daybook, people, support)
    people.work()
    return team


def test_each_possible_approver_is_asked_once(team, people):
    people.work()
    assert [len(team.messages(name)) for name in team.ids] == [0, 1, 1, 0]
    assert "nobody saw it" in team.reads("ben")
    assert "the walrus memo" in team.reads("ben")
    assert not team.messages("ben")[0].pings
    assert not control(team.messages("ben")[0].message, "Done")


def test_one_press_approves_and_the_others_see_it(daybook, slack, team):
    team.press("ben", "Approve", times=2)
    daybook.work()
    assert len(slack.posts_in("daily")) == 1
    assert Event.objects.values_list("actor", "door", "reason").get(action="approved") == (
        *("ben", Door.SLACK),
        "pressed in Slack",
    )
    assert "Approved by ben" in team.reads("cyd")
    assert "Decline" not in team.reads("cyd")


def test_decision_on_the_site_shows_in_slack(team, people):
    decisions.vote(team.review, team.actors["cyd"], "I saw it", approves=False)
    people.work()
    assert "Declined by cyd" in team.reads("ben")


def test_closed_review_and_expired_request_end_the_messages(daybook, team, people):
    daybook.wait(DAY + MINUTE)
    people.work()
    assert "expired" in team.reads("ben")
    decisions.retry(team.review, team.actors["ada"], "again")
    people.work()
    decisions.confirm(team.review, team.actors["cyd"], "I saw it")
    people.work()
    assert "Confirmed, by cyd" in team.reads("ben")


def test_press_on_an_earlier_request_does_not_approve_a_later_one(team, people):
    [earlier] = team.messages("ben")
    decisions.vote(team.review, team.actors["ada"], "never mind", approves=False)
    decisions.retry(team.review, team.actors["ada"], "fold it", fold=True)
    people.press(earlier, "Approve", team.ids["ben"], as_seen=earlier.message)
    assert "since you saw it" in people.last_whisper()
    people.press(earlier, "Approve", team.ids["ben"], as_seen=earlier.message, value="1.1.ff.0.0.0.0")
    assert not Vote.objects.filter(approves=True).exists()


def test_roles_hold_at_the_time_of_the_press(slack, team, people):
    [asked] = team.messages("ben")
    slack.people[team.ids["cyd"]]["is_restricted"] = True
    Membership.objects.filter(user__username="ben").delete()
    for user in [*team.ids.values(), slack.add_person("stranger")]:
        people.press(asked, "Approve", user, as_seen=asked.message)
    assert not Vote.objects.exists()
    assert "no longer yours" in team.reads("ben")


def test_second_approval_is_still_asked_for(daybook, people, support):
    team = Team(daybook, people, support, repost_approvals=2)
    people.work()
    team.press("ben", "Approve")
    assert "needs 1 more approval" in team.reads("ben")
    team.press("cyd", "Approve")
    assert "Approved by ben, cyd" in team.reads("ben")


def test_private_text_that_is_not_shared_stays_out(daybook, slack, people):
    secret = slack.add_channel("secret", is_private=True)
    team = Team(daybook, people, secret)
    team.review.job.follows.update(share_private=False)
    people.work()
    assert PRIVATE_TEXT in team.reads("ben")
    assert "walrus" not in str(team.messages("ben")[0].args)


def test_message_whose_answer_was_lost_is_not_sent_again(daybook, slack, people, support):
    team = Team(daybook, people, support)
    slack.on("chat.postMessage").apply().hang_up()
    slack.on("chat.postMessage").hang_up()
    people.work()
    daybook.wait(5 * MINUTE)
    people.work()
    assert len(team.messages("ben")) == len(team.messages("cyd")) == 1


def test_jobs_retry_is_approved_in_slack_whatever_its_payload(daybook, slack, people):
    mailer = Mailer()
    mailer.run(101, lose=[101], words=(words := "<!channel> & " * 1000))
    [review] = daybook.reviews()
    ada, ben = (daybook.person(name, team=review.job.team.slug) for name in ("ada", "ben"))
    set_slack_id(ben.user, member := slack.add_person("ben"), ben)
    decisions.retry(review, ada, "&" * 2000)
    people.work()
    [asked] = slack.posts
    assert "invoice/101" in asked.words
    assert not asked.pings
    people.press(asked, "Approve", member)
    mailer.run(101, words=words)
    assert mailer.sent == [101]
    assert "Approved by ben" in visible_words(people.now_shown(asked))
