import pytest
from django.contrib.auth.models import User

from briefs import own
from briefs.models import Brief
from tests.driver import HOUR


@pytest.fixture
def cyd(daybook, slack, support):
    own.configure(True, [], daybook.person("root", "admin"))
    support.members.append(member := slack.add_person("cyd", tz="Europe/Lisbon"))
    return member


def test_one_press_starts_a_brief_whose_open_items_then_show(daybook, slack, people, support, cyd):
    slack.say(support, f"<@{cyd}> can you raise our staging quota?", ago=6 * HOUR)
    assert "Nothing is waiting" in people.open_home(cyd)
    assert not User.objects.filter(username="cyd~slack").exists()
    assert "Started" in people.press_home("Start", cyd)
    daybook.work()
    assert slack.channel(slack.posts[0].channel).dm_with == cyd
    assert Brief.objects.get().timezone == "Europe/Lisbon"
    assert "staging quota" in people.open_home(cyd)
    people.press(slack.posts[0], "Done", cyd)
    assert "staging quota" not in people.open_home(cyd)


def test_own_brief_is_changed_paused_resumed_and_stopped(people, cyd):
    people.open_home(cyd)
    people.press_home("Start", cyd)
    people.press_home("Save", cyd, schedule=["1", "3"], time=["07:15"], watch=["walrus, otter"])
    assert Brief.objects.values_list("schedule", "rules__watch").get() == ("15 7 * * 1,3", ["walrus", "otter"])
    states = []
    for label in ("Pause", "Resume", "Stop", "Start"):
        people.press_home(label, cyd)
        states.append(Brief.objects.values_list("paused", "archived").get())
    assert states == [(True, False), (False, False), (False, True), (False, False)]
    assert Brief.objects.get().schedule == "15 7 * * 1,3"


def test_mistakes_are_named_and_nothing_is_saved(slack, people, cyd):
    secret = slack.add_channel("secret", is_private=True)
    assert "secret" not in people.open_home(cyd)
    assert "cannot be followed" in people.press_home("Start", cyd, sources=[f"slack:{secret.id}"])
    assert "Time zone" in people.press_home("Start", cyd, timezone=["Mars"]).partition("Not saved")[2]
    assert "Not saved. Time" in people.press_home("Start", cyd, time=["noon"])
    assert not Brief.objects.exists()


def test_hundreds_of_channels_fit_the_list(slack, people, cyd):
    for number in range(150):
        slack.add_channel(f"team-{number:0>78}", members=[cyd])
    assert "Start my brief" in people.open_home(cyd)


def test_guest_gets_no_home_and_loses_an_earlier_one(slack, people, cyd):
    assert people.open_home(slack.add_person("dov", is_restricted=True)) is None
    people.open_home(cyd)
    slack.people[cyd]["is_restricted"] = True
    assert "not for guests" in people.press_home("Start", cyd)
    assert not Brief.objects.exists()


def test_with_own_briefs_off_the_home_has_only_the_connect_link(slack, people, settings):
    settings.DAYBOOK_URL = "https://daybook.example"
    words = people.open_home(member := slack.add_person("cyd"))
    assert own.OFF in words
    assert "Start my brief" not in words
    assert "https://daybook.example/accounts/" in str(slack.homes[member])
