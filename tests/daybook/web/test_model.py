"""What the site shows of a model's advice, and to whom."""

import pytest

from briefs.models import Edition
from daybook.models import Request
from daybook.workers import page_tasks
from tests.driver import HOUR

CALM = "The export had rows from another tenant in it."


@pytest.fixture
def advised(daybook, slack, model):
    """A private channel's brief, posted in that channel."""
    channel, ana = slack.add_channel("managers", is_private=True), slack.add_person("ana")
    slack.say(channel, "Can someone raise our staging quota?", ana, ago=20 * HOUR)
    slack.say(channel, CALM, ana, ago=6 * HOUR)
    model.judge = lambda said: {"line": True, "summary": "A walrus summary", "why": "a walrus reason"}
    source = {"from": f"slack:{channel.id}", "share_with_model": True}
    daybook.apply(sources=[source], destination=f"slack:{channel.id}", guidance="Anything")


@pytest.mark.parametrize(("role", "may_read"), [("admin", True), ("member", False)])
def test_edition_shows_the_model_its_tokens_and_who_chose_each_line(daybook, advised, client, role, may_read):
    daybook.run()
    client.force_login(daybook.person("bo", role).user)
    page = client.get(f"/editions/{Edition.objects.get().pk}/")
    assert [choice.by_model for choice in page.context["choices"]] == [False, True]
    assert "openai:any" in page.text
    assert "tokens in" in page.text
    assert ("walrus summary" in page.text, "walrus reason" in page.text) == (may_read, may_read)


@pytest.mark.parametrize(("role", "may_read"), [("admin", True), ("member", False)])
def test_preview_shows_the_rules_edition_beside_the_models(daybook, advised, client, role, may_read):
    client.force_login(daybook.person("bo", role).user)
    url = client.post("/briefs/ops/preview/").url
    page_tasks.perform(Request.objects.get().pk)
    advice, _, ruled = client.get(url).text.partition("By the rules alone")
    assert ("walrus summary" in advice, "staging quota" in ruled) == (may_read, may_read)
    assert "Unanswered" in ruled
    assert "Worth a look" not in ruled
