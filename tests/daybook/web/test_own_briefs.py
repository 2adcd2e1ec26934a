from datetime import time

import pytest
from django.contrib.auth.models import User

from briefs import own
from briefs.config.values import Invalid
from briefs.config.weekly import Weekly
from briefs.models import Brief
from daybook.web.accounts import newcomers, people
from ledger import access
from ledger.errors import Refused
from ledger.models import Actor, Door
from tests.driver import HOUR

DAILY = Weekly(frozenset(range(1, 8)), time(9))
PASSWORD = "django.contrib.auth.backends.ModelBackend"


@pytest.fixture
def admin(daybook):
    own.configure(True, [], by := daybook.person("root", "admin"))
    return by


@pytest.fixture
def colleague(daybook, slack, support):
    def arrive(name):
        support.members.append(member := slack.add_person(name))
        return Actor(newcomers.account_for_member(member, Door.WEB), Door.WEB)

    return arrive


def start(by, *sources, **wishes):
    targets = [one if isinstance(one, str) else f"slack:{one.id}" for one in sources]
    return own.save(own.Wishes(targets, DAILY, **{"watch": ["outage"]} | wishes), by)


def direct_messages(slack, by):
    return [post.words for post in slack.posts if slack.channels[post.channel].dm_with == people.slack_id(by.user)]


def test_own_briefs_are_off_until_an_admin_turns_them_on(colleague, support):
    with pytest.raises(Refused, match="turned off"):
        start(ben := colleague("ben"), support)
    with pytest.raises(Refused, match="Only an admin"):
        own.configure(True, [], ben)


def test_the_first_edition_comes_at_once_and_only_to_its_owner(daybook, slack, support, admin, colleague):
    slack.say(support, "An outage in Lisbon", ago=HOUR)
    start(ben := colleague("ben"), support)
    daybook.work()
    [words] = direct_messages(slack, ben)
    assert "An outage in Lisbon" in words
    assert len(slack.posts) == 1


def test_an_opened_repository_brings_what_waits_on_its_owner(daybook, slack, github, admin, colleague):
    repository = github.add_repository("acme/api")
    github.open_pull(repository, "Retry the webhook", author="ada", reviewers=["ben-gh"], ago=30 * HOUR)
    own.configure(True, ["acme/api"], admin)
    start(ben := colleague("ben"), "github:acme/api", github="ben-gh")
    daybook.work()
    assert "Retry the webhook" in direct_messages(slack, ben)[0]


def test_only_shared_channels_and_opened_repositories_can_be_followed(slack, github, support, admin, colleague):
    ben = colleague("ben")
    member = people.slack_id(ben.user)
    others = [slack.add_channel("sales"), slack.add_channel("board", is_private=True)]
    others += [slack.add_channel("no-bot", members=[member], is_member=False), "github:acme/payroll", "github:acme/*"]
    slack.add_channel("leads", is_private=True, members=[member])
    github.add_repository("acme/api")
    own.configure(True, ["acme/*"], admin)
    github.add_repository("acme/payroll")

    assert [choice.name for choice in own.followable(member)] == ["#leads", "#support", "acme/api"]
    for source in others:
        with pytest.raises(Invalid, match="cannot be followed"):
            start(ben, support, source)
    assert not Brief.objects.exists()


def test_its_owner_reposts_with_no_approver(daybook, slack, support, admin, colleague):
    brief = start(ben := colleague("ben"), support)
    slack.on("chat.postMessage").hang_up()
    daybook.run()
    [review] = daybook.reviews("uncertain_post")
    assert set(access.deciders(brief)) == {ben.user, admin.user}
    assert daybook("review", "retry", review.pk, "--as", "ben~slack", "--reason", "it never came").status == 0
    daybook.run()
    assert len(direct_messages(slack, ben)) == 1


def test_a_public_channel_that_its_owner_left_stays_out_until_they_are_back(daybook, slack, support, admin, colleague):
    start(ben := colleague("ben"), support)
    daybook.work()
    support.members.clear()
    slack.say(support, "An outage in Porto")
    daybook.run_tomorrow()
    assert slack.times_posted("Porto") == 0
    assert "no longer in it" in direct_messages(slack, ben)[-1]

    support.members.append(people.slack_id(ben.user))
    daybook.run_tomorrow()
    assert slack.times_posted("Porto") == 1


def test_many_own_briefs_ask_once_who_is_in_a_channel_and_once_who_has_left(daybook, slack, support, admin, colleague):
    for name in ("ada", "ben", "cyd"):
        start(colleague(name), support)
    daybook.work()
    slack.requests.clear()
    daybook.run_tomorrow()
    asked = [request.name for request in slack.requests]
    assert [asked.count(name) for name in ("chat.postMessage", "conversations.members", "users.list")] == [3, 1, 1]


def test_its_owner_and_admins_see_it_and_nobody_else(daybook, support, admin, colleague, client):
    brief = start(ben := colleague("ben"), support)
    daybook.work()
    pages = [f"/briefs/{brief.slug}/{page}" for page in ("", "why/", "snoozes/")]
    pages.append(f"/editions/{brief.editions.get().pk}/")
    for viewer, status in [(ben, 200), (admin, 200), (colleague("cyd"), 404), (daybook.person("dee"), 404)]:
        client.force_login(viewer.user, PASSWORD)
        assert {client.get(page).status_code for page in pages} == {status}
        for listing in ("/", "/editions/", "/audit/"):
            assert (brief.slug in client.get(listing, follow=True).text) == (status == 200)
    client.force_login(admin.user, PASSWORD)
    assert client.post(f"/briefs/{brief.slug}/edit/", {"destination": "slack:#daily"}).status_code == 409
    assert client.get("/admin/ledger/job/").status_code == 200
    assert brief.slug in daybook("status", "--json").output
    assert daybook("verify").status == 0


def test_missing_advises_only_what_its_owner_can_do(daybook, slack, support, admin, colleague):
    said = [slack.say(support, text, ago=HOUR) for text in ("standup", "good morning")]
    brief = start(colleague("ben"), support, mute=["standup"])
    daybook.work()
    muted, plain = (daybook("explain", brief.slug, slack.permalink(support, ts)).output for ts in said)
    assert "its owner can change mute under My brief." in muted
    assert "its owner can add a watch word under My brief." in plain


def test_a_brief_file_leaves_it_alone(daybook, support, admin, colleague):
    brief = start(colleague("ben"), support)
    daybook.follow_all(support)
    file = daybook.folder / "briefs.toml"
    assert brief.slug not in daybook("apply", file, "--archive-missing").output + daybook("export").output
    file.write_text(file.read_text().replace('"ops"', f'"{brief.slug}"'))
    assert daybook("apply", file).status != 0
    brief.refresh_from_db()
    assert (brief.archived, brief.team) == (False, None)


def test_changing_keeps_a_pause_and_starting_again_keeps_the_choices(daybook, support, admin, colleague, client):
    start(ben := colleague("ben"), support)
    own.set_paused(True, ben)
    brief = start(ben, support, github="Ben", away_until="2027-07-01")
    assert brief.paused
    own.stop(ben.user, ben)
    client.force_login(ben.user, PASSWORD)
    assert "Only its owner can start it again" in client.post(f"/briefs/{brief.slug}/", {"action": "unarchive"}).text

    again = own.save(own.wishes_of(own.brief_of(ben.user)), ben)
    assert (again.pk, again.paused, again.archived, again.rules) == (brief.pk, False, False, brief.rules)


def test_closing_a_repository_takes_it_out_and_turning_off_stops_all(github, support, admin, colleague):
    github.add_repository("acme/api")
    own.configure(True, ["acme/api"], admin)
    both, only = start(colleague("ada"), support, "github:acme/api"), start(colleague("ben"), "github:acme/api")
    own.configure(True, [], admin)
    assert own.wishes_of(both).sources == [f"slack:{support.id}"]
    assert list(Brief.objects.filter(archived=True)) == [only]
    own.configure(False, [], admin)
    assert not Brief.objects.filter(archived=False).exists()


@pytest.mark.parametrize("change", [{"deleted": True}, {"is_restricted": True}])
def test_when_people_leave_their_briefs_stop_and_self_made_accounts_end(
    daybook, slack, support, admin, colleague, change
):
    ada, ben, stays = daybook.person("ada"), colleague("ben"), colleague("cyd")
    support.members.append(member := slack.add_person("ada"))
    people.set_slack_id(ada.user, member, admin)
    for by in (ada, ben, stays):
        start(by, support)
    for by in (ada, ben):
        slack.people[people.slack_id(by.user)] |= change
    daybook.run()
    assert [brief.owner for brief in Brief.objects.filter(archived=False)] == [stays.user]
    assert list(User.objects.filter(is_active=False)) == [ben.user]
    assert [len(direct_messages(slack, by)) for by in (ada, ben, stays)] == [0, 0, 1]


def test_nobody_is_taken_for_gone_while_slack_cannot_be_asked(daybook, slack, support, admin, colleague):
    start(colleague("ben"), support)
    slack.scopes.remove("users:read")
    daybook.run()
    assert not Brief.objects.get().archived


def test_the_brief_follows_its_slack_id_to_a_real_account_and_stops_without_it(daybook, support, admin, colleague):
    brief = start(ben := colleague("ben"), support)
    daybook("adduser", "ben", "--role", "viewer", "--team", "ops", "--slack", people.slack_id(ben.user))
    brief.refresh_from_db()
    assert (brief.owner.username, brief.archived) == ("ben", False)
    people.set_slack_id(brief.owner, "", admin)
    assert Brief.objects.get().archived


def test_the_form_names_each_mistake_beside_its_field(support, admin, colleague, client):
    client.force_login(colleague("ben").user, PASSWORD)
    typed = {"schedule_days": [1], "schedule_at": "08:00", "timezone": "Mars", "github": "a b", "sources": "slack:#x"}
    assert set(client.post("/my-brief/", typed).context["form"].errors) == {"sources", "timezone", "github"}
    assert "Choose at least one day." in client.post("/my-brief/", typed | {"schedule_days": []}).text


@pytest.mark.parametrize("cron", ["30 8 * * 1-5", "0 9 * * *", "5 17 * * 1,3,7", "0 0 * * 5-7"])
def test_days_and_a_time_give_back_the_same_cron(cron):
    assert Weekly.of(cron).cron == cron
