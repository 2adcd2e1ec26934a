"""A source that is archived or gone, the one that takes its name, and a source that is spelt twice."""

import json

import pytest

from briefs.models import Brief, Edition
from briefs.pipeline.preview import preview
from ledger.models import Gap
from tests.driver import DAY, HOUR

NOTICE = "now followed instead"
BY_NAME = {"from": "slack:#support", "include": "all"}


def archive(channel):
    channel.name, channel.is_archived = "support-old", True


def sources(daybook):
    return json.loads(daybook("status", "--json").output)["briefs"][0]["sources"]


def begin(daybook, **options):
    daybook.apply(sources=[BY_NAME | options], when_quiet="silent")
    assert daybook.run() == 0
    daybook.wait(DAY)


@pytest.mark.parametrize("old_name", ["support-old", "support"])
def test_a_name_follows_a_public_successor_and_says_so_once(daybook, slack, support, old_name):
    begin(daybook)
    slack.say(support, "last words", ago=3 * HOUR)
    support.name, support.is_archived = old_name, True
    slack.say(slack.add_channel("support"), "first words", ago=HOUR)

    assert [daybook.run(), daybook.run_tomorrow(), daybook.run_tomorrow()] == [0, 0, 0]
    assert [slack.times_posted(words) for words in ("last words", "first words", NOTICE)] == [1, 1, 1]
    assert len(slack.posts) == 1
    assert [(source["name"], source["state"]) for source in sources(daybook)] == [("#support", "covered")]
    assert (daybook("doctor").status, daybook("verify").status) == (0, 0)


def test_the_notice_outlasts_an_edition_that_was_never_sent(daybook, slack, support):
    begin(daybook)
    archive(support)
    slack.add_channel("support")
    daybook.destination.is_member = False
    daybook.run()
    daybook.destination.is_member = True
    daybook.run_tomorrow()

    assert slack.times_posted(NOTICE) == 1


def test_a_replaced_channel_with_nothing_left_does_not_cost_the_edition(daybook, slack, support):
    begin(daybook)
    archive(support)
    slack.add_channel("support")
    daybook.run()

    assert list(Edition.objects.order_by("pk").values_list("state", flat=True)) == ["quiet", "confirmed"]


def test_what_was_not_read_of_a_channel_that_is_gone_stays_a_gap(daybook, slack, support):
    begin(daybook)
    successor = slack.add_channel("support")
    del slack.channels[support.id]
    slack.say(successor, "first words", ago=HOUR)
    daybook.run()

    (review,) = daybook.reviews("coverage_gap")
    assert review.gap.bookmark.source.remote_id == support.id
    assert (slack.times_posted("first words"), slack.times_posted("could not be read to its end")) == (1, 1)

    daybook.person("ada")
    assert daybook("review", "unrecoverable", review.pk, "--as", "ada", "--reason", "deleted").status == 0
    assert (daybook.run_tomorrow(), daybook.reviews(), len(slack.posts)) == (0, [], 1)
    assert Gap.objects.get().state == "written_off"


@pytest.mark.parametrize("keeps_the_name", [False, True])
def test_a_private_successor_waits_for_a_person_and_loses_nothing_meanwhile(daybook, slack, support, keeps_the_name):
    begin(daybook, share_private=True)
    archive(support)
    successor = slack.add_channel("support", is_private=True)
    slack.say(successor, "salaries", ago=HOUR)
    for _ in range(3):
        daybook.apply(sources=[BY_NAME | {"share_private": True}])
        daybook.run()
        daybook.work()
        daybook.wait(DAY)

    (review,) = daybook.reviews("coverage_gap")
    assert f"slack:{successor.id}" in review.cause
    assert sources(daybook)[0]["bookmark"].startswith("2027-06-07")
    assert f"slack:{successor.id}" in daybook("doctor").output
    assert slack.times_posted("salaries") == 0

    by_id = {"from": f"slack:{successor.id}", "include": "all", "share_private": True}
    daybook.apply(sources=[BY_NAME, by_id] if keeps_the_name else [by_id])
    assert (daybook.run(), slack.times_posted("salaries"), daybook.reviews()) == (0, 1, [])


def test_sharing_stays_with_the_channel_that_it_was_given_for(daybook, slack, support):
    support.is_private = True
    begin(daybook, share_private=True)
    slack.say(support, "last words", ago=HOUR)
    archive(support)
    successor = slack.add_channel("support")
    daybook.run()
    successor.is_private = True
    daybook.apply(sources=[BY_NAME | {"share_private": True}])
    slack.say(successor, "salaries")
    daybook.run_tomorrow()

    assert (slack.times_posted("last words"), slack.times_posted("salaries")) == (1, 0)
    assert f"slack:{successor.id}" in daybook.reviews("coverage_gap")[0].gap.advice


def test_a_successor_can_be_shared_where_the_earlier_channel_never_was(daybook, slack, support):
    begin(daybook)
    archive(support)
    successor = slack.add_channel("support")
    daybook.run()
    successor.is_private = True
    daybook.apply(sources=[BY_NAME | {"share_private": True}])
    slack.say(successor, "salaries")

    assert (daybook.run_tomorrow(), slack.times_posted("salaries")) == (0, 1)


def test_a_successor_that_is_found_late_is_owed_from_the_archiving(daybook, slack, support):
    begin(daybook)
    archive(support)
    successor = slack.add_channel("support", is_private=True, is_member=False)
    slack.say(successor, "first words", ago=HOUR)
    daybook.run()
    daybook.run_tomorrow()
    successor.is_private, successor.is_member = False, True
    daybook.run_tomorrow()

    assert slack.times_posted("first words") == 1


def test_a_renamed_channel_that_is_still_in_use_keeps_its_place(daybook, slack, support):
    begin(daybook)
    support.name = "help"
    slack.say(slack.add_channel("support"), "elsewhere", ago=HOUR)
    slack.say(support, "still here", ago=HOUR)
    daybook.run()

    assert [slack.times_posted(words) for words in ("still here", "elsewhere", NOTICE)] == [1, 0, 0]


@pytest.mark.parametrize("by_id", [False, True])
def test_an_archived_channel_is_mentioned(daybook, slack, support, by_id):
    begin(daybook, **{"from": f"slack:{support.id}"} if by_id else {})
    support.is_archived = True
    daybook.run()
    daybook.run_tomorrow()
    assert (len(slack.posts), slack.times_posted("#support is archived")) == (1, 1)

    daybook.apply(sources=[f"slack:{support.id}" if by_id else "slack:#support"])
    daybook.run_tomorrow()
    doctor = daybook("doctor")
    assert (len(slack.posts), slack.times_posted("#support is archived")) == (2, 2)
    assert (doctor.status, "archived" in doctor.output, sources(daybook)[0]["archived"]) == (1, True, True)


def test_doctor_and_the_preview_see_a_successor_before_a_run_does(daybook, slack, support):
    begin(daybook)
    archive(support)
    slack.say(slack.add_channel("support"), "first words", ago=HOUR)

    assert "the next run follows" in daybook("doctor").output
    assert "first words" in str(preview(Brief.objects.get()).post)
    daybook.run()
    assert (slack.times_posted("first words"), slack.times_posted(NOTICE)) == (1, 1)


def test_a_name_follows_the_repository_that_replaces_an_archived_one(daybook, slack, github):
    old = github.add_repository("acme/api")
    daybook.apply(sources=[{"from": "github:acme/api", "include": "all"}], when_quiet="silent")
    daybook.run()
    old.is_archived = True
    daybook.run_tomorrow()
    assert slack.times_posted("acme/api is archived") == 1

    github.rename(old, "acme/api-old")
    github.open_pull(github.add_repository("acme/api"), "Start again", "ana", reviewers=["ben"])
    assert daybook.run_tomorrow() == 0
    assert (slack.times_posted("Start again"), slack.times_posted(NOTICE)) == (1, 1)


def test_a_wildcard_says_nothing_of_its_archived_repositories(daybook, slack, github):
    github.add_repository("acme/api", is_archived=True)
    daybook.apply(sources=["github:acme/*"])

    assert (daybook.run(), daybook("doctor").status, slack.times_posted("archived")) == (0, 0, 0)


@pytest.mark.parametrize("step", [1, -1])
def test_a_channel_that_is_spelt_twice_has_the_options_of_both(daybook, slack, support, step):
    support.is_private = True
    link = {"from": f"{slack.team_url}archives/{support.id}", "share_private": True}
    slack.say(support, "no question", ago=HOUR)
    daybook.apply(sources=[BY_NAME, link][::step])

    assert daybook.run() == 0
    assert (slack.times_posted("no question"), slack.times_posted("Read 1 source "), len(sources(daybook))) == (1, 1, 1)


def test_an_option_that_is_added_to_the_second_spelling_applies(daybook, slack, support):
    daybook.apply(sources=["slack:#support", f"slack:{support.id}"])
    daybook.run()
    daybook.apply(sources=["slack:#support", {"from": f"slack:{support.id}", "include": "all"}])
    slack.say(support, "no question")
    daybook.run_tomorrow()

    assert slack.times_posted("no question") == 1


@pytest.mark.parametrize("step", [1, -1])
def test_words_and_waits_of_two_spellings_add_up(daybook, slack, support, step):
    for text in ("a walrus", "a heron", "a walrus at the standup", "Who has the key?"):
        slack.say(support, text, f"U0{len(text)}", ago=60)
    by_id = {"from": f"slack:{support.id}", "watch": ["heron"], "mute": ["standup"], "wait_hours": 0}
    daybook.apply(sources=[{"from": "slack:#support", "watch": ["walrus"]}, by_id][::step])
    daybook.run()

    assert [slack.times_posted(words) for words in ("walrus", "heron", "standup", "the key")] == [1, 1, 0, 1]


def test_doctor_names_two_spellings_whose_includes_disagree(daybook, support):
    by_id = {"from": f"slack:{support.id}", "include": "alerts"}
    daybook.apply(sources=[BY_NAME | {"include": "questions"}, by_id])

    assert "is listed twice" in daybook("doctor").output


def test_a_repository_under_its_old_and_its_new_name_is_one_source(daybook, slack, github):
    api = github.add_repository("acme/api")
    daybook.apply(sources=["github:acme/api"])
    daybook.run()
    github.rename(api, "acme/core")
    github.open_pull(api, "Add retries", "ana", reviewers=["ben"])
    daybook.apply(sources=["github:acme/api", {"from": "github:acme/core", "include": "all"}])
    daybook.run_tomorrow()

    assert (slack.times_posted("Add retries"), len(sources(daybook))) == (1, 1)
    assert daybook.bookmark("acme/core").follow.include == "all"
