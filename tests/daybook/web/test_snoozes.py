import pytest

from briefs import snoozes
from ledger.models import Entry
from tests.driver import HOUR

PAGE = "/briefs/ops/snoozes/"


@pytest.fixture
def link(daybook, slack):
    """Of the first of two mentions in one thread of a private channel. Ana has snoozed their line."""
    reader = slack.add_person("bo")
    channel = slack.add_channel("secret", is_private=True, members=[reader])
    thread = slack.say(channel, f"<@{reader}> sign the merger", ago=2 * HOUR)
    slack.say(channel, f"<@{reader}> the merger, again", thread_ts=thread, ago=HOUR)
    daybook.apply(sources=[f"slack:{channel.id}"], reader={"slack": reader}, destination=f"slack:{reader}")
    daybook.run()
    snoozes.snooze(Entry.objects.earliest("since"), None, daybook.person("ana"))
    return slack.permalink(channel, thread)


def test_a_member_sees_a_snoozed_line_once_without_private_text_and_ends_it(daybook, slack, client, link):
    client.force_login(daybook.person("cy").user)
    assert PAGE in client.get("/briefs/ops/").text
    page = client.get(PAGE)
    [(entry, line)] = page.context["lines"]
    assert line.url == link
    assert "Snoozed by ana until its turn changes" in page.text
    assert "merger" not in page.text
    assert "Nothing is snoozed" in client.post(PAGE, {"entry": entry.pk}, follow=True).text
    assert client.post(PAGE, {"entry": entry.pk}).status_code == 422
    daybook.run_tomorrow()
    assert "sign the merger" in slack.posts[1].words


def test_only_the_team_sees_its_snoozes_and_only_a_member_ends_one(daybook, client, link):
    entry = Entry.objects.latest("pk")
    client.force_login(daybook.person("vi", "viewer").user)
    assert "End snooze" not in client.get(PAGE).text
    assert client.post(PAGE, {"entry": entry.pk}).status_code == 403
    client.force_login(daybook.person("out", team="other").user)
    assert client.get(PAGE).status_code == 404
    client.force_login(daybook.person("root", "admin").user)
    assert "sign the merger" in client.get(PAGE).text


def test_the_audit_names_a_snoozed_item_by_its_link_and_never_quotes_it(daybook, client, link):
    member = daybook.person("cy")
    snoozes.end(Entry.objects.filter(snoozed=True).earliest("pk"), member)
    client.force_login(member.user)
    for text in (client.get("/audit/").text, client.get("/audit/export.csv").getvalue().decode()):
        assert f"ana snoozed an item in #secret ({link})." in text
        assert f"cy ended the snooze of an item in #secret ({link})." in text
        assert "merger" not in text
