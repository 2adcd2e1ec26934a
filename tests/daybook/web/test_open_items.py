import pytest

from tests.driver import HOUR

PAGE = "/briefs/ops/open/"


@pytest.fixture(autouse=True)
def _site_address(settings):
    settings.DAYBOOK_URL = "https://daybook.example"


def listed(client, url=PAGE):
    return [(row["text"], row["standing"]) for row in client.get(url).context["rows"]]


def test_what_is_no_longer_carried_is_counted_and_listed_until_it_is_answered(daybook, slack, support, client):
    asked = slack.say(support, "Can someone raise our quota?", ago=6 * HOUR)
    daybook.apply(sources=["slack:#support"])
    daybook.run()
    for _ in range(3):
        daybook.run_tomorrow()
    assert f"Nothing new · <https://daybook.example{PAGE}|1 still open>" in str(slack.posts[-1].args)
    client.force_login(daybook.person("ana").user)
    assert PAGE in client.get("/briefs/ops/").text
    assert listed(client) == [("“Can someone raise our quota?”", "No longer carried")]
    slack.say(support, "Done, it is doubled", "U0000000CYD", thread_ts=asked)
    daybook.run_tomorrow()
    assert ("Nothing needs attention." in slack.posts[-1].words, listed(client)) == (True, [])


def test_reviews_too_young_for_a_line_are_no_all_clear(daybook, slack, github):
    api = github.add_repository("acme/api")
    for _ in range(5):
        github.open_pull(api, "T", reviewers=["ada"], ago=HOUR)
    daybook.apply(sources=["github:acme/api"])
    daybook.run()
    github.open_pull(api, "Unasked")
    daybook.run_tomorrow()
    assert ["5 still open" in slack.posts[0].words, "5 more still open" in slack.posts[1].words] == [True, True]


def test_the_list_is_paged_oldest_first(daybook, github, client):
    api = github.add_repository("acme/api")
    for n in range(52):
        github.open_pull(api, "T", reviewers=["ada"], ago=n * 60)
    daybook.apply(sources=["github:acme/api"])
    daybook.run()
    client.force_login(daybook.person("ana").user)
    second_page = client.get(PAGE).context["page"].next_url
    assert listed(client, second_page) == [("api#2 T", "Not listed yet"), ("api#1 T", "Not listed yet")]


def test_private_text_is_hidden_from_a_member_and_the_page_from_other_teams(daybook, slack, client):
    reader = slack.add_person("bo")
    channel = slack.add_channel("secret", is_private=True, members=[reader])
    slack.say(channel, f"<@{reader}> can you sign the merger?", ago=HOUR)
    daybook.apply(sources=[f"slack:{channel.id}"], reader={"slack": reader}, destination=f"slack:{reader}")
    daybook.run()
    client.force_login(daybook.person("ana").user)
    assert listed(client) == [("Private text, not shown to you", "Carried")]
    client.force_login(daybook.person("eve", team="other").user)
    assert client.get(PAGE).status_code == 404


def test_a_message_that_is_no_longer_carried_leaves_the_count_when_it_vanishes(daybook, slack, support):
    asked = slack.say(support, "Can someone raise our quota?", ago=6 * HOUR)
    daybook.apply(sources=[{"from": "slack:#support", "retention_days": 4}])
    daybook.run()
    for _ in range(3):
        daybook.run_tomorrow()
    slack.delete(support, asked)
    daybook.run_tomorrow()
    assert ["1 still open" in post.words for post in slack.posts[-2:]] == [True, False]


def test_a_brief_that_has_not_run_gives_no_all_clear(daybook, support, client):
    daybook.apply(sources=["slack:#support"])
    client.force_login(daybook.person("ana").user)
    assert "Nothing is open" not in client.get(PAGE).text
    daybook.run()
    assert "Nothing is open" in client.get(PAGE).text


def test_an_item_without_text_says_what_became_of_it(daybook, slack, support, client, settings):
    settings.DAYBOOK_KEEP_TEXT_DAYS = 2
    slack.say(support, "Can someone raise our quota?", "U0000000ANA", ago=9 * HOUR)
    regretted = slack.say(support, "Who has the root password?", "U0000000BEN", ago=6 * HOUR)
    ops, other = ({"slug": slug, "sources": ["slack:#support"]} for slug in ("ops", "other"))
    daybook.apply(ops, other)
    daybook.run()
    daybook.apply(ops | {"paused": True}, other)
    slack.delete(support, regretted)
    for _ in range(3):
        daybook.run_tomorrow()
    client.force_login(daybook.person("ana").user)
    assert [text for text, _ in listed(client)] == [
        "An item whose text was erased for its age",
        "An item that has since vanished",
    ]
